"""Show how far a fit has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn


@contextmanager
def progress_bar(verbose: int | str) -> Iterator[Callable[[str, float], None]]:
    """Yields a function of the stage and the share done. Logs get a line for each stage."""
    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    if not live or not verbose:
        logged = bool(verbose) and verbose != "auto"
        yield (
            lambda stage, _: console.print(stage, markup=False, highlight=False) if logged else None
        )
        return
    columns = TextColumn("{task.description:<22}"), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading the columns", total=1.0)
        yield lambda stage, done: bar.update(task, description=stage, completed=min(done, 0.99))
