from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from featwright.errors import InputError
from featwright.formulas import Target
from featwright.search.dataset import Dataset
from featwright.search.metrics import METRICS, resolve_metric, task_of_scoring
from featwright.search.scorer import paired_error

RNG = np.random.default_rng(0)
Y, GUESS, WEIGHTS = RNG.normal(size=400), RNG.normal(size=400), RNG.uniform(1, 3, 400)
CLASS, CHANCE = (Y > 0).astype(float), RNG.random(400)
NUMBERS = Dataset({}, {}, Target(Y))
CLASSES = Dataset({}, {}, Target(CLASS, classes=("no", "yes")), labels=np.array(["no", "yes"]))


@pytest.mark.parametrize(
    ("scoring", "expected"),
    [
        (None, -metrics.root_mean_squared_error(Y, GUESS)),
        ("1-rae", 1 - np.abs(Y - GUESS).sum() / np.abs(Y - Y.mean()).sum()),
        ("r2", metrics.r2_score(Y, GUESS)),
    ],
)
def test_regression_scores(scoring, expected):
    metric = resolve_metric(scoring, NUMBERS, probabilities=False)
    assert metric.score(NUMBERS.truth, GUESS[:, None], np.ones(400)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scoring", "expected"),
    [
        (None, -np.sqrt(2 * metrics.brier_score_loss(CLASS, CHANCE, sample_weight=WEIGHTS))),
        ("roc_auc", metrics.roc_auc_score(CLASS, CHANCE, sample_weight=WEIGHTS)),
        (
            metrics.make_scorer(metrics.f1_score, pos_label="no"),
            metrics.f1_score(CLASS, CHANCE > 0.5, pos_label=0, sample_weight=WEIGHTS),
        ),
    ],
)
def test_weighted_classification_scores(scoring, expected):
    metric = resolve_metric(scoring, CLASSES, probabilities=True)
    assert metric.score(CLASSES.truth, np.c_[1 - CHANCE, CHANCE], WEIGHTS) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("name", METRICS)
def test_each_own_metric_is_perfect_on_the_truth_and_refuses_the_other_task(name):
    right, wrong = (
        (NUMBERS, CLASSES) if task_of_scoring(name) == "regression" else (CLASSES, NUMBERS)
    )
    metric = resolve_metric(name, right, probabilities=True)
    assert metric.score(right.truth, right.truth, WEIGHTS) == pytest.approx(metric.perfect)
    with pytest.raises(InputError, match=f"is for {metric.task}, but the target holds"):
        resolve_metric(name, wrong, probabilities=True)


@pytest.mark.parametrize(
    ("scoring", "perfect"), [("neg_log_loss", 0), ("f1", 1), ("average_precision", 1)]
)
def test_the_perfect_score_of_a_table_that_is_sorted_by_its_class(scoring, perfect):
    target = Target(np.repeat([0.0, 1.0], [20_000, 100]), classes=("no", "yes"))
    metric = resolve_metric(scoring, replace(CLASSES, target=target), probabilities=True)
    assert metric.perfect == pytest.approx(perfect)


def test_the_paired_error_of_a_mean_is_the_textbook_one():
    metric = resolve_metric("neg_mean_absolute_error", NUMBERS, probabilities=False)
    pair = np.zeros((40, 1)), GUESS[:40, None]
    error = paired_error(metric, NUMBERS.truth[:40], pair, np.ones(40), np.arange(40))
    differences = np.abs(Y[:40]) - np.abs(Y[:40] - GUESS[:40])
    assert error == pytest.approx(differences.std(ddof=1) / np.sqrt(40))
