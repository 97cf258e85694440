import re
import runpy
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from plan.support import make_plan

from featwright import read_table
from featwright.api.fitting import fit_plan
from featwright.cli import app
from featwright.data import Schema
from featwright.data.files import table_file as source
from featwright.errors import InputError
from featwright.formulas import Target, parse
from featwright.plan.value import Feature

FORMULAS = {
    "ratio": "`unit price` / area",
    "weekday": "weekday(day)",
    "usual": "target_mean(shop)",
    "pair": "cross(shop, shop)",
}


def save_plan(table, target, formulas, path="plan.json"):
    X = table.drop(columns=target)
    schema = Schema.infer(X)
    features = [Feature(name, parse(text), "", None, 1, "user") for name, text in formulas.items()]
    plan = fit_plan(schema, schema.values(X), Target(table[target].to_numpy(float)), features)
    plan.save(path)
    return plan


@pytest.fixture
def plan(run, sales):
    return save_plan(sales, "sales", FORMULAS)


def test_every_row_and_column_is_kept_in_order(run, plan, sales, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_CELLS", 1)
    later = pd.concat([sales[::-1]] * 2, ignore_index=True).assign(area=lambda t: t["area"] + 0.001)
    later.to_csv("later.csv", index=False)
    done = run("apply", "plan.json", "later.csv")
    expected = pd.concat([later, plan.transform(later, "new")], axis=1)
    assert_frame_equal(done.table, expected.assign(day=later["day"].astype(str)), check_dtype=False)


def test_a_file_saved_another_way_gives_commas_points_and_iso_dates(run, plan):
    text = "Shop;DAY;Unit_Price ;area;note\ns1;13.02.2024;4,50 €;2;été\ns2;01.02.2024;?;0;\n"
    Path("later.csv").write_bytes(text.encode("cp1252"))
    lines = run("apply", "plan.json", "later.csv").out.splitlines()
    assert lines[0] == "Shop,DAY,Unit_Price ,area,note,ratio,weekday,usual,pair"
    assert lines[1].startswith("s1,2024-02-13,4.5,2,été,2.25,")
    assert lines[2].startswith("s2,2024-02-01,,0,,,")


def test_the_reading_from_fit_decides_an_ambiguous_file(run):
    Path("fit.csv").write_text("day;n;y\n13/02/2024;1.250,5;1\n14/03/2024;2,5;2\n")
    save_plan(read_table("fit.csv"), "y", {"m": "month(day)", "half": "n / 2"})
    Path("later.csv").write_text("day,n\n01/02/2024,1.250\n")
    assert run("apply", "plan.json", "later.csv").table.iloc[0].tolist() == [
        *("2024-02-01", 1250, 2, 625)
    ]


def test_unreadable_cells_and_strangers_are_kept_and_reported(run, plan):
    Path("later.csv").write_text(
        "shop,day,unit price,area\n=cmd,2024-01-05,900,2\n +1,2024-01-05,call us,2\n"
    )
    done = run("apply", "plan.json", "later.csv")
    assert done.table["unit price"].tolist() == ["900", "call us"]
    assert done.table["shop"].tolist() == ["=cmd", " +1"]
    assert done.table["pair"].str[0].tolist() == ["'", "'"]
    for message in ("'call us'", "unseen in training", "outside the training range"):
        assert message in done.err


def test_the_training_table_gets_one_warning(run, plan, sales_file):
    assert run("apply", "plan.json", sales_file).err.count("--features-out") == 1


@pytest.mark.parametrize("timing", [[], ["--time", "day", "--label-span", "30D"]])
def test_training_rows_with_their_target_are_cross_fitted(
    run, plan, sales_file, timing, monkeypatch
):
    refit = ["--target", "sales", "-o", "new.json", "--features-out", "crossed.csv", *timing]
    assert run("refit", "plan.json", sales_file, *refit).code == 0
    monkeypatch.setattr(source, "BLOCK_CELLS", 1)
    done = run("apply", "new.json", sales_file)
    assert "usual is cross-fitted" in done.err
    assert "Warning" not in done.err
    assert_frame_equal(done.table[list(FORMULAS)], pd.read_csv("crossed.csv")[list(FORMULAS)])


def test_only_training_rows_with_their_target_are_cross_fitted(run, plan, sales, sales_file):
    run("refit", "plan.json", sales_file, "--target", "sales", "-o", "new.json")
    own = plan.transform(sales[:3], "new")["usual"]
    for table, warns in [
        (sales.assign(area=sales["area"] + 0.001), False),
        (sales.drop(columns="sales"), True),
        (sales.assign(sales=np.nan), True),
    ]:
        table.to_csv("rows.csv", index=False)
        done = run("apply", "new.json", "rows.csv")
        assert ("own target" in done.err) == warns
        assert done.table["usual"][:3].tolist() == pytest.approx(own.tolist())


def test_parquet_keeps_its_types(run, plan, sales):
    extras = {"paid": Decimal("1.10"), "tags": [["a"], [], None], "big": 2**62 + 1}
    later = sales[:3].assign(**extras, at=pd.Timestamp("2024-01-01", tz="UTC"))
    later.assign(day=later["day"].dt.date).to_parquet("in.parquet")
    assert run("apply", "plan.json", "in.parquet", "-o", "out.parquet").code == 0
    columns = "COLUMNS('^(shop|day|area|paid|tags|big|at)$')"
    given, written = (
        duckdb.sql(f"SELECT typeof({columns}), {columns}::VARCHAR FROM '{name}.parquet'").fetchall()
        for name in ("in", "out")
    )
    assert written == given
    assert_frame_equal(pd.read_parquet("out.parquet")[list(FORMULAS)], plan.transform(later, "new"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["plan.json", "sales.csv", "-o", "sales.csv"], "never written over"),
        (["plan.json", "sales.csv", "-o", "plan.json"], "never written over"),
        (["plan.json", "sales.csv", "-o", "out.xlsx"], ".parquet"),
        (["plan.json", "sales.csv", "-o", "absent/out.csv"], "no folder"),
        (["plan.json", "short.csv", "-o", "out.csv"], "no column 'area'"),
        (["plan.json", "done.csv"], "already has a column 'ratio'"),
        (["sales.csv", "plan.json"], "sales.csv"),
        (["plan.json", "sales.csv", "--operators", "absent"], "cannot be imported"),
    ],
)
def test_a_mistake_exits_2_and_writes_nothing(arguments, message, run, plan, sales, sales_file):
    sales.drop(columns="area").to_csv("short.csv", index=False)
    sales.assign(ratio=1).to_csv("done.csv", index=False)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = run("apply", *arguments)
    assert (done.code, done.out) == (2, "")
    assert message in done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_show_and_export(run, plan, sales_file):
    assert "`unit price` / area" in run("show", "plan.json").out
    query = run("export", "plan.json", "--to", "duckdb", "--table", "shops").out
    with duckdb.connect() as database:
        database.read_csv(sales_file).create("shops")
        table = database.sql(query).df()
    assert np.allclose(table["ratio"], table["unit price"] / table["area"])
    assert run("export", "plan.json", "--to", "python", "-o", "made.py").code == 0
    assert Path("made.py").read_text().strip() == plan.to_python().strip()
    assert run("export", "plan.json", "--to", "cobol").code == 2


