"""The options that several commands share, and how their text becomes settings, plans and paths."""

import importlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any

import typer

from featwright.atomic_write import check_output
from featwright.errors import InputError, import_extra

if TYPE_CHECKING:
    import pandas as pd

    from featwright.api.plan import Plan
    from featwright.data.files import ReadOptions
    from featwright.formulas import Operator


_CONNECT_SECONDS = 10


def option(panel: str | None, text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel)


FILE, COLUMNS, OTHER_ROWS = "Reading the file", "Columns", "Other rows"
OUT, JUDGE, RUN = "What to write", "Judging features", "Running"
DATABASE = "A database"
DATABASE_HELP = "A DuckDB or SQLite file, a folder, a URL, or a TOML file that names one."
Many = list[str] | None

File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="CSV, Parquet, JSON Lines, a workbook, Stata, SAS, SPSS or ARFF; - for stdin.",
    ),
]
FileOrDatabase = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="CSV, Parquet, JSON Lines, a workbook, Stata, SAS, SPSS or ARFF; - for stdin. Or a "
        "database: DuckDB, SQLite, a folder or a URL.",
    ),
]
PlanFile = Annotated[Path, typer.Argument(metavar="PLAN", help="A saved plan.")]
AsJson = Annotated[bool, option(None, "Print JSON.", "--json")]
Operators = Annotated[
    Many, option(None, "A module or .py file that defines your own operators.", metavar="MODULE")
]

Sheet = Annotated[str | None, option(FILE, "A sheet's name or number.", metavar="SHEET")]
Header = Annotated[str, option(FILE, "The header's row, from 1; or none.", metavar="ROW")]
Separator = Annotated[str | None, option(FILE, "Between cells: ';' or tab, say.", metavar="CHAR")]
Encoding = Annotated[
    str | None, option(FILE, "If not UTF-8, UTF-16 or Windows-1252.", metavar="NAME")
]
Decimal = Annotated[str | None, option(FILE, "'.' or ',', if 1.250 is in doubt.", metavar="MARK")]
DayFirst = Annotated[
    bool | None, option(FILE, "Where 01/02/2024 is in doubt.", "--dayfirst/--monthfirst")
]
Missing = Annotated[
    Many, option(FILE, "A code for a blank: --missing=-999, or COL=CODE.", metavar="CODE")
]

