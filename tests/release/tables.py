"""Generated tables with every kind of column and notation, and a formula for every operator."""

import numpy as np
import pandas as pd

CITIES = ["Paris", "Lyon", "Marseille", "Toulouse", "Nice", "Nantes", "Lille", "Bordeaux"]
STATES = ["California", "Texas", "Ohio", "Florida", "Oregon", "Massachusetts"]
PRAISE, BLAME = ["great", "lovely", "fresh"], ["stale", "broken", "late"]
FILLERS = ["the", "parcel", "came", "with", "a", "note", "and", "box", "today", "again"]
START = pd.Timestamp("2023")

FORMULAS = [
    "(a + b - 1) * a / abs_diff(a, b)",
    "min(a, b) + max(a, b) + mean(a, b)",
    "abs(a) + square(a) + cube(a) + sqrt(a) + inverse(a) + power(a, 1.5) + log(a) + exp(a)",
    "sin(a) + cos(a) + cycle_sin(a, 7) + cycle_cos(a, 7)",
    "hinge(a, 2) + cell(a, 0.5) + fill(b, 0) + bin(a, 2, 3)",
    'city == "Nice" or city != "Lyon" and not member',
    "(a > b) + (a >= 2) + (a < 3) + (a <= b) + is_missing(b)",
    "cross(first_word(city), prefix(city, 1))",
    "count(city) + group_mean(a, city) + group_sum(a, city) + group_spread(a, city)",
    "group_deviation(a, city) + group_ratio(a, city, member)",
    "target_mean(city)",
    'class_rate("1", city)',
    "year(day) + month(day) + day(day) + day_of_year(day) + weekday(day) + hour(day)",
    "time_of_day(day) + is_weekend(day) + is_rush_hour(day) + days_between(date(day), day)",
    "haversine(a, b, 2, 3) + bearing(a, b, 2, 3)",
    'fact(city, "population") + fact(quality, "rank")',
    'is_holiday(day, "FR")',
    'hour(in_zone(day, "Asia/Tokyo")) + hour(in_zone(day, "+09:00")) + hour(pickup)',
    "text_score(review)",
    'class_score("1", review)',
    'contains(review, "great") + contains(review, "brok*") + mark_count(review, "!?")',
    "text_length(review) + word_count(review) + digit_count(review) + capital_count(review)",
    "number_in(review) + year_in(review) + word_overlap(review, genres)",
    'item_count(genres, "|") + has_item(genres, "Drama", "|")',
    "engine + price + share + comma + sensor + wait + lap + opens + lead + raw + single",
    "spot_latitude + spot_longitude",
    "day(european) + day(loose) + day(short) + day(index)",
    "hour(created_at) + hour(updated_at) + hour(sent_at) + hour(read_at)",
    "count(band) + count(tags) + count(season) + count(zip) + count(blood)",
]
WINDOWS = [
    'count_of(orders, where=orders.status == "refunded", within="90D")',
    'share_of(orders, where=orders.status == "refunded", half_life="30D")',
    'sum_of(lines.amount, within="30D") / sum_of(lines.amount)',
    "min_of(lines.amount) + max_of(lines.amount) + spread_of(lines.amount)",
    "first_of(lines.amount) + last_of(lines.amount) + trend_of(lines.amount)",
    "distinct_of(orders.status) + since_first(orders) + since_last(orders)",
    "value_of(shops.area)",
    'mean_of(past.spend, by=shop, ago="2W")',
    "mean_of(past.visitors, by=shop, last=3)",
]


def visits(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "visit_id": np.arange(rows) + rows * seed,
            "a": rng.uniform(1, 5, rows),
            "b": rng.uniform(1, 5, rows),
            "engine": [f"{size} CC" for size in rng.integers(900, 2000, rows)],
            "city": rng.choice(CITIES, rows),
            "country": "France",
            "member": rng.random(rows) < 0.4,
            "day": pd.Timestamp("2023") + pd.to_timedelta(rng.integers(0, 17_000, rows), "h"),
        }
    )
    y = X["a"] / X["b"] + X["city"].str.len() / 5 + rng.normal(0, 0.1, rows)
    return X.assign(b=X["b"].mask(X.index % 29 == 0)), y.rename("spend")


def labels(y):
    return y.gt(y.median()).map({True: "high", False: "low"})


def reviews(rows=300, seed=0):
    """Visits, each with a review whose words tell of the target."""
    X, y = visits(rows, seed)
    rng = np.random.default_rng([seed, 1])
    pleased = rng.random(rows) < 0.5
    texts = [
        f"{' '.join(rng.choice(FILLERS, 5))} {rng.choice(PRAISE if each else BLAME)} "
        f"In {rng.integers(1990, 2020)}{rng.choice(['!', '?', '.'])}"
        for each in pleased
    ]
    genres = ["|".join(rng.permutation(["Drama", "Comedy", "note", "War"])[:2]) for _ in texts]
    return X.assign(review=texts, genres=genres), y + 4 * pleased


