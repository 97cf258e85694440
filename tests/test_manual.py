import re

import pandas as pd
import pytest
from manual import PAGES, ROOT, with_real_output

from featwright import Plan


def test_the_examples_print_what_the_pages_show(tmp_path):
    texts = [page.read_text(encoding="utf-8") for page in PAGES]
    real = with_real_output(texts, tmp_path)
    assert "".join(real) == "".join(texts), "To renew them, run: python tests/manual.py --rewrite"

    # What the prose says, which no rewrite of the figures would mend.
    readme, tutorial = texts
    assert "features cut the error" in readme and "The plan cuts the error" in readme
    alone, helped = map(float, re.findall(r": RMSE ([\d.]+)$", tutorial, re.MULTILINE))
    assert helped < alone
    plan = Plan.load(tmp_path / "plan.json")
    assert "landings.air_minutes" in str(plan.features[0].formula)
    later = pd.read_csv(tmp_path / "chicago_later.csv")
    applied = pd.read_csv(tmp_path / "with_features.csv")
    assert applied.shape == (len(later), later.shape[1] + len(plan.features))
    assert "SELECT" in (tmp_path / "features.sql").read_text()


def test_a_wrong_figure_is_replaced_and_a_failed_command_is_told(tmp_path):
    page = "```console\n$ seq 3\n{}\n...\n$ seq 1\n```\n"
    page += "```python\nprint(2)\n```\n\n```text\n{}\n```\n"
    assert with_real_output([page.format(7, 7)], tmp_path) == [page.format(1, 2)]
    with pytest.raises(RuntimeError, match="exited with 2"):
        with_real_output(["```console\n$ featwright show none.json\n```\n"], tmp_path)


def test_make_demo_runs_the_readmes_commands():
    def commands(text):
        lines = re.findall(r"featwright ((?:fit|evaluate) .*)", text.replace("\\\n", ""))
        return [line.split() for line in lines]

    assert commands((ROOT / "Makefile").read_text()) == commands(PAGES[0].read_text("utf-8"))[:2]
