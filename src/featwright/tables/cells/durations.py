"""Durations and times of day, as seconds. A time of day counts from midnight."""

import re

_SECONDS_IN = {
    name: seconds
    for names, seconds in (
        ("w wk wks week weeks", 604_800.0),
        ("d day days", 86_400.0),
        ("h hr hrs hour hours", 3600.0),
        ("m min mins minute minutes", 60.0),
        ("s sec secs second seconds", 1.0),
        ("ms millisecond milliseconds", 0.001),
    )
    for name in names.split()
}
_AMOUNT = r"\d{1,12}(?:[.,]\d+)?"
_AMOUNT_WITH_UNIT = re.compile(rf"({_AMOUNT}) ?([a-z]+)")
_IN_WORDS = re.compile(rf"-?(?:{_AMOUNT} ?[a-z]+\.?(?:,? and |,? )?)+")
_IN_ISO = re.compile(
    rf"-?p(?:0y)?(?:0m)?(?=.)((?:{_AMOUNT}[wd]){{0,2}})(?:t((?:{_AMOUNT}[hms])+))?"
)
_WITH_COLONS = re.compile(
    r"(?:(?P<days>-?\d{1,9})(?: days?,? |d |\.(?=\d\d:\d\d:)))?(?P<sign>[-+])?"
    r"(?P<first>\d{1,6})[:h](?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?P<fraction>[.,]\d+)?"
    r"(?:z| utc|[-+]\d\d(?::\d\d)?(?<=.{11}))?"
)
_OF_TWELVE_HOURS = re.compile(r"(1[0-2]|0?\d)(?:[:.]([0-5]\d)(?::([0-5]\d))?)? ?([ap])\.?m\.?")


def parse_duration(text: str, short_in_minutes: bool = False) -> float | None:
    """The seconds in a trimmed cell, or None where it is no duration and no time of day.

    2:30 is two and a half hours, or with `short_in_minutes`, as many minutes.

    >>> [parse_duration(text) for text in ("1 days 00:00:05", "2:30 AM", "PT1M", "1h 30m", "7")]
    [86405.0, 9000.0, 60.0, 5400.0, None]
    """
    if len(text) > 64:
        return None
    text = " ".join(text.casefold().split())
    if match := _WITH_COLONS.fullmatch(text):
        return _with_colons(match, short_in_minutes and ":" in text)
    if match := _OF_TWELVE_HOURS.fullmatch(text):
        hours, minutes, seconds, half = match.groups("0")
        return (int(hours) % 12 + 12 * (half == "p")) * 3600.0 + int(minutes) * 60 + int(seconds)
    match = _IN_ISO.fullmatch(text)
    if not match and not _IN_WORDS.fullmatch(text):
        return None
    parts = _AMOUNT_WITH_UNIT.findall(" ".join(match.groups("")) if match else text)
    if any(unit not in _SECONDS_IN for _, unit in parts):
        return None
    total = sum(float(amount.replace(",", ".")) * _SECONDS_IN[unit] for amount, unit in parts)
    return round(-total if text[0] == "-" else total, 6) + 0.0


def _with_colons(match: re.Match[str], short_in_minutes: bool) -> float:
    days, sign, first, second, third, fraction = match.groups("")
    seconds = int(first) * 60 + int(second)
    if third or days or not (short_in_minutes or fraction):
        seconds = seconds * 60 + int(third or 0)
    clock = seconds + float(fraction.replace(",", ".") or 0)
    return round(int(days or 0) * 86_400.0 + (-clock if sign == "-" else clock), 6)
