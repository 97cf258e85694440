"""Writes shop.duckdb, the invented database of docs/database.md, into the current folder.

It holds the last two years, up to yesterday.
"""

import duckdb
import numpy as np
import pandas as pd

CUSTOMERS, DAYS = 600, 730
DAY = pd.Timedelta(days=1)


def tables(end: pd.Timestamp, customers: int = CUSTOMERS) -> dict[str, pd.DataFrame]:
    """Each customer buys at their own pace, from the day they join until they lose interest."""
    rng, start = np.random.default_rng(0), end - DAYS * DAY
    joined = rng.integers(-200, DAYS - 10, customers).clip(0)
    active = np.minimum(rng.exponential(500, customers), DAYS - joined)
    buyer = np.repeat(np.arange(customers), rng.poisson(active * rng.gamma(2, 0.02, customers)))
    moments = start + pd.to_timedelta(joined[buyer] + rng.random(len(buyer)) * active[buyer], "D")
    invoices = pd.DataFrame({"customer_id": buyer + 1, "invoiced_at": moments.floor("s")})
    invoices = invoices.sort_values("invoiced_at", ignore_index=True)
    invoices.insert(0, "id", invoices.index + 1)
    invoices["channel"] = rng.choice(["shop", "web", "phone"], len(invoices), p=[0.5, 0.4, 0.1])

    products = pd.DataFrame({"id": np.arange(1, 41), "kind": np.resize(["food", "tools"], 40)})
    lines = pd.DataFrame({"invoice_id": invoices["id"].repeat(rng.integers(1, 4, len(invoices)))})
    lines["product_id"] = rng.choice(products["id"], len(lines))
    lines["amount"] = rng.gamma(4, 10, len(lines)).round(2)

    people = pd.DataFrame({"id": np.arange(1, customers + 1), "joined_on": start + joined * DAY})
    people["region"] = rng.choice(["north", "south", "west"], customers)
    sold = lines.merge(invoices, left_on="invoice_id", right_on="id")
    people["total_spent"] = people["id"].map(sold.groupby("customer_id")["amount"].sum()).fillna(0)
    lines = lines.reset_index(drop=True)
    return {"customers": people, "invoices": invoices, "lines": lines, "products": products}


def main() -> None:
    today = pd.Timestamp.now("UTC").tz_localize(None).normalize()
    with duckdb.connect("shop.duckdb") as database:
        for name, table in tables(today).items():
            database.from_df(table).create(name)


if __name__ == "__main__":
    main()
