"""Which keys, times and overwritten columns are found, and above all which are not."""

import numpy as np
import pandas as pd
import pytest

from featwright import Database, FeatwrightError, Question

START = pd.Timestamp("2023-01-01")


def links_of(tables, **corrections):
    links = Database({n: pd.DataFrame(t) for n, t in tables.items()}, **corrections).links
    return {f"{k.table}.{k.column}": f"{k.parent}.{k.parent_column}" for k in links.itertuples()}


def days(numbers):
    return START + pd.to_timedelta(numbers, "D")


@pytest.mark.parametrize(
    ("parent", "key", "column"),
    [
        ("categories", "id", "category_id"),
        ("Movies", "Id", "MovieID"),
        ("dim_store", "store_key", "store_key"),
        ("teams", "id", "home_team_id"),
        ("customers", "id", "customer"),
        ("products", "sku", "sku"),
        ("departments", "id", "dept_id"),
        ("users", "id", "created_by"),
    ],
)
def test_a_name_picks_among_tables_that_have_the_same_numbers(parent, key, column):
    ids, rng = np.arange(1, 31), np.random.default_rng(0)
    child = {"id": np.arange(1, 21), column: rng.choice(ids, 20), "quantity": rng.choice(5, 20) + 1}
    tables = {parent: {key: ids}, "others": {"id": ids}, "events": child}
    assert links_of(tables) == {f"events.{column}": f"{parent}.{key}"}


def test_values_alone_link_text_and_scattered_numbers_but_not_small_ones():
    rng = np.random.default_rng(0)
    codes, numbers = [f"A{n:02}" for n in range(40)], rng.choice(10**7, 40, replace=False)
    trips = {name: rng.choice(codes, 200) for name in ("origin", "destination")}
    trips |= {"card": rng.choice(numbers, 200), "seats": rng.integers(1, 41, 200)}
    trips["driver_id"] = rng.integers(1, 41, 200)
    tables = {"airports": {"iata": codes}, "wallets": {"id": numbers}, "trips": trips}
    assert links_of(tables | {"zones": {"id": range(1, 41)}}) == {
        "trips.card": "wallets.id",
        "trips.destination": "airports.iata",
        "trips.origin": "airports.iata",
    }


def test_a_name_does_not_link_values_that_differ_and_a_profile_extends_its_customer():
    tables = {
        "customers": {"customer_id": range(30)},
        "profiles": {"customer_id": range(30)},
        "orders": {"customer_id": [*range(100, 130)] * 2},
    }
    assert links_of(tables) == {"profiles.customer_id": "customers.customer_id"}


def test_the_share_that_matches_counts_rows_and_a_link_can_be_given():
    tables = {
        "a": pd.DataFrame({"x": [1, 2]}),
        "b": pd.DataFrame({"y": ["01", "1", "9", "2", None]}),
    }
    database = Database(tables, links={"b.y": "a.x"})
    assert database.links.to_numpy().tolist() == [["b", "y", "a", "x", 0.75, "given"]]
    assert Database(tables, links=database.links).links.equals(database.links)
    for links, message in (({"b.y": "a.xx"}, "Did you mean 'x'"), ({"bb.y": "a"}, "mean 'b'")):
        with pytest.raises(FeatwrightError, match=message):
            links_of(tables, links=links)


def test_an_events_time_is_told_from_its_other_dates():
    ordered, customer = days(np.arange(200)), np.arange(200) % 20
    orders = {"customer_id": customer, "customer_since": days(-customer), "placed": ordered}
    orders |= {"due": days(np.arange(9, 209)), "updated_at": days(np.arange(5, 205))}
    orders["shipped"] = days(np.arange(2, 202)).where(np.arange(200) < 195)
    customers = {"id": range(20), "dob": days(-9000 - np.arange(20)), "seen": ordered[-20:]}
    database = Database({"orders": pd.DataFrame(orders), "customers": pd.DataFrame(customers)})
    assert database.times == {"orders": "placed"}
    assert set(database.overwritten) == {"orders.updated_at", "customers.seen"}


def test_only_an_event_dates_another_table_and_the_latest_one_does():
    rng = np.random.default_rng(0)
    tables = {
        "items": {"id": range(30), "created_at": days(-np.arange(30))},
        "baskets": {"id": range(100), "day": days(np.arange(100))},
        "parcels": {"id": range(100), "day": days(np.arange(100) + 2)},
        "reviews": {"item_id": rng.choice(30, 90)},
    }
    basket = np.repeat(range(100), 3)
    tables["lines"] = {"item_id": rng.choice(30, 300), "basket_id": basket, "parcel_id": basket}
    tables["lines"]["id"], tables["notes"] = range(300), {"line_id": rng.choice(300, 50)}
    times = Database({name: pd.DataFrame(table) for name, table in tables.items()}).times
    assert times["lines"] == times["notes"] == "parcels.day"
    assert "reviews" not in times


