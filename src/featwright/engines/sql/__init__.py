"""The SQL engine, which writes a plan or some formulas as one SELECT for a database to run.

`columns` reads the table, `expressions` writes the formulas and `windows` joins the other tables,
which `guards` check. All build on `steps`, which the `translator` writes in one of the `dialects`.
`models` lays out a readable model. `database` puts a question's own stages around such a query,
`dbt` makes a model of that, and `check` compares a database with its state at fit.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from featwright.data import Schema
from featwright.data.links import Links, with_windows
from featwright.engines.base import Engine
from featwright.engines.sql.columns import needed_type
from featwright.engines.sql.dialects import MAX_QUERY, find_dialect
from featwright.engines.sql.expressions import Expressions
from featwright.engines.sql.guards import key_guards, stale_guards
from featwright.engines.sql.models import add_model_steps
from featwright.engines.sql.steps import Steps, select_list
from featwright.engines.sql.translator import Translator
from featwright.engines.sql.windows import window_joins
from featwright.errors import InputError, check_choice, did_you_mean, warn_caller
from featwright.formulas import Column, Formula, Lookup, States, Window, windows_in
from featwright.formulas.window import PAST
from featwright.plan.value import Output, PlanValue

# Each column of a query by its name, with the function that writes it.
_Outputs: TypeAlias = Mapping[str, Callable[[Expressions], str]]
# SQLite limits the arguments of a function.
_IN_AN_ARRAY = 100


class SqlTable(NamedTuple):
    """The main table in the database.

    Attributes:
        schema: How its columns are read.
        keys: Columns that come first and untouched in a result, to tell its rows apart.
    """

    name: str
    schema: Schema
    keys: Sequence[str] = ()


class SqlEngine(Engine[str]):
    """Writes queries in one dialect. It runs none of them.

    Args:
        tables: What the database calls each other table. By default that is its name here, and
            the past is the main table itself.
        dialect: A name among `DIALECTS`.
    """

    def __init__(
        self, tables: Mapping[str, str], dialect: str, *, allow_stale: bool = False
    ) -> None:
        super().__init__(tables, allow_stale=allow_stale)
        self.dialect = find_dialect(dialect)
        self._translator = Translator(self.dialect)

    def transform(self, plan: PlanValue, main: SqlTable, output: Output) -> str:
        """Write the query that applies a plan to a table. `Plan.to_sql` explains the arguments."""
        check_choice("For SQL, output", output, ("table", "numeric", "new"))
        outputs: _Outputs
        if output == "numeric":
            outputs = dict(_numeric_outputs(plan))
        else:
            outputs = {f.name: partial(Expressions.feature, feature=f) for f in plan.features}
        if output != "table":
            if not outputs:
                raise InputError(
                    f"The plan has no feature, so output={output!r} would select nothing."
                )
            outputs = _after_keys(main.keys, outputs)
        query = self._select(
            outputs,
            main.name,
            plan.leaves,
            plan.links,
            plan.windows,
            plan.states,
            with_own_columns=output == "table",
            model=plan if plan.is_model else None,
        )
        _warn_of_types(plan, plan.kept_columns("numeric") if output == "numeric" else ())
        self._warn_of_unused_names(plan)
        self._warn_of_length(plan, query)
        return query

    def formulas(self, formulas: Mapping[str, Formula], links: Links | None, main: SqlTable) -> str:
        """Write the query for the table's own columns, and then formulas that learn nothing."""
        windows = windows_in(formulas.values())
        outputs = {name: partial(Expressions.value, formula=f) for name, f in formulas.items()}
        leaves = with_windows(main.schema, windows, links)
        return self._select(outputs, main.name, leaves, links, windows, {}, with_own_columns=True)

    def _select(
        self,
        outputs: _Outputs,
        table: str,
        leaves: Schema,
        links: Links | None,
        windows: Sequence[Window],
        states: States,
        *,
        with_own_columns: bool,
        model: PlanValue | None = None,
    ) -> str:
        if taken := [spec.name for spec in leaves if spec.name.casefold().startswith("_fw")]:
            raise InputError(
                f"The query's own names start with _fw, and so does the column {taken[0]!r}. "
                "Rename it, and fit again."
            )
        translator = self._translator
        joins = ""
        values: dict[Window, str] = {}
        if links:
            names = {link.name: link.name for link in links.tables} | {PAST: table, **self.tables}
            joins, values = window_joins(links, windows, table, names, translator)
            stale = "" if self.allow_stale else stale_guards(links, table, names, translator)
            joins = stale + key_guards(links, windows, names, translator) + joins
        source, own, results = f"{translator.table(table)} AS t{joins}", "t.*", []
        if outputs and (self.dialect.own_columns or model):
            shared = Expressions(translator, leaves, states, values)
            if model:
                add_model_steps(model, shared)
            made = [write(shared) for write in outputs.values()]
            if self.dialect.own_columns or not with_own_columns:
                own = self.dialect.own_columns.format(steps=", ".join(shared.steps.names))
                source = f"{shared.steps.subquery('*', source)} AS s"
            else:
                made, beside = _beside_each_row(made, shared.steps)
                source += f"\nCROSS JOIN {beside} AS _fw_model"
            results = [f"{x} AS {translator.name(n)}" for n, x in zip(outputs, made, strict=True)]
        else:  # the dialect cannot leave steps out of SELECT *, so each output is a subquery
            for name, write in outputs.items():
                apart = Expressions(translator, leaves, states, values)
                results.append(f"{apart.steps.subquery(write(apart))} AS {translator.name(name)}")
        if with_own_columns:
            results.insert(0, own)
        return f"SELECT{select_list(results, indent=2)}\nFROM {source}"

    def _warn_of_unused_names(self, plan: PlanValue) -> None:
        """Warn of a name in `tables` that seems to be misspelt. Any other spare one is allowed."""
        needed = [link.name for link in plan.links.tables] if plan.links else []
        unnamed = [name for name in needed if self.tables.get(name, name) == name]
        for name in self.tables:
            if name not in needed and (hint := did_you_mean(str(name), unnamed)):
                warn_caller(f"The query reads no table {name!r}, so that name is not used.{hint}")

    def _warn_of_length(self, plan: PlanValue, query: str) -> None:
        if not self.dialect.too_long or len(query) <= MAX_QUERY:
            return
        keys = {call: len(s.values) for call, s in plan.states.items() if isinstance(s, Lookup)}
        largest = max(keys, key=keys.__getitem__, default=None)
        cause = f" {largest} alone holds {keys[largest]:,} keys." if largest else ""
        warn_caller(
            f"The query has {len(query):,} characters, and {self.dialect.too_long}.{cause} Use "
            "fewer features, or apply the plan outside the database."
        )


