"""Numbers and names, as a reader wants them."""

import math


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def number(value: float, digits: int = 3) -> str:
    """At least this many significant digits, and no exponent at everyday sizes.

    >>> number(48213.7), number(0.031415), number(-2.5), number(3e-9)
    ('48,214', '0.0314', '-2.50', '3e-09')
    """
    if not 1e-5 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    places = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    return f"{value:,.{places}f}"


def told_apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers, with the digits that it takes to see how they differ.

    >>> told_apart(0.99712, 0.99748)
    ('0.9971', '0.9975')
    """
    pairs = [(number(first, digits), number(second, digits)) for digits in range(3, 8)]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])


def percent(share: float) -> str:
    """
    >>> percent(0.1234), percent(-0.0004), percent(0)
    ('12.3%', '-0.04%', '0.0%')
    """
    return f"{share:,.{2 if 0 < abs(share) < 0.001 else 1}%}"


def printable(text: str) -> str:
    r"""Control characters spelled out, so that a name can neither steer a terminal nor hide.

    >>> print(printable("a\x1b[2Jb\nc"))
    a\x1b[2Jb c
    """
    spaced = (" " if character.isspace() else character for character in text)
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in spaced)


def shortened(text: str, most: int) -> str:
    """Cut from the middle, since long names tend to differ at their ends.

    >>> shortened("median_income_per_household", 16)
    'median_i…usehold'
    """
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
