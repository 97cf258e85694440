"""Write to the console, and end a command that fails with one line and an exit status.

Results go to stdout. Progress, warnings and errors go to stderr.
"""

import io
import json
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from featwright.errors import FeatwrightError

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

_PIPE_WIDTH = 160
_CONTROLS = dict.fromkeys([*range(10), *range(11, 32), *range(127, 160)], " ")
# The last two are what a shell reports for a program that SIGINT or SIGPIPE ended.
FAILED, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


class OutputError(FeatwrightError):
    """Standard output failed. It is no OSError, which typer and rich would end the program for."""


def results() -> "Console":
    """Make the console that results are printed on."""
    from rich.console import Console

    return Console(highlight=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)


def literal(text: object, style: str = "") -> "Text":
    """Wrap a user's text, so that neither rich nor the terminal takes it for an instruction."""
    from rich.text import Text

    return Text("" if text is None else str(text).translate(_CONTROLS), style)


def _print_labelled(label: str, message: str, style: str) -> None:
    from rich.console import Console

    line = literal(f"{label}: ", style).append_text(literal(message, "not bold default"))
    Console(stderr=True, soft_wrap=True).print(line)


def warn(message: str) -> None:
    _print_labelled("Warning", message, "bold yellow")


def tell(message: str) -> None:
    """Print a line of progress."""
    print(message, file=sys.stderr)


def print_json(data: Any) -> None:
    from featwright.plan.saving import plain

    print(json.dumps(plain(data), indent=2, ensure_ascii=False, allow_nan=False))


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
    """Write results as UTF-8 in every locale, so that a column's name cannot stop a command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


class _GuardedStream:
    """A standard stream. Once a write fails, all later ones go nowhere."""

    def __init__(self, stream: Any, is_needed: bool) -> None:
        self._stream, self._is_needed = stream, is_needed

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._stream, name)
        return _GuardedStream(found, self._is_needed) if name == "buffer" else found

    def write(self, content: Any) -> int:
        with self._guarded():
            self._stream.write(content)
        return len(content)

    def flush(self) -> None:
        with self._guarded():
            self._stream.flush()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Python flushes once more as it exits, and would report that failure too.
            with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if self._is_needed:
                message = f"Standard output cannot be written: {error.strerror}."
                raise OutputError(message) from error


@contextmanager
def ending_in_one_line() -> Iterator[None]:
    """Turn a mistake, Ctrl-C, a full disk or a closed pipe into one line and an exit status."""
    # A failing stderr stops no work.
    messages: Any = _GuardedStream(sys.stderr or io.StringIO(), is_needed=False)
    with redirect_stderr(messages), _noting_ctrl_c() as pressed:
        try:
            with _guarded_stdout():
                yield
        except BaseException as error:
            _exit(error, bool(pressed))


@contextmanager
def _guarded_stdout() -> Iterator[None]:
    results: Any = _GuardedStream(sys.stdout or io.StringIO(), is_needed=True)
    with redirect_stdout(results):
        try:
            yield
        finally:
            sys.stdout.flush()


@contextmanager
def _noting_ctrl_c() -> Iterator[list[int]]:
    """Record Ctrl-C, since an interrupted library often raises some other error of its own."""
    pressed: list[int] = []

    def note(number: int, _: Any) -> NoReturn:
        pressed.append(number)
        raise KeyboardInterrupt

    is_ours = threading.current_thread() is threading.main_thread()
    is_ours = is_ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_ours:
        signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _exit(error: BaseException, was_interrupted: bool) -> NoReturn:
    if isinstance(error, SystemExit) and error.code != INTERRUPTED:
        raise error
    if was_interrupted or isinstance(error, KeyboardInterrupt | SystemExit):
        tell("Interrupted.")
        raise SystemExit(INTERRUPTED) from None
    if isinstance(error.__cause__, BrokenPipeError):
        tell("The output was closed by its reader before all of it was written.")
        raise SystemExit(PIPE_CLOSED) from None
    if not isinstance(error, FeatwrightError | MemoryError | OSError):
        raise error
    is_memory = isinstance(error, MemoryError)
    _print_labelled("Error", "There is not enough memory." if is_memory else str(error), "bold red")
    raise SystemExit(FAILED) from None
