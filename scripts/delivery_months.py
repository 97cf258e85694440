"""Writes the three invented months of docs/after-the-search.md into the current folder."""

import numpy as np
import pandas as pd

ROWS, DEPOTS = 2_000, 150


def main() -> None:
    rng = np.random.default_rng(0)
    delay = rng.normal(0, 4, DEPOTS)
    for number, month in enumerate(("january", "february", "march"), start=1):
        depot = rng.integers(DEPOTS, size=ROWS)
        # In March the vans go further.
        distance = rng.lognormal(2.0 + 0.5 * (month == "march"), 0.6, ROWS)
        speed, stops = rng.uniform(12, 60, ROWS), rng.integers(1, 12, ROWS)
        parcels = stops + rng.poisson(stops)
        minutes = 20 + 60 * distance / speed + 4 * parcels / stops + delay[depot]
        table = {
            "trip": np.arange(ROWS) + 10_000 * number,
            "depot": [f"D{code:03}" for code in depot],
            "distance_km": distance.round(1),
            "speed_kmh": speed.round(),
            "stops": stops,
            "parcels": parcels,
            "minutes": (minutes + rng.normal(0, 2, ROWS)).round(1),
        }
        table["overtime_paid"] = (0.4 * np.maximum(table["minutes"] - 30, 0)).round(2)
        pd.DataFrame(table).to_csv(f"{month}.csv", index=False)


if __name__ == "__main__":
    main()
