"""Writes the three invented tables of docs/other-rows.md into the current folder."""

import numpy as np
import pandas as pd

START, DAY = pd.Timestamp("2025-01-01"), pd.Timedelta(days=1)
CUSTOMERS, ORDERS = 900, 18_000


def main() -> None:
    rng = np.random.default_rng(0)
    appetite = rng.gamma(1.5, size=CUSTOMERS)
    orders = pd.DataFrame(
        {
            "order": np.arange(ORDERS),
            "customer": rng.choice(CUSTOMERS, ORDERS, p=appetite / appetite.sum()),
            "ordered_at": START + rng.integers(0, 365, ORDERS) * DAY,
            "status": rng.choice(["paid", "refunded"], ORDERS, p=[0.85, 0.15]),
        }
    )
    lines = pd.DataFrame({"order": np.repeat(orders["order"], 2)})
    lines["amount"] = rng.gamma(4, 10, len(lines)).round(2)

    customers = pd.DataFrame(
        {
            "customer": np.arange(CUSTOMERS),
            "as_of": START + rng.integers(120, 270, CUSTOMERS) * DAY,
            "region": rng.choice(["north", "south", "west"], CUSTOMERS),
        }
    )
    sold = lines.merge(orders).merge(customers)
    ahead = sold[(sold["ordered_at"] - sold["as_of"]).dt.days.between(0, 89)]
    spend = ahead.groupby("customer")["amount"].sum().round(2)
    customers["next_spend"] = spend.reindex(customers["customer"], fill_value=0).to_numpy()

    for name, table in {"customers": customers, "orders": orders, "lines": lines}.items():
        table.to_csv(f"{name}.csv", index=False)


if __name__ == "__main__":
    main()
