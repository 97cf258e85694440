"""A database or a related table that holds the training rows does not give its target away."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from featwright import Database, FeatureSearch, FeatwrightError, Formulas, Related

RNG = np.random.default_rng(0)
CLIENTS = pd.DataFrame({"client_id": range(40), "age": RNG.integers(20, 70, 40)})
LOANS = pd.DataFrame(
    {
        "loan_id": range(200),
        "client_id": RNG.integers(0, 40, 200),
        "size": RNG.random(200),
        "loss": RNG.random(200),
        "status": RNG.choice(["bad", "late", "paid", "void"], 200),
    }
)
PAYMENTS = pd.DataFrame({"loan_id": RNG.integers(0, 200, 600), "amount": RNG.random(600)})
TRAIN = LOANS.sample(150, random_state=0)
OWN = TRAIN[["loan_id", "client_id", "size"]]
ROWS = {
    "some rows": OWN,
    "another column": OWN.assign(score=RNG.random(150)),
    "a rescaled column": OWN.assign(size=OWN["size"] * 100, score=1),
    "no key of its own": OWN.drop(columns="loan_id").assign(score=1),
}
TARGETS = {
    "named": TRAIN["loss"],
    "table": TRAIN[["loss"]],
    "array": TRAIN["loss"].to_numpy(),
    "log": np.log(TRAIN["loss"]).rename("y"),
    "rare": (TRAIN["loss"] > 0.97).rename("y"),
    "encoded": (TRAIN["status"] == "late").astype(int).rename("y"),
}


@pytest.fixture(scope="module")
def bank():
    tables = {"clients": CLIENTS, "loans": LOANS, "payments": PAYMENTS}
    return Database(tables, times={"payments": None, "loans": None})


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("rows", ROWS)
def test_the_stored_training_table_is_left_out(bank, rows, target):
    with pytest.raises(FeatwrightError, match=r"no table 'loans'"):
        Formulas(["max_of(loans.loss)"], related=bank).fit(ROWS[rows], TARGETS[target])


def test_a_target_with_no_name_may_come_from_several_stored_columns(bank):
    y = (TRAIN["loss"] * (TRAIN["status"] == "bad")).to_numpy()
    with pytest.raises(FeatwrightError, match="no table 'loans'"):
        Formulas(["value_of(loans.loss)"], related=bank).fit(ROWS["another column"], y)


SALES = LOANS.assign(
    cost=RNG.random(200).round(2),
    due=pd.Timestamp("2024") + pd.to_timedelta(RNG.integers(0, 300, 200), "D"),
    done=lambda rows: rows["due"] + pd.to_timedelta(RNG.integers(-100, 300, 200), "h"),
)
COMPUTED = {
    "difference": SALES["loss"] - SALES["cost"],
    "ratio to a column of X": SALES["loss"] / SALES["size"],
    "comparison": SALES["loss"] > SALES["cost"],
    "two conditions": (SALES["status"] != "paid") & (SALES["loss"] > 0.5),
    "words": SALES["status"].where(
        SALES["status"] == "bad", np.where(SALES["loss"] > 0.5, "a", "b")
    ),
    "amount under a condition": SALES["loss"] * (SALES["status"] == "bad"),
    "clipped": (SALES["loss"] - SALES["cost"]).clip(0),
    "days late": (SALES["done"] - SALES["due"]).dt.days,
    "is late": SALES["done"] > SALES["due"],
}


@pytest.fixture(scope="module")
def shop():
    return Database({"clients": CLIENTS, "loans": SALES}, times={"loans": None})


@pytest.mark.parametrize("target", COMPUTED)
@pytest.mark.parametrize("columns", [["loan_id", "client_id"], ["client_id", "size"]])
def test_a_named_target_that_follows_from_several_stored_columns(shop, columns, target):
    with pytest.raises(FeatwrightError, match="no table 'loans'"):
        Formulas(["mean_of(loans.loss)"], related=shop).fit(
            SALES[columns], COMPUTED[target].rename("y")
        )


@pytest.mark.parametrize("cut", [None, -0.5, 0.0, 0.6])
def test_the_stored_rows_stay_if_they_only_predict_the_target(shop, cut):
    y = SALES["loss"] - SALES["cost"] + np.random.default_rng(1).normal(0, 0.15, 200)
    y = (y if cut is None else y > cut).rename("y")
    made = Formulas({"n": "count_of(loans)"}, related=shop).fit_transform(
        SALES[["loan_id", "client_id"]], y
    )
    assert made["n"].tolist() == SALES.groupby("client_id")["size"].transform("size").tolist()


def test_the_other_tables_stay(bank):
    texts = {"age": "value_of(clients.age)", "paid": "count_of(payments)"}
    made = Formulas(texts, related=bank).fit_transform(OWN, TARGETS["array"])
    assert made["age"].tolist() == CLIENTS["age"][OWN["client_id"]].tolist()
    assert made["paid"].sum() == PAYMENTS["loan_id"].isin(OWN["loan_id"]).sum()


@pytest.mark.parametrize("name", [None, "churn"])
def test_a_table_of_the_same_entities_stays_if_the_target_is_from_elsewhere(bank, name):
    X, y = CLIENTS[["client_id"]].assign(score=1), pd.Series(np.resize([0, 1, 1], 40), name=name)
    texts = {"age": "value_of(clients.age)", "loss": "sum_of(loans.loss)"}
    made = Formulas(texts, related=bank).fit_transform(X, y)
    assert made["age"].tolist() == CLIENTS["age"].tolist()
    assert made["loss"].sum() == pytest.approx(LOANS["loss"].sum())


def test_a_few_rows_that_follow_the_target_by_chance_are_no_copy():
    claims = pd.DataFrame({"client_id": [1, 2, 3], "paid": [1.5, 2.5, 3.5]})
    bank = Database({"clients": CLIENTS, "claims": claims}, times={"claims": None})
    y = pd.Series(np.r_[0, 1, 2, 3, RNG.random(36)], name="y")
    made = Formulas({"n": "count_of(claims)"}, related=bank).fit_transform(CLIENTS, y)
    assert made["n"].sum() == 3


def test_dates_that_are_stored_as_text_tell_which_row_is_which(tmp_path):
    days = pd.date_range("2024", periods=200)
    with closing(sqlite3.connect(tmp_path / "bank.sqlite")) as connection:
        CLIENTS.to_sql("clients", connection, index=False)
        LOANS.assign(day=days.strftime("%Y-%m-%d")).to_sql("loans", connection, index=False)
    X = LOANS[["client_id"]].assign(day=days, score=1)
    formulas = Formulas(
        ["max_of(loans.loss)"], time="day", related=Database(tmp_path / "bank.sqlite")
    )
    with pytest.raises(FeatwrightError, match="no table 'loans'"):
        formulas.fit(X, LOANS["loss"].to_numpy())


def test_a_database_of_nothing_else_is_refused():
    with pytest.raises(FeatwrightError, match=r"no table to draw on\. Table 'loans' is left out"):
        Formulas(["size * 2"], related=Database({"loans": LOANS})).fit(OWN, TRAIN["loss"])


def search_with(related, X, y, **settings):
    return FeatureSearch(related=related, effort="quick", **settings).fit(X, y)


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("target", ["named", "array", "log"])
def test_a_search_refuses_the_training_table_as_a_related_one(rows, target):
    with pytest.raises(FeatwrightError, match=r"'loans' holds the training rows.* its 'loss', so"):
        search_with(Related("loans", LOANS, on="client_id"), ROWS[rows], TARGETS[target])


def test_the_refusal_names_every_column_that_gives_the_target(tmp_path):
    y = COMPUTED["difference"].rename("margin")
    SALES.assign(margin=y).to_parquet(tmp_path / "loans.parquet")
    related = [
        Related("clients", CLIENTS, on="client_id"),
        Related("loans", tmp_path / "loans.parquet", on="client_id", parent="clients"),
    ]
    with pytest.raises(FeatwrightError, match="its 'loss' and 'cost' and 'margin', so"):
        search_with(related, SALES[["loan_id", "client_id", "size"]], y)


def test_the_training_table_may_be_related_without_its_target_or_with_a_time():
    X, y = SALES[["loan_id", "client_id", "size", "due"]], SALES["loss"]
    untimed = Related("loans", LOANS.drop(columns="loss"), on="client_id")
    timed = Related("loans", SALES, on="client_id", time="due")
    assert search_with(untimed, X, y).features_.empty
    assert search_with(timed, X, y, time="due", label_span=0).features_.empty


def test_formulas_that_the_user_writes_may_read_the_training_table():
    related = Related("loans", LOANS, on="client_id")
    made = Formulas({"n": "count_of(loans)"}, related=related).fit_transform(OWN, TRAIN["loss"])
    assert made["n"].tolist() == OWN["client_id"].map(LOANS["client_id"].value_counts()).tolist()
