"""featwright edit"""

from pathlib import Path
from typing import Annotated

from featwright.cli import options
from featwright.cli.console import results, tell
from featwright.cli.inputs import operator_files
from featwright.cli.options import Many, option
from featwright.errors import InputError


def edit(
    plan: options.PlanFile,
    output: Annotated[Path, option(None, "Save the new plan.", "--output", "-o", metavar="FILE")],
    remove: Annotated[Many, option(None, "Take a feature out.", metavar="NAME")] = None,
    rename: Annotated[Many, option(None, "Give a feature another name.", metavar="OLD=NEW")] = None,
    add: options.Added = None,
    restore: Annotated[Many, option(None, "Give a dropped column back.", metavar="COL")] = None,
    operators: options.Operators = None,
) -> None:
    """Remove, rename or add features in a copy of a plan."""
    from featwright.atomic_write import check_output
    from featwright.report.terminal import print_plan

    if not (remove or rename or add or restore):
        raise InputError("Say what to change, with --remove, --rename, --add or --restore.")
    if odd := [item for item in rename or () if "=" not in item]:
        raise InputError(f"--rename takes OLD=NEW, not {odd[0]!r}.")
    check_output(output, [plan, *operator_files(operators)])
    loaded = options.load_plan(plan, operators)
    pairs = (item.rpartition("=") for item in rename or ())
    edited = loaded.edit(
        remove=_each(remove, loaded.output_names("new")),
        rename={old.strip(): new.strip() for old, _, new in pairs},
        add=add or (),
        restore=_each(restore, loaded.schema.names),
        operators=options.own_operators(operators),
    )
    edited.save(output)
    print_plan(edited, results())
    tell(f"Wrote the plan to {output}")


def _each(items: Many, known: list[str]) -> list[str]:
    """An item is one name, or several with commas between."""
    lists = ([item] if item in known else map(str.strip, item.split(",")) for item in items or ())
    return [name for names in lists for name in names]
