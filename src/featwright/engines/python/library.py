"""Copy functions into an exported module as source, with all that they use.

Featwright's own definitions are copied too, so that no second version of them can drift.
"""

import ast
import importlib
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from featwright.errors import InputError
from featwright.formulas import Operator

# Modules that only speed up a search, each with the plain module that is copied in its place.
_PLAIN = {"featwright.formulas.corpus": "featwright.formulas.words"}
# What the function of a user's own operator may import.
_ALLOWED = sys.stdlib_module_names | {"numpy", "pandas"}


class _Definition(NamedTuple):
    node: ast.stmt
    text: str


class Library:
    """Gathers Featwright's `imports` and `definitions`, each after those that it needs."""

    def __init__(self) -> None:
        self.imports: set[str] = set()
        self._copied: dict[str, _Definition] = {}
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
            for used in _names_used(node):
                if used in _definitions(module):
                    self.include(module, used)
            self._copied |= dict.fromkeys(_names_bound(node), _Definition(node, text))
        elif self._homes[name] != module:
            raise RuntimeError(f"{module} and {self._homes[name]} both define {name}.")
        return name

    @property
    def definitions(self) -> list[str]:
        """Their source. Where two use each other, the one that a signature names comes first."""
        ordered: dict[ast.stmt, str] = {}

        def place(definition: _Definition) -> None:
            for name in _names_needed_to_define(definition.node):
                needed = self._copied.get(name, definition)
                if needed != definition and needed.node not in ordered:
                    place(needed)
            ordered.setdefault(definition.node, definition.text)

        for definition in self._copied.values():
            place(definition)
        return list(ordered.values())


@cache
def _definitions(module: str) -> dict[str, _Definition]:
    """Find the statement that binds each top-level name of a module."""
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


def own_operator_source(operator: Operator, name: str, library: Library) -> str:
    """Write source that binds `name` to a user's function, with its helpers in their own scope."""
    scope = _FunctionCopier(operator, library)
    inner = getattr(operator.function, "__name__", "")
    inner = inner if inner.isidentifier() else "function"
    scope.bind(inner, operator.function)
    factory = ast.parse(f"def make_{name}():\n    return {inner}")
    factory.body[0].body[:0] = scope.body  # type: ignore[attr-defined]
    return f"{ast.unparse(factory)}\n\n\n{name} = make_{name}()"


def numpy_name(function: Any) -> str | None:
    name = getattr(function, "__name__", "")
    return f"np.{name}" if vars(np).get(name) is function else None


class _FunctionCopier:
    """Gathers in `body` the statements that rebuild a user's function, or refuses it."""

    def __init__(self, operator: Operator, library: Library) -> None:
        self.operator = operator
        self.library = library
        self.body: list[ast.stmt] = []
        self._bound: dict[str, Any] = {}

    def bind(self, name: str, value: Any) -> None:
        if name in self._bound:
            if self._bound[name] is not value:
                self._refuse(f"uses two different things called {name}")
            return
        self._bound[name] = value
        source = self._source(name, value)
        self.body += ast.parse(source).body

    def _source(self, name: str, value: Any) -> str:
        if isinstance(value, ModuleType):
            return f"import {self._allowed(value.__name__)} as {name}"
        home, own_name = getattr(value, "__module__", None) or "", getattr(value, "__name__", "")
        importable = getattr(sys.modules.get(home), own_name, None) is value
        if numpy_name(value):
            return f"from numpy import {own_name} as {name}"
        if importable and home.startswith("featwright."):
            return f"{name} = globals()[{self.library.include(home, own_name)!r}]"
        if importable and home.partition(".")[0] in _ALLOWED:
            return f"from {home} import {own_name} as {name}"
        if isinstance(value, FunctionType):
            return self._function(name, value)
        return f"{name} = {self._literal(name, value)}"

    def _function(self, name: str, function: FunctionType) -> str:
        node = self._node(function)
        _strip_annotations(node)
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        visible = function.__globals__ | {free: cell.cell_contents for free, cell in cells}
        defaults = (self._literal("a default", value) for value in function.__defaults__ or ())
        node.args.defaults = [ast.parse(text, mode="eval").body for text in defaults]
        for part in ast.walk(node):
            if isinstance(part, ast.Import | ast.ImportFrom):
                self._allowed(getattr(part, "module", None) or part.names[0].name)
        for used in _names_used(node):
            if used in visible:
                self.bind(used, visible[used])
        if isinstance(node, ast.Lambda):
            return f"{name} = {ast.unparse(node)}"
        node.name = name
        return ast.unparse(node)

    def _node(self, function: FunctionType) -> ast.FunctionDef | ast.Lambda:
        """Find the innermost function in the source file that holds all of this one's code."""
        try:
            tree = ast.parse("".join(inspect.findsource(function.__code__)[0]))
        except (OSError, SyntaxError):
            self._refuse("has no source file")
        code = function.__code__
        starts = [(line, column) for line, _, column, end in code.co_positions() if end]
        nodes = [
            node
            for node in ast.walk(tree)
            if isinstance(node, ast.FunctionDef | ast.Lambda)
            and getattr(node, "name", "<lambda>") == code.co_name
            and all(_holds(node, start) for start in starts)
        ]
        if not nodes or getattr(nodes[-1], "decorator_list", None):
            self._refuse("is decorated" if nodes else "has changed since it was imported")
        return nodes[-1]

    def _literal(self, name: str, value: Any) -> str:
        text = repr(value.item() if isinstance(value, np.generic) else value)
        if text in ("nan", "inf", "-inf"):
            return f"float({text!r})"
        try:
            ast.literal_eval(text)
        except (ValueError, SyntaxError):
            self._refuse(f"uses {name}, a {type(value).__name__}, which has no source")
        return text

    def _allowed(self, module: str) -> str:
        if module.partition(".")[0] not in _ALLOWED:
            self._refuse(f"needs {module}")
        return module

    def _refuse(self, reason: str) -> NoReturn:
        raise InputError(
            f"Operator {self.operator.name!r} cannot be exported to Python: its function {reason}. "
            "Write it as a plain function in a file, using only NumPy, pandas, the standard "
            "library, plain constants and other such functions."
        )


def _holds(node: ast.FunctionDef | ast.Lambda, place: tuple[Any, Any]) -> bool:
    return (node.lineno, node.col_offset) <= place <= (node.end_lineno, node.end_col_offset)


def _strip_annotations(function: ast.AST) -> None:
    for node in ast.walk(function):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None


def _names_used(node: ast.AST) -> list[str]:
    """List the names that a statement reads, apart from its own arguments and variables."""
    parts = list(ast.walk(node))
    names = [part for part in parts if isinstance(part, ast.Name)]
    own = {part.arg for part in parts if isinstance(part, ast.arg)}
    own |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    shadowed = own if isinstance(node, ast.FunctionDef | ast.Lambda) else set()
    return list(dict.fromkeys(name.id for name in names if name.id not in shadowed))


def _names_needed_to_define(node: ast.AST) -> Iterator[str]:
    """Yield the names that a statement reads as it runs, which leaves out functions' bodies."""
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        yield node.id
    for part in ast.iter_child_nodes(node):
        if not (isinstance(node, ast.FunctionDef) and part in node.body):
            yield from _names_needed_to_define(part)
