"""Let Python find what the pickles of dd36df5 and c3b02c3 name: modules that have since gone.

A public class is found as today's, which upgrades its own state through `pickles`. Any other name
that is gone gives a `Relic`. Every such pickle names a module that is gone before it names an
inner class, so nothing here runs unless one is opened.
"""

import importlib
import sys
from functools import cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import featwright
from featwright import pickling

_MODULES = {
    f"featwright.{name}"
    for name in """
        agents agents.dqn_network agents.feature_network agents.policy encoding estimator
        formulas.corpus formulas.operator formulas.operators.arithmetic
        formulas.operators.categories formulas.operators.dates formulas.operators.facts
        formulas.operators.groups formulas.operators.logic formulas.operators.places
        formulas.operators.scores formulas.operators.text formulas.operators.unary
        formulas.operators.zones formulas.sql formulas.window formulas.words
        knowledge.facts knowledge.features.facts
        plan.drift plan.extents plan.feature plan.fingerprint plan.plan plan.training
        refit relations relations.links relations.rows relations.settings relations.spreading
        relations.stored report.page results scoring scoring.booster scoring.models
        scoring.named_models scoring.own_settings
        search.fetch search.fetch.strategies search.smart search.smart.strategy
        search.strategies search.strategies.fetch search.strategies.fetch.strategy
        search.strategies.smart search.strategies.smart.strategy
        tables tables.cells tables.cells.reading tables.column_spec tables.reading tables.schema
        tables.spec
    """.split()  # noqa: SIM905
}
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


class _Agent:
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
        return getattr(featwright, name)
    return type(name, (_Agent if name in _AGENTS else Relic,), {})


class _Finder(MetaPathFinder, Loader):
    """Comes last, so it is asked only for modules that do not exist."""

    has_loaded = False

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in _MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _stand_in
        if not self.has_loaded:
            self.has_loaded = True
            # The modules that still exist may have lost names too.
            for name in sorted(_MODULES):
                vars(importlib.import_module(name))["__getattr__"] = _stand_in


def serve_old_modules() -> None:
    sys.meta_path.append(_Finder())
