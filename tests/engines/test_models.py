"""A readable model's exports give its values, can be read, and grow no faster than it does."""

import re

import numpy as np
import pandas as pd
import pytest
from databases import DIALECTS
from readable_models import model_of, policies

ROWS = policies(40, seed=9)[0].assign(row=range(40))


def assert_same(found, expected):
    found = found.sort_values("row", ignore_index=True)[list(expected)]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-9)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_query_gives_the_table_and_the_models_values(dialect, request):
    run, model = request.getfixturevalue(f"on_{dialect}"), model_of("bad")
    # The slow engines need not repeat what the quick ones show of many classes.
    many = [model_of("grade").plan_] if dialect in DIALECTS[:3] else []
    for plan in (model.plan_, model.scorecard_plan(), *many):
        found = run(plan.to_sql("rows", dialect), ROWS)
        assert list(found) == [*ROWS, *plan.output_names()]
        assert_same(found, plan.transform(ROWS))


@pytest.mark.parametrize("dialect", DIALECTS[:3])
def test_keys_and_added_formulas_join_the_model(dialect, request):
    plan = model_of("claims").plan_.edit(add={"loaded": "prediction * abs(noise)"})
    query = plan.to_sql("rows", dialect, output="new", keys="row")
    assert_same(request.getfixturevalue(f"on_{dialect}")(query, ROWS), plan.transform(ROWS))


def test_the_query_has_a_line_for_each_band_of_the_scorecard():
    model = model_of("bad")
    bands = model.scorecard().query("term == 'age'")
    step = re.search(
        r"CASE\n((?:.*\n)*?) *END AS DOUBLE\) AS _fw\d+_age_points",
        model.scorecard_plan().to_sql("t"),
    )
    lines = step[1].rpartition("CASE\n")[2].splitlines()
    assert [int(line.split()[-1]) for line in lines] == np.roll(bands["points"], 1).tolist()
    starts = [float(band.split()[0]) for band in bands["band"][1:-1]]
    assert [float(re.search(r"_age < (\S+)", line)[1]) for line in lines[1:-1]] == starts


@pytest.mark.parametrize("dialect", [*DIALECTS, "snowflake"])
def test_the_query_spells_each_effect_once(dialect):
    query = model_of("grade").plan_.to_sql("t", dialect)
    assert len(re.findall(r"WHEN _fw\d+_age IS NULL", query)) == 10
    assert len(query) < 60_000


def test_the_module_spells_each_effect_once():
    plan, module = model_of("grade").plan_, {}
    source = plan.to_python()
    exec(source, module)  # noqa: S102
    pd.testing.assert_frame_equal(module["features"](ROWS), plan.transform(ROWS), check_dtype=False)
    # Once in a comment, and once as code.
    assert source.count("effect_curve(age") == source.count("effect_curve(column['age']") == 10
