"""Warnings about a search as a whole, which only the user can put right."""

from collections.abc import Iterator

from featwright.formulas import operator_names
from featwright.search.problem import Findings, Space


def unsearched(space: Space, findings: Findings, strategy: str) -> Iterator[str]:
    """Names the operators that the user asked for, and that no candidate could be made with."""
    if findings.searched is None:
        return
    used = findings.searched | operator_names(space.formulas)
    if idle := [repr(label) for label, names in space.asked.items() if names.isdisjoint(used)]:
        advice = "To judge a formula that uses it, give that in formulas=."
        if any(
            space.operators[n].family == "fact"
            for n in space.operators.keys() & space.requested - used
        ):
            advice += " A fact or a holiday needs a column of places: name its concept in columns=."
        yield (
            f"Nothing could be tried with {', '.join(idle)} of the operators asked for. Either no "
            f"column suits it under the graph's rules, or strategy={strategy!r} cannot choose its "
            f"inputs. {advice}"
        )
