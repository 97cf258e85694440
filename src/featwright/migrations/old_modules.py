"""Let Python find what the pickles of dd36df5 and c3b02c3 name, as `pickled_names.json` lists it.

A public class is found as today's, which upgrades its own state through `pickles`. Any other name
that is gone gives a `Relic`. Every such pickle names a module that is gone before it names an
inner class, so nothing here runs unless one is opened.
"""

import json
import sys
from abc import ABC
from functools import cache, partial
from importlib import import_module, resources
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from featwright import pickling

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
def _pickled_names() -> dict[str, list[str]]:
    return json.loads((resources.files(__package__) / "pickled_names.json").read_bytes())


@cache
def _stand_in(module: str, name: str) -> Any:
    if name not in _pickled_names()[module]:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    if name in _PUBLIC:
        return resolve_name(f"featwright:{name}")
    return type(name, (_Agent if name in _AGENTS else Relic,), {})


class _Finder(MetaPathFinder, Loader):
    """Comes last, so it is asked only for modules that do not exist."""

    has_loaded = False

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        is_ours = name.startswith("featwright.")
        is_old = is_ours and any(f"{each}.".startswith(f"{name}.") for each in _pickled_names())
        return ModuleSpec(name, self, is_package=True) if is_old else None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in _pickled_names():
            vars(module)["__getattr__"] = partial(_stand_in, module.__name__)
        if not self.has_loaded:
            self.has_loaded = True
            # The modules that still exist may have lost names too.
            for name in filter(_is_light, _pickled_names()):
                vars(import_module(name))["__getattr__"] = partial(_stand_in, name)


def _is_light(module: str) -> bool:
    """Opening a plan must not load the report's libraries."""
    return not module.startswith("featwright.report")


def serve_old_modules() -> None:
    sys.meta_path.append(_Finder())
