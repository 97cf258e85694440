"""Where a release's pickles look for what has since moved."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

# A module of a release, and the one that now holds what its pickles name. Both are in featwright.
MOVED = {
    "knowledge.facts": "knowledge.features.facts",
    "search.fetch": "search.strategies.fetch",
    "search.fetch.strategies": "search.strategies.fetch.strategy",
    "search.smart": "search.strategies.smart",
    "search.smart.strategy": "search.strategies.smart.strategy",
    "tables.reading": "tables.cells.reading",
    "tables.spec": "tables.column_spec",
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
