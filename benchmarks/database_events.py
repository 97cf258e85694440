"""Time and peak memory from a question to a plan, on a DuckDB file of events, in fresh processes.

python benchmarks/database_events.py --events 10_000_000 100_000_000

Each customer has about 50 events in two years, at a pace of their own. No key is declared.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import duckdb

from featwright import Database, FeatureSearch, Question

EVENTS_A_CUSTOMER = 50
# Events are in order of time, as in a log, and those who are buying change as it goes on.
_TABLES = """
CREATE MACRO uniform(i, salt) AS hash(i, salt) / 2e0 ** 64;
CREATE TABLE customers AS
SELECT range AS customer_id, ['north', 'south', 'west'][1 + range % 3] AS region
FROM range({customers});
CREATE TABLE events AS SELECT
    CAST(FLOOR({customers} * (range / {events} / 2 + uniform(range, 1) ** 2 / 2)) AS BIGINT)
        AS customer_id,
    TIMESTAMP '2023-01-01' + TO_SECONDS(FLOOR(range / {events} * 730 * 86400)) AS happened_at,
    ROUND(-40 * LN(1 - uniform(range, 2)), 2) AS amount,
    ['shop', 'web', 'phone'][1 + CAST(FLOOR(3 * uniform(range, 3)) AS INT)] AS channel
FROM range({events});
"""


def generate(path: Path, events: int) -> None:
    with duckdb.connect(path) as database:
        database.execute("SET enable_progress_bar = false")
        database.execute(_TABLES.format(events=events, customers=events // EVENTS_A_CUSTOMER))


def measure(path: Path) -> dict:
    started = time.perf_counter()
    question = Question(
        Database(path),
        "customers",
        'count_of(events, next="30D") == 0',
        among='count_of(events, within="180D") > 0',
    )
    search = FeatureSearch(verbose=0).fit(question)
    return {
        "seconds": round(time.perf_counter() - started, 1),
        "CPU seconds": round(time.process_time(), 1),
        "GiB": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 2),
        "rows": search.result_.rows,
        "features": len(search.features_),
        "error cut": round(search.validation_.error_cut, 3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, nargs="+", default=[10_000_000, 100_000_000])
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for events in parser.parse_args().events:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "events.duckdb"
                pool.apply(generate, (path, events))
                print({"events": events} | pool.apply(measure, (path,)), flush=True)


if __name__ == "__main__":
    main()
