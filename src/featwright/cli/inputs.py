"""The files that a command reads, even by way of another, so that none is written over."""

from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path


def files_read(
    plan: Path, file: str, past: Path | None, related: Path | None, operators: list[str] | None
) -> list[str | Path]:
    """All that `apply`, `evaluate` or `refit` may read."""
    from featwright.cli.related import other_files

    others = [*other_files(past, related).values(), *filter(None, [related])]
    return [plan, file, *others, *operator_files(operators)]


def operator_files(modules: list[str] | None) -> Iterator[str]:
    """Where each item of --operators may be: a file, or a module here or on Python's path."""
    for name in modules or ():
        stem = name.replace(".", "/")
        yield from (name, f"{stem}.py", f"{stem}/__init__.py")
        if name.isidentifier():  # finding a dotted name would import its package
            with suppress(ValueError):
                yield from filter(None, [getattr(find_spec(name), "origin", None)])
