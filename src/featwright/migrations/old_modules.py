"""Let Python find what the pickles of dd36df5 and c3b02c3 name: modules that have since gone.

A public class is found as today's, which upgrades its own state through `pickles`. Any other name
that is gone gives a `Relic`. Every such pickle names a module that is gone before it names an
inner class, so nothing here runs unless one is opened.
"""

import importlib
import re
import sys
from abc import ABC
from functools import cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from featwright import pickling

# Packages that are gone, with all that was below them.
_PACKAGES = re.compile(
    r"featwright\.(agents|relations|scoring|tables|search\.(fetch|smart|strategies))(\..+)?"
)
# The other modules that those pickles name. Each is gone, or may have lost some names.
_MODULES = [
    f"featwright.{name}"
    for name in """
        encoding estimator refit results report.page knowledge.facts knowledge.features.facts
        plan.drift plan.extents plan.feature plan.fingerprint plan.plan formulas.corpus formulas.sql
        formulas.operators.arithmetic formulas.operators.categories formulas.operators.dates
        formulas.operators.facts formulas.operators.groups formulas.operators.logic
        formulas.operators.places formulas.operators.scores formulas.operators.text
        formulas.operators.unary formulas.operators.zones
    """.split()  # noqa: SIM905
]
_PUBLIC = {
    "FeatureSearch",
    "Fetch",
    "Formulas",
    "Past",
    "Plan",
    "RandomSearch",
    "Related",
    "Report",
    "Smart",
}
_AGENTS = {"FeatureNetwork", "Policy", "QNetwork"}


class Relic:
    """Stands in for a class or a function that is gone, and holds an instance's attributes.

    Attributes:
        made_from: The fields of a named tuple.
    """

    __slots__ = ("__dict__", "made_from")
    made_from: tuple[Any, ...]

    def __new__(cls, *fields: Any) -> "Relic":
        relic = super().__new__(cls)
        relic.made_from = fields
        return relic


class _Agent(ABC):  # noqa: B024  # its class can only change to one with the same base
    """Turns into today's agent once it has its weights, since a user may hold one on its own."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        from featwright.migrations.agents import pickled_agent

        agent = pickling.agent(pickled_agent(type(self).__name__, state))
        vars(self).update(vars(agent))
        self.__class__ = type(agent)


@cache
def _stand_in(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    if name in _PUBLIC:
        return resolve_name(f"featwright:{name}")
    return type(name, (_Agent if name in _AGENTS else Relic,), {})


class _Finder(MetaPathFinder, Loader):
    """Comes last, so it is asked only for modules that do not exist."""

    has_loaded = False

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        is_old = name in _MODULES or _PACKAGES.fullmatch(name)
        return ModuleSpec(name, self, is_package=True) if is_old else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _stand_in
        if not self.has_loaded:
            self.has_loaded = True
            for name in _MODULES:
                vars(importlib.import_module(name))["__getattr__"] = _stand_in


def serve_old_modules() -> None:
    sys.meta_path.append(_Finder())
