"""Extract names and a unit from a column's description in a data dictionary."""

import re
from dataclasses import dataclass, replace

from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.ontology.units import Measure
from featwright.knowledge.ontology.words import BRACKETED, Name, Words, split

_LONGEST = 300
_CLAUSE_END = re.compile(r"[;:=\n]|[.,?](?:\s|$)|\s[-\u2013\u2014]\s")
# In "Weight in kg at the first visit", the unit is among the few words after "in".
_AFTER_IN = re.compile(r"\b(?:in|units?(?: of)?:?)\s+(?=((?:[^\s,;()]+\s*){1,4}))", re.IGNORECASE)
_ONE_IF = re.compile(r"^\W*(1|true|yes) (if|when)\b", re.IGNORECASE)
# Brackets within brackets hold a formula, whose units are not the column's.
_FORMULA = re.compile(r"\([^()]*\([^()]*\)[^()]*\)")
_OPENING_RATE = re.compile(r"^\W*(per \w+) ([^,;.]+)", re.IGNORECASE)
_BEFORE_A_UNIT = re.compile(r"^(degrees?|US) ", re.IGNORECASE)
_ARTICLES = frozenset({"a", "an", "the", "s"})


@dataclass(frozen=True)
class Description:
    words: Words = ()
    names: tuple[Name, ...] = ()
    """Its first clause, and the subject of that clause."""
    unit: Measure | None = None
    as_name: Name | None = None
    """What the column would be called: the subject, with any role or number of the clause."""


def read_description(text: str, ontology: Ontology) -> Description:
    """Parse a description into its first clause, the subject of that, and any unit.

    >>> from featwright.knowledge.ontology.index import load
    >>> described = read_description("The patient's weight at the first visit, in lbs", load())
    >>> described.names[-1].words, described.unit.text
    (('patient', 'weight'), 'lb')
    """
    text = _FORMULA.sub(" ", _ONE_IF.sub("whether", text[:_LONGEST]))
    text = _OPENING_RATE.sub(r"\2 \1", text)
    clauses = [clause for clause in _CLAUSE_END.split(BRACKETED.sub(" ", text)) if clause.strip()]
    unit = _unit(text, clauses[1:], ontology)
    clause = tuple(word for word in split("".join(clauses[:1])) if word not in _ARTICLES)
    ends = (at for at, word in enumerate(clause) if at and _ends_subject(word, ontology))
    subject = clause[: next(ends, len(clause))]
    names = [Name(words, words) for words in dict.fromkeys((clause, subject)) if words]
    # Only the subject may hold a unit: "glucose after two hours" is not in hours.
    if names and clause[0] not in ontology.language.questions:
        read = ontology.lexicon.read(" ".join(subject))
        # Miles per gallon are no miles.
        is_rate = "/" in clauses[0] or (not read.bare and "per" in clause)
        own = _rate(clauses[0], ontology) if is_rate else read.unit
        names[-1], unit = replace(read, unit=None), unit or own
    as_name = _as_name(names[-1], clause[len(subject) :], ontology) if names else None
    return Description(split(text), tuple(names), unit, as_name)


def _as_name(subject: Name, rest: Words, ontology: Ontology) -> Name:
    language = ontology.language
    telling = (w for w in rest if w.isdigit() or w in language.roles)
    words = (*subject.bare, *(word for word in telling if word not in language.prepositions))
    return Name(words, words, role=language.role(words))


def _rate(clause: str, ontology: Ontology) -> Measure | None:
    last = clause.split()[-1]
    return ontology.units.parse(last if "/" in last else clause.strip())


def _ends_subject(word: str, ontology: Ontology) -> bool:
    language = ontology.language
    return word in language.connectives or (word in language.prepositions and word != "of")


def _unit(text: str, asides: list[str], ontology: Ontology) -> Measure | None:
    remarks = ["".join(groups) for groups in BRACKETED.findall(text)]
    spellings = [part.strip() for remark in remarks for part in re.split("[,;]", remark)]
    for phrase in map(str.split, _AFTER_IN.findall(text)):
        spellings += [
            " ".join(phrase[:length]).rstrip(".")
            for length in range(len(phrase), 0, -1)
            # "In a year", "in second grade" and "in days since" are told apart by what follows.
            if length == len(phrase) or _ends_unit(phrase[length].lower(), phrase[0], ontology)
        ]
    spellings += [aside.strip() for aside in asides]
    spellings += [_BEFORE_A_UNIT.sub("", spelling) for spelling in spellings]
    # A bare "1", or an "(s)" that makes a plural, is no unit.
    units = (ontology.units.parse(s) for s in spellings if s not in ("1", "s") or f" ({s})" in text)
    return next((unit for unit in units if unit and unit.unit), None)


def _ends_unit(following: str, first: str, ontology: Ontology) -> bool:
    language = ontology.language
    is_new_phrase = following in language.prepositions or following in language.connectives
    return first != "a" and (is_new_phrase or language.trails(following))
