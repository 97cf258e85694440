"""A program that follows a release's manual keeps working. Things may be added, but none may go."""

import json
from pathlib import Path

import pytest
from release.surface import surface

RECORDS = sorted(Path(__file__).parent.glob("*/surface.json"))


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    return surface(tmp_path_factory.mktemp("surface"))


@pytest.fixture(params=RECORDS, ids=lambda path: path.parent.name)
def released(request):
    return json.loads(request.param.read_text())


def assert_holds(new, old, name):
    assert {key: new.get(key) for key in old} == old, name


@pytest.mark.parametrize("part", ["names", "attributes", "columns", "keys"])
def test_every_name_is_still_there(released, today, part):
    for name, old in released[part].items():
        assert set(old) <= set(today[part][name]), name


def test_every_operator_keeps_its_family_and_sign(released, today):
    assert_holds(today["operators"], released["operators"], "operators")


def test_every_call_takes_what_it_took(released, today):
    for name, old in released["calls"].items():
        new = today["calls"][name]
        assert new["order"][: len(old["order"])] == old["order"], name
        assert set(old["keywords"]) <= set(new["keywords"]), name
        assert set(new["required"]) <= set(old["required"]), name
        assert_holds(new["defaults"], old["defaults"], name)


def test_every_command_takes_what_it_took(released, today):
    for name, old in released["commands"].items():
        new = today["commands"][name]
        assert new["arguments"] >= old["arguments"], name
        assert new["required_arguments"] <= old["required_arguments"], name
        assert set(new["required"]) <= set(old["required"]), name
        assert_holds(new["flags"], old["flags"], name)
        assert_holds(new["defaults"], old["defaults"], name)
