"""A program written against a release keeps working. Anything may be added; nothing may go."""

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


@pytest.mark.parametrize("part", ["bases", "attributes", "json"])
def test_every_name_is_still_there(released, today, part):
    lost = {name: set(old) - set(today[part][name]) for name, old in released[part].items()}
    assert lost == {name: set() for name in released[part]}


def test_every_operator_keeps_its_family_and_sign(released, today):
    assert {name: today["operators"][name] for name in released["operators"]} == (
        released["operators"]
    )


def test_every_call_takes_what_it_took(released, today):
    for name, old in released["calls"].items():
        new = today["calls"][name]
        positional = [each for each in old if each["kind"] == "POSITIONAL_OR_KEYWORD"]
        assert new[: len(positional)] == positional, name
        assert [each for each in old if each not in new] == [], name
        assert [each for each in new if each not in old and "default" not in each] == [], name


def test_every_command_takes_the_flags_that_it_took(released, today):
    for name, old in released["commands"].items():
        new = today["commands"][name]
        assert {flag: new.get(flag) for flag in old} == old, name
        assert [flag for flag in new.keys() - old.keys() if new[flag]["required"]] == [], name
