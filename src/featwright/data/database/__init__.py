"""A database: its tables, how they link, and when their rows became known.

`opening` connects, and `tables` samples. `foreign_keys`, `times` and `overwritten` make the
guesses, the last two from `families` of rows. `routes` chooses the tables around a main one, such
as a question's `population`, and `neighbours` opens each of those as one of the `views`.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from featwright.data.database.foreign_keys import KeyFinder
from featwright.data.database.opening import connect_to, is_toml, is_url, read_settings
from featwright.data.database.tables import Tables
from featwright.data.database.times import TimeFinder
from featwright.data.database.views import ForeignKey
from featwright.data.sources.connections import parse_url, public_url
from featwright.errors import InputError
from featwright.pickling import Public

_LINK_COLUMNS = ["table", "column", "parent", "parent_column", "matched", "source"]


class Database(Public):
    """Tables whose keys and times are found for you. It is only ever read.

    Args:
        source: A DuckDB or SQLite file, a SQLAlchemy URL, a folder with a file for each table,
            `{name: frame}`, or a TOML file that names one of those and holds the other arguments.
        links: Corrections such as `{"orders.buyer": "customers.id"}`, where None removes a link.
            Or all of the links, as a frame like `Database.links`.
        times: Corrections such as `{"orders": "paid_at", "lines": "orders.paid_at"}`. None says
            that a table has no time, and that all of its rows have always been known.
        overwritten: Corrections such as `{"customers.status": True}`.
        schema: The one to read, in DuckDB or PostgreSQL, if it is not the default.
    """

    def __init__(
        self,
        source: Any,
        *,
        links: Mapping[str, str | None] | pd.DataFrame | None = None,
        times: Mapping[str, str | None] | None = None,
        overwritten: Mapping[str, bool] | None = None,
        schema: str | None = None,
    ) -> None:
        filed = read_settings(Path(source)) if is_toml(source) else {}
        self._source, self._schema = filed.get("database", source), schema or filed.get("schema")
        self._guesses_links = not isinstance(links, pd.DataFrame)
        given = {"links": _as_mapping(links), "times": times, "overwritten": overwritten}
        self.corrections = {
            name: _checked(name, filed.get(name)) | _checked(name, each)
            for name, each in given.items()
        }
        # Connect now, so that a wrong address or name is an error here and not at the first guess.
        catalog = self.catalog
        for name in (name for each in self.corrections.values() for name in each):
            catalog.locate(name)
        if isinstance(self._source, str | PathLike) and not is_url(self._source):
            self._source = Path(self._source).expanduser().absolute()

    @property
    def tables(self) -> list[str]:
        """The names of its tables."""
        return list(self.catalog)

    @property
    def links(self) -> pd.DataFrame:
        """A row for each foreign key.

        Beside `table`, `column`, `parent` and `parent_column`, it has the share of cells that
        `matched`, and whether the `source` of the link is "declared", "guessed" or "given".
        """
        return pd.DataFrame([key[: len(_LINK_COLUMNS)] for key in self.keys], columns=_LINK_COLUMNS)

    @property
    def times(self) -> dict[str, str]:
        """For each table, the column that says when its rows became known.

        Where another table dates it, that is named too, as in `{"results": "races.date"}`.
        """
        return {name: str(time) for name, time in self.dating.times.items()}

    @property
    def overwritten(self) -> dict[str, str]:
        """The columns that hold the future, and so are left out, each with the reason."""
        found = ((name, self.dating.overwritten(name)) for name in self.catalog)
        return {f"{name}.{column}": why for name, each in found for column, why in each.items()}

    # What the rest of the library asks of it

    @classmethod
    def of(
        cls, given: Any, schema: str | None = None, corrections: Mapping[str, Any] | None = None
    ) -> "Database":
        """Open it as a plan remembers, unless it is open already or a TOML file says how."""
        if isinstance(given, Database):
            return given
        return cls(given) if is_toml(given) else cls(given, schema=schema, **(corrections or {}))

    @cached_property
    def catalog(self) -> Tables:
        return Tables(connect_to(self._source, self._schema))

    @cached_property
    def key_finder(self) -> KeyFinder:
        return KeyFinder(self.catalog)

    @cached_property
    def keys(self) -> list[ForeignKey]:
        return self.key_finder.links(self.corrections["links"], only_given=not self._guesses_links)

    @cached_property
    def dating(self) -> TimeFinder:
        return TimeFinder(
            self.catalog, self.keys, self.corrections["times"], self.corrections["overwritten"]
        )

    def __repr__(self) -> str:
        source = self._public_source()
        shown = f"{{{', '.join(map(repr, source))}}}" if isinstance(source, Mapping) else None
        return f"Database({shown or repr(str(source))})"

    def __deepcopy__(self, _: object) -> Self:
        """scikit-learn's `clone` would copy the tables, which are never changed."""
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the password, and the rows that were fetched."""
        kept = {name: getattr(self, name) for name in ("_schema", "corrections", "_guesses_links")}
        return kept | {"_source": self._public_source()}

    def _public_source(self) -> Any:
        return public_url(parse_url(self._source)) if is_url(self._source) else self._source


def _as_mapping(links: Any) -> Any:
    if not isinstance(links, pd.DataFrame):
        return links
    if not set(_LINK_COLUMNS[:4]).issubset(links.columns):
        raise InputError(f"A frame of links needs the columns {_LINK_COLUMNS[:4]}.")
    rows: Sequence[Any] = links[_LINK_COLUMNS[:4]].to_numpy().tolist()
    return {f"{table}.{column}": f"{parent}.{its}" for table, column, parent, its in rows}


def _checked(setting: str, given: Any) -> dict[str, Any]:
    example, kind = {
        "links": ('{"orders.buyer": "customers.id"}', str),
        "times": ('{"orders": "paid_at"}', str),
        "overwritten": ('{"customers.status": True}', bool),
    }[setting]
    items = given.items() if isinstance(given, Mapping) else [(None, None)] if given else []
    if not all(
        isinstance(name, str) and (not value or isinstance(value, kind)) for name, value in items
    ):
        raise InputError(f"{setting} takes a dictionary such as {example}.")
    return {str(name): value or None for name, value in items}
