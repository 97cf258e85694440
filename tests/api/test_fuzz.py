"""A little of the fuzzing, and the inputs on which it has found a fault."""

import random
import re

import fuzz
import pytest

from featwright import FeatwrightError

SAS = (fuzz.HERE / "data" / "shops.sas7bdat").read_bytes()
# The file whose false count of rows took all memory is in tables/test_limits.py.
FOUND = {
    "a SAS file whose names repeat": (
        "files",
        re.sub(b"weight|shop", lambda n: bytes(len(n[0])), SAS),
    ),
    "a SAS file that fails an assertion": ("files", SAS[:35] + b"3" + SAS[36:]),
    "a date format that repeats a part": (
        "files",
        b"@relation r\n@attribute d date yyyy-MM-dddd\n@data\n2024-01-02\n",
    ),
}


@pytest.mark.parametrize("name", FOUND)
def test_what_once_gave_a_raw_error(name, tmp_path):
    target, content = FOUND[name]
    with pytest.raises(FeatwrightError):
        fuzz.TARGETS[target][1](content, tmp_path / "input")


@pytest.mark.parametrize(("target", "cases"), [("formulas", 1000), ("plans", 30), ("files", 20)])
def test_damaged_input_gives_no_raw_error(target, cases, tmp_path):
    draw, (damaged, use) = random.Random(0), fuzz.TARGETS[target]
    for _ in range(cases):
        with fuzz.only_our_errors():
            use(damaged(draw), tmp_path / "input")
