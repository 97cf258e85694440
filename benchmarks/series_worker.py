"""mlforecast or tsfresh on a panel. `other_rows.py` runs this in the peer's environment.

The working folder holds main.csv and job.json. It gains result.npz. Both peers count back in rows,
and see each series up to the row before the one that they describe.
"""

import json
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from peer_worker import as_arrays

# Takes the columns unique_id, ds, y and trains, and gives features under the same index.
Run = Callable[[pd.DataFrame], pd.DataFrame]
TSFRESH_ROWS = 13


def mlforecast() -> Run:
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import (
        ExpandingMean,
        ExponentiallyWeightedMean,
        RollingMean,
        RollingStd,
    )

    def run(panel):
        year = round(pd.Timedelta("365.25D") / panel.groupby("unique_id")["ds"].diff().median())
        spans = sorted({4, 13, max(year, 2)})
        smoothed = [RollingMean(rows, min_samples=1) for rows in spans]
        smoothed += [RollingStd(13, min_samples=2), ExpandingMean(), ExponentiallyWeightedMean(0.5)]
        forecast = MLForecast(
            models=[],
            freq="D",  # used only to predict
            lags=sorted({1, 2, 3, 4, year}),
            lag_transforms={1: smoothed},
            date_features=["month", "week"],
        )
        series = panel.drop(columns="trains")
        made = forecast.preprocess(series, dropna=False, validate_data=False)
        return made.drop(columns=series.columns)

    return run


def tsfresh() -> Run:
    """Its minimal set of ten statistics. The next set has 777, and takes some 65 ms a row."""
    from tsfresh import extract_features, select_features
    from tsfresh.feature_extraction import MinimalFCParameters
    from tsfresh.utilities.dataframe_functions import impute

    def run(panel):
        by_series = panel.groupby("unique_id")["y"]
        earlier = {-back: by_series.shift(back) for back in range(1, TSFRESH_ROWS + 1)}
        windows = pd.concat(earlier, names=["step", "row"]).dropna().reset_index()
        made = extract_features(
            windows,
            MinimalFCParameters(),
            column_id="row",
            column_sort="step",
            n_jobs=0,
            disable_progressbar=True,
        )
        rows = made.index[panel["trains"][made.index]]
        kept = select_features(impute(made.loc[rows]), panel["y"][rows].astype(float), n_jobs=0)
        return made[kept.columns].reindex(panel.index)

    return run


def main() -> None:
    warnings.simplefilter("ignore")
    job = json.loads(Path("job.json").read_text())
    main = pd.read_csv("main.csv", parse_dates=job["dates"])
    keys, when = np.ravel(job["by"][0]).tolist(), job["time"]
    history = pd.read_csv(Path(job["data"], job["file"]), parse_dates=job["dates"])
    history = history.sort_values([*keys, when], ignore_index=True)
    known = history[when] + pd.Timedelta(job["horizon"]) <= pd.Timestamp(job["test_from"])
    series = {"unique_id": history.groupby(keys).ngroup(), "ds": history[when]}
    panel = pd.DataFrame(series | {"y": history[job["target"]], "trains": known})
    run = {each.__name__: each for each in (mlforecast, tsfresh)}[job["peer"]]()
    started = time.perf_counter()
    made = run(panel)
    seconds = time.perf_counter() - started
    rows = main.merge(history.reset_index(names="row"), "left", [*keys, when], validate="1:1")
    made = made.loc[rows["row"]]
    np.savez("result.npz", seconds=seconds, **as_arrays(made, made[:0]))


if __name__ == "__main__":
    main()
