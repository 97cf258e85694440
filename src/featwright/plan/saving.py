"""Write a plan as JSON, for a file or a pickle. `loading` reads it back."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from os import PathLike
from typing import Any

import numpy as np

from featwright.atomic_write import atomic_path
from featwright.data import Schema
from featwright.data.database.views import View
from featwright.data.links import (
    Link,
    Links,
)
from featwright.data.timing import Timing
from featwright.errors import InputError
from featwright.formulas import (
    OPERATORS,
    Call,
    Lookup,
    calls,
    operator_names,
)
from featwright.formulas.window import Span
from featwright.plan.lineage import Lineage
from featwright.plan.value import (
    Feature,
    PlanValue,
    Recipe,
)

FORMAT = 3
MAX_BYTES = 256 * 2**20
_LINE_WIDTH = 100
# The fields of a link that hold named tuples.
_RECORDS = ("keys", "waits", "date_only")


def to_json(plan: PlanValue) -> dict[str, Any]:
    """What people look for comes first."""
    used = operator_names(feature.formula for feature in plan.features)
    return {
        "featwright_plan": FORMAT,
        "target": plan.target_name,
        "status": plan.status,
        "summary": plain(plan.summary),
        **({"recipe": _recipe_json(plan.recipe)} if plan.recipe else {}),
        "features": [_feature_json(feature) for feature in plan.features],
        "dropped": list(plan.dropped),
        "output": plan.output,
        "own_operators": sorted(used - set(OPERATORS)),
        "schema": plan.schema.to_json(),
        **({"links": _links_json(plan.links)} if plan.links else {}),
        **({"lineage": _lineage_json(plan.lineage)} if plan.lineage else {}),
        "encodings": {name: plain(vars(each)) for name, each in plan.encodings.items()},
        "extents": {name: plain(vars(extent)) for name, extent in plan.extents.items()},
        "states": {str(call): _state_json(call, state) for call, state in plan.states.items()},
        "training": plain(asdict(plan.training) | {"timing": _timing_json(plan.training.timing)}),
    }


def to_pickle(plan: PlanValue) -> dict[str, Any]:
    """The JSON, with what only a pickle can hold: the user's operators and their states."""
    used = [call for feature in plan.features for call in calls(feature.formula)]
    own = [call for call in used if call.operator.name not in OPERATORS]
    data = to_json(replace(plan, states={c: s for c, s in plan.states.items() if c not in own}))
    data["states"] |= {str(c): {"value": plan.states[c]} for c in own if c in plan.states}
    return {"plan": data, "operators": list(dict.fromkeys(call.operator for call in own))}


def plain(value: Any) -> Any:
    """Only JSON's own types, with null for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _feature_json(feature: Feature) -> dict[str, Any]:
    return plain(vars(feature) | {"formula": str(feature.formula)})


def _recipe_json(recipe: Recipe) -> dict[str, Any]:
    terms = [term._asdict() | {"feature": _feature_json(term.feature)} for term in recipe.terms]
    return plain(vars(recipe) | {"terms": terms})


def _timing_json(timing: Timing) -> dict[str, Any]:
    return {
        name: f"{value.amount!r}{value.unit}" if isinstance(value, Span) else value
        for name, value in vars(timing).items()
    }


def _links_json(links: Links) -> dict[str, Any]:
    tables = list(map(_link_json, links.tables))
    feeds = [plain(feed._asdict() | {"stream": feed.stream._asdict()}) for feed in links.feeds]
    return {"time": links.time and links.time.name, "tables": tables, "feeds": feeds}


def _link_json(link: Link) -> dict[str, Any]:
    records = {name: _records(getattr(link, name)) for name in _RECORDS}
    return plain(vars(link) | records) | Schema(link.columns).to_json()


def _lineage_json(lineage: Lineage) -> dict[str, Any]:
    entities = lineage.entities
    return plain(vars(lineage)) | {
        "views": list(map(_view_json, lineage.views)),
        "keys": plain(_records(lineage.keys)),
        "asked": lineage.asked and lineage.asked._asdict(),
        "entities": entities
        and vars(entities)
        | {
            "view": _view_json(entities.view),
            "own": _link_json(entities.own),
            "among": entities.among and str(entities.among),
            "links": entities.links and _links_json(entities.links),
        },
    }


def _view_json(view: View) -> dict[str, Any]:
    columns = [
        {"name": name, "column": column, "path": plain(_records(path))}
        for name, (column, path) in view.columns.items()
    ]
    return vars(view) | {"columns": columns}


def _records(records: Iterable[Any]) -> list[dict[str, Any]]:
    return [each._asdict() for each in records]


def _state_json(call: Call, state: Any) -> dict[str, Any]:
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


def write(plan: PlanValue, path: str | PathLike[str]) -> None:
    content = (_dumps(to_json(plan)) + "\n").encode(errors="backslashreplace")
    if len(content) > MAX_BYTES:
        raise InputError(
            f"The plan would take {len(content) >> 20} MiB, and the limit is {MAX_BYTES >> 20}. "
            "Exclude the columns with the most categories, and fit again."
        )
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)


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
