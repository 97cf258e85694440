"""How a query and a dbt model refer to the user's tables."""

import pandas as pd
import pytest

from featwright import Formulas, Related
from featwright.errors import InputError

ROWS = pd.DataFrame({"customer": ["ann", "bob", "cy"], "age": [30.5, 41.0, 52.5]})
CARDS = pd.DataFrame({"customer": ["ann", "ann", "bob"], "credit": [1.5, 2.5, 4.5]})


@pytest.fixture(scope="module")
def plan():
    related = [Related("cards", CARDS, on="customer")]
    return Formulas({"credit": "sum_of(cards.credit)"}, related=related).fit(ROWS).plan_


def dbt_files(plan, folder, name, table):
    """The model, and its properties on one line."""
    model, properties = (path.read_text() for path in plan.to_dbt(folder, name, table=table))
    return model, " ".join(properties.split())


@pytest.mark.parametrize(
    ("table", "place", "name", "identifier"),
    [
        ("shop.people", 'schema: "shop"', "people", "people"),
        ("raw.shop.people", 'database: "raw" schema: "shop"', "people", "people"),
        ('shop."people.2024"', 'schema: "shop"', "people_2024", "people.2024"),
    ],
)
def test_dbt_finds_the_main_table_in_its_schema(plan, tmp_path, table, place, name, identifier):
    model, properties = dbt_files(plan, tmp_path, "m", table)
    assert f'source("m_rows", "{name}")' in model
    assert (
        f'- name: "m_rows" {place} quoting: {{identifier: true}} '
        f'tables: - name: "{name}" identifier: "{identifier}" - name: "m_tables" schema: "main"'
    ) in properties


def test_dbt_tells_apart_tables_that_differ_only_in_case(plan, tmp_path):
    model, properties = dbt_files(plan, tmp_path, "m", "Cards")
    assert 'name: "cards" identifier: "Cards" - name: "cards_" identifier: "cards"' in properties
    assert 'source("m_tables", "cards")' in model and 'source("m_tables", "cards_")' in model


def test_the_name_of_a_dbt_model_stays_text(plan, tmp_path):
    assert 'models: - name: "2024"' in dbt_files(plan, tmp_path, "2024", "people")[1]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"table": ROWS}, "table takes the name of a table.*not a DataFrame"),
        ({"table": "people", "tables": {"cards": CARDS}}, "tables takes their names"),
        ({"table": "people", "tables": ["cards"]}, "tables takes their names"),
    ],
)
def test_a_frame_in_place_of_a_name_is_refused(plan, tmp_path, given, message):
    with pytest.raises(InputError, match=message):
        plan.to_sql(**given)
    with pytest.raises(InputError, match=message):
        plan.to_dbt(tmp_path, **given)


def test_apply_refuses_a_frame_in_place_of_a_name(plan):
    with pytest.raises(InputError, match="table takes the name of a table"):
        plan.apply({"cards": CARDS}, table=ROWS)
