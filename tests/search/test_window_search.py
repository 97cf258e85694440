"""The search finds windows that are on no list, and keeps few."""

import numpy as np
import pandas as pd
import pytest
from search.planted import formulas, quick

from featwright import FeatwrightError, Formulas, Past, Related
from featwright.api.preparation import prepare
from featwright.api.settings import Settings
from featwright.formulas import Column, Target, parse, windows_in
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds
from featwright.search.screening import stepwise

START, KEYS = pd.Timestamp("2024"), 150


def moments(rng, count, first=0):
    return START + pd.to_timedelta(np.sort(rng.integers(first * 1440, 400 * 1440, count)), "min")


def visits(seed=0, columns=2):
    """Each visit has a few rows, and each key stays with a team for months."""
    rng, count = np.random.default_rng(seed), 3000
    key, at = rng.integers(KEYS, size=count), moments(rng, count)
    team = (key * 7 + (at.day_of_year + key) // 150) % 30
    table = pd.DataFrame({"key": key, "at": at, "visit": np.arange(count), "team": team})
    table = table.loc[table.index.repeat(rng.integers(1, 5, count))].reset_index(drop=True)
    numbers = pd.DataFrame(rng.lognormal(0, 0.7, (len(table), columns))).add_prefix("v")
    return table.join(numbers).assign(channel=rng.choice(["shop", "web", "phone"], len(table)))


def planted(formula, events, rows=1200):
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"key": rng.integers(KEYS, size=rows), "t": moments(rng, rows, 150)})
    related = [Related("e", events, on="key", time="at")]
    signal = Formulas({"f": formula}, time="t", related=related, output="new").fit_transform(X).f
    return X, signal.rank(pct=True).fillna(0.5) + rng.normal(0, 0.03, rows), related


def search(related, **settings):
    return quick(time="t", related=related, ignore="key", validate=False, **settings)


@pytest.mark.parametrize(
    "formula",
    [
        'median_of(e.v0, within="60D")',
        'sum_of(e.v1, within="14D")',
        'mean_of(e.v0, where=e.channel == "web")',
        "mean_of(e.v1, per=visit)",
        'count_of(e, via=team, within="30D")',
        "since_last(e) / gap_of(e)",
    ],
)
def test_a_planted_window_is_found(formula):
    X, y, related = planted(formula, visits())
    found = formulas(search(related, effort="normal", knowledge=True, max_order=1).fit(X, y))
    assert formula in found and len(found) <= 12


def test_every_column_is_screened_however_many_there_are():
    X, y, related = planted("mean_of(e.v119, last=10)", visits(columns=120), rows=600)
    assert "e.v119" in formulas(search(related).fit(X, y))[0]


def test_a_table_of_noise_earns_no_place_and_the_raw_time_goes():
    X, y, related = planted("mean_of(e.v0, last=3)", visits())
    noise = [Related(f"n{seed}", visits(seed), on="key", time="at") for seed in range(1, 4)]
    fitted = search(noise + related).fit(X, y)
    assert {each.table for each in fitted.plan_.windows} == {"e"}
    assert fitted.dropped_ == ["t"]


def store_of(X, y, **settings):
    return prepare(Settings(**quick(**settings).get_params(deep=False)), X, y).problem.windows


def test_a_key_in_digits_is_only_counted():
    rng = np.random.default_rng(0)
    events = visits().rename(columns={"visit": "invoice"})
    events["customer"] = rng.integers(12_000, 12_050, len(events))
    X, y, related = planted("count_of(e)", events)
    store = store_of(X, y, time="t", related=related, knowledge=True)
    offered = windows_in(
        near for seed in store.seeds(500) for near in (seed, *store.neighbours(seed))
    )
    used = {each.statistic for each in offered if each.column in ("customer", "invoice", "team")}
    assert used == {"distinct_of"}


def prices():
    rng = np.random.default_rng(0)
    weeks = np.repeat(pd.date_range("2023", periods=40, freq="7D"), 30)
    X = pd.DataFrame({"week": weeks, "item": np.tile([f"i{n}" for n in range(30)], 40)})
    X["price"] = np.tile(rng.lognormal(2, 1, 30), 40) * rng.uniform(0.6, 1, len(X))
    change = X["price"] / X.groupby("item")["price"].shift()
    return X, (-np.log(change.fillna(1)) + rng.normal(0, 0.05, len(X))).rename("sold")


