"""Export a plan as a Python module that needs only pandas and NumPy.

The module has the formulas first, then the code that they call, and then the fitted state.
`library` copies that code from Featwright's own source, and from the user's own operators.
"""

from dataclasses import fields
from typing import Any

from featwright.data import ColumnSpec
from featwright.data.cells.reading import as_series
from featwright.engines.python import runtime
from featwright.engines.python.library import Library, numpy_name, own_operator_source
from featwright.formulas import OPERATORS, Call, Column, Constant, Formula, Lookup, Operator, Slot
from featwright.kinds import Kind, Values
from featwright.plan.model import short_formulas
from featwright.plan.saving import json_state, plain
from featwright.plan.value import Feature, PlanValue, is_text, result_kind

_MODULE = '''"""Features exported by Featwright. This module needs only pandas and NumPy."""

{imports}


def transform(table: pd.DataFrame{takes}) -> pd.DataFrame:
    """The table's own columns, and then the features."""
    return beside(table, features(table{gives}))


@np.errstate(all="ignore")
def features(table: pd.DataFrame{takes}) -> pd.DataFrame:
    """The features alone. An undefined result, such as x / 0, is blank."""
    column = read_columns(table, COLUMNS){windows}
    new = {{}}
{features}
    return pd.DataFrame(new, index=range(len(table))).set_axis(table.index)


# Operators, and how cells are read.


{definitions}


# What was learnt from the training rows.

COLUMNS = {{{columns}
}}
STATES = {{{states}
}}
{links}'''
_INFIX = ("+", "-", "*", "/")


def to_python(plan: PlanValue) -> str:
    return _ModuleWriter(plan).module()


