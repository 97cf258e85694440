"""A table gives the same features, however it is saved."""

import gzip
import io
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from featwright import Plan, read_table
from featwright.cli import main

FIT = ["--model", "tree", "--effort", "quick", "-j", "1", "--no-validate", "--no-drop"]
FIT += ["--max-order", "1", "--max-features", "3", "-o", "plan.json", "--features-out", "out.csv"]


def text(table, encoding="utf-8", **options):
    return table.to_csv(index=False, **options).encode(encoding)


def spelled(table, spell):
    return table.map(lambda cell: cell if isinstance(cell, str) else spell(cell))


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def workbook(table):
    buffer = io.BytesIO()
    table.to_excel(buffer, index=False, startrow=2, startcol=1)
    return buffer.getvalue()


FORMS = {
    "tabs in utf-16": lambda t: text(t, "utf-16", sep="\t"),
    "bars, gzipped": lambda t: gzip.compress(text(t, sep="|")),
    "byte-order mark, crlf, quotes": lambda t: text(
        t, "utf-8-sig", lineterminator="\r\n", quoting=1
    ),
    "thousands": lambda t: text(spelled(t, "{:,}".format)),
    "european, titled": lambda t: b"Vins \xe9tudi\xe9s\n\n" + text(spelled(t, european), sep=";"),
    "empty rows and columns": lambda t: text(t.assign(**{"": None})).replace(b"\n", b"\n\n"),
    "padded capitals": lambda t: text(t.rename(columns=lambda name: f" {name.upper()} ")),
    "json lines": lambda t: t.to_json(orient="records", lines=True).encode(),
    "parquet": lambda t: t.to_parquet(),
    "xlsx": workbook,
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """The folder of a clean file, with the plan and the features that it gives."""
    folder, wines = tmp_path_factory.mktemp("clean"), load_wine(as_frame=True)
    cultivars = wines.target.map(dict(enumerate("ABC")))
    wines.data.assign(cultivar=cultivars).to_csv(folder / "wines.csv", index=False)
    with chdir(folder), pytest.raises(SystemExit, match="0"):
        main(["fit", "wines.csv", "-t", "cultivar", *FIT])
    assert Plan.load(folder / "plan.json").features
    return folder


def features(path):
    return read_table(path).iloc[:, 14:]


@pytest.mark.parametrize("form", FORMS)
def test_fit_finds_and_apply_gives_identical_features(form, clean, run):
    Path("saved").write_bytes(FORMS[form](read_table(clean / "wines.csv")))
    assert run("fit", "saved", "-t", "cultivar", *FIT).code == 0
    assert run("apply", clean / "plan.json", "saved", "-o", "applied.csv").err.startswith("Wrote")
    for path in ("out.csv", "applied.csv"):
        pd.testing.assert_frame_equal(features(path), features(clean / "out.csv"), check_exact=True)


def test_names_and_signs_matter_only_to_the_knowledge_graph(clean, run):
    table = read_table(clean / "wines.csv")
    signed = spelled(table, "${}".format).assign(**spelled(table.iloc[:, :5], "{}%".format))
    found = []
    files = {text(table): "cultivar", text(signed): "cultivar", text(table, header=False): "13"}
    for content, target in files.items():
        Path("saved").write_bytes(content)
        run("fit", "saved", "-t", target, *FIT, "--no-knowledge")
        found.append(features("out.csv").to_numpy())
        Path("out.csv").unlink()
    assert found[0].size
    assert all(np.array_equal(each, found[0], equal_nan=True) for each in found)