Kinds = Annotated[
    Many, option(COLUMNS, "Set a kind, as in zip=category.", "--kind", metavar="COL=KIND")
]
Concepts = Annotated[Many, option(COLUMNS, "Set a concept.", "--concept", metavar="COL=CONCEPT")]
Units = Annotated[Many, option(COLUMNS, "Set a unit: height=cm.", "--unit", metavar="COL=UNIT")]
Dictionary = Annotated[
    Path | None, option(COLUMNS, "Each column's name and its description.", metavar="FILE")
]
Knowledge = Annotated[
    list[Path] | None, option(COLUMNS, "Add an ontology in Turtle or RDF/XML.", metavar="FILE")
]
NoKnowledge = Annotated[bool, option(COLUMNS, "Do without the knowledge graph.", "--no-knowledge")]
Target = Annotated[
    str | None,
    option(None, "The column to predict, if not the plan's.", "--target", "-t", metavar="COL"),
]
Model = Annotated[
    str | None,
    option(
        JUDGE, "lightgbm, xgboost, catboost, forest, tree, linear, additive or svm.", metavar="NAME"
    ),
]
Task = Annotated[str | None, option(JUDGE, "classification or regression.", metavar="NAME")]
Scoring = Annotated[str | None, option(JUDGE, "A scikit-learn scorer, or 1-rae.", metavar="NAME")]
Cv = Annotated[int | None, option(JUDGE, "The number of folds.", metavar="N")]
Groups = Annotated[str | None, option(JUDGE, "Rows of one group are never split.", metavar="COL")]
Time = Annotated[str | None, option(JUDGE, "Never fit on rows later than the test.", metavar="COL")]
LabelSpan = Annotated[
    str | None, option(JUDGE, "How long after its time a target is known: 60D.", metavar="SPAN")
]
Horizon = Annotated[
    str | None, option(JUDGE, "How long before its time a row is predicted: 28D.", metavar="SPAN")
]
Split = Annotated[
    str | None, option(JUDGE, "auto, or random: never in time or by owner.", metavar="HOW")
]
Weights = Annotated[str | None, option(JUDGE, "The weight of each row.", metavar="COL")]
Jobs = Annotated[int, option(RUN, "Threads; -1 is every core.", "--n-jobs", "-j", metavar="N")]
Seed = Annotated[
    int, option(RUN, "One seed gives one result.", "--seed", "--random-state", metavar="N")
]
Scheduler = Annotated[
    str | None, option(RUN, "Fit models on this Dask cluster.", metavar="ADDRESS")
]
FeaturesOut = Annotated[
    Path | None,
    option(OUT, "Save the table with its features, target means cross-fitted.", metavar="FILE"),
]
ReportFile = Annotated[Path | None, option(OUT, "Save a report, as one HTML page.", metavar="FILE")]
Added = Annotated[Many, option(None, "Add a formula: 'a / b', or 'name = a / b'.", metavar="TEXT")]
PastFile = Annotated[
    Path | None, option(OTHER_ROWS, "The rows so far, with their target.", metavar="FILE")
]
AllowStale = Annotated[
    bool, option(OTHER_ROWS, "Take a table that ended long before these rows.", "--allow-stale")
]
RelatedFile = Annotated[
    str | None,
    option(OTHER_ROWS, "A database, or a TOML file that names related tables.", metavar="FILE"),
]
AsOf = Annotated[str | None, option(DATABASE, "The cut-off, if not today.", metavar="DATE")]
DatabaseSchema = Annotated[str | None, option(DATABASE, "The schema to read.", metavar="NAME")]
Links = Annotated[
    Many, option(DATABASE, "Correct a link: orders.buyer=customers.id, or =none.", metavar="A=B")
]
Times = Annotated[
    Many, option(DATABASE, "Correct a time: orders=paid_at, or =none.", metavar="TABLE=COL")
]


def read_options(
    sheet: str | None,
    header: str,
    separator: str | None,
    encoding: str | None,
    decimal: str | None,
    dayfirst: bool | None,
    missing: Many,
    kinds: Many = None,
) -> "ReadOptions":
    from featwright.data.files import ReadOptions

    row: Any = int(header) if header.isdecimal() else None if header.lower() == "none" else header
    codes: dict[Any, list[str]] = {}
    for item in missing or ():
        name, _, code = item.rpartition("=")
        codes.setdefault(name or None, []).append(code)
    gap = "\t" if separator in ("tab", "\\t") else separator
    given = (item.rpartition("=") for item in kinds or ())
    texts = [name for name, _, kind in given if kind.strip() in ("category", "text", "id")]
    return ReadOptions(sheet, row, gap, encoding, decimal, dayfirst, codes, categories=texts)


def column_name(name: str, table: "pd.DataFrame") -> str:
    """Find a column by its name, in any case or spacing, or by position if there is no header."""
    from featwright.data.names import find_name

    names = list(table.columns)
    is_position = name.isdecimal() and name not in names and f"x{name}" in names
    return find_name(f"x{name}" if is_position else name, names)


def column_names(items: Many, table: "pd.DataFrame") -> list[str]:
    """Find the columns that some items name. An item may hold several, with commas between."""
    from featwright.data.names import fold

    whole = set(map(fold, table.columns))
    lists = ([item] if fold(item) in whole else item.split(",") for item in items or ())
    return [column_name(name, table) for names in lists for name in names]


