"""Text, messy categories and lists, from the table to the features that are kept."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from search.planted import formulas, quick

from featwright import FeatureSearch, LeakWarning, Plan
from featwright.formulas import Target, choose, evaluate, fit_states, inputs, operator_names, parse
from featwright.search.thresholds import MOST_FROM_A_TEXT

ROWS = 600
LETTERS = list("bcdfghklmnprstvz")
GENRES = ["Drama", "Comedy", "Film Noir", "Horror", "Western", "Musical"]


def vocabulary(count, seed=0):
    rng = np.random.default_rng(seed)
    return np.array(["a".join(rng.choice(LETTERS, 3)) + "o" * (n % 2) for n in range(count)])


def prose(rng, rows=ROWS, words=None, between=" "):
    words = vocabulary(80) if words is None else words
    return pd.Series([between.join(rng.choice(words, rng.integers(6, 20))) for _ in range(rows)])


def reviews(seed=0, words=None, between=" ", rows=ROWS):
    """Each of the first words moves the rating a little, up and down in turn."""
    rng = np.random.default_rng(seed)
    words = vocabulary(80) if words is None else words
    text = prose(rng, rows, words, between)
    y = sum(text.str.contains(word) * (-1) ** place for place, word in enumerate(words[:24]))
    X = pd.DataFrame({"review": text, "noise": rng.normal(size=rows)})
    return X, (y + rng.normal(0, 0.3, rows)).rename("rating")


def table():
    rng = np.random.default_rng(0)

    def repeated(mark):
        return pd.Series([mark * count for count in rng.integers(0, 9, ROWS)])

    size, year = (pd.Series(rng.integers(*span, ROWS)).map(str) for span in [(1, 99), (1900, 2020)])
    return pd.DataFrame(
        {
            "remark": prose(rng) + rng.choice(["", " Aborted!"], ROWS),
            "title": prose(rng),
            "noisy": prose(rng) + " " + repeated("!") + " " + repeated("X") + " " + repeated("7"),
            "flat": prose(rng) + " of " + size + " m, built in " + year,
            "genres": [
                "|".join(rng.choice(GENRES, rng.integers(1, 5), False)) for _ in range(ROWS)
            ],
            "noise": rng.normal(size=ROWS),
        }
    )


PLANTED = {
    "contains": 'contains(remark, "aborted")',
    "text_length": "text_length(title)",
    "word_count": "word_count(title)",
    "digit_count": "digit_count(noisy)",
    "capital_count": "capital_count(noisy)",
    "mark_count": 'mark_count(noisy, "!")',
    "number_in": "number_in(flat)",
    "year_in": "year_in(flat)",
    "word_overlap": "word_overlap(remark, title)",
    "item_count": 'item_count(genres, "|")',
    "has_item": 'has_item(genres, "Film Noir", "|")',
}


@pytest.fixture(scope="module")
def scored():
    search = quick()
    return search, search.fit_transform(*reviews())


def test_every_text_operator_has_a_case():
    assert {*PLANTED, "text_score", "class_score"} == set(choose(["text"]))


@pytest.mark.filterwarnings("ignore::featwright.LeakWarning")
@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_signal_is_the_first_feature(name):
    X, formula = table(), parse(PLANTED[name])
    y = evaluate(formula, {column: X[column].to_numpy(object) for column in inputs(formula)})
    y = y + np.random.default_rng(1).normal(0, 0.1 * y.std(), ROWS)
    search = quick("linear").fit(X[[*inputs(formula), "noise"]], y)
    assert formulas(search)[0] == PLANTED[name]


def test_a_score_is_explained_by_its_strongest_words(scored):
    feature = scored[0].plan_.features[0]
    assert (feature.name, str(feature.formula)) == ("review_score", "text_score(review)")
    start, rises, falls = feature.description.split(". ")
    assert start == "The rating that the words of review suggest"
    for sentence, planted in ((rises, vocabulary(80)[:24:2]), (falls, vocabulary(80)[1:24:2])):
        named = [part.partition("”")[0].rstrip("*") for part in sentence.split("“")[1:]]
        assert len(named) == 5
        assert all(any(word.startswith(stem) for word in planted) for stem in named)
    assert rises in scored[0].report()._repr_html_()


def test_a_score_on_training_rows_is_no_better_than_on_new_ones(scored):
    search, train = scored
    X, y = reviews(seed=1)
    new = np.corrcoef(search.transform(X)["review_score"], y)[0, 1]
    X, y = reviews()
    with pytest.warns(LeakWarning, match="review_score"):
        seen = np.corrcoef(search.plan_.transform(X)["review_score"], y)[0, 1]
    assert 0.6 < np.corrcoef(train["review_score"], y)[0, 1] < new + 0.005 < seen


def test_a_fitted_search_is_pickled_and_saved_without_its_texts(scored, tmp_path):
    search, (X, _) = scored[0], reviews(seed=1)
    search.plan_.save(tmp_path / "plan.json")
    assert reviews()[0]["review"][0].encode() not in pickle.dumps(search)
    for copy in (pickle.loads(pickle.dumps(search)), Plan.load(tmp_path / "plan.json")):  # noqa: S301
        pd.testing.assert_frame_equal(copy.transform(X), search.transform(X))


@pytest.mark.parametrize("by", ["groups", "time"])
def test_a_rows_score_owes_nothing_to_its_group_or_to_later_rows(by):
    X, y = reviews()
    X["day"] = np.arange(ROWS)
    groups = np.arange(ROWS) // 20 if by == "groups" else None
    settings = {"formulas": ["text_score(review)"], "operators": [], "validate": False}
    search = quick(time="day" if by == "time" else None, output="new", **settings)
    before = search.fit_transform(X, y, groups)["review_score"]
    after = search.fit_transform(X, y.where(X["day"] < ROWS - 20, 3.0), groups)["review_score"]
    unmoved = slice(ROWS - 20, None) if by == "groups" else slice(None)
    assert before[unmoved].notna().any()
    pd.testing.assert_series_equal(before[unmoved], after[unmoved])
    assert by == "time" or not before.equals(after)


@pytest.mark.parametrize(
    ("words", "between"),
    [
        ([word.replace("a", "é").capitalize() for word in vocabulary(80)], ", "),
        ([word.translate({ord(c): 0x430 + n for n, c in enumerate([*LETTERS, "a", "o"])})
          for word in vocabulary(80)], " "),
        ([chr(0x4E00 + 2 * n) + chr(0x4E01 + 2 * n) for n in range(80)], ""),
        ([chr(0x1F600 + n) for n in range(80)], ""),
    ],
    ids=["accents", "cyrillic", "chinese", "emoji"],
)  # fmt: skip
def test_any_script_is_read_among_blanks(words, between):
    X, y = reviews(words=np.array(words), between=between)
    X.loc[::9, "review"] = None
    search = quick().fit(X, y)
    assert "text_score(review)" in formulas(search)
    assert search.validation_.error_cut > 0.1


def test_a_table_of_text_alone():
    X, y = reviews()
    search = quick().fit(X[["review"]], y)
    assert search.validation_.error_cut > 0.2
    assert search.transform(reviews(seed=1)[0][["review"]]).shape == (ROWS, len(search.features_))


def test_each_of_several_classes_gets_a_score():
    X, y = reviews()
    search = quick().fit(X, pd.qcut(y, 3, labels=["bad", "fair", "good"]))
    assert {'class_score("bad", review)', 'class_score("good", review)'} & {*formulas(search)}


def test_a_category_with_many_spellings_is_read_as_words():
    rng = np.random.default_rng(0)
    rank, field = rng.integers(4, size=2000), rng.choice(vocabulary(120), 2000)
    usual = ["Intern", "Analyst", "Manager", "Director"]
    spelt = np.column_stack([usual, ["INTERN", "analyst,", "Managr", "director of"]])
    title = pd.Series(spelt[rank, rng.integers(2, size=2000)]) + " " + field
    search = quick().fit(pd.DataFrame({"title": title}), rank + rng.normal(0, 0.3, 2000))
    assert search.columns_["kind"].tolist() == ["category"]
    assert search.validation_.error_cut > 0.2


def test_a_score_feeds_later_rounds():
    X, y = reviews(rows=1500)
    search = FeatureSearch("linear", verbose=0).fit(X, y * (3 + 2 * X["noise"]))
    both = [f.formula for f in search.plan_.features if len(inputs(f.formula)) == 2]
    assert "text_score" in operator_names(both)


def test_few_features_read_one_column():
    rng = np.random.default_rng(0)
    tags = [f"tag {letter}" for letter in LETTERS]
    has = rng.random((ROWS, len(tags))) < 0.3
    X = pd.DataFrame({"tags": ["; ".join(rng.permutation(np.array(tags)[row])) for row in has]})
    search = FeatureSearch("linear", operators=["has_item"], verbose=0)
    search.fit(X, has.sum(axis=1) + rng.normal(0, 0.1, ROWS))
    assert len(search.features_) == MOST_FROM_A_TEXT


@pytest.mark.parametrize("holder", [list, tuple, np.array, json.dumps, ", ".join])
def test_a_list_is_read_however_it_is_held(holder):
    lists = table()["genres"].str.split("|")
    y = lists.map(lambda items: "Film Noir" in items) + np.random.default_rng(0).normal(
        0, 0.2, ROWS
    )
    search = quick("linear", output="new").fit(pd.DataFrame({"genres": lists.map(holder)}), y)
    assert formulas(search)[0] == 'has_item(genres, "Film Noir", ",")'
    row = search.plan_.transform_row({"genres": holder(["Horror", "Film Noir"])})
    assert row["genres_lists_film_noir"] == 1


def test_a_rare_word_never_reaches_a_plan():
    X, y = reviews()
    X.loc[:3, "review"] += " Zebediah"
    X.loc[4:8, "review"] += " Quentin"
    y[:9] = 50
    formula, columns = parse("text_score(review)"), {"review": X["review"].to_numpy(object)}
    words = fit_states([formula], columns, Target(y.to_numpy()))[formula]["words"]
    assert " quentin " in words
    assert not [term for term in words if "zebed" in term]


def test_text_that_says_nothing_is_kept_at_most_once_in_twenty_quick_searches():
    X, _ = reviews()
    targets = [X["noise"] + np.random.default_rng(seed).normal(size=ROWS) for seed in range(20)]
    assert sum(bool(formulas(quick().fit(X, y))) for y in targets) <= 1
    assert formulas(quick(effort="normal").fit(X, targets[5])) == []


@pytest.mark.parametrize(
    "settings", [{"exclude": ["review"]}, {"columns": {"review": {"kind": "id"}}}]
)
def test_text_is_left_alone_on_request(settings):
    assert formulas(quick(**settings).fit(*reviews())) == []


@pytest.mark.parametrize("share", [1.0, 0.8])
def test_a_word_that_gives_the_target_away_is_named(share):
    X, y = reviews()
    churned = y > 1
    X["review"] += np.where(churned & (np.arange(ROWS) % 10 < 10 * share), " CANCELLED", "")
    with pytest.warns(LeakWarning) as caught:
        quick().fit(X, churned)
    assert any("The word 'cancelled' in 'review'" in str(each.message) for each in caught)


def test_words_that_only_help_raise_no_warning():
    X, y = reviews()
    assert quick().fit(X, y > 0).result_.leaks == ()