class _ModuleWriter:
    def __init__(self, plan: PlanValue) -> None:
        self.plan = plan
        self.library = Library()
        self._own: dict[str, str] = {}
        self._earlier: dict[Formula, str] = {}

    def module(self) -> str:
        features = "".join(self._feature(*each) for each in short_formulas(self.plan))
        specs = [self.plan.schema[name] for name in self.plan.read_columns]
        states = [(str(call), self._state(call, state)) for call, state in self.plan.states.items()]
        self._helper("beside")
        self._helper("read_columns")
        return _MODULE.format(
            **self._window_parts(),
            imports=_imports(self.library.imports),
            features=features,
            definitions=_joined([*self.library.definitions, *self._own.values()]),
            columns="".join(_column_entry(spec) for spec in specs if spec.kind is not Kind.EMPTY),
            states="".join(f"\n    {text!r}: {state}," for text, state in states),
        )

    def _window_parts(self) -> dict[str, str]:
        """Write what a module needs for windows: more arguments, and how the tables link."""
        if self.plan.links is None:
            return dict.fromkeys(("takes", "gives", "windows", "links"), "")
        windows = "".join(f"\n    {self._literal(window)}," for window in self.plan.windows)
        read = self._helper("read_windows")
        return {
            "takes": ", tables: dict[str, pd.DataFrame], allow_stale: bool = False",
            "gives": ", tables, allow_stale",
            "windows": f"\n    column |= {read}(table, tables, WINDOWS, LINKS, allow_stale)",
            "links": f"WINDOWS = [{windows}\n]\nLINKS = {self._literal(self.plan.links)}\n",
        }

    def _literal(self, value: Any) -> str:
        """Write the code that builds a plain value."""
        kind = type(value)
        if kind is tuple:
            return f"({''.join(f'{self._literal(item)}, ' for item in value).rstrip()})"
        if isinstance(value, Call):  # the arithmetic inside a window, which needs little of it
            call, record = (
                self.library.include(k.__module__, k.__name__) for k in (Call, Operator)
            )
            sign = value.operator
            operator = f"{record}({sign.name!r}, {self._function(value)}, symbol={sign.symbol!r})"
            return f"{call}({operator}, {self._literal(value.args)})"
        if not kind.__module__.startswith("featwright"):
            return repr(value)
        name = self.library.include(kind.__module__, kind.__name__)
        if isinstance(value, Kind):
            return f"{name}({value.value!r})"
        names = (
            kind._fields if isinstance(value, tuple) else [f.name for f in fields(value) if f.init]
        )
        return f"{name}({', '.join(f'{n}={self._literal(getattr(value, n))}' for n in names)})"

    def _helper(self, name: str) -> str:
        return self.library.include(runtime.__name__, name)

    def _feature(self, feature: Feature, shown: Formula) -> str:
        code = self._code(feature.formula)
        if feature.bounds:
            code = f"np.clip({code}, {float(feature.bounds[0])!r}, {float(feature.bounds[1])!r})"
        if is_text(feature.formula, self.plan.leaves):
            code = self._typed(code, "text")
        elif result_kind(feature.formula, self.plan.leaves) is Kind.DATE:
            code = self._typed(code, "date")
        elif not feature.bounds:  # its values are just its formula's
            self._earlier[feature.formula] = f"new[{feature.name!r}]"
        remarks = (_one_line(text) for text in (feature.description, str(shown)) if text)
        comment = "".join(f"\n    # {remark}" for remark in remarks)
        return f"{comment}\n    new[{feature.name!r}] = {code}\n"

    def _typed(self, code: str, form: str) -> str:
        return f"{self.library.include(as_series.__module__, 'as_series')}({code}, {form!r})"

    def _code(self, formula: Formula) -> str:
        if formula in self._earlier:
            return self._earlier[formula]
        if isinstance(formula, Constant):
            dtype = ", dtype=object" if isinstance(formula.value, str) else ""
            return f"np.full(len(table), {formula.value!r}{dtype})"
        if isinstance(formula, Column):
            empty = self.plan.leaves[formula.name].kind is Kind.EMPTY
            return "np.full(len(table), np.nan)" if empty else f"column[{formula.name!r}]"
        wrapper = "texts" if formula.operator.output is Kind.CATEGORY else "finite"
        return f"{self._helper(wrapper)}({self._call(formula)})"

    def _call(self, call: Call) -> str:
        operator = call.operator
        if operator.symbol in _INFIX and not all(isinstance(arg, Constant) for arg in call.args):
            return f" {operator.symbol} ".join(self._argument(a, Slot.CONSTANT) for a in call.args)
        args = map(self._argument, call.args, operator.slots(len(call.args)))
        state = [f"STATES[{str(call)!r}]"] if operator.fit else []
        return f"{self._function(call)}({', '.join([*state, *args])})"

    def _argument(self, arg: Formula, slot: Slot) -> str:
        return (
            repr(arg.value) if isinstance(arg, Constant) and slot.is_constant else self._code(arg)
        )

    def _function(self, call: Call) -> str:
        operator, function = call.operator, call.operator.function
        if name := numpy_name(function):
            return name
        if operator.name in OPERATORS:
            return self.library.include(function.__module__, function.__name__)
        name = f"own_{operator.name}"
        if name not in self._own:
            self._own[name] = own_operator_source(operator, name, self.library)
        return name

    def _state(self, call: Call, state: Any) -> str:
        if not isinstance(state, Lookup):
            return repr(json_state(call, state))
        self.library.include(Lookup.__module__, "Lookup")
        keys = "".join(f"\n            {self._array(key)}," for key in state.keys)
        default = "np.nan" if plain(state.default) is None else repr(float(state.default))
        parts = [f"keys=({keys}\n        )", f"values={self._array(state.values)}"]
        lines = "".join(f"\n        {part}," for part in [*parts, f"default={default}"])
        return f"Lookup({lines}\n    )"

    def _array(self, values: Values) -> str:
        lines = [""]
        for cell in map(repr, plain(values)):
            if len(lines[-1]) + len(cell) > 80:
                lines.append("")
            lines[-1] += f"{cell}, "
        cells = f"\n{' ' * 16}".join(line.rstrip() for line in lines).rstrip(",")
        return f"{self._helper('texts' if values.dtype == object else 'floats')}([{cells}])"


def _column_entry(spec: ColumnSpec) -> str:
    chosen = (f for f in fields(spec.reading) if getattr(spec.reading, f.name) != f.default)
    settings = ", ".join(f"{f.name}={getattr(spec.reading, f.name)!r}" for f in chosen)
    return f"\n    {spec.name!r}: ({spec.cells_from!r}, {spec.form!r}, Reading({settings})),"


def _one_line(text: str) -> str:
    """Escape a line break in a name, which would end the comment that holds it."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _imports(lines: set[str]) -> str:
    ordered = sorted(lines, key=lambda line: (line.startswith("from"), line))
    installed = [line for line in ordered if line.split()[1].startswith(("numpy", "pandas"))]
    return "\n".join([*(line for line in ordered if line not in installed), "", *installed])


def _joined(definitions: list[str]) -> str:
    blocks = ("def ", "class ", "@")
    text = "\n".join(f"\n\n{d}\n\n" if d.startswith(blocks) else d for d in definitions)
    return text.replace("\n" * 5, "\n" * 3).strip()