def column_hints(table: "pd.DataFrame", **given: Many) -> dict[str, dict[str, str]]:
    """Build the `columns` parameter of `FeatureSearch` from items such as zip=category."""
    hints: dict[str, dict[str, str]] = {}
    for key, items in given.items():
        for item in items or ():
            name, _, value = item.rpartition("=")
            if not name or not value:
                raise InputError(f"--{key} takes COLUMN={key.upper()}, not {item!r}.")
            hints.setdefault(column_name(name, table), {})[key] = value.strip()
    return hints


def knowledge_setting(files: Sequence[Path] | None, off: bool) -> bool | list[Path]:
    if files and off:
        raise InputError("--knowledge adds to the graph that --no-knowledge turns off. Give one.")
    return list(files or ()) or not off


def descriptions(
    table: "pd.DataFrame", file: Path | None, knowledge_is_off: bool
) -> dict[str, str]:
    from featwright.knowledge.mapping.dictionary import descriptions_of

    if file and knowledge_is_off:
        raise InputError(
            "--dictionary is read by the graph that --no-knowledge turns off. Give one."
        )
    return descriptions_of(table, file)


def load_plan(path: Path, modules: Many) -> "Plan":
    from featwright.api.plan import Plan

    return Plan.load(path, operators=own_operators(modules))


def own_operators(modules: Many) -> "list[Operator]":
    from featwright.formulas import OPERATORS, Operator

    operators: dict[str, Operator] = {}
    for name in modules or ():
        values = vars(_import(name)).values()
        own = [o for o in values if isinstance(o, Operator) and OPERATORS.get(o.name) is not o]
        if not own:
            raise InputError(f"{name} defines no featwright.Operator at its top level.")
        operators |= {operator.name: operator for operator in own}
    return list(operators.values())


def _import(name: str) -> ModuleType:
    """Import by name, as `python -m` would, so that a cluster's workers can do the same."""
    path = Path(name)
    is_file = path.suffix == ".py"
    if is_file and not path.is_file():
        raise InputError(f"--operators: there is no file {name}.")
    sys.path.insert(0, str(path.resolve().parent if is_file else Path.cwd()))
    try:
        module = importlib.import_module(path.stem if is_file else name)
    except Exception as error:
        raise InputError(
            f"--operators: {name} cannot be imported. {type(error).__name__}: {error}"
        ) from error
    finally:
        sys.path.append(sys.path.pop(0))
    if is_file and Path(module.__file__ or "").resolve() != path.resolve():
        raise InputError(f"--operators: another module is called {path.stem}. Rename {name}.")
    return module


def files_read(
    plan: Path, file: str, past: Path | None, related: str | None, operators: list[str] | None
) -> list[str | Path]:
    """List all that `apply`, `evaluate` or `refit` may read, so that none is written over."""
    from featwright.cli.related import files_of_related
    from featwright.data.database.opening import files_of

    others = [*filter(None, [past]), *files_of_related(related)]
    return [plan, *files_of(file), *others, *operator_files(operators)]


def operator_files(modules: list[str] | None) -> Iterator[str]:
    """List where each item of --operators may be: a file, or a module here or on Python's path."""
    for name in modules or ():
        stem = name.replace(".", "/")
        yield from (name, f"{stem}.py", f"{stem}/__init__.py")
        if name.isidentifier():  # finding a dotted name would import its package
            with suppress(ValueError):
                yield from filter(None, [getattr(find_spec(name), "origin", None)])


def check_outputs(
    files: Iterable[Path | None], table: Path | None, inputs: Iterable[str | Path]
) -> None:
    """Check the paths to write before the work, so that its minutes are not lost to a typo."""
    from featwright.data.files.writing import check_table_format

    paths, read = [path for path in (*files, table) if path], list(inputs)
    for path in (None, *paths):  # None is standard output
        check_output(path, read)
    if table:
        check_table_format(table)
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("The plan, the report and any other output each need a file of their own.")


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send joblib's work to a Dask cluster, if there is one."""
    if address is None:
        yield
        return
    from joblib import parallel_config

    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client, parallel_config(backend="dask"):
        yield