def notations(rows=300, seed=0):
    """Reviews with a column in each notation of cells, and dates in the index."""
    X, y = reviews(rows, seed)
    rng = np.random.default_rng([seed, 2])
    day, whole = X["day"], rng.integers(1, 60, rows)
    seconds = (day - pd.Timestamp("1970")) // pd.Timedelta(1, "s")
    levels = ["low", "medium", "high"]
    X = X.assign(
        state=rng.choice(STATES, rows),
        quality=pd.Categorical(rng.choice(levels, rows), levels, ordered=True),
        pickup=day.dt.tz_localize("UTC").dt.tz_convert("America/Chicago"),
        price=[f"${each * 123.5:,.2f}" for each in whole],
        share=[f"{each}%" for each in whole],
        comma=[f"{each}.250,5" for each in whole],
        sensor=[str(each) if each > 5 else "N/A" for each in whole],
        wait=[f"{each % 5}h {each}m" for each in whole],
        lap=[f"{each}:{59 - each:02}" for each in whole],
        opens=day.dt.strftime("%I:%M %p"),
        lead=[f"{each / 10}" if each > 5 else "<0.5" for each in whole],
        raw=[f"{each / 4}".encode() for each in whole],
        single=(whole % 7 / 10).astype("float32"),
        spot=[f"({40 + each / 97:.4f}, {-74 - each / 53:.4f})" for each in whole],
        european=day.dt.strftime("%d/%m/%Y"),
        loose=day.dt.strftime("%Y-%m-%d %H:%M EST"),
        short=day.dt.strftime("%y-%m-%d"),
        created_at=seconds,
        updated_at=seconds * 10**3,
        sent_at=seconds * 10**6,
        read_at=seconds * 10**9,
        band=pd.cut(whole, [0, 10, 30, 60]),
        tags=[["new", "sale", "gift"][: each % 3 + 1] for each in whole],
        season=pd.Categorical(day.dt.to_period("Q").dt.start_time),
        zip=[f"{each % 6 * 1111:05}" for each in whole],
        blood=rng.choice(["A+", "A-", "O+"], rows),
        empty=np.nan,
    )
    index = pd.DatetimeIndex(day.to_numpy())
    return X.set_axis(index), (y > y.median()).astype(int).set_axis(index)


def shop_tables():
    """The tables that `customers` links to."""
    rng = np.random.default_rng(7)
    orders = pd.DataFrame(
        {
            "order": np.arange(600),
            "customer": rng.integers(0, 40, 600),
            "ordered_at": START + pd.to_timedelta(rng.integers(-90, 150, 600), "D"),
            "status": rng.choice(["paid", "refunded"], 600, p=[0.8, 0.2]),
        }
    )
    lines = pd.DataFrame({"order": np.arange(900) % 600, "amount": rng.integers(1, 50, 900)})
    shops = pd.DataFrame({"shop": CITIES[:4], "area": [120, 80, 45, 300]})
    return {"orders": orders, "lines": lines, "shops": shops}


def customers(rows=300, seed=0):
    """Four shops' daily rows, whose target follows the shop's past and the customer's orders.

    Each seed starts 75 days after the one before.
    """
    rng = np.random.default_rng(seed)
    days = np.arange(rows) // 4 + 75 * seed
    X = pd.DataFrame(
        {
            "as_of": START + pd.to_timedelta(days, "D"),
            "shop": np.resize(CITIES[:4], rows),
            "customer": rng.integers(0, 40, rows),
            "visitors": rng.integers(10, 90, rows),
            "price": rng.uniform(1, 5, rows).round(2),
        }
    )
    orders = shop_tables()["orders"]
    pairs = X.reset_index().merge(orders, on="customer")
    age = (pairs["as_of"] - pairs["ordered_at"]).dt.days
    recent = age.between(1, 30).groupby(pairs["index"]).sum().reindex(X.index, fill_value=0)
    level = pd.Series(rng.normal(0, 1, rows)).groupby(X["shop"]).cumsum()
    return X, (level + 2 * recent + X["price"]).round(2).rename("spend")


def write_large_orders(path):
    """The orders, padded to be a Parquet file that stays on disk."""
    orders = shop_tables()["orders"]
    padding = orders.iloc[np.zeros(2_000_000, int)].assign(customer=-1)
    pd.concat([orders, padding]).to_parquet(path, index=False)


TABLES = {each.__name__: each for each in (visits, reviews, notations, customers)}
