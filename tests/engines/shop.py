"""Small, awkward tables that link, every kind of window, and a slow way to compute one."""

import operator
import warnings
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from featwright import FeatureSearch, Past, Related
from featwright.api.fitting import fit_plan
from featwright.api.settings import Settings
from featwright.api.task import Task
from featwright.formulas import Call, Constant, describe, parse, windows_in
from featwright.plan.value import Feature

START, DAY = pd.Timestamp("2024-03-01"), pd.Timedelta(days=1)
SPANS = ["", ', within="6D"', ", last=3", ', ago="4D"', ', within="9D", last=2']
OF_NUMBERS = ["sum", "mean", "min", "max", "spread", "first", "last", "trend", "distinct"]
OF_NUMBERS += ["median"]
WINDOWS = [
    *(f"{name}_of(orders.amount{span})" for name in OF_NUMBERS for span in SPANS),
    *(
        f"{name}(orders{span})"
        for name in ("count_of", "since_first", "since_last", "gap_of", "days_of")
        for span in SPANS
    ),
    *(f'share_of(orders, where=orders.status == "it\'s paid"{span})' for span in SPANS),
    *(f"{name}_of(past.sales, by=customer{span})" for name in ("mean", "last") for span in SPANS),
    'mean_of(orders.amount, half_life="3D")',
    'share_of(orders, where=orders.amount > 0, within="9D", half_life="2D")',
    'count_of(orders, where=orders.status != "lost")',
    'distinct_of(orders.status, within="6D")',
    'sum_of(lines.quantity, where=orders.status == "lost", within="9D")',
    "last_of(lines.quantity)",
    "mean_of(products.price, last=2)",
    'sum_of(lines.quantity, where=products.colour == "red")',
    "count_of(returns)",
    "since_last(returns)",
    "value_of(people.age)",
    "value_of(people.city)",
    "max_of(past.sales, by=(customer, region))",
    "count_of(past)",
    'mean_of(past.row, by=customer, within="6D")',
    "last_of(past.row, where=past.sales > 0)",
    'count_of(orders, where=orders.reason == "late", within="9D")',
    "distinct_of(orders.cancelled)",
    'count_of(returns, within="6D")',
    "value_of(people.left)",
    "value_of(people.why)",
    "value_of(people.renewal)",
    'sum_of(visits.minutes, within="6D")',
    'count_of(visits, ago="4D")',
    "since_last(visits)",
    'distinct_of(orders.amount, within="1M")',
    'count_of(visits, ago="1M")',
    'count_of(past, within="1Y")',
    *(f'{name}_of(orders.amount, before="4D")' for name in ("sum", "first", "median")),
    'mean_of(orders.amount, within="5D", before="3D", last=2)',
    'last_of(past.sales, by=customer, before="2D")',
    'sum_of(past.sales, within="1M", before="3D")',
    'days_of(visits, within="6D", before="1D")',
    "gap_of(visits)",
    "days_of(returns)",
    "days_of(past, by=customer)",
    'gap_of(lines, where=orders.status != "lost" and lines.quantity > 0)',
    'share_of(orders, where=orders.status == "lost" and orders.amount > 3)',
    "sum_of(lines.quantity * products.price)",
    'max_of(orders.amount / lines.quantity - 1, within="9D")',
    "mean_of(-1 * past.row + past.sales, by=customer)",
    "mean_of(lines.quantity, per=order)",
    'median_of(lines.quantity * products.price, where=products.colour == "red", per=order, last=3)',
    'min_of(orders.amount, per=status, within="9D")',
    "count_of(orders, via=agent)",
    'mean_of(orders.amount, via=agent, where=orders.amount > 0, within="9D")',
    "last_of(orders.amount, via=status)",
    'sum_of(visits.minutes, via=desk, before="3D")',
    *(f"{name}_of(cards.credit)" for name in ("sum", "min", "spread", "median", "distinct")),
    "max_of(cards.credit * 2, per=bank)",
    'share_of(cards, where=cards.bank == "p" and cards.credit > 0)',
]
# Each way in which SQL computes a window, for the engines that are slow to plan them all.
EACH_WAY = [
    'sum_of(orders.amount * 2, per=status, within="9D", before="1D")',
    'mean_of(orders.amount, half_life="3D")',
    "trend_of(orders.amount, last=3)",
    "median_of(orders.amount)",
    'distinct_of(orders.status, within="6D")',
    "days_of(orders)",
    "first_of(orders.amount, via=agent)",
    "value_of(people.why)",
    "median_of(cards.credit)",
]
RELATED = {
    "orders": {"on": "customer", "time": "placed"},
    "lines": {"on": "order", "parent": "orders"},
    "products": {"on": {"sku": "code"}, "parent": "lines"},
    "returns": {"on": "order", "parent": "orders", "time": "returned"},
    "people": {"on": "customer", "planned": "renewal"},
    "visits": {"on": "customer", "time": "date"},
    "cards": {"on": "customer"},
}
_SIGNS = {"==": operator.eq, "!=": operator.ne, ">": operator.gt}
_SIGNS |= {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def tables(seed, rows=24, zone=None):
    """With ties, blanks, gaps, keys that match nothing, and no order.

    Half of all times are at midnight, as dates with no time of day are. With a zone, they span the
    ends of two months and a change of the clocks.
    """
    rng = np.random.default_rng(seed)

    def some(values, count, blank=0.1):
        return pd.Series(rng.choice(values, count)).mask(rng.random(count) < blank)

    def times(count):
        days = some(np.arange(40) / 2, count, blank=0.05)
        if zone:
            days = days - 5 + 21 * (days >= 8)
        return (START + days * DAY).dt.tz_localize(zone)

    customers, numbers = ["ann", "bob", "cy", "di", "ed"], np.arange(-3, 12) * 1.5
    main = pd.DataFrame(
        {
            "row": np.arange(rows) * 1.5,
            "customer": some([*customers, "nobody"], rows),
            "region": some(["north", "south"], rows),
            "day": times(rows),
            "sales": some(numbers, rows),
        }
    )
    orders = {"order": rng.permutation(60), "customer": some(customers, 60), "placed": times(60)}
    orders |= {"amount": some(numbers, 60), "status": some(["it's paid", "lost", "open"], 60)}
    lines = {"order": some(np.arange(65), 90), "sku": some(list("pqrs"), 90)}
    others = {
        "orders": pd.DataFrame(orders),
        "lines": pd.DataFrame(lines | {"quantity": some(numbers, 90)}),
        "products": pd.DataFrame(
            {"code": list("pqr"), "price": [2.5, 4, np.nan], "colour": ["red", "blue", "red"]}
        ),
        "returns": pd.DataFrame({"order": some(np.arange(60), 40), "returned": times(40)}),
        "people": pd.DataFrame(
            {"customer": customers[1:], "age": [30.5, np.nan, 41, 52], "city": [*"XYX", None]}
        ),
        "past": main,
    }
    orders, people = others["orders"], others["people"]
    orders["cancelled"] = times(60).mask(rng.random(60) < 0.5)
    orders["reason"] = some(["late", "dear"], 60, blank=0).mask(orders["cancelled"].isna())
    dates = (START + pd.Series([3, 6, 9, 12]) * DAY).dt.tz_localize(zone)
    people["left"], people["why"] = dates.mask(dates.index == 2), ["moved", "cost", None, "cost"]
    people["renewal"] = dates
    visits = {"customer": some(customers, 50), "date": times(50).dt.normalize()}
    visits |= {"minutes": some(numbers, 50), "desk": some(list("pqr"), 50)}
    # As floats, these three would be one number.
    agents = pd.Series(2**60 + rng.integers(0, 3, 60), dtype="Int64")
    orders["agent"] = agents.mask(rng.random(60) < 0.2)
    cards = {"customer": some(customers, 20), "bank": some(list("pq"), 20)}
    cards["credit"] = some(numbers, 20)
    return main, others | {"visits": pd.DataFrame(visits), "cards": pd.DataFrame(cards)}


def plan_of(texts, X, y, **settings):
    """A plan of just these formulas, named f0, f1 and so on."""
    search = FeatureSearch(formulas=texts, knowledge=False, task="regression", **settings)
    with warnings.catch_warnings(action="ignore"):
        task = Task(Settings(**search.get_params(deep=False)), X, y)
        trees = list(map(parse, texts))
        columns = task.columns | task.windows(windows_in(trees))
    features = [Feature(f"f{n}", f, describe(f), None, 1.0, "test") for n, f in enumerate(trees)]
    return fit_plan(task.schema, columns, task.target, features, output="new", links=task.links)


def shop_plan(texts=WINDOWS, horizon="2D", zone=None, **settings):
    main, others = tables(0, zone=zone)
    related = [Related(name, others[name], **link) for name, link in RELATED.items()]
    past = Past(by=["customer", ["customer", "region"]])
    X, y = main.drop(columns="sales"), main["sales"]
    return plan_of(texts, X, y, time="day", past=past, related=related, horizon=horizon, **settings)


class Rules(NamedTuple):
    """What the slow twin goes by. Lengths are in days."""

    horizon: float = 0
    label_span: float = 0
    format_2: bool = False


def slowly(plan, main, others, rules):
    """A plan's windows, by filtering rows one condition at a time for each main row."""
    rows = []
    for row in main.to_dict("records"):
        known = cache(partial(_known_rows, row, others, rules))
        rows.append(
            {f.name: _one_window(f.formula, row, others, rules, known) for f in plan.features}
        )
    return pd.DataFrame(rows)


def back(time, amount, unit="D"):
    """Whole days go by the clock, and a month's last day goes with another's."""
    if unit == "D":
        return time - amount * DAY if amount % 1 else time - pd.DateOffset(days=int(amount))
    then = time - pd.DateOffset(months=int(amount) * (12 if unit == "Y" else 1))
    return then.replace(day=then.days_in_month) if time.is_month_end else then


def _day_over(times):
    """When each is known, if a midnight is a date with no time of day."""
    ends = times.dt.normalize() + pd.DateOffset(days=1) - pd.Timedelta(microseconds=1)
    return times.mask(times == times.dt.normalize(), ends)


def _looked_up(column, row, people, rules):
    person = people[people["customer"] == row["customer"]]
    if column in ("left", "why"):
        predicted = pd.NaT if pd.isna(row["day"]) else back(row["day"], rules.horizon)
        person = person[_day_over(person["left"]) < predicted]
    cell = next(iter(person[column]), np.nan)
    return cell.tz_convert(None) if getattr(cell, "tz", None) else cell


def _one_window(window, row, others, rules, known):
    if window.statistic == "value_of":
        return _looked_up(window.column, row, others["people"], rules)
    if window.table == "cards":
        rows = others["cards"][others["cards"]["customer"] == row["customer"]].assign(at=START)
        return _statistic(window, _counted(window, rows).assign(age=0.0))
    if pd.isna(row["day"]):
        return np.nan
    named = frozenset({window.table, *(field.table for field in window.fields)})
    whose = "customer", row["customer"]
    if window.via:
        own = known(frozenset({window.table}), frozenset(), (), whose).dropna(subset=window.via)
        latest = set(own[window.via][own["at"] == own["at"].max()])
        whose = window.via, latest.pop() if len(latest) == 1 else None
    rows = known(named, frozenset(field.column for field in window.fields), window.by, whose)
    rows, end = _counted(window, rows), row["day"]
    rows = rows.assign(age=(row["day"] - rows["at"]) / DAY)
    if window.before:
        end = back(end, *window.before)
        rows = rows[rows["at"] < end]
    if window.within:
        rows = rows[rows["at"] >= back(end, *window.within)]
    if window.ago:
        then, reach = back(row["day"], *window.ago), {"D": 0.5, "M": 15.2}[window.ago.unit] * DAY
        rows = rows[rows["at"].between(then - reach, then + reach, inclusive="left")]
    if window.last:
        rows = rows[rows["age"].rank(method="min") <= window.last]
    return _statistic(window, rows)


def _counted(window, rows):
    """The rows that have a value `x`, whatever their time."""
    rows = rows.assign(x=_value(window.value, rows) if window.value else 1.0)
    for where in window.where:
        rows = rows.dropna(subset=where.field.column)
        met = _SIGNS[where.sign](rows[where.field.column], where.value)
        rows = rows.assign(x=rows["x"] * met) if window.statistic == "share_of" else rows[met]
    rows = rows.dropna(subset="x")
    return rows.groupby(["at", window.per], as_index=False)["x"].sum() if window.per else rows


def _value(formula, rows):
    if isinstance(formula, Call):
        result = _SIGNS[formula.operator.symbol](*(_value(arg, rows) for arg in formula.args))
        return result.replace([np.inf, -np.inf], np.nan)
    return formula.value if isinstance(formula, Constant) else rows[formula.column]


def _owned(table, whose):
    column, key = whose
    return table[(table[column] == key).fillna(False)]


def _known_rows(row, others, rules, named, columns, by, whose):
    predicted = back(row["day"], rules.horizon)
    over = (lambda times: times) if rules.format_2 else _day_over
    if "past" in named:
        rows = others["past"].assign(at=others["past"]["day"])
        for key in by:
            rows = rows[rows[key] == row[key]]
        if "sales" in columns or rules.format_2:
            rows = rows[rows["at"] <= back(predicted, rules.label_span)]
        return rows[rows["at"] < row["day"]]
    if "visits" in named:
        rows = _owned(others["visits"], whose)
        return rows.assign(at=rows["date"])[over(rows["date"]) < predicted]
    rows = _owned(others["orders"], whose)
    dates = ["placed", "cancelled"] if columns & {"cancelled", "reason"} else ["placed"]
    if named & {"lines", "products"}:
        rows = rows.merge(others["lines"])
    if "products" in named:
        rows = rows.merge(others["products"], left_on="sku", right_on="code")
    if "returns" in named:
        rows = rows.merge(others["returns"])
        dates.append("returned")
    rows = rows.dropna(subset=dates)
    at = over(rows["placed"])
    for name in dates:
        at = at.mask(over(rows[name]) > at, over(rows[name]))
    return rows.assign(at=at)[at < predicted]


def _statistic(window, rows):
    x, age = rows["x"], rows["age"]
    if window.half_life and len(x):
        return np.average(x, weights=0.5 ** (age / window.half_life.amount))
    return {
        "count_of": lambda: len(x),
        "distinct_of": x.nunique,
        "sum_of": x.sum,
        "mean_of": x.mean,
        "share_of": x.mean,
        "min_of": x.min,
        "max_of": x.max,
        "spread_of": lambda: x.std(ddof=0),
        "first_of": lambda: x[age == age.max()].mean(),
        "last_of": lambda: x[age == age.min()].mean(),
        "trend_of": lambda: np.polyfit(-age, x, 1)[0] if age.nunique() > 1 else np.nan,
        "since_first": age.max,
        "since_last": age.min,
        "median_of": x.median,
        "gap_of": lambda: age.drop_duplicates().sort_values().diff().mean(),
        "days_of": lambda: len({time.date() for time in rows["at"]}),
    }[window.statistic]()
