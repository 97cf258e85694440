"""The command line. Each command imports what it needs only when it runs, so help is instant."""

import atexit
import gc
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import featwright
from featwright.cli.apply import apply
from featwright.cli.console import ending_in_one_line, plain_warnings, write_any_character
from featwright.cli.database import check
from featwright.cli.example import example
from featwright.cli.fit import fit
from featwright.cli.inspect import inspect
from featwright.cli.plans import edit, evaluate, export, refit, show
from featwright.cli.pretrain import pretrain

__all__ = ["main"]


class _QuickHelp(TyperGroup):
    """Lists the commands as plain text: the library that draws panels takes 0.3 s to import."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.rich_markup_mode = None
        super().format_help(ctx, formatter)


app = typer.Typer(
    cls=_QuickHelp,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (example, inspect, fit, apply, show, edit, export, check, evaluate, refit, pretrain):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"featwright {featwright.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find a few readable formulas that make your model better on rows it never saw."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with its status."""
    write_any_character()
    # On its way out, Python would search every library's objects for garbage, for up to 0.4 s.
    atexit.register(gc.freeze)
    with ending_in_one_line(), plain_warnings():
        app(arguments, prog_name="featwright")
