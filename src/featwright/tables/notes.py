"""What a file's reader found, carried on the frame that it returns.

It rides in `DataFrame.attrs`, which survives selecting rows and columns. It is one JSON string,
because pandas deep-copies attrs at every step and writes them into Parquet files.
"""

import json
from collections.abc import Mapping
from functools import lru_cache

import pandas as pd

from featwright.tables.spec import reading_from_json, reading_to_json
from featwright.tables.survey import Finding

_KEY = "featwright"


def attach_findings(frame: pd.DataFrame, findings: Mapping[str, Finding]) -> None:
    frame.attrs[_KEY] = json.dumps(
        {
            name: [found.form, reading_to_json(found.reading), found.note, found.guessed]
            for name, found in findings.items()
        }
    )


def findings_of(frame: pd.DataFrame) -> Mapping[str, Finding]:
    return _parse(frame.attrs.get(_KEY, "{}"))


@lru_cache(maxsize=4)
def _parse(text: str) -> Mapping[str, Finding]:
    return {
        name: Finding(form, reading_from_json(reading), note, guessed)
        for name, (form, reading, note, guessed) in json.loads(text).items()
    }
