"""A table with a column of every kind, and a formula for every operator."""

import numpy as np
import pandas as pd

CITIES = ["Paris", "Lyon", "Marseille", "Toulouse", "Nice", "Nantes", "Lille", "Bordeaux"]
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
