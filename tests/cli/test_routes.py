"""A row has the same features alone or in any batch, from any file, on every route."""

import json
import warnings
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from engines.shop import plan_of
from plan.support import assert_same_features, run_exported

from featwright import Past, Plan, Related, read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BLANKS = [None, "N/A", " ", "#DIV/0!"]
# Each category, and the ways in which it is saved. The first is that of the training table.
SHOPS = {
    "Zürich": ["Zürich", "Zu\u0308rich", " Zürich "],
    "New York": ["New\xa0York", "New York"],
    "'Round": ["'Round"],
    "Truckin'": ["Truckin'"],
    'a;b,"c"': ['a;b,"c"'],
    "1.10": ["1.10"],
    "36 months": ["36 months"],
}
CODES = {"007": ["007", "7", "7.0"], "012": ["012", "12"], "345": ["345", "345.0"]}
WORDS = ["été", "e\u0301te\u0301", "bird\xa0strike", "it's", "1,250.5", "a\nb", "=A1", "\\"]
FORMULAS = [
    *("1 * amount", "1 * weight", "month(day) * 100 + day(day)", "hour(seen)", "1 * lap"),
    *('shop == "Zürich"', 'code == "007"', "cross(shop, code)", "target_mean(shop)"),
    *('contains(note, "été")', "text_length(note)", "number_in(note)", "text_score(note)"),
    *("mean_of(past.y, by=shop)", 'sum_of(orders.paid, within="90D")', "since_last(orders)"),
]


class Style(NamedTuple):
    decimal: str
    day: str
    separator: str

    def number(self, value, grouped):
        text = f"{value:{',' * grouped}.10g}"
        return text if self.decimal == "." else text.translate(str.maketrans(",.", ".,"))


STYLES = [Style(".", "%m/%d/%Y", ","), Style(",", "%d/%m/%Y", ";")]


def table(rng, style, rows, later):
    """Cells as text, and what the first features must be. Later rows are spelt more loosely."""

    def spelt(spellings):
        meant = rng.choice(list(spellings), rows)
        return meant, [rng.choice(spellings[m]) if later else spellings[m][0] for m in meant]

    # Most of these are ambiguous: 1,250 and 1.125 as well as 03/04/2024.
    amounts = rng.choice([1250, 2500, 1.125, 7.375, 0.5, -1234.5], rows)
    weights, laps = rng.integers(1, 99, rows), rng.integers(60, 3000, rows)
    days = pd.to_datetime({"year": 2024, "month": rng.integers(1, 13, rows), "day": 1})
    days += pd.to_timedelta(rng.integers(0, 15, rows), "D")
    seen = days + pd.to_timedelta(rng.integers(0, 1440, rows), "min")
    (shops, shop_cells), (codes, code_cells) = spelt(SHOPS), spelt(CODES)
    cells = {
        "amount": [style.number(each, rng.random() < 0.7) for each in amounts],
        "weight": [f"{each} kg" for each in weights],
        "day": days.dt.strftime(style.day),
        "seen": seen.dt.strftime("%Y-%m-%d %I:%M %p"),
        "lap": [f"{each // 60}:{each % 60:02}" for each in laps],
        "shop": shop_cells,
        "code": code_cells,
        "note": [" ".join(rng.choice(WORDS, 6)) for _ in range(rows)],
    }
    truth = [amounts, weights, days.dt.month * 100 + days.dt.day, seen.dt.hour, laps]
    truth = pd.DataFrame(dict(enumerate([*truth, shops == "Zürich", codes == "007"])), dtype=float)
    return pd.DataFrame(cells, dtype=object).map(str).astype(object), truth


def spoil(cells, truth, rng, style):
    """With blanks, and with cells of the other style, each of which is to harm only its own row."""
    other = STYLES[style == STYLES[0]]
    strays = {
        "amount": [other.number(1234.5, True), "call us"],
        "weight": ["12 km"],
        "day": [pd.Timestamp("2024-12-25").strftime(other.day)],
    }
    for place, name in enumerate(cells.columns[: truth.shape[1]]):
        odd = [*rng.choice(BLANKS, 2), *strays.get(name, ())]
        rows = rng.choice(len(cells), len(odd), replace=False)
        cells.loc[rows, name], truth.loc[rows, place] = odd, np.nan


def writers(style):
    def json_lines(rows, path):
        filled = ({k: v for k, v in row.items() if v is not None} for row in records(rows))
        path.write_text("\n".join(map(json.dumps, [records(rows)[0], *list(filled)[1:]])))

    def workbook(rows, path):
        with pd.ExcelWriter(path, engine="openpyxl") as book:
            rows.to_excel(book, index=False)
            for cell in chain.from_iterable(book.sheets["Sheet1"]):
                cell.data_type = cell.data_type.replace("f", "s")  # =A1 is text, and no formula

    return {
        "csv": lambda rows, path: rows.to_csv(path, sep=style.separator, index=False),
        "txt": lambda rows, path: rows.to_csv(path, sep="|", index=False, encoding="utf-16"),
        "tsv.gz": lambda rows, path: rows.to_csv(path, sep="\t", index=False),
        "jsonl": json_lines,
        "parquet": lambda rows, path: rows.to_parquet(path, index=False),
        "xlsx": workbook,
        "dta": lambda rows, path: rows.fillna("").to_stata(path, version=118, write_index=False),
    }


