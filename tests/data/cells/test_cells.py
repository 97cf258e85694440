from datetime import datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featwright.data.cells.dates import parse_date
from featwright.data.cells.notations import parse_number


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [
        ("1,234,567.5", ".", (1234567.5, "")),
        ("12,34,567", ".", (1234567, "")),
        ("1'234.5", ".", (1234.5, "")),
        ("1.234,5", ",", (1234.5, "")),
        ("1\u202f234,5 €", ",", (1234.5, "€")),
        ("1,5E+03", ",", (1500, "")),
        ("-$2.39", ".", (-2.39, "$")),
        ("$-2.39", ".", (-2.39, "$")),
        ("($1,200)", ".", (-1200, "$")),
        ("42.1-", ".", (-42.1, "")),
        ("−7", ".", (-7, "")),
        ("12%", ".", (12, "%")),
        ("1498 CC", ".", (1498, "CC")),
        ("70kg", ".", (70, "kg")),
        ("\uff11\uff12\uff0e\uff15", ".", (12.5, "")),
        *[(text, ".", None) for text in ("300xx", "4WD", "19M", "< 1 year", "1_000", "12-345")],
        *[(text, ".", None) for text in ("1,23", "1.2.3", "12 High Street", "18:00")],
        ("0.125", ",", None),
    ],
)
def test_numbers(text, decimal, expected):
    assert parse_number(text, decimal) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("20141209T000000", "2014-12-09"),
        ("2016-04-29T16:08:27Z", "2016-04-29 16:08:27"),
        ("2024-01-01 02:30:00+02:00", "2024-01-01 00:30"),
        ("2024-01-01 02:30:00 UTC", "2024-01-01 02:30"),
        ("Dec-2010", "2010-12-01"),
        ("2010-12", "2010-12-01"),
        ("January 7, 2018", "2018-01-07"),
        ("Tue, 3rd Sept 2024 12:05 am -0100", "2024-09-03 01:05"),
        ("31-Jan-24", "2024-01-31"),
        ("1/31/99 1:02:03 PM", "1999-01-31 13:02:03"),
        ("31.01.2024", "2024-01-31"),
        ("2024/1/31", "2024-01-31"),
        *[(text, None) for text in ("18.00.00", "2024-02-30", "2014-12-09-12", "May", "1/2")],
    ],
)
def test_dates(text, expected):
    assert parse_date(text) == (expected and pd.Timestamp(expected).timestamp())


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)))
def test_every_spelling_names_the_same_moment(moment):
    moment = moment.replace(microsecond=0)
    for spelling in ("%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p"):
        assert parse_date(moment.strftime(spelling), True) == pd.Timestamp(moment).timestamp()


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("0123456789.,-+ e$%():/TZ²", max_size=16))
def test_any_text_is_a_value_or_none(text):
    for decimal in ".,":
        number = parse_number(text, decimal)
        assert number is None or isinstance(number[0], float)
    assert isinstance(parse_date(text), float | None)
