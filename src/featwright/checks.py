"""Checks of one setting, each with the message that names the mistake."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from featwright.errors import InputError, did_you_mean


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
