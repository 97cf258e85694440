"""Where a release's pickles look for what has since moved."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

# A module of a release, and the one that now holds what its pickles name. Both are in featwright.
MOVED = {
    "agents": "papers",
    "agents.dqn_network": "papers.smart.dqn",
    "agents.policy": "papers.fetch.policy",
    "encoding": "plan.encoding",
    "estimator": "api.feature_search",
    "knowledge.facts": "knowledge.features.facts",
    "plan.feature": "plan.value",
    "plan.fingerprint": "plan.training",
    "plan.plan": "api.plan",
    "scoring": "search",
    "scoring.models": "search.models.model",
    "search.fetch": "papers.fetch",
    "search.fetch.strategies": "papers.fetch.strategy",
    "search.smart": "papers.smart",
    "search.smart.strategy": "papers.smart.strategy",
    "tables": "data",
    "tables.reading": "data.cells.reading",
    "tables.schema": "data.schema",
    "tables.spec": "data.column_spec",
}
_HOMES = {f"featwright.{old}": f"featwright.{new}" for old, new in MOVED.items()}


class _OldPaths(MetaPathFinder, Loader):
    """Imports an old path as a view of its new module, and only when it is asked for."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in _HOMES else None

    def exec_module(self, module: ModuleType) -> None:
        home = vars(importlib.import_module(_HOMES[module.__name__]))
        vars(module).update({name: home[name] for name in home if not name.startswith("__")})


def keep_old_paths() -> None:
    sys.meta_path.append(_OldPaths())