def test_last_weeks_planned_price_is_known_four_weeks_ahead():
    settings = {"time": "week", "past": Past(by="item"), "horizon": "28D", "knowledge": True}
    fitted = quick(**settings).fit(*prices())
    assert formulas(fitted)[0].startswith("price / ") and fitted.validation_.error_cut > 0.5


def test_a_past_without_the_planned_price_takes_it_from_the_estimators_rows():
    X, y = prices()
    texts = ["last_of(past.price, by=item)", "last_of(past.sold, by=item)"]
    settings = {"time": "week", "past": Past(by="item"), "horizon": "7D", "ignore": "item"}
    fitted = quick(keep=texts, max_features=0, output="new", **settings).fit(X[:900], y[:900])
    past = X.join(y).sample(frac=1, random_state=0)
    expected = fitted.transform(X[900:], tables={"past": past})
    found = fitted.transform(X[900:], tables={"past": past.drop(columns="price")})
    pd.testing.assert_frame_equal(found, expected)
    with pytest.raises(FeatwrightError, match="has no column 'price'"):
        fitted.plan_.transform(X[900:], tables={"past": past.drop(columns="price")})


def test_a_users_ontology_adds_a_pattern(tmp_path):
    def patterns(window):
        path = tmp_path / "own.ttl"
        path.write_text(
            f'@prefix : <urn:featwright:> . :Own a :WindowPattern ; :window "{window}" .'
        )
        return store_of(
            *prices(), time="week", past=Past(by="item", horizon="7D"), knowledge=[path]
        ).patterns

    own = parse("price - first_of(past.price, by=item)")
    assert own in patterns("level - first_of(events.level)")
    with pytest.raises(FeatwrightError, match="its window must read events"):
        patterns("mean_of(orders.price)")


def test_a_year_is_the_raw_time_again_and_so_is_a_month_of_the_first_year():
    X, y = prices()
    problem = prepare(Settings(**quick(time="week").get_params(deep=False)), X, y).problem
    texts = ["year(week)", "price * month(week)", "day(week)"]
    assert [problem.is_clock(parse(text)) for text in texts] == [True, True, False]


def test_held_out_gains_are_those_of_fitting_without_each_period(monkeypatch):
    monkeypatch.setattr(stepwise, "_RIDGE", 0.0)
    rng = np.random.default_rng(0)
    curves, y = rng.normal(size=(3, 4, 90)), rng.normal(size=90)
    periods, flat = np.split(np.arange(90), 3), curves.reshape(12, 90)

    def error(columns, rows):
        others = np.setdiff1d(np.arange(90), rows)
        slopes = np.linalg.lstsq(columns[:, others].T, y[others], rcond=None)[0]
        return np.square(y[rows] - slopes @ columns[:, rows]).sum()

    own = np.stack([curves[:, :, p] @ curves[:, :, p].swapaxes(1, 2) for p in periods])
    own[:, 0] += np.eye(4)  # The one that is chosen already has nothing of its own to solve for.
    products = (
        np.stack([flat[:, p] @ other[:, p].T for p in periods]) for other in (y[None], curves[0])
    )
    gains = stepwise._held_out_gains(own, *products, [0])
    expected = [error(curves[0], p) - error(flat[:8], p) for p in periods]
    np.testing.assert_allclose(gains[:, 1], expected)


def test_what_helps_in_one_period_alone_is_not_chosen():
    rng, times = np.random.default_rng(0), np.arange(1200.0)
    steady, once = rng.normal(size=(2, 1200))
    y = 0.3 * steady + 3 * once * ((times >= 600) & (times < 800)) + rng.normal(size=1200)
    regression = stepwise.HeldOutStepwise(Dataset({}, {}, Target(y), times=times), Folds(), [])
    for name, values in (("steady", steady), ("once", once)):
        regression.offer(Column(name), values, 1.0)
    assert list(regression.choose(2)[0]) == [Column("steady")]
