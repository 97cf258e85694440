"""The records that the graph works on: mapped columns, and the features proposed from them."""

from dataclasses import dataclass

from featwright.formulas import Column, Formula
from featwright.kinds import Kind
from featwright.knowledge.ontology.units import Measure
from featwright.knowledge.ontology.words import Words

# From this confidence up, a column's concept may forbid a formula.
SURE = 0.8
# The class of a date from which an age is counted, such as a birth's. Only its year means anything.
ORIGIN_DATE = "OriginDate"
# The operators that need a date's time of day, those that need its day, and all finer than a year.
NEED_A_TIME = frozenset({"hour", "time_of_day", "is_rush_hour"})
NEED_A_DAY = frozenset(
    {"day", "day_of_year", "weekday", "is_weekend", "is_holiday", "is_local_holiday"}
)
FINER_THAN_A_YEAR = NEED_A_TIME | NEED_A_DAY | {"month"}


@dataclass(frozen=True, eq=False)
class Term:
    """A column or a feature with its meaning, which can stand for a formula's variable."""

    formula: Formula
    name: str
    kind: Kind
    concept: str | None = None
    classes: frozenset[str] = frozenset()
    """The concept with its ancestors."""
    measure: Measure | None = None
    confidence: float = 0.0
    words: Words = ()
    """The words of its columns' names, without their units."""
    role: str | None = None
    gloss: Words = ()
    """What a column was understood by: its name's words in full, and then its description's."""
    is_named: bool = True
    """Whether those words tell a reader anything, as x7 and feature_12 do not."""
    per: float | None = None
    """The seconds of the period that it is an amount for, as a month is for monthly_rent."""
    scale: float = 1.0
    """What 1 stands for, which is 1,000 in income_thousands."""

    @property
    def column(self) -> str:
        """The exact name of its column. Only a term that is a column has one."""
        assert isinstance(self.formula, Column)
        return self.formula.name

    @property
    def is_feature(self) -> bool:
        """Whether it is a proposed feature and not a column."""
        return isinstance(self, Proposal)


@dataclass(frozen=True, eq=False)
class Proposal(Term):
    """A proposed feature. Its `confidence` ranks it, and includes how useful its formula is."""

    sentence: str = ""
    sureness: float = 1.0
    """From 0 to 1, how sure it is that the columns are what the formula takes them for."""
    qualifiers: frozenset[str] = frozenset()
    """The words that say what its columns are about, beyond their concepts."""
