"""Bring the schema of a plan in format 1 or 2 to today's shape."""

from typing import Any

from featwright.errors import InputError


def upgraded_schema(data: dict[str, Any]) -> dict[str, Any]:
    """Move into each column what those formats listed beside the columns.

    `data` is a plan's schema or one of its linked tables. Its other keys are kept.

    >>> upgraded_schema({"columns": [{"name": "shop", "reading": {}}], "tidied": ["shop"]})
    {'columns': [{'name': 'shop', 'reading': {'tidied': True}}]}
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
