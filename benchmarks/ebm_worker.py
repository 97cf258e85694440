"""EBM with its defaults, on one split. `readable.py` runs this in EBM's own virtual environment.

The working folder holds train.csv, test.csv, target.csv and job.json. It gains result.npz.
"""

import json
import resource
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor


def main() -> None:
    warnings.simplefilter("ignore")
    job = json.loads(Path("job.json").read_text())
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (job["limit"], job["limit"]))
    train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
    for table in (train, test):
        for name in job["dates"]:
            dates = pd.to_datetime(table[name], utc=True, format="mixed")
            table[name] = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    is_regression = job["task"] == "regression"
    model = ExplainableBoostingRegressor if is_regression else ExplainableBoostingClassifier
    y, started = pd.read_csv("target.csv")["target"], time.process_time()
    fitted = model(n_jobs=1).fit(train, y)
    predictions = fitted.predict(test) if is_regression else fitted.predict_proba(test)
    seconds = time.process_time() - started
    np.savez("result.npz", predictions=predictions, seconds=seconds, terms=len(fitted.term_names_))


if __name__ == "__main__":
    main()
