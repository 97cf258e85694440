"""A plan as JSON."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from featwright.drafts import atomic_path
from featwright.encoding import Encoding
from featwright.errors import InputError
from featwright.formulas import OPERATORS, Call, Lookup, operator_names
from featwright.plan.feature import STALE, Feature
from featwright.plan.value import PlanValue
from featwright.relations import Links
from featwright.tables import Schema

# A plan that needs nothing of format 2 is still written as 1, which every release reads.
FORMAT = 2
_OPERATORS_OF_FORMAT_1 = """
    above abs abs_diff add and at_least at_most bearing below bin cell class_rate cos count cross
    cube cycle_cos cycle_sin date day day_of_year days_between differs divide exp fact fill
    first_word group_deviation group_mean group_ratio group_spread group_sum haversine hinge hour
    inverse is_holiday is_missing is_rush_hour is_weekend log max mean min month multiply not
    one_hot or power prefix sin sqrt square subtract target_mean time_of_day weekday year
"""
MAX_BYTES = 256 * 2**20
_LINE_WIDTH = 100


def to_json(plan: PlanValue) -> dict[str, Any]:
    """What people look for comes first."""
    used = operator_names(feature.formula for feature in plan.features)
    return {
        "featwright_plan": 1 if _fits_format_1(plan, used) else FORMAT,
        "target": plan.target_name,
        "status": plan.status,
        "summary": plain(plan.summary),
        "features": [_feature(feature) for feature in plan.features],
        "dropped": list(plan.dropped),
        "output": plan.output,
        "own_operators": sorted(used - set(OPERATORS)),
        "schema": plan.schema.to_json(),
        **({"links": _links(plan.links)} if plan.links else {}),
        "encodings": {name: _encoding(encoding) for name, encoding in plan.encodings.items()},
        "extents": {name: plain(vars(extent)) for name, extent in plan.extents.items()},
        "states": {str(call): _state(call, state) for call, state in plan.states.items()},
        "fingerprint": plan.fingerprint and plain(asdict(plan.fingerprint)),
        # A reader of format 1 passes over this.
        **({"training": plain(asdict(plan.training))} if plan.training else {}),
    }


def _fits_format_1(plan: PlanValue, operators: set[str]) -> bool:
    return not (
        plan.links
        or plan.status in STALE
        or plan.output == "categorical"
        or (operators & OPERATORS.keys()).difference(_OPERATORS_OF_FORMAT_1.split())
        or any(spec.reading.notation or spec.in_index for spec in plan.schema)
        or any(encoding.spells_signs for encoding in plan.encodings.values())
    )


def _encoding(encoding: Encoding) -> dict[str, Any]:
    return plain({k: v for k, v in vars(encoding).items() if v or k != "spells_signs"})


def plain(value: Any) -> Any:
    """Only JSON's own types, with null for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _feature(feature: Feature) -> dict[str, Any]:
    return plain(vars(feature) | {"formula": str(feature.formula)})


def _links(links: Links) -> dict[str, Any]:
    tables = [
        vars(link) | {"keys": [key._asdict() for key in link.keys]} | Schema(link.columns).to_json()
        for link in links.tables
    ]
    return {"time": links.time and links.time.name, "horizon": links.horizon, "tables": tables}


def _state(call: Call, state: Any) -> dict[str, Any]:
    if isinstance(state, Lookup):
        return plain({"keys": state.keys, "values": state.values, "default": state.default})
    return {"value": json_state(call, state)}


def json_state(call: Call, state: Any) -> Any:
    """A state that is no `Lookup`; an error where JSON would not give the same back."""
    try:
        restored = json.loads(json.dumps(state, allow_nan=False, default=lambda x: x.tolist()))
    except (AttributeError, TypeError, ValueError):
        restored = NotImplemented
    if restored != plain(state):
        raise InputError(
            f"The state that {call.operator.name!r} fitted cannot be saved. Its fit must return a "
            "Lookup, or finite numbers, text, lists and dictionaries with text keys."
        )
    return restored


def write(plan: PlanValue, path: str | os.PathLike[str]) -> None:
    content = (_dumps(to_json(plan)) + "\n").encode(errors="backslashreplace")
    if len(content) > MAX_BYTES:
        raise InputError(
            f"The plan would take {len(content) >> 20} MiB, and the limit is {MAX_BYTES >> 20}. "
            "Exclude the columns with the most categories, and fit again."
        )
    with atomic_path(path) as draft:
        draft.write_bytes(content)


def _dumps(value: Any, indent: str = "") -> str:
    """Indented, but a short object or a list of plain values takes one line."""
    line = json.dumps(value, ensure_ascii=False, allow_nan=False)
    inner = indent + "  "
    if isinstance(value, dict) and len(line) > _LINE_WIDTH:
        items = (f"{inner}{_dumps(key)}: {_dumps(item, inner)}" for key, item in value.items())
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        return "[\n" + ",\n".join(inner + _dumps(item, inner) for item in value) + f"\n{indent}]"
    return line
