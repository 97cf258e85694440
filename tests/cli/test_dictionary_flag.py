import json
from pathlib import Path

import pytest


@pytest.fixture
def described(sales_file, tmp_path):
    (tmp_path / "about.csv").write_text("area,Floor area in square feet\nsales,Takings\n")
    return sales_file, "--dictionary", "about.csv"


def test_inspect_reads_the_dictionary(run, described):
    columns = json.loads(run("inspect", *described, "--json").out)["columns"]
    found = {column["name"]: (column["concept"], column["unit"]) for column in columns}
    assert (found["area"], found["sales"]) == (("LivingArea", "ft^2"), ("Revenue", None))


def test_fit_reads_the_dictionary(run, described):
    quick = "--model", "linear", "--effort", "quick", "--max-features", 0, "--no-validate"
    done = run("fit", *described, "-t", "sales", *quick, "--report", "report.html")
    assert done.code == 0
    assert "ft^2" in Path("report.html").read_text(encoding="utf-8")


def test_the_dictionary_is_never_overwritten_or_left_unused(run, described):
    assert run("fit", *described, "-t", "sales", "-o", "about.csv").code != 0
    assert Path("about.csv").read_text().startswith("area,")
    assert "--no-knowledge turns off" in run("inspect", *described, "--no-knowledge").err
