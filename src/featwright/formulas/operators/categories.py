"""New categories from old ones."""

from functools import partial

from featwright.formulas.operator import Operator, Slot, SqlInput
from featwright.formulas.words import as_text, text_sql
from featwright.kinds import Kind, Values

_category = partial(Operator, output=Kind.CATEGORY, unit="none", family="category")


def cross(first: Values, second: Values) -> list[str | None]:
    pairs = zip(as_text(first), as_text(second), strict=True)
    return [None if a is None or b is None else f"{a} & {b}" for a, b in pairs]


def first_word(text: Values) -> list[str | None]:
    return [None if cell is None else cell.partition(" ")[0] for cell in as_text(text)]


def prefix(text: Values, length: float) -> list[str | None]:
    return [None if cell is None else cell[: max(int(length), 1)] for cell in as_text(text)]


def _cross_sql(first: SqlInput, second: SqlInput) -> str:
    return f"{text_sql(first)} || ' & ' || {text_sql(second)}"


def _first_word_sql(key: SqlInput) -> str:
    return f"SUBSTRING({text_sql(key)}, 1, STRPOS({text_sql(key)} || ' ', ' ') - 1)"


def _prefix_sql(key: SqlInput, length: SqlInput) -> str:
    return f"SUBSTRING({text_sql(key)}, 1, {min(max(int(length.value), 1), 10**9)})"


OPERATORS = (
    _category(
        "cross",
        cross,
        inputs=(Slot.KEY, Slot.KEY),
        sql=_cross_sql,
        wording="the combination of {0} and {1}",
        label="{0}_x_{1}",
        interpretability=0.85,
        concept="Cross",
        commutative=True,
    ),
    _category(
        "first_word",
        first_word,
        inputs=(Slot.TEXT,),
        sql=_first_word_sql,
        wording="the first word of {0}",
        label="{0}_first_word",
        interpretability=0.9,
        concept="TextPart",
    ),
    _category(
        "prefix",
        prefix,
        inputs=(Slot.TEXT, Slot.CONSTANT),
        sql=_prefix_sql,
        wording="the start of {0}, to length {1}",
        label="{0}_prefix_{1}",
        interpretability=0.9,
        concept="TextPart",
    ),
)