def test_a_status_that_tells_of_a_later_date_is_overwritten():
    is_lost, rng = np.arange(200) % 4 == 0, np.random.default_rng(0)
    orders = pd.DataFrame({"at": days(np.arange(200)), "channel": rng.choice(["a", "b"], 200)})
    orders["cancelled_at"] = days(np.arange(3, 203)).where(is_lost)
    orders["status"] = np.where(is_lost, "cancelled", rng.choice(["open", "paid"], 200))
    orders["reason"] = pd.Series(rng.choice(["late", "dear"], 200)).where(is_lost)
    assert list(Database({"orders": orders}).overwritten) == ["orders.status"]
    # With the date left out, nothing would say when the reason became known.
    edited = Database({"orders": orders.rename(columns={"cancelled_at": "edited_at"})})
    assert set(edited.overwritten) == {"orders.edited_at", "orders.status", "orders.reason"}


@pytest.mark.parametrize("column", ["total_visits", "num_visits", "visits", "last_visit_id"])
def test_what_counts_or_points_at_a_rows_own_events_is_overwritten(column):
    rng = np.random.default_rng(0)
    visits = pd.DataFrame({"id": np.arange(1, 3001), "member_id": rng.integers(1, 201, 3000)})
    visits["checked_in_at"] = days(np.sort(rng.uniform(0, 600, 3000)))
    own = visits.groupby("member_id")["id"].agg("max" if column == "last_visit_id" else "size")
    members = own.rename(column).rename_axis("id").reset_index()
    links = {"members.last_visit_id": "visits"} if column == "last_visit_id" else {}
    gym = Database({"members": members, "visits": visits}, links=links)
    assert list(gym.overwritten) == [f"members.{column}"]
    question = Question(gym, "members", 'count_of(visits, next="30D") == 0')
    assert list(question.training_rows()[0]) == ["id", "as_of"]


def test_a_trait_that_events_merely_repeat_is_not_overwritten():
    rng = np.random.default_rng(0)
    items = pd.DataFrame({"id": range(300), "released": days(-rng.integers(1, 400, 300))})
    items["price"], items["brand"] = rng.gamma(2, 9, 300), rng.choice(["a", "b", "c"], 300)
    sales = items.sample(900, replace=True, random_state=0).rename(columns={"id": "item_id"})
    sales = sales.drop(columns="released").assign(at=days(rng.integers(0, 300, 900)))
    assert Database({"items": items, "sales": sales}).overwritten == {}


def test_summaries_to_date_are_overwritten_and_fixed_traits_are_not():
    rng = np.random.default_rng(0)
    appetite = rng.gamma(2, 8, 300)
    buyer = np.repeat(range(300), rng.poisson(appetite) + 1)
    orders = pd.DataFrame({"customer_id": buyer, "at": days(rng.integers(0, 700, len(buyer)))})
    orders["units"], orders["price"] = rng.integers(1, 9, len(buyer)), rng.gamma(2, 9, len(buyer))
    orders["plan"] = rng.choice(["a", "b", "c"], len(buyer))
    groups = orders.assign(paid=orders["units"] * orders["price"]).sort_values("at", kind="stable")
    groups = groups.groupby("customer_id")
    future = {
        "n": groups.size(),
        "value": groups["paid"].sum().round(-1),
        "tier": pd.qcut(groups["paid"].sum(), 3, ["low", "mid", "top"]).astype(str),
        "lapsed": groups["at"].max() < days(620),
        "current": groups["plan"].last(),
    }
    fixed = {
        "appetite": appetite,
        "age": rng.integers(18, 80, 300),
        "first": groups["plan"].first(),
    }
    customers = pd.DataFrame({"id": range(300), **future, **fixed})
    found = Database({"customers": customers, "orders": orders}).overwritten
    assert set(found) == {f"customers.{name}" for name in future}
    assert found["customers.value"] == "it follows the total units × price of orders up to today"


def test_a_junction_table_takes_no_time_from_either_parent_and_leaves_them_theirs():
    rng = np.random.default_rng(0)
    enrolled, who = rng.integers(20, 100, 60), rng.integers(0, 60, 400)
    tables = {
        "members": {"id": range(60), "enrolled": days(enrolled)},
        "clubs": {"id": range(8), "created_at": days(range(8))},
        "member_clubs": {"member_id": np.arange(120) // 2, "club_id": np.arange(120) % 8},
        "loans": {"member_id": who, "taken": days(enrolled[who] + rng.integers(0, 300, 400))},
    }
    database = Database({name: pd.DataFrame(table) for name, table in tables.items()})
    assert database.times == {"members": "enrolled", "clubs": "created_at", "loans": "taken"}
