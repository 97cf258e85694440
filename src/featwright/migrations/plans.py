"""Bring the JSON of a saved plan to today's format. Damage is left for the reader to name."""

from typing import Any

from featwright.errors import InputError

_DAY = 86_400


def upgrade_plan(data: dict[str, Any]) -> dict[str, Any]:
    """Format 2 only added to format 1, so one step serves both."""
    return _from_format_2(data) if data["featwright_plan"] <= 2 else data


def _from_format_2(data: dict[str, Any]) -> dict[str, Any]:
    plan: dict[str, Any] = data | {"featwright_plan": 3}
    if isinstance(plan.get("schema"), dict):
        plan["schema"] = _with_fields_in_columns(plan["schema"])
    if isinstance(links := plan.get("links"), dict):
        plan["links"] = links | {"tables": list(map(_link, _objects(links, "tables"))), "feeds": []}
    encodings = _objects(plan, "encodings")
    if isinstance(plan.get("encodings"), dict):
        plan["encodings"] = {
            name: {"spells_signs": False} | each for name, each in plan["encodings"].items()
        }
    if _objects(plan, "extents") and isinstance(plan["extents"], dict):
        plan["extents"] = {
            name: {"rare": 0.0} | each if "known" in each else each
            for name, each in plan["extents"].items()
        }
    # A kept feature may have come from a search, so only these are surely the user's own.
    features = _objects(plan, "features")
    plan["features"] = [{"as_written": each.get("source") == "user"} | each for each in features]
    # The first release kept no record of its training, and a fingerprint only beside target means.
    is_bounded = any(feature.get("bounds") for feature in features)
    inferred: dict[str, Any] = {
        "classes": None,
        "time": None,
        "model": None,
        "scoring": None,
        "one_hot": is_bounded or any(encoding.get("one_hot") for encoding in encodings),
        "fingerprint": plan.pop("fingerprint", None),
        "histograms": {},
    }
    training = plan.get("training", inferred)
    if isinstance(training, dict):
        added = {"timing": _timing(data), "split": "auto", "owners": [], "withheld": []}
        training = added | training
    return plan | {"training": training}


def _link(data: dict[str, Any]) -> dict[str, Any]:
    """The horizon hid every column of the past, and any other row was known whole at its time."""
    columns = _objects(data, "columns") if data.get("name") == "past" else []
    known = {"afterwards": [each.get("name") for each in columns], "waits": [], "date_only": []}
    return _with_fields_in_columns(data) | known


def _timing(plan: dict[str, Any]) -> dict[str, Any]:
    """Only the past had a horizon, in seconds, and every span had a fixed length."""
    links, age = plan.get("links"), None
    if isinstance(links, dict) and (horizon := links.get("horizon")) != 0:
        if not isinstance(horizon, int | float):
            raise InputError("Its field 'horizon' is absent, or holds something that it cannot.")
        schema = plan["schema"] if isinstance(plan.get("schema"), dict) else {}
        times = [
            each for each in _objects(schema, "columns") if each.get("name") == links.get("time")
        ]
        age = repr(horizon)
        if times and times[0].get("kind") == "date":
            age = f"{horizon!r}s" if horizon % _DAY else f"{horizon // _DAY}D"
    return {"label_span": None, "horizon": None, "past_age": age, "zone": "", "calendar": False}


def _with_fields_in_columns(data: dict[str, Any]) -> dict[str, Any]:
    """Move into each column what those formats listed beside the columns.

    `data` is a plan's schema or one of its linked tables. Its other keys are kept.

    >>> _with_fields_in_columns({"columns": [{"name": "a", "reading": {}}], "tidied": ["a"]})
    {'columns': [{'name': 'a', 'reading': {'tidied': True}}]}
    """
    rest = dict(data)
    tidied = _taken(rest, "tidied", list)
    by_name = {"zone": _taken(rest, "zones", dict), "order": _taken(rest, "orders", dict)}

    def upgraded(column: Any) -> Any:
        if not isinstance(column, dict) or not isinstance(column.get("reading"), dict):
            return column  # the schema's own reader names the damage
        name = str(column.get("name"))
        moved = {field: values[name] for field, values in by_name.items() if name in values}
        if name in tidied:
            moved["reading"] = column["reading"] | {"tidied": True}
        return column | moved

    if isinstance(rest.get("columns"), list):
        rest["columns"] = [upgraded(column) for column in rest["columns"]]
    return rest


def _taken(data: dict[str, Any], key: str, kind: type) -> Any:
    value = data.pop(key, kind())
    if not isinstance(value, kind):
        raise InputError(f"The description of the columns is damaged: see its field {key!r}.")
    return value


def _objects(data: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """The items of a list, or the values of an object, each of which must be an object."""
    held = data.get(key)
    items = list(held.values()) if isinstance(held, dict) else held
    if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        raise InputError(f"Its field {key!r} is absent, or holds something that it cannot.")
    return items