def records(rows):
    return rows.astype(object).where(rows.notna(), None).to_dict("records")


class Case(NamedTuple):
    plan: Plan
    rows: pd.DataFrame
    others: dict
    expected: pd.DataFrame
    style: Style
    folder: Path

    def batches(self, count, seed):
        """The first holds one row."""
        rng = np.random.default_rng(seed)
        cuts = [1, *sorted(rng.choice(np.arange(2, len(self.rows)), count - 2, replace=False))]
        return [self.rows.loc[each] for each in np.split(rng.permutation(len(self.rows)), cuts)]

    def check(self, batch, found):
        assert_same_features(self.plan, found, self.expected.loc[batch.index])


@pytest.fixture(scope="module", params=range(2))
def case(request, tmp_path_factory):
    rng, folder = np.random.default_rng(request.param), tmp_path_factory.mktemp("routes")
    style = STYLES[request.param % 2]
    (past, _), (rows, truth) = table(rng, style, 80, False), table(rng, style, 28, True)
    past["y"] = rng.normal(size=len(past)).round(2)
    orders = table(rng, style, 60, True)[0][["shop", "day", "amount"]]
    others = {"past": past, "orders": orders.set_axis(["shop", "placed", "paid"], axis=1)}
    for name, each in others.items():
        each.to_csv(folder / f"{name}.csv", sep=style.separator, index=False, decimal=style.decimal)
    (folder / "related.toml").write_text('[orders]\nfile = "orders.csv"\non = "shop"')
    with warnings.catch_warnings(action="ignore"):
        X = (read_table(folder / "past.csv") if request.param % 4 in (1, 2) else past).iloc[:, :-1]
        related = [Related("orders", others["orders"], "shop", time="placed")]
        plan = plan_of(FORMULAS, X, past["y"], time="day", past=Past("shop"), related=related)
        plan.save(folder / "plan.json")
        spoil(rows, truth, rng, style)
        alone = pd.DataFrame([plan.transform_row(row, tables=others) for row in records(rows)])
    np.testing.assert_array_equal(alone.iloc[:, : truth.shape[1]], truth)
    assert (alone.nunique() > 1).all()
    # Columns that the plan never saw, which are spelt in the other style.
    unused = table(rng, STYLES[style == STYLES[0]], len(rows), True)[0][["amount", "day", "code"]]
    rows = rows.join(unused.add_prefix("other_"))
    return Case(Plan.load(folder / "plan.json"), rows, others, alone, style, folder)


def test_frames_dask_and_exported_python(case):
    plan, others, exported = case.plan, case.others, run_exported(case.plan)["features"]
    for batch in case.batches(4, seed=0):
        case.check(batch, plan.transform(batch, tables=others))
        case.check(batch, plan.transform(pl.DataFrame(records(batch)), tables=others).to_pandas())
        case.check(batch, exported(batch, others))
    case.check(case.rows, plan.transform(dd.from_pandas(case.rows, 3), tables=others).compute())


def test_files(case, run):
    plan, folder, formats = case.plan, case.folder, writers(case.style)
    given = ["--past", folder / "past.csv", "--related", folder / "related.toml"]
    for (suffix, write), batch in zip(formats.items(), case.batches(len(formats), 1), strict=True):
        write(batch, path := Path(f"batch.{suffix}"))
        case.check(batch, plan.transform(read_table(path, like=plan), tables=case.others))
        done = run("apply", folder / "plan.json", path, "-o", "out.csv", *given)
        assert done.code == 0, done.err
        written = pd.read_csv("out.csv", dtype=object, keep_default_na=False, na_values=[""])
        unused = [name for name in batch if name.startswith("other_")]
        assert records(written[unused]) == records(batch[unused])
        case.check(batch, written)


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres"])
def test_sql_once_the_columns_that_it_names_are_typed(case, dialect, request):
    run, plan = request.getfixturevalue(f"on_{dialect}"), case.plan
    with pytest.warns(match="'weight' must be a number.*'day' must be a date"):
        query = plan.to_sql("rows", dialect, tables={"past": "earlier"})
    for name, file in {"earlier": "past.csv", "orders": "orders.csv"}.items():
        run("SELECT 1", read_table(case.folder / file), name)
    typed = plan.schema.typed(case.rows, ["amount", "weight", "day", "seen"])
    rows = case.rows.assign(**typed, place=range(len(typed)))
    if dialect == "sqlite":  # which cannot compose accents, and says so
        with pytest.raises(Exception, match="accents composed"):
            run(query, rows)
        rows = rows.assign(**{n: rows[n].str.normalize("NFC") for n in ("shop", "note")})
    case.check(rows, run(query, rows).sort_values("place"))
