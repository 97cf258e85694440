"""Column names: making them unique, matching them loosely, and what they say of a column."""

import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from typing import Any

from featwright.errors import InputError, did_you_mean

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_JOINED_ID = re.compile(
    r"(account|client|customer|employee|event|item|member|movie|order|patient|person|product|"
    r"record|row|sample|seller|session|shop|store|student|transaction|user|vendor|uu|gu)id"
)
_ROW_WORDS = {"index", "idx", "no", "nr", "row", "rownames", "rownum", "serial", "sno", "unnamed"}
_CODE_WORDS = {"code", "fips", "plz", "postal", "postcode", "sku", "zip", "zipcode"}
_ENTITY_WORDS = {
    *("account", "agent", "article", "author", "basket", "batch", "booking", "branch", "buyer"),
    *("campaign", "card", "cashier", "client", "company", "contract", "course", "customer"),
    *("device", "doctor", "driver", "employee", "household", "invoice", "item", "machine"),
    *("member", "merchant", "movie", "order", "owner", "patient", "person", "player", "policy"),
    *("post", "product", "receipt", "seller", "sensor", "session", "shop", "site", "station"),
    *("store", "student", "supplier", "team", "terminal", "ticket", "transaction", "user"),
    *("admission", "encounter", "game", "race", "shipment", "trip", "vehicle", "vendor", "visit"),
    *("visitor", "warehouse"),
}
_AMOUNT_WORDS = {"avg", "count", "lines", "mean", "n", "num", "of", "per", "sum", "total"}
_LABEL_WORDS = {"article", "model", "part", "ref", "serial", "ver", "version"} | _CODE_WORDS
_PRICE_WORDS = {"amount", "charge", "cost", "fare", "fee", "paid", "price", "rent", "spend"}
_DATE_WORDS = {"date", "datum", "day", "dob", "dt", "fecha", "month", "time", "timestamp"}
_PERIOD_WORDS = {"cohort", "period", "vintage", "yearmonth", "ym", "yyyymm"}
_MOMENT_WORDS = {
    *("at", "created", "datetime", "epoch", "modified", "published", "ts", "unix", "unixtime"),
    *("updated", "utc", "when"),
}


def numbered_repeats(names: Iterable[str]) -> list[str]:
    """Number repeated names as pandas does.

    >>> numbered_repeats(["a", "b", "a"])
    ['a', 'b', 'a.1']
    """
    given = list(names)
    taken, repeats, result = set(given), dict.fromkeys(given, 0), []
    for name in given:
        unique = name
        while repeats[name] and unique in taken:
            unique = f"{name}.{repeats[name]}"
            repeats[name] += unique in taken
        repeats[name] += 1
        taken.add(unique)
        result.append(unique)
    return result


def fold(name: Any) -> str:
    """What is left of a name once case and spacing are ignored.

    >>> fold(" Unit  Price") == fold("unit_price")
    True
    """
    return "".join(unicodedata.normalize("NFKC", str(name)).casefold().replace("_", " ").split())


def find_name(name: str, present: Sequence[Any], taken: Container[Any] = ()) -> Any:
    """The one present name that is `name`, ignoring case and spacing where none is exactly it.

    Those that are `taken` mean other columns, and never stand in for it.
    """
    if name in present:
        return name
    wanted = fold(name)
    free = [other for other in present if other not in taken]
    matches = [other for other in free if fold(other) == wanted]
    if len(matches) > 1:
        raise InputError(f"Column {name!r} could be any of {matches}. Rename the one you mean.")
    if not matches:
        hint = did_you_mean(name, map(str, free)) or _listing(present)
        raise InputError(f"The table has no column {name!r}.{hint}")
    return matches[0]


def _listing(names: Sequence[Any]) -> str:
    shown = ", ".join(repr(str(name)) for name in names[:12]) + (", ..." if len(names) > 12 else "")
    return f" Its columns are: {shown or 'none'}."


def words(name: str) -> list[str]:
    """Split a name into its words, in lower case.

    >>> words("PassengerId"), words("SK_ID_CURR")
    (['passenger', 'id'], ['sk', 'id', 'curr'])
    """
    return [word.casefold() for word in _WORD.findall(name)]


def names_an_id(name: str) -> bool:
    return any(word == "id" or _JOINED_ID.fullmatch(word) for word in words(name))


def names_a_row_number(name: str) -> bool:
    return name.strip() in ("", "#") or not _ROW_WORDS.isdisjoint(words(name))


def names_a_code(name: str) -> bool:
    """Whether whole numbers under this name label things, and measure nothing."""
    said = [word for word in words(name) if word != "prefix" and not word.isdigit()]
    if not said or not _AMOUNT_WORDS.isdisjoint(said):
        return False
    return said[-1] in _CODE_WORDS or said[0] in ("code", "id") or names_an_id(said[-1])


def names_a_key(name: str) -> bool:
    """Whether whole numbers under this name, in a table of events, say who or what took part."""
    said = words(name)
    if not said or not _AMOUNT_WORDS.isdisjoint(said):
        return False
    is_numbered = len(said) > 1 and said[-1] in ("fk", "key", "no", "nr", "number", "ref")
    return names_an_id(name) or is_numbered or (len(said) == 1 and said[0] in _ENTITY_WORDS)


def names_a_price(name: str) -> bool:
    return not _PRICE_WORDS.isdisjoint(words(name))


def names_a_date(name: str) -> bool:
    return not _DATE_WORDS.isdisjoint(words(name))


def names_a_period(name: str) -> bool:
    """Whether numbers such as 202311 are months here."""
    return not (_DATE_WORDS | _PERIOD_WORDS).isdisjoint(words(name))


def names_a_moment(name: str) -> bool:
    """Whether numbers such as 1700000000 are Unix times here, and no durations or ids."""
    said = set(words(name))
    is_span = not said.isdisjoint({"cpu", "duration", "elapsed", "per", "total"})
    return not (is_span or names_an_id(name)) and bool(said & (_DATE_WORDS | _MOMENT_WORDS))


def names_a_label(name: str) -> bool:
    """Whether cells such as 10-11-12 are part numbers or versions here, and not dates."""
    labelled = names_an_id(name) or not _LABEL_WORDS.isdisjoint(words(name))
    return labelled and not names_a_date(name)
