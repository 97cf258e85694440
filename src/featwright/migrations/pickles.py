"""Turn the state in a pickle of dd36df5 or c3b02c3 into today's.

Those releases pickled their inner objects. Each is read here only as a holder of attributes, and a
plan becomes its JSON in format 2, which `plans` then upgrades as it would a file.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

# A transformer's state says under this key which form it has. Those releases' states do not.
VERSION_KEY, VERSION = "_featwright_state", 1

_READING = ("decimal", "dayfirst", "units", "missing", "words", "width", "numbered", "notation")


def transformer_state(state: dict[str, Any]) -> dict[str, Any]:
    """The state of a `FeatureSearch` or a `Formulas`. Its plans have upgraded themselves."""
    state = dict(state)
    if state.pop(VERSION_KEY, None) or "plan_" not in state:
        return state
    state.setdefault("_names", state["plan_"].schema.given)
    held = dict(state.pop("_fitted_with", {}))
    if (history := state.pop("_history", None)) is not None:
        held["past"] = history
    state["_tables"] = {name: _table(each) for name, each in held.items()}
    if result := state.get("result_"):
        del state["_model"]
        state["_scored_by"] = state["model"], state["scoring"]
        edges = tuple(edge.made_from for edge in result.decomposition)
        features = result.features.assign(stability=np.nan)
        state["result_"] = vars(result) | {"decomposition": edges, "features": features}
    return state


def _table(held: Any) -> Any:
    """The frame, the path or the Dask table in what a fit had opened."""
    attribute = {"Rows": "frame", "Stored": "path", "Spread": "frame"}.get(type(held).__name__)
    return getattr(held, attribute) if attribute else held


def plan_state(state: dict[str, Any], built_in: Collection[str]) -> dict[str, Any]:
    """The plan's JSON, and the user's own operators. `built_in` names all the others."""
    if "plan" in state:
        return state
    calls = [call for feature in state["features"] for call in _calls(feature.formula)]
    own = {c.operator.name: c.operator for c in calls if c.operator.name not in built_in}
    data = {
        "featwright_plan": 2,
        "target": state["target_name"],
        "status": state["status"],
        "summary": _json(state["summary"]),
        "features": [
            _json(vars(each) | {"formula": str(each.formula)}) for each in state["features"]
        ],
        "dropped": list(state["dropped"]),
        "output": state["output"],
        "own_operators": list(own),
        "schema": _schema(state["schema"].specs),
        "encodings": _json(state["encodings"]),
        "extents": _json(state["extents"]),
        "states": {
            str(call): _state(fitted, call.operator.name in own)
            for call, fitted in state["states"].items()
        },
        "fingerprint": _json(state["fingerprint"]),
    }
    if links := state.get("links"):
        tables = list(map(_link, links.tables))
        time = links.time and links.time.name
        data["links"] = {"time": time, "horizon": links.horizon, "tables": tables}
    if training := state.get("training"):
        data["training"] = _json(training)
    return {"plan": data, "operators": list(own.values())}


def _calls(formula: Any) -> list[Any]:
    if not hasattr(formula, "operator"):
        return []
    return [formula, *(call for arg in formula.args for call in _calls(arg))]


def _schema(specs: Collection[Any]) -> dict[str, Any]:
    return {
        "columns": list(map(_column, specs)),
        "tidied": [spec.name for spec in specs if getattr(spec.reading, "tidied", False)],
        "zones": {spec.name: spec.zone for spec in specs if getattr(spec, "zone", "")},
        "orders": {spec.name: list(spec.order) for spec in specs if getattr(spec, "order", ())},
    }


def _column(spec: Any) -> dict[str, Any]:
    fields, reading = vars(spec), _json({key: getattr(spec.reading, key, None) for key in _READING})
    return {
        **{key: fields[key] for key in ("name", "note", "unit", "numeric")},
        **{key: fields[key] for key in ("source", "in_index") if fields.get(key)},
        "kind": str(spec.kind),
        "reading": {key: value for key, value in reading.items() if value not in (None, "")},
    }


def _link(link: Any) -> dict[str, Any]:
    keys = [dict(zip(("theirs", "ours", "form"), key.made_from, strict=True)) for key in link.keys]
    fields = {key: getattr(link, key) for key in ("name", "parent", "time", "is_lookup")}
    return fields | {"keys": keys} | _schema(link.columns)


def _state(fitted: Any, is_own: bool) -> dict[str, Any]:
    if is_own or type(fitted).__name__ != "Lookup":
        return {"value": fitted if is_own else _json(fitted)}
    return _json({"keys": fitted.keys, "values": fitted.values, "default": fitted.default})


def _json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_json, value))
    if isinstance(value, float) and not np.isfinite(value):
        return None
    if isinstance(value, str | float | int | None):
        return value
    fields = value if isinstance(value, dict) else vars(value)
    return {key: _json(item) for key, item in fields.items()}
