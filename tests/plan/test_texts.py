"""Text operators give the stated values, and the same ones on every route."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from plan.support import assert_same_features, make_plan, run_exported

from featwright import Plan
from featwright.errors import InputError
from featwright.formulas import evaluate, parse
from featwright.formulas.corpus import Corpus
from featwright.formulas.operators.text import MOST_TERMS
from featwright.plan.loading import from_json
from featwright.plan.saving import to_json

CASES = [
    ('contains(text, "bird strike")', "A BIRD-strike!", 1),
    ('contains(text, "bird")', "Blackbird", 0),
    ('contains(text, "engin*")', "Two engines", 1),
    ('contains(text, "été")', "L'ÉTÉ", 1),
    ('contains(text, "οδος")', "ΟΔΟΣ", 1),
    ('contains(text, "美味")', "とても美味しい", 1),
    ('contains(text, "👍")', "good👍🏽", 1),
    ('contains(text, "it\'s 100%")', "It's 100%; --", 1),
    ("contains(text, 747)", "a 747-400", 1),
    ("text_length(text)", "né 👍", 4),
    ("word_count(text)", "one,two \t three…", 3),
    ("word_count(text)", "?!", 0),
    ("digit_count(text)", "A1 22", 3),
    ("capital_count(text)", "ÉtÉ Да", 3),
    ('mark_count(text, "!?!")', "What?! No!", 3),
    ("number_in(text)", "about 1,250.5 sq ft, 3 beds", 1250.5),
    ("number_in(text)", "sizes 8,10,12.5", 8),
    ("number_in(text)", "ends at 12.", 12),
    ("number_in(text)", "none", np.nan),
    ("year_in(text)", "No. 12345, c.1887-90 or 1999", 1887),
    ("year_in(text)", "room 3001", np.nan),
    ('word_overlap(text, "the red car")', "Red, red CAR door", 0.5),
    ('item_count(text, "|")', "Drama | Film Noir||Comedy", 3),
    ('item_count(text, ",")', "[]", 0),
    ('has_item(text, "Drama", "|")', "Docudrama|Drama Queen", 0),
    ('has_item(text, "Film Noir", ",")', '["Drama", "Film Noir"]', 1),
]
PIECES = [
    *(text for _, text, _ in CASES),
    *("'; DROP TABLE rows; --", "\\", "${env:HOME}", "%_", "<>", "{0}", "_fw3", "İstanbul", "\n"),
    *("ไทย", "مرحبا،", "Straße", "1e5", "007", "9" * 40, "2,000,000", '"'),
]
FORMULAS = [
    *dict.fromkeys(formula for formula, _, _ in CASES),
    *("word_overlap(text, other)", "text_score(text)", "text_score(other) * word_count(text)"),
]
CLASS_SCORE = 'class_score("b", text)'


def texts(rows, seed):
    rng = np.random.default_rng(seed)

    def column():
        cells = [
            rng.choice(["", " "]).join(rng.choice(PIECES, rng.integers(1, 4))) for _ in range(rows)
        ]
        return pd.Series(cells, dtype=object).mask(rng.random(rows) < 0.05, None)

    return pd.DataFrame({"text": column(), "other": column()})


@pytest.fixture(scope="module")
def plan():
    return make_plan(texts(200, 0), FORMULAS, np.random.default_rng(0).normal(size=200))


@pytest.fixture(scope="module")
def rows():
    alone = pd.DataFrame({"text": PIECES, "other": PIECES[::-1]})
    return pd.concat([alone, texts(100, 1)], ignore_index=True)


@pytest.mark.parametrize(("formula", "text", "value"), CASES)
def test_values(formula, text, value):
    columns = {"text": np.array([text, None], dtype=object)}
    np.testing.assert_equal(evaluate(parse(formula), columns), [value, np.nan])


def test_a_class_score_is_the_score_of_being_in_that_class(rows):
    training, codes = texts(200, 0), np.arange(200) % 3
    of_three = make_plan(training, [CLASS_SCORE], codes, classes=("a", "b", "c"))
    of_two = make_plan(training, ["text_score(text)"], codes % 2, classes=("no", "yes"))
    assert_same_features(of_three, of_three.transform(rows, "new"), of_two.transform(rows, "new"))


def test_sql(database, plan, rows):
    assert_same_features(plan, database(plan, rows, "rows"), plan.transform(rows, "new"))


def test_one_row_exported_python_and_a_corpus(plan, rows):
    expected = plan.transform(rows, "new")
    singly = pd.DataFrame([plan.transform_row(row, "new") for row in rows.to_dict("records")])
    assert_same_features(plan, singly, expected)
    assert_same_features(plan, run_exported(plan)["features"](rows), expected)
    corpus = Corpus(plan.schema.values(pd.concat([texts(200, 0), rows]))["text"])
    assert_same_features(plan, plan.transform(rows, "new"), expected)
    assert "index" in vars(corpus)


def test_the_largest_vocabulary_runs_as_sql(database):
    rng = np.random.default_rng(0)
    drawn = rng.integers(6000, size=(900, 60))
    table = pd.DataFrame({"text": [" ".join(f"w{n}" for n in row) for row in drawn]})
    plan = make_plan(table[:880], ["text_score(text)"], rng.normal(size=880))
    assert [len(state["words"]) for state in plan.states.values()] == [MOST_TERMS]
    new = table[880:].reset_index(drop=True)
    assert_same_features(plan, database(plan, new, "rows"), plan.transform(new, "new"))


@pytest.mark.parametrize("damage", [{"base": "1"}, {"words": []}, {"words": {" a ": "1; DROP"}}])
def test_a_damaged_score_is_refused(plan, damage):
    data = to_json(plan)
    data["states"]["text_score(text)"]["value"] |= damage
    with pytest.raises(InputError, match="damaged"):
        from_json(Plan, data, None)


def test_the_saved_sample_with_text_still_gives_its_values():
    plan = Plan.load(Path(__file__).with_name("format_2_text.json"))
    row = {"review": "GREAT but stale", "genres": "Drama", "took": "0:02:00", "band": "10-20"}
    # Each word counts whole and by its stem, and the folded text has 17 characters.
    score = 3 + 2 * (1.395 - 1.242) / np.sqrt(17 + 8)
    expected = {"score": score, "is_stale": 1, "is_drama": 1, "pace": 2}
    assert plan.transform_row(row, "new") == pytest.approx(expected)
