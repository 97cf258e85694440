"""Featuretools' `dfs` with cut-off times. `other_rows.py` runs this in the peer's environment.

The working folder holds main.csv and job.json. It gains result.npz.
"""

import json
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from featuretools import EntitySet, dfs
from peer_worker import as_arrays


def linked(main: pd.DataFrame, job: dict[str, Any], tables: dict[str, pd.DataFrame]) -> EntitySet:
    """Featuretools wants a table of the entities, and a parent's time on each of its children."""
    entity = job["ids"][0]
    linked = EntitySet().add_dataframe(main[[entity]].drop_duplicates(), "entities", index=entity)
    times = {each["name"]: each["time"] for each in job["related"]}
    for each in job["related"]:
        name, parent, [(theirs, ours)] = each["name"], each["parent"], each["on"].items()
        table = tables[name]
        if table[ours].is_unique:
            linked.add_dataframe(table.copy(), name, index=ours, time_index=each["time"])
            linked.add_relationship(name, ours, parent, theirs)
            continue
        if parent and times[parent] and not each["time"]:
            times[name] = times[parent]
            parents_times = tables[parent].set_index(theirs)[times[parent]]
            table = table.assign(**{times[name]: table[ours].map(parents_times)})
        index = _key_to_children(name, job, tables)
        linked.add_dataframe(
            table.copy(), name, index or f"{name}_row", make_index=not index, time_index=times[name]
        )
        linked.add_relationship(parent or "entities", theirs, name, ours)
    return linked


def _key_to_children(name: str, job: dict[str, Any], tables: dict[str, pd.DataFrame]) -> str | None:
    keys = (key for each in job["related"] if each["parent"] == name for key in each["on"])
    return next((key for key in keys if tables[name][key].is_unique), None)


def main() -> None:
    warnings.simplefilter("ignore")
    job = json.loads(Path("job.json").read_text())
    main = pd.read_csv("main.csv", parse_dates=job["dates"])
    tables = {
        each["name"]: pd.read_csv(Path(job["data"], each["file"]), parse_dates=each["dates"])
        for each in job["related"]
    }
    started, entity = time.perf_counter(), job["ids"][0]
    rows = {"instance_ids": main[entity]}
    if job["time"]:
        rows = {"cutoff_time": pd.DataFrame({entity: main[entity], "time": main[job["time"]]})}
    made, _ = dfs(
        entityset=linked(main, job, tables),
        target_dataframe_name="entities",
        include_cutoff_time=False,
        **rows,
    )
    seconds = time.perf_counter() - started
    assert made.index.tolist() == main[entity].tolist()
    np.savez("result.npz", seconds=seconds, **as_arrays(made, made[:0]))


if __name__ == "__main__":
    main()
