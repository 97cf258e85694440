"""Copying Featwright's own definitions, with all that they use, so that no twin can drift."""

import ast
import importlib
import inspect
from functools import cache
from typing import NamedTuple

# Modules that only speed up a search, each with the one that has the same functions plainly.
_PLAIN = {"featwright.formulas.corpus": "featwright.formulas.words"}


class _Definition(NamedTuple):
    node: ast.stmt
    text: str


class Library:
    """The `imports` and `definitions` gathered so far, each after those that it needs."""

    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.definitions: list[str] = []
        self._homes: dict[str, str] = {}

    def include(self, module: str, name: str) -> str:
        """Copy what `name` means in a module of Featwright, and return the name."""
        module = _PLAIN.get(module, module)
        node, text = _definitions(module)[name]
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("featwright"):
            return self.include(str(node.module), name)
        if isinstance(node, ast.Import | ast.ImportFrom):
            self.imports.add(text)
        elif name not in self._homes:
            self._homes |= dict.fromkeys(_names_bound(node), module)
            for used in names_used(node):
                if used in _definitions(module):
                    self.include(module, used)
            self.definitions.append(text)
        elif self._homes[name] != module:
            raise RuntimeError(f"{module} and {self._homes[name]} both define {name}.")
        return name


def names_used(node: ast.AST) -> list[str]:
    """The names that a statement reads, apart from those that it assigns or takes itself."""
    parts = list(ast.walk(node))
    names = [part for part in parts if isinstance(part, ast.Name)]
    own = {part.arg for part in parts if isinstance(part, ast.arg)}
    own |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    shadowed = own if isinstance(node, ast.FunctionDef | ast.Lambda) else set()
    return list(dict.fromkeys(name.id for name in names if name.id not in shadowed))


@cache
def _definitions(module: str) -> dict[str, _Definition]:
    source = inspect.getsource(importlib.import_module(module))
    lines, found = source.splitlines(), {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                origin = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
                text = f"{origin}import {ast.unparse(alias)}"
                found[alias.asname or alias.name] = _Definition(node, text)
        else:
            start = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            text = "\n".join(lines[start - 1 : node.end_lineno])
            found |= dict.fromkeys(_names_bound(node), _Definition(node, text))
    return found


def _names_bound(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    targets = [node.target] if isinstance(node, ast.AnnAssign) else getattr(node, "targets", [])
    return [n.id for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)]