def loaded_by(arguments, stdin=""):
    script = (
        "import atexit, sys; from featwright.cli import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)
    return set(done.stderr.split()), done.stdout


def test_no_help_imports_a_heavy_library():
    script = """
import contextlib, sys
from featwright.cli import app, main
for command in [[], *([each.callback.__name__] for each in app.registered_commands)]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
print(*sys.modules, file=sys.stderr)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.count("Usage:") == len(app.registered_commands) + 1
    # Every library that computes or draws imports NumPy.
    heavy = {"numpy", "pyarrow", "duckdb", "sqlglot", "rdflib", "holidays", "jinja2"}
    assert not heavy & set(done.stderr.split())


def test_apply_reads_stdin_and_imports_none_of_the_search(plan, sales):
    modules, out = loaded_by(["apply", "plan.json", "-"], sales.to_csv(index=False))
    assert len(out.splitlines()) == len(sales) + 1
    assert not modules & {"numba", "lightgbm", "sklearn", "rdflib", "jax"}


def test_a_home_folder_is_expanded_and_its_input_is_safe(run, plan, sales_file, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(Path.cwd()))
    assert "never written over" in run("apply", "plan.json", "~/sales.csv", "-o", sales_file).err
    assert run("apply", "~/plan.json", sales_file, "-o", "~/out.csv").code == 0
    assert Path("out.csv").exists()


UNUSED = """\
version,sku,address,surname,title,unit price,area,shop,day
1.10,12E3,12 Elm,Null,'Round Midnight,1,2,s1,2024-01-05
,,,,,,,,
1.1,0045,14 Elm, NA ,Truckin',1,2,s1,2024-01-05
Total,,,,,2,4,,
"""


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_unused_cells_pass_through_untouched(name, run, plan):
    Path("later.csv").write_text(UNUSED)
    assert "every cell is empty" in run("apply", "plan.json", "later.csv", "-o", name).err
    as_text = {"dtype": str, "keep_default_na": False}
    written = pd.read_csv(name, **as_text) if name == "out.csv" else pd.read_parquet(name)
    given = pd.read_csv("later.csv", **as_text).iloc[[0, 2]].reset_index(drop=True)
    assert_frame_equal(written.iloc[:, :5].fillna(""), given.iloc[:, :5], check_dtype=False)


def test_row_labels_and_short_floats_pass_through(run, plan, sales):
    later = sales[:2].assign(level=np.float32([1.1, np.nan]))
    later.set_axis(["r1", "r2"]).to_parquet("later.parquet")
    later.rename(columns={"unit price": "unit_price"}).to_stata("later.dta")
    assert run("apply", "plan.json", "later.parquet").table["index"].tolist() == ["r1", "r2"]
    assert ",1.1," in run("apply", "plan.json", "later.dta").out


def test_an_operator_that_raises_is_named_with_its_formula(run, sales, sales_file):
    Path("brittle.py").write_text(
        "from featwright import Operator\n"
        "brittle = Operator('brittle', lambda x: x if len(x) == 5 else {}['key'])"
    )
    own = runpy.run_path("brittle.py")["brittle"]
    plan = make_plan(sales[:5], ["brittle(area) + 1"], operators=[own])
    plan.save("plan.json")
    message = "Operator 'brittle' failed in brittle(area). KeyError: 'key'"
    assert run("apply", "plan.json", sales_file, "--operators", "brittle.py")[::2] == (
        2,
        f"Error: {message}\n",
    )
    with pytest.raises(InputError, match=re.escape(message)):
        plan.transform_row({"area": 1}, "new")


@pytest.mark.parametrize(
    "odd", ["", "1e400", "-inf", "nan(1)", "0x10", "1_0", " 7", "+.5", "1.2.3"]
)
@pytest.mark.filterwarnings("ignore:.*hold no number")
def test_a_number_is_read_as_read_table_reads_it(odd, run, sales):
    plan = save_plan(sales, "sales", {"same": "area * 1"})
    cells = ["0.1", "2.2250738585072014e-308", "9007199254740993", "0.30000000000000004", odd]
    Path("later.csv").write_text("".join(f"{cell},s1\n" for cell in ["area", *cells]))
    lines = run("apply", "plan.json", "later.csv").out.splitlines()[1:]
    written = [float(line.split(",")[-1] or "nan") for line in lines]
    expected = plan.transform(read_table("later.csv", like=plan), "new")["same"]
    np.testing.assert_array_equal(written, expected)
