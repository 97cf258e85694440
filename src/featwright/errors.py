"""Featwright's errors and warnings, and the helpers that check settings and word messages."""

import difflib
import importlib
import inspect
import re
import warnings
from collections.abc import Iterable
from numbers import Integral, Real
from types import ModuleType
from typing import Any

# scikit-learn wraps `transform`, and a pipeline calls it through joblib.
_LIBRARIES = {"featwright", "sklearn", "joblib", "contextlib"}
# In a URL, or as a setting of a URL's query or of a libpq or ODBC connection string.
_PASSWORD = re.compile(
    r"(\w\w:/+[^\s:/@]*:)\S+(?=@)"
    r"|((?:password|passwd|pwd)(?:=|%3D))(?:'(?:\\.|[^'])*'|\{[^}]*\}|[^\s&]+)",
    re.IGNORECASE,
)


class FeatwrightError(Exception):
    """The base of every error that Featwright raises on purpose.

    Those about input are also a `ValueError`. An exception in your own operator or model is raised
    as one of these, which names it and the formula.
    """

    def __init__(self, message: str = "") -> None:
        # A database's URL may be given wherever a path is, and a message repeats what it was given.
        super().__init__(_PASSWORD.sub(r"\1\2***", message))


class InputError(FeatwrightError, ValueError):
    """A table, file, formula, plan or setting cannot be used as given."""


class MissingExtraError(FeatwrightError, ImportError):
    """An optional dependency is needed and is not installed."""


class FeatwrightWarning(UserWarning):
    """The base of every warning that Featwright gives."""


class LeakWarning(FeatwrightWarning):
    """The target has probably leaked into the columns or the features."""


def warn_caller(message: str, category: type[Warning] = FeatwrightWarning) -> None:
    """Give a warning that points at the user's own line, however deep in the library it arises."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """Suggest the nearest choice in a sentence to append to an error, or nothing if none is near.

    >>> did_you_mean("prise", ["price", "shop"])
    " Did you mean 'price'?"
    """
    by_folded = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[near[0]]!r}?" if near else ""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}, which is not installed. "
            f'Run: pip install "featwright[{extra}]" (in a clone: pip install ".[{extra}]")'
        ) from error


def check_choice(setting: str, value: object, choices: Iterable[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            f"{setting} must be one of {', '.join(map(repr, choices))}, not {value!r}."
            + did_you_mean(str(value), choices)
        )


def check_share(setting: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise InputError(f"{setting} must be from 0 to 1, not {value!r}.")


def check_count(setting: str, value: Any, *, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{setting} must be a whole number, {least} or more, not {value!r}.")
