"""A column is judged by rows from all over its table, so a sorted table loses no feature."""

from itertools import product
from string import ascii_lowercase

import numpy as np
import pandas as pd
from search.planted import formulas, quick

from featwright import Past, Related
from featwright.search.windows import survey


def best(X, y, **settings):
    return formulas(quick(validate=False, **settings).fit(X, y.rename("y")))[0]


def test_a_price_that_was_not_recorded_at_first():
    rng, start, rows = np.random.default_rng(0), pd.Timestamp("2024"), 5000
    lines = pd.DataFrame(
        {
            "key": rng.integers(300, size=rows),
            "at": start + pd.to_timedelta(np.arange(rows), "h"),
            "quantity": rng.integers(1, 30, rows),
            "unit_price": np.r_[[np.nan] * 1100, rng.lognormal(1, 1, rows - 1100)],
        }
    )
    X = pd.DataFrame({"key": range(300), "t": start + pd.Timedelta(hours=rows)})
    y = np.log((lines["quantity"] * lines["unit_price"]).groupby(lines["key"]).sum())
    y += rng.normal(0, 0.05, len(y))
    related = [Related("e", lines, on="key", time="at")]
    found = best(X, y, time="t", ignore="key", related=related, knowledge=True)
    assert found == "sum_of(e.quantity * e.unit_price)"


def test_a_price_that_never_moves_for_the_first_items(monkeypatch):
    monkeypatch.setattr(survey, "_ROWS_TO_COUNT", 500)
    rng, weeks = np.random.default_rng(0), pd.date_range("2023", periods=40, freq="7D")
    X = pd.DataFrame(product([f"i{n}" for n in range(40)], weeks), columns=["item", "week"])
    discount = np.where(X.index < 520, 1, rng.uniform(0.5, 1, len(X)))
    X["price"] = np.repeat(rng.lognormal(2, 1, 40), 40) * discount
    change = X["price"] / X.groupby("item")["price"].shift()
    y = -np.log(change.fillna(1)) + rng.normal(0, 0.02, len(X))
    found = best(X, y, time="week", past=Past(by="item"), label_span=0, knowledge=True)
    assert found == "price / last_of(past.price, by=item)"


def test_lists_that_are_sorted_by_length():
    rng, tags = np.random.default_rng(0), ["".join(each) for each in product("abcdefg", repeat=3)]
    longer = ["|".join(rng.choice(tags[:12], n, replace=False)) for n in np.repeat([2, 3, 4], 300)]
    X = pd.DataFrame({"tags": tags + longer})
    y = X["tags"].str.count(r"\|") + rng.normal(0, 0.1, len(X))
    assert best(X.assign(x=rng.random(len(X))), y, split="random") == 'item_count(tags, "|")'


def test_names_that_are_sorted_after_codes():
    rng, words = np.random.default_rng(0), ["red", "blue", "steel", "oak", "chair", "lamp", "desk"]
    codes = [f"{n}-{n % 7}" for n in range(1000, 1320)]
    names = [" ".join(rng.choice(words, 3)) for _ in range(1000)]
    X = pd.DataFrame({"product": sorted(codes + names), "x": rng.random(1320)})
    y = X["product"].str.contains("steel") + rng.normal(0, 0.1, len(X))
    found = best(X, y, split="random", columns={"product": {"kind": "category"}})
    assert found == 'contains(product, "steel")'


def test_codes_that_repeat_only_after_hundreds_of_rows():
    rng = np.random.default_rng(0)
    codes = np.tile(rng.choice(np.arange(10_000, 99_999), 450, replace=False), 12)
    X = pd.DataFrame({"c": codes, "x": rng.normal(size=len(codes))})
    y = pd.Series(np.tile(rng.normal(size=450), 12) + rng.normal(0, 0.5, len(X)))
    assert best(X, y, split="random", effort="normal") == "target_mean(c)"


def test_makes_that_are_sorted_after_single_words():
    rng, makes = np.random.default_rng(0), [f"Make{letter}" for letter in ascii_lowercase]
    single = [f"Aa{first}{second}" for first, second in product("abcdef", repeat=2)] * 5
    models = [f"{rng.choice(makes)} m{rng.integers(25)}" for _ in range(1700)]
    X = pd.DataFrame({"v": sorted(single + models), "x": rng.normal(size=1880)})
    y = X["v"].str.split().str[0].map(dict(zip(makes, rng.normal(size=26), strict=True)))
    assert "first_word(v)" in best(X, y.fillna(0) + rng.normal(0, 1, len(X)), split="random")
