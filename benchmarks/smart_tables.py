"""The tables of SMART's Table II that we have, and what the benchmarks on them share."""

from dataclasses import replace
from pathlib import Path

import protocol
from yardstick import against

from featwright import FeatureSearch

SUITES = {
    "pima_diabetes": "named",
    "german_credit": "named",
    "wine_quality_white": "paper",
    "amazon_employee": "paper",
    "higgs": "named",
    "medical_no_show": "named",
    "home_credit": "named",
    "openml_618": "paper",
    "bikeshare_hour": "named",
    "nyc_taxi_duration": "named",
}


def load_split(data: Path, name: str, rows: int, seed: int = 0) -> protocol.Split:
    return protocol.load(data, SUITES.get(name, "named"), name).sample(rows).split(seed)


def engineered(search: FeatureSearch, split: protocol.Split) -> protocol.Split:
    """Fit the search on the training rows alone, and transform both sides."""
    search.set_params(task=split.table.task, output="table", verbose=0)
    train = search.fit_transform(split.train, split.y_train)
    return replace(split, train=train, test=search.transform(split.test))


def held_out_cut(model: str, raw: protocol.Split, ours: protocol.Split) -> float:
    """The relative cut in error on the test rows, in percent."""
    return against(protocol.measure(model, raw), protocol.measure(model, ours))["error_cut"]
