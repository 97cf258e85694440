import json

import numpy as np
import pytest
from papers.fetch.small_tables import problem_of, product_table

from featwright.cli import main
from featwright.errors import InputError
from featwright.papers.fetch.actions import Selector, moves_of
from featwright.papers.fetch.policy import Policy, shipped_policy
from featwright.papers.pretraining.corpus import draw_problem, find_manifest, read_corpus
from featwright.papers.pretraining.fetch import FetchPretrainer
from featwright.papers.pretraining.teacher import teach
from featwright.papers.pretraining.trainer import PretrainingSettings

SMALL = ["--lessons=1", "--steps=30", "--epochs=2", "--tables=1", "--generated=0", "-j1"]


@pytest.fixture
def folder(tmp_path):
    X, y = product_table(80, 4)
    (tmp_path / "tables").mkdir()
    X.assign(price=y).to_csv(tmp_path / "tables" / "a.csv", index=False)
    return tmp_path / "tables"


def pretrain(folder, output, *options):
    with pytest.raises(SystemExit) as stop:
        main(["pretrain", str(folder), "-o", str(output), *SMALL, *options])
    return stop.value.code


def test_a_stopped_run_resumes_and_ends_as_an_unbroken_one(folder, tmp_path, monkeypatch, capsys):
    pytest.importorskip("jax")
    (folder / "manifest.json").write_text('{"a.csv": "price"}')
    assert pretrain(folder, tmp_path / "unbroken") == 0
    assert "PPO's mean reward" in capsys.readouterr().out
    reinforce, epochs = FetchPretrainer._reinforce, []

    def stopping_once(trainer, number):
        epochs.append(number)
        if epochs == [0, 1]:
            raise KeyboardInterrupt
        return reinforce(trainer, number)

    monkeypatch.setattr(FetchPretrainer, "_reinforce", stopping_once)
    assert pretrain(folder, tmp_path / "resumed") == 130
    assert pretrain(folder, tmp_path / "resumed") == 0
    assert epochs == [0, 1, 1]
    unbroken, resumed = Policy.load(tmp_path / "unbroken"), Policy.load(tmp_path / "resumed")
    np.testing.assert_equal(resumed.weights, unbroken.weights)
    assert resumed.curve[0]["loss"] < -0.5
    assert {path.name for path in tmp_path.iterdir()} == {"tables", "unbroken", "resumed"}


def test_training_can_go_on_from_a_policy(folder, tmp_path):
    pytest.importorskip("jax")
    (folder / "manifest.json").write_text('{"a.csv": "price"}')
    pretrain(folder, tmp_path / "same", "--start=shipped", "--lessons=0", "--epochs=0")
    same = Policy.load(tmp_path / "same")
    np.testing.assert_equal(same.weights, shipped_policy().weights)
    assert same.trained_with["start"] == shipped_policy().trained_with


def test_one_update_sums_the_experience_of_every_table_drawn(tmp_path, monkeypatch):
    pytest.importorskip("jax")
    updates = []
    monkeypatch.setattr(
        "featwright.papers.fetch.ppo.PPOLearner.reinforce",
        lambda _, batches, **__: updates.append(batches),
    )
    settings = PretrainingSettings(lessons=0, epochs=1, tables=3, workers=2, generated=0)
    corpus = {"product": problem_of(*product_table(80, 4))}
    FetchPretrainer(corpus, settings, tmp_path, lambda *_: None).run()
    totals = [sum(batch.shares.sum() for batch in batches) for batches in updates]
    assert totals == pytest.approx([3] * 4)


def test_tracked_tables_are_never_trained_on(tmp_path, monkeypatch):
    pytest.importorskip("jax")
    monkeypatch.setattr("featwright.papers.fetch.ppo.PPOLearner.reinforce", lambda *_, **__: None)
    corpus = {f"table {rows}": problem_of(*product_table(rows, 3)) for rows in range(200, 207)}
    settings = PretrainingSettings(lessons=0, epochs=1, tables=1, workers=2, generated=0)
    trainer, rng = (
        FetchPretrainer(corpus, settings, tmp_path, lambda *_: None),
        np.random.default_rng(0),
    )
    drawn = {f"table {len(trainer._problem(999, 3, rng).data)}" for _ in range(60)}
    assert len(trainer.tracked) == 1 and drawn == corpus.keys() - trainer.tracked
    (record,) = trainer.run().curve
    assert trainer._track() == {name: record[name] for name in ("tracked_reward", "tracked_cut")}


def test_the_teacher_straightens_a_curve_for_a_linear_model():
    X, y = product_table(600, 4)
    problem = problem_of(X, X["x2"] ** 3 + 0.3 * y, model="linear")
    actions = teach(problem, np.random.default_rng(0))[0].actions
    move = moves_of(problem.space)[actions[2].sum(axis=1).argmax()]
    assert move.name == "cube"


def test_generated_tables_need_no_corpus_and_cover_both_tasks():
    rngs = map(np.random.default_rng, range(12))
    drawn = [draw_problem([], 1, 150, 8, rng, ["linear"]).data for rng in rngs]
    assert all(len(data) == 150 and 1 < len(data.usable) <= 8 for data in drawn)
    assert all(np.ptp(data.target.values) > 0 for data in drawn)
    assert {bool(data.class_count) for data in drawn} == {False, True}


def test_the_teacher_makes_the_planted_feature_and_deletes_noise():
    X, y = product_table(400, 8)
    lesson = teach(problem_of(X, y + X["x0"], model="forest"), np.random.default_rng(0))[0]
    _, partner = np.unravel_index(lesson.actions[0].argmax(), lesson.actions[0].shape)
    assert partner == 1
    deleting = lesson.actions[:8, list(Selector).index(Selector.DELETE) - 3].sum(axis=1)
    assert deleting[2:].min() > 2 * deleting[:2].max()


def test_the_manifest_may_lie_beside_the_folder(folder):
    entry = {"file": "tables/a.csv", "target": "price", "task": "regression", "drop": ["x3"]}
    folder.with_suffix(".json").write_text(json.dumps({"homes": entry}), encoding="utf-8-sig")
    assert read_corpus(folder, find_manifest(folder))["homes"].data.usable == ("x0", "x1", "x2")


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (None, "Name each table's target"),
        ("a.csv,price", "cannot be read as JSON"),
        ("[]", "must name some tables"),
        ('{"a.csv": {}}', "needs a target"),
        ('{"a.csv": "prise"}', "Did you mean 'price'"),
        ('{"b.csv": "price"}', "Table 'b.csv'"),
        ('{"a.csv": {"target": "price", "task": "ranking"}}', "task must be one of"),
    ],
)
def test_a_mistake_in_the_manifest_is_named(folder, manifest, message):
    if manifest:
        (folder / "manifest.json").write_text(manifest)
    with pytest.raises(InputError, match=message):
        read_corpus(folder, find_manifest(folder))
