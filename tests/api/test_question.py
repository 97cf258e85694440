"""A question's rows and labels, against plain pandas, and the search and plan that follow."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from shop_database import CHURN, END, KINDS

from featwright import (
    Database,
    FeatureSearch,
    FeatwrightError,
    FeatwrightWarning,
    Formulas,
    Plan,
    Question,
)
from featwright.api import question as question_module
from featwright.data.database import tables as tables_module
from featwright.data.sources.connections import DuckDB

DAY = pd.Timedelta("1D")
AT = pd.to_datetime(["2023-01-31", "2023-02-28", "2023-09-15"])
FEATURES = {
    "food": 'sum_of(lines.amount, where=products.kind == "food", within="90D")',
    "web": 'share_of(invoices, where=invoices.channel == "web")',
    "tenure": "days_between(joined_on, as_of)",
    "ever": "since_first(invoices)",
    "alike": 'count_of(invoices, via=channel, within="30D")',
}


@pytest.fixture(scope="module")
def shop(shop_frames):
    return Database(shop_frames)


@pytest.fixture(scope="module")
def sold(shop_frames):
    invoices = shop_frames["invoices"].rename(columns={"id": "invoice_id"})
    return shop_frames["lines"].merge(invoices)


@pytest.fixture(scope="module")
def plan(shop):
    return Formulas(FEATURES).fit(Question(shop, **CHURN, every="60D")).plan_


def between(rows, start, end):
    return rows[(rows["invoiced_at"] >= start) & (rows["invoiced_at"] < end)]


def labels(question):
    X, y = question.training_rows()
    return dict(zip(zip(X.iloc[:, 0], X["as_of"], strict=True), y, strict=True))


@pytest.mark.parametrize("kind", KINDS)
def test_labels_and_features_are_the_same_on_every_database(stored, shop_frames, sold, plan, kind):
    database = stored(kind, shop_frames)
    question = Question(database, **CHURN, at=AT)
    assert labels(question) == {
        (who, at): who not in between(sold, at, at + 60 * DAY)["customer_id"].to_numpy()
        for at in AT
        for who in between(sold, at - 180 * DAY, at)["customer_id"]
    }
    rows, applied = question.rows_at(END), plan.apply(database, END, output="new")
    assert list(rows) == ["id", "as_of", "joined_on", "region"]
    assert applied["id"].equals(rows["id"]) and (applied["as_of"] == END).all()
    expected = plan.transform(rows, "new", tables=shop_frames)
    np.testing.assert_allclose(applied[list(FEATURES)].astype(float), expected)
    np.testing.assert_allclose(plan.transform(rows, "new", tables=database), expected)
    assert plan.check(database, END)["ok"].all()
    with pytest.raises(FeatwrightError, match="'invoices' is stale: it ends at 2024-06-30"):
        plan.apply(database, END + 60 * DAY)


def test_a_total_of_calendar_months_has_zeros_and_only_those_who_have_joined(
    shop, shop_frames, sold
):
    joined = shop_frames["customers"].set_index("id")["joined_on"]
    ends = pd.to_datetime(["2023-02-28", "2023-03-31", "2023-10-15"])
    expected = {}
    for at, end in zip(AT, ends, strict=True):
        totals = between(sold, at, end).groupby("customer_id")["amount"].sum()
        expected |= {(who, at): totals.get(who, 0) for who in joined.index[joined < at]}
    question = Question(shop, "customers", 'sum_of(lines.amount, next="1M")', at=AT)
    assert labels(question) == pytest.approx(expected)


def test_a_label_may_be_any_statistic_and_is_left_out_where_it_is_blank(shop_frames, sold):
    where = 'invoices.channel != "web" and lines.amount > 20'
    target = f'median_of(2 * lines.amount, where={where}, per=invoice_id, next="30D")'
    rows = between(sold, AT[2], AT[2] + 30 * DAY).query("channel != 'web' and amount > 20")
    medians = (
        2 * rows.groupby(["customer_id", "invoice_id"])["amount"].sum().groupby(level=0).median()
    )
    question = Question(
        Database(shop_frames, times={"customers": None}), "customers", target, at=AT[2]
    )
    assert labels(question) == pytest.approx({(who, AT[2]): v for who, v in medians.items()})


def test_a_key_is_an_entity_from_its_first_row_on_and_its_table_borrows_a_time(shop_frames, sold):
    database = Database({name: shop_frames[name] for name in ("invoices", "lines")})
    target = (
        'count_of(lines, next="7D") > count_of(lines, within="7D") + count_of(lines, next="1D")'
    )
    first = sold["invoiced_at"].min().normalize() + 5 * DAY
    question, expected = Question(database, "lines.product_id", target, at=[first, AT[0]]), {}
    for at in (first, AT[0]):
        spans = ((at, at + 7 * DAY), (at - 7 * DAY, at), (at, at + DAY))
        counts = [between(sold, *span)["product_id"].value_counts() for span in spans]
        for who in sold["product_id"][sold["invoiced_at"] < at]:
            week, last, day = (each.get(who, 0) for each in counts)
            expected[who, at] = week > last + day
    assert labels(question) == expected
    plan = Formulas({"n": 'count_of(lines, within="30D")'}).fit(question).plan_
    applied = plan.apply(database, AT[0]).set_index("product_id")["n"]
    assert applied[applied > 0].to_dict() == dict(
        between(sold, AT[0] - 30 * DAY, AT[0])["product_id"].value_counts()
    )
    served = plan.transform_row({"product_id": 3, "as_of": AT[0]}, "new", tables=shop_frames)
    assert served == {"n": applied[3]}


@pytest.mark.parametrize("hour", [0, 9])
def test_each_row_is_seen_by_a_feature_or_by_the_label_and_never_by_both(hour):
    visits = pd.DataFrame({"who": np.tile([1, 2], 20), "day": pd.date_range("2024", periods=40)})
    at = pd.Timestamp("2024-01-11") + pd.Timedelta(hours=hour)
    question = Question({"visits": visits}, "visits.who", 'count_of(visits, next="3D")', at=[at])
    assert question.training_rows()[1].tolist() == [2, 1]  # the 11th and 13th, and the 12th
    seen = Formulas({"n": "count_of(visits)"}, output="new").fit_transform(question)
    assert seen["n"].tolist() == [5, 5]


def test_unfinished_labels_are_left_out_even_after_a_misdated_row(shop_frames):
    invoices = shop_frames["invoices"].copy()
    invoices.loc[:1, "invoiced_at"] = pd.to_datetime(["2025-06-01", "2099-01-01"])
    database = Database(shop_frames | {"invoices": invoices})
    cutoffs = Question(database, **CHURN).cutoffs
    assert END - 63 * DAY < cutoffs[-1] <= END - 60 * DAY
    assert set(cutoffs[1:] - cutoffs[:-1]) == {21 * DAY}
    with pytest.warns(FeatwrightWarning, match="1 of the cut-offs"):
        assert list(Question(database, **CHURN, at=[AT[0], END - 59 * DAY]).cutoffs) == [AT[0]]


def test_an_entitys_later_date_is_blank_until_it_has_passed(shop_frames):
    customers = shop_frames["customers"].copy()
    customers["closed_at"] = (customers["joined_on"] + 200 * DAY).where(customers["id"] % 2 == 0)
    customers["reason"] = np.where(customers["closed_at"].notna(), "moved", None)
    X, _ = Question(shop_frames | {"customers": customers}, **CHURN, at=AT).training_rows()
    has_passed = (X["id"] % 2 == 0) & (X["joined_on"] + 200 * DAY < X["as_of"])
    assert 0 < has_passed.sum() < (X["id"] % 2 == 0).sum()
    assert X["closed_at"].notna().equals(has_passed) and X["reason"].notna().equals(has_passed)


def test_two_ways_to_a_table_have_two_names_and_an_undated_table_is_passed_through():
    rng, ids = np.random.default_rng(0), np.arange(1, 31)
    moves = pd.DataFrame({name: rng.choice(ids, 300) for name in ("from_card_id", "to_card_id")})
    moves["at"] = pd.date_range("2024", periods=300, freq="13h")
    cards = pd.DataFrame({"id": ids, "person_id": ids % 10})
    bank = Database({"people": pd.DataFrame({"id": range(10)}), "cards": cards, "moves": moves})
    with pytest.raises(FeatwrightError, match="moves_by_from_card_id or moves_by_to_card_id"):
        Question(bank, "people", 'count_of(moves, next="9D")')
    with pytest.raises(FeatwrightError, match="No time was found for 'cards'"):
        Question(bank, "people", 'count_of(cards, next="9D")')
    at = pd.Timestamp("2024-04-01")
    question = Question(bank, "people", 'count_of(moves_by_to_card_id, next="9D")', at=[at])
    counts = (moves["to_card_id"] % 10)[
        moves["at"].between(at, at + 9 * DAY, "left")
    ].value_counts()
    assert labels(question) == {(who, at): counts.get(who, 0) for who in range(10)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"entity": "custmers"}, "Did you mean 'customers'"),
        ({"entity": "invoices.customer"}, "Did you mean 'customer_id'"),
        ({"entity": "lines"}, "No column tells the rows"),
        ({"target": 'count_of(invoice, next="60D")'}, "Did you mean 'invoices'"),
        ({"target": 'sum_of(lines.amont, next="60D")'}, "Did you mean 'amount'"),
        ({"target": 'count_of(invoices, within="60D")'}, "must look some time ahead"),
        ({"target": 'count_of(invoices, next="3Y")'}, "too short: 'invoices' runs from"),
        ({"target": 'count_of(invoices, next="60D") < 0'}, "is false on all"),
        ({"among": 'count_of(invoices, next="60D") > 0'}, "next"),
        ({"among": "count_of(invoices)"}, "must be a condition"),
        ({"among": "count_of(invoices) < 0"}, "At no cut-off"),
        ({"among": "total_spent > 0"}, "overwritten"),
        ({"every": "1s"}, "the limit is"),
        ({"at": ["03/04/2023"]}, "no date"),
    ],
)
def test_a_mistake_is_named(shop, change, message):
    with pytest.raises(FeatwrightError, match=message):
        Question(shop, **CHURN | change).training_rows()


def test_a_misspelt_category_is_warned_of(shop):
    with pytest.warns(FeatwrightWarning, match="Did you mean 'web'"):
        Question(
            shop, "customers", 'count_of(invoices, where=invoices.channel != "Web", next="9D")'
        )


def test_a_short_history_has_one_cutoff(shop):
    assert len(Question(shop, "customers", 'count_of(invoices, next="300D")').cutoffs) == 1


def test_a_missing_link_and_a_doubtful_time_are_asked_for(shop_frames):
    with pytest.raises(FeatwrightError, match="No link leads from 'invoices' to customers"):
        Question(Database(shop_frames, links={"invoices.customer_id": None}), **CHURN)
    invoices = shop_frames["invoices"].rename(columns={"invoiced_at": "sent"})
    tables = shop_frames | {"invoices": invoices.assign(paid=invoices["sent"] + DAY)}
    with pytest.raises(FeatwrightError, match="at its 'sent' or 'paid'"):
        Question(tables, **CHURN)
    assert Database(tables, times={"invoices": "paid"}).times["lines"] == "invoices.paid"


def test_a_search_of_a_large_database_fetches_only_a_sample(shop_frames, monkeypatch, tmp_path):
    names = [f"Person {n}" for n in shop_frames["customers"]["id"]]
    shop = Database(shop_frames | {"customers": shop_frames["customers"].assign(name=names)})
    monkeypatch.setattr(tables_module, "LARGE_TABLE", 100)
    monkeypatch.setattr(question_module, "_SAMPLE_EVENTS", len(shop_frames["lines"]) // 2)
    question, fetched, query = Question(shop, **CHURN, every="30D"), [], DuckDB.query
    X, y = question.training_rows()
    assert list(shop.overwritten) == ["customers.total_spent"]

    def counting(self, sql, **options):
        rows = query(self, sql, **options)
        fetched.extend([len(rows)] if "amount" in rows and "WHERE" in sql else [])
        return rows

    monkeypatch.setattr(DuckDB, "query", counting)
    sample, labelled, share = question.sampled_rows()
    assert 0.45 < share < 0.55
    assert (
        X.join(y)[X["id"].isin(sample["id"])].reset_index(drop=True).equals(sample.join(labelled))
    )
    search = FeatureSearch(effort="quick", max_order=1, keep=FEATURES, validate=False).fit(question)
    assert search.result_.rows == len(sample) and "60 days" in search.split_
    assert any("'total_spent'" in note for note in search.result_.notes)
    assert "user" not in search.features_["source"].tolist()
    assert fetched and max(fetched) < 0.7 * len(shop_frames["lines"])
    search.plan_.save(tmp_path / "plan.json")
    assert "Person" not in (tmp_path / "plan.json").read_text()
    assert "invoices.customer_id → customers.id" in search.report().html

    rows = question.rows_at(END)
    made = pickle.loads(pickle.dumps(search)).transform(rows)  # noqa: S301
    applied = Plan.load(tmp_path / "plan.json").apply(shop, END, output="numeric")
    np.testing.assert_allclose(made, applied[made.columns].astype(float), atol=1e-9)
    with pytest.raises(FeatwrightError, match="stale"):
        search.transform(rows.assign(as_of=END + 99 * DAY))
    with pytest.raises(FeatwrightError, match="takes no label_span"):
        FeatureSearch(label_span="1D").fit(question)


def test_a_sparse_table_that_a_sample_misses_is_still_one_of_events(shop_frames, monkeypatch):
    monkeypatch.setattr(question_module, "_SAMPLE_EVENTS", 1)
    sampled = Question(shop_frames, **CHURN, at=AT).sampled_rows()[0]["id"]
    others = sorted(set(shop_frames["invoices"]["customer_id"][:200]) - set(sampled))[:3]
    calls = pd.DataFrame({"customer_id": others, "at": AT})
    question = Question(shop_frames | {"calls": calls}, **CHURN, at=AT)
    plan = Formulas({"n": "count_of(calls)"}).fit(question).plan_
    twice = shop_frames | {"calls": pd.concat([calls, calls])}
    rows = shop_frames["customers"].assign(as_of=END)
    assert plan.transform(rows, "new", tables=twice, allow_stale=True)["n"].sum() == 6


def test_no_feature_changes_when_the_future_does(shop, shop_frames, plan):
    invoices, at = shop_frames["invoices"], AT[2]
    earlier = Database(shop_frames | {"invoices": invoices[invoices["invoiced_at"] < at]})
    pd.testing.assert_frame_equal(plan.apply(earlier, at), plan.apply(shop, at))


def test_a_users_own_table_is_linked_to_a_database(shop, shop_frames, sold):
    X = pd.DataFrame({"product": np.arange(1, 41), "as_of": AT[2], "shelf": np.arange(40) % 3})
    formulas = {"sold": "sum_of(lines.amount)", "kind": "value_of(products.kind)"}
    fitted = Formulas(formulas, time="as_of", related=shop, output="new").fit(X)
    expected = sold[sold["invoiced_at"] < AT[2]].groupby("product_id")["amount"].sum()
    restored = pickle.loads(pickle.dumps(fitted))  # noqa: S301
    np.testing.assert_allclose(restored.transform(X)["sold"], expected)
    applied = fitted.plan_.apply(shop_frames | {"asked": X}, table="asked").sort_values("product")
    np.testing.assert_allclose(applied["sold"], expected)
    labelled = Database(shop_frames | {"labels": X.assign(y=1.0)})
    with pytest.raises(FeatwrightError, match="no table 'labels'"):
        Formulas(["mean_of(labels.y)"], time="as_of", related=labelled).fit(X)
    with pytest.raises(FeatwrightError, match="No column of the table is a key"):
        Formulas(formulas, time="as_of", related=shop).fit(X.drop(columns="product"))


def recently(table, column, value):
    return table.assign(**{column: table[column].mask(table.index > 0.95 * len(table), value)})


@pytest.mark.parametrize(
    ("name", "damage", "failed"),
    [
        ("invoices", lambda t: t[t["invoiced_at"] < END - 30 * DAY], ("stale", "invoices")),
        ("lines", lambda t: t[: int(0.95 * len(t))], ("stale", "lines")),
        ("lines", lambda t: t.assign(amount=100 * t["amount"]), ("drift", "food")),
        ("invoices", lambda t: recently(t, "channel", "app"), ("categories", "invoices.channel")),
        ("customers", lambda t: t.replace("west", "east"), ("categories", "region")),
        (
            "lines",
            lambda t: t.assign(invoice_id=t["invoice_id"].mask(t.index % 8 == 0, -1)),
            ("keys", "lines.invoice_id → invoices.id"),
        ),
        ("customers", lambda t: pd.concat([t, t[:1]]), ("keys", "customers")),
        (
            "invoices",
            lambda t: recently(t, "customer_id", 10**6),
            ("keys", "invoices.customer_id → customers.id"),
        ),
    ],
)
def test_a_check_finds_what_has_broken(plan, shop_frames, name, damage, failed):
    findings = plan.check(shop_frames | {name: damage(shop_frames[name])}, END)
    assert failed in set(findings[~findings["ok"]][["check", "subject"]].itertuples(index=False))


def test_a_damaged_lineage_is_refused(plan, tmp_path):
    plan.save(path := tmp_path / "plan.json")
    assert Plan.load(path) == plan
    saved = json.loads(path.read_text())
    for field in saved["lineage"].keys() - {"schema", "keys", "drift"}:
        empty = type(saved["lineage"][field])() or None
        path.write_text(json.dumps(saved | {"lineage": saved["lineage"] | {field: empty}}))
        with pytest.raises(FeatwrightError, match="is damaged"):
            Plan.load(path)


@pytest.mark.parametrize("kind", ["duckdb", "sqlite", "postgres"])
def test_days_written_as_numbers_give_the_labels_and_features_of_dates(stored, kind):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 200, 300), "D")
    loans = pd.DataFrame({"member": rng.integers(1, 30, 300), "loan_date": days})
    numbers = loans.assign(loan_date=days.strftime("%Y%m%d").astype(int))
    database, at = stored(kind, {"loans": numbers}), pd.Timestamp("2023-04-01")

    def counts(members, start):
        rows = loans[(days >= start) & (days < start + 30 * DAY)]
        return [(rows["member"] == each).sum() for each in members]

    question = Question(database, "loans.member", 'count_of(loans, next="30D")', at=[at])
    X, y = question.training_rows()
    assert y.tolist() == counts(X["member"], at)
    fitted = Formulas({"recent": 'count_of(loans, within="30D")'}).fit(question)
    for rows in (fitted.transform(X), fitted.plan_.apply(database, at)):
        assert rows["recent"].tolist() == counts(X["member"], at - 30 * DAY)


@pytest.mark.parametrize("kind", ["duckdb", "sqlite", "postgres"])
def test_a_declared_key_of_two_columns_is_named_as_the_missing_link(stored, kind):
    database = stored(
        kind,
        {"members": pd.DataFrame({"id": [1, 2]})},
        "CREATE TABLE loans (branch INT, seq INT, member_id INT, day DATE, "
        "PRIMARY KEY (branch, seq))",
        "CREATE TABLE items (branch INT, seq INT, "
        "FOREIGN KEY (branch, seq) REFERENCES loans (branch, seq))",
        "INSERT INTO loans VALUES (1, 1, 1, '2023-01-01'), (1, 2, 2, '2023-02-01'), "
        "(2, 1, 1, '2023-03-01')",
        "INSERT INTO items VALUES (1, 1), (2, 1)",
    )
    assert database.links["table"].tolist() == ["loans"]
    with pytest.raises(FeatwrightError, match="from 'items' to 'loans' has 2 columns"):
        Question(database, "members", 'count_of(items, next="7D")')


def test_a_declared_parent_that_repeats_its_key_does_not_repeat_training_rows(stored):
    database = stored(
        "sqlite",
        {"members": pd.DataFrame({"id": [1, 2, 2]})},
        "CREATE TABLE loans (member_id INT REFERENCES members (id), day TEXT)",
        "INSERT INTO loans VALUES (1, '2023-01-01'), (2, '2023-03-01')",
    )
    assert database.links.empty
    with pytest.raises(FeatwrightError, match="remove any repeated rows"):
        Question(database, "members", 'count_of(loans, next="7D")')


def test_sqlite_names_a_date_that_it_cannot_read(stored):
    loans = pd.DataFrame({"member": [1, 2, 1], "day": ["13/01/2023", "14/02/2023", "15/03/2023"]})
    database = stored("sqlite", {"loans": loans})
    with pytest.raises(FeatwrightError, match="cannot be read: Column day must hold dates"):
        Question(database, "loans.member", 'count_of(loans, next="7D")').training_rows()
