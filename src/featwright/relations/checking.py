"""Whether a window can be computed from the linked tables, and the kind of its values."""

from collections.abc import Iterable

from featwright.errors import InputError
from featwright.formulas import Formula, windows_in
from featwright.formulas.window import PAST, STATISTICS, Window
from featwright.kinds import Kind
from featwright.relations.links import Links
from featwright.tables import ColumnSpec, Schema


def with_windows(schema: Schema, formulas: Iterable[Formula], links: Links | None) -> Schema:
    """The schema of all that these formulas can read, with each window as one more column."""
    kinds = {window.name: kind_of_window(window, links) for window in windows_in(formulas)}
    if taken := next((name for name in kinds if name in schema), None):
        raise InputError(f"The column {taken!r} is named like a window. Rename it.")
    specs = (ColumnSpec(n, kind, numeric=kind is not Kind.CATEGORY) for n, kind in kinds.items())
    return Schema((*schema, *specs)) if kinds else schema


def kind_of_window(window: Window, links: Links | None) -> Kind:
    """An error that quotes the window, where it asks for what the tables cannot give."""
    if links is None:
        raise InputError(f"{window} draws on other rows. Name their table in past= or related=.")
    try:
        _check_tables(window, links)
        _check_columns(window, links)
        _check_time(window, links)
    except InputError as error:
        raise InputError(f"In {window}: {error}") from None
    if window.statistic != "value_of":
        return Kind.NUMBER
    spec = links.link(window.table).spec(str(window.column))
    if not spec.numeric:
        return Kind.CATEGORY
    return spec.kind if spec.kind in (Kind.BOOLEAN, Kind.DATE) else Kind.NUMBER


def _check_tables(window: Window, links: Links) -> None:
    path = links.path_of(window)
    names = [link.name for link in path]
    if any(table not in names for table in (window.table, *(f.table for f in window.fields))):
        raise InputError("The condition must be on the same table, or one above or below it.")
    if window.by and window.table != PAST:
        raise InputError("by= is for the past. A related table has its own key.")
    entities = [key.ours for key in path[0].keys]
    if stranger := next((name for name in window.by if name not in entities), None):
        raise InputError(f"{stranger!r} is not among the columns in Past's by, {entities}.")
    if window.statistic == "value_of" and not all(link.is_lookup for link in path):
        raise InputError("value_of needs one row for each key. Use last_of or mean_of.")


def _check_columns(window: Window, links: Links) -> None:
    specs = [links.link(field.table).spec(field.column) for field in window.fields]
    numbers = (Kind.NUMBER, Kind.BOOLEAN, Kind.CONSTANT, Kind.EMPTY)
    takes_number = STATISTICS[window.statistic].takes == "number"
    if takes_number and not (specs[0].numeric and specs[0].kind in numbers):
        raise InputError(
            f"{window.statistic} needs a number, and {specs[0].name!r} is a {specs[0].kind}. For a "
            "category, use share_of with a condition, or distinct_of."
        )
    if where := window.where:
        is_ordered = specs[-1].numeric and not isinstance(where.value, str)
        if specs[-1].kind is Kind.DATE or not (is_ordered or where.sign in ("==", "!=")):
            raise InputError(
                "A condition compares a number with a number, or a category by == or !=."
            )


def _check_time(window: Window, links: Links) -> None:
    needs_time = STATISTICS[window.statistic].needs_time or window.spans or window.last
    if needs_time and not links.is_dated(window):
        raise InputError(f"This needs a time, and table {window.table!r} has none.")
    is_date = links.time is not None and links.time.kind is Kind.DATE
    if any(bool(span.unit) != is_date for span in window.spans):
        raise InputError(
            'Time is a date here, so a span needs a unit, as in "30D".'
            if is_date
            else "Time is a number here, so a span is a plain number too."
        )
