import io
import subprocess
import sys
from dataclasses import replace

import pytest
from rich.console import Console

from featwright import Plan
from featwright.report.terminal import print_plan, print_result


def shown(printer, subject):
    console = Console(file=io.StringIO(), width=80, force_terminal=False)
    printer(subject, console)
    return console.file.getvalue()


@pytest.mark.parametrize(
    ("state", "headline"),
    [
        ("improved", "the error by 25.0% (90% interval 20.0% to 30.0%)"),
        ("probable", "probably cut"),
        ("refused", "Nothing added: the gain could be luck (90% interval -4.0% to 6.0%)"),
        ("nothing found", "Nothing added: no formula helped this model"),
        ("not validated", "found, not validated"),
        ("too few rows", "Nothing added"),
    ],
)
def test_the_verdict_comes_first_after_any_leak(results, state, headline):
    text = shown(print_result, results[state])
    assert text.startswith("Leak?  A <leak>.\n\n") == (state == "improved")
    text = text.removeprefix("Leak?  A <leak>.\n\n")
    assert headline in text.splitlines()[0]
    assert ("Nearest miss  a / b" in text) == (state == "refused")
    assert ("still includes no gain" in text) == (state == "probable")


def test_names_stay_text(results):
    text = shown(print_result, results["improved"])
    assert "[/red]" in text
    assert "A <leak>." in text
    assert "\x1b" not in text


def test_a_saved_plan_gives_the_same_verdict(search, tmp_path):
    search.plan_.save(tmp_path / "plan.json")
    lines = shown(print_plan, Plan.load(tmp_path / "plan.json")).splitlines()
    assert lines[:2] == shown(print_result, search.result_).splitlines()[:2]
    assert "90% interval" in lines[0]


def test_figures_that_are_no_numbers_count_as_no_validation(search):
    plan = replace(search.plan_, summary={**search.plan_.summary, "low": "0.1"})
    assert "not validated" in shown(print_plan, plan)


def test_a_plan_at_a_prompt_cannot_steer_the_terminal(search):
    assert "\x1b" not in repr(replace(search.plan_, dropped=(search.plan_.schema.names[-1],)))


def test_the_terminal_view_imports_nothing_heavy():
    code = "import sys, featwright.report.terminal; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "jinja2", "numba", "sklearn", "featwright.search"} & set(loaded)
