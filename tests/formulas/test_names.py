import duckdb
import numpy as np
import pandas as pd
import pytest

from featwright.formulas import Column, call, parse, suggest_name, unique_names

COLUMNS = ["a,b", "a:b", "size [m²]", '"x" <y>', "{z}", "Цена", "цена", "2nd", "%", "年齢" * 30]
NAMES = unique_names(
    (suggest_name(call("divide", Column(c), Column("n"))) for c in COLUMNS), COLUMNS
)
TABLE = pd.DataFrame(np.random.default_rng(0).random((30, len(NAMES))), columns=NAMES)


def test_names_are_readable_and_unique():
    assert NAMES[:-1] == [
        *("a_b_per_n", "a_b_per_n_2", "size_per_n", "x_y_per_n", "z_per_n", "цена_per_n"),
        *("цена_per_n_2", "f_2nd_per_n", "column_per_n"),
    ]
    assert len(NAMES[-1].encode()) <= 63


@pytest.mark.parametrize(("library", "model"), [("lightgbm", "LGBM"), ("xgboost", "XGB")])
def test_models_accept_the_names(library, model):
    regressor = getattr(pytest.importorskip(library), f"{model}Regressor")
    fitted = regressor(n_estimators=1, n_jobs=1).fit(TABLE, TABLE.iloc[:, 0])
    assert list(fitted.feature_names_in_) == NAMES


def test_sql_accepts_the_names_without_quotes():
    assert duckdb.from_df(TABLE).select(", ".join(NAMES)).columns == NAMES


def test_fitting_again_on_the_output_takes_new_names():
    name = suggest_name(parse("weight / height"))
    assert unique_names([name, name], ["Weight Per Height"]) == [f"{name}_2", f"{name}_3"]
