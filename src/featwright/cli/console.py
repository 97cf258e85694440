"""Results go to stdout; progress, warnings and errors go to stderr."""

import io
import json
import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

_PIPE_WIDTH = 160
_CONTROLS = dict.fromkeys([*range(10), *range(11, 32), *range(127, 160)], " ")


def results() -> "Console":
    from rich.console import Console

    return Console(highlight=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)


def literal(text: object, style: str = "") -> "Text":
    """A user's text, which neither rich nor the terminal may take for an instruction."""
    from rich.text import Text

    return Text("" if text is None else str(text).translate(_CONTROLS), style)


def complain(label: str, message: str, style: str) -> None:
    from rich.console import Console

    line = literal(f"{label}: ", style).append_text(literal(message, "not bold default"))
    Console(stderr=True, soft_wrap=True).print(line)


def warn(message: str) -> None:
    complain("Warning", message, "bold yellow")


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def print_json(data: Any) -> None:
    print(json.dumps(_strict(data), indent=2, ensure_ascii=False, allow_nan=False))


def _strict(data: Any) -> Any:
    """JSON has no NaN, and knows nothing of NumPy."""
    if isinstance(data, dict):
        return {key: _strict(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_strict(value) for value in data]
    value = data.item() if hasattr(data, "item") else data
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show each warning once, without the file and line of code that raised it."""
    seen: set[str] = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            warn(str(message))

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield


def write_any_character() -> None:
    """Results are UTF-8 in every locale, so that a column's name cannot stop a command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