def _beside_each_row(results: list[str], steps: Steps) -> tuple[list[str], str]:
    """Write a table of one row to join to each of `t`, and how the results are selected from it.

    With a subquery for each output, a model's effects would be repeated for every class.
    """
    if steps.dialect.has_lateral:
        return results, f"LATERAL {steps.subquery('*')}"
    places = (divmod(place, _IN_AN_ARRAY) for place in range(len(results)))
    picked = [f"JSON_EXTRACT(_fw_model.value, '$[{array}][{at}]')" for array, at in places]
    starts = range(0, len(results), _IN_AN_ARRAY)
    arrays = (f"JSON_ARRAY({', '.join(results[at : at + _IN_AN_ARRAY])})" for at in starts)
    row = steps.subquery(f"JSON_ARRAY(JSON_ARRAY({', '.join(arrays)}))")
    return picked, f"JSON_EACH({row})"


def _numeric_outputs(plan: PlanValue) -> Iterator[tuple[str, Callable[[Expressions], str]]]:
    """List the model's input: the filled numbers, flags and codes that each `Encoding` gives."""
    features = {feature.name: feature for feature in plan.features}
    for block in plan.blocks:
        name, encoding = block.source, block.encoding
        feature, column = features.get(name), Column(name)
        formula = feature.formula if feature else column
        if encoding.levels is None:
            source = feature or column
            yield name, partial(Expressions.filled_number, source=source, encoding=encoding)
        elif encoding.one_hot:
            for flag, level in zip(block.names, encoding.levels, strict=True):
                yield flag, partial(Expressions.one_hot, category=formula, level=level)
        else:
            yield name, partial(Expressions.code, category=formula, encoding=encoding)


def _after_keys(keys: Sequence[str], outputs: _Outputs) -> _Outputs:
    """Put the keys first. One that is an output too, as a time may be, is named like `time_key`."""
    taken = {name.casefold() for name in outputs}
    first: dict[str, Callable[[Expressions], str]] = {}
    for key in dict.fromkeys(keys):
        name = key
        while name.casefold() in taken or (name != key and name in keys):
            name += "_key"
        taken.add(name.casefold())
        first[name] = partial(Expressions.key, name=key)
    return {**first, **outputs}


def _warn_of_types(plan: PlanValue, also: Iterable[str]) -> None:
    """Warn of the columns whose cells at fit were spelt in a way that SQL does not read."""
    specs = {repr(name): plan.schema[name] for name in (*plan.inputs, *also)}
    for link in plan.links.tables if plan.links else ():
        specs |= {f"{spec.name!r} of {link.name!r}": spec for spec in link.columns}
    needs = [f"{n} must be {need}" for n, spec in specs.items() if (need := needed_type(spec))]
    if needs:
        warn_caller(
            f"SQL cannot read every column as the fit did, so in the database {'; '.join(needs)}. "
            "Convert them in a view, or load the table through read_table(path, like=plan)."
        )
