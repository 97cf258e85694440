"""A leak is set aside, and a law is kept."""

import io

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from search.planted import formulas, quick

from featwright import LeakWarning, evaluate
from featwright.api.preparation import prepare
from featwright.api.settings import Settings
from featwright.report.terminal import print_result

pytestmark = pytest.mark.filterwarnings("error::featwright.LeakWarning")


def houses(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"area": rng.integers(30, 200, rows), "rooms": rng.integers(1, 7, rows)})
    X = X.assign(age=rng.uniform(0, 90, rows), km=rng.uniform(0, 30, rows))
    X = X.assign(rate=rng.choice([0.02, 0.03, 0.04, 0.05], rows), fee=rng.uniform(0, 1e5, rows))
    y = X.area * 2000 + X.rooms * 9000 - X.age * 500 - X.km * 2000 + rng.normal(2e5, 2e4, rows)
    return X, y.rename("price")


def set_aside(X, y, **settings):
    search = prepare(Settings(**quick(**settings).get_params(deep=False)), X, y)
    return sorted(name for leak in search.leaks for name in leak.columns)


LEAKS = {
    "a copy": lambda X, y: (y * 0.9).round(),
    "a curve": lambda X, y: np.log(y),
    "a product": lambda X, y: (y * X.rate).round(2),
    "a ratio to a cause": lambda X, y: y / X.area,
    "a sum": lambda X, y: y + X.fee,
    "a weighted sum": lambda X, y: 0.3 * y - 2 * X.fee + 1000 * X.age,
    "a surcharge": lambda X, y: y * (1 + X.rate),
    "three factors": lambda X, y: y * X.rate / X.rooms,
}


@pytest.mark.parametrize("name", LEAKS)
def test_only_the_column_made_from_the_target_is_set_aside(name):
    X, y = houses()
    assert set_aside(X.assign(leak=LEAKS[name](X, y)), y) == ["leak"]


def test_the_parts_of_a_total_the_later_date_and_every_copy_are_set_aside():
    X, y = houses()
    part = y * np.random.default_rng(1).uniform(0.2, 0.4, len(y))
    assert set_aside(X.assign(land=part, house=y - part), y) == ["house", "land"]
    assert set_aside(X.assign(land=part, house=y - part), np.log1p(y)) == ["house", "land"]
    start = pd.Timestamp("2020") + pd.to_timedelta(X.pop("fee").round() * 1000, unit="s")
    assert set_aside(X.assign(end=start + pd.to_timedelta(y, unit="s"), start=start), y) == ["end"]
    assert set_aside(X.assign(a=y * 2, b=-y, tax=y * X.rate), y) == ["a", "b", "tax"]


def test_what_gives_a_class_away_is_set_aside():
    X, y = houses()
    dear = y > y.median()
    for leak in (np.where(dear, "paid", "none"), y * X.rate, X.fee.where(dear), y + X.fee):
        assert set_aside(X.assign(leak=leak), dear) == ["leak"]
    assert set_aside(X.assign(leak=y), pd.qcut(y, 3, labels=list("abc"))) == ["leak"]


def test_a_law_a_close_column_and_the_time_stay():
    X, y = houses()
    for law in (X.age * X.km, X.age + X.km, np.log(X.area), X.age / X.km > 3, X.age > 40):
        assert set_aside(X, law) == []
    noise = np.random.default_rng(1).normal(0, 0.03 * y.std(), len(y))
    assert set_aside(X.assign(last_price=y + noise), y) == []
    assert set_aside(X.assign(t=y), y, time="t") == []


def test_a_column_that_is_0_in_one_class_and_in_most_of_the_other_stays():
    X, y = houses(2000)
    dear = y > y.median()
    assert set_aside(X.assign(pool=X.age.where(dear & (X.km < 3), 0)), dear) == []


def test_no_part_of_the_result_rests_on_a_leak():
    X, y = houses()
    X["tax_paid"] = y * X.rate
    with pytest.warns(LeakWarning, match=r"'tax_paid' is set aside.*keep=\['tax_paid'\]"):
        search = quick(formulas=["tax_paid / rate"]).fit(X, y)
    assert "tax_paid" in search.dropped_
    assert all("tax_paid" in plan.dropped for plan in search.tradeoff_["plan"])
    assert search.validation_.engineered > 1.5e4
    assert "tax_paid" not in search.transform(X.drop(columns="tax_paid"))
    console = Console(file=io.StringIO())
    print_result(search.result_, console)
    assert console.file.getvalue().startswith("Leak?")
    new, prices = houses(seed=1)
    assert evaluate(search.plan_, new.assign(tax_paid=prices * new.rate), prices).baseline > 2e4


@pytest.mark.parametrize("keep", ["tax paid", "`tax paid` / rate", {"a": "`tax paid` / rate"}])
def test_keep_confirms_a_law(keep):
    X, y = houses()
    search = quick(keep=keep).fit(X.assign(**{"tax paid": y * X.rate}), y)
    assert "`tax paid` / rate" in formulas(search)
    assert search.result_.leaks == ()


def test_keeping_the_innocent_column_confirms_nothing():
    X, y = houses()
    assert set_aside(X.assign(tax=y * X.rate), y, keep=["rate", "rate * area"]) == ["tax"]


def test_a_leak_that_only_the_search_reveals_is_set_aside_too():
    X, y = houses()
    X["bill"] = y * X.rate + X.fee / 10
    assert set_aside(X, y) == []
    with pytest.warns(LeakWarning, match="'bill' is set aside"):
        search = quick(formulas=["(bill - fee / 10) / rate"]).fit(X, y)
    assert "bill" in search.dropped_
    assert "bill" not in search.plan_.inputs
