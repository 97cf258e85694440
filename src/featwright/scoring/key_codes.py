"""Grouping by one column of codes, which is many times faster than by text or by several keys."""

from featwright.formulas import Call, Codes, Evaluator, Formula, Slot, calls, group_codes
from featwright.kinds import Columns, Values

_GROUPING, _PLAIN = ("group", "target"), ("arithmetic", "unary")


class KeyCoder:
    """Rewrites formulas so that each set of keys is worked out once, for all rows of a table.

    Attributes:
        columns: The table's own, and those of codes that the rewritten formulas read.
    """

    def __init__(self, columns: Columns) -> None:
        self.columns: dict[str, Values] = dict(columns)
        self._table = columns

    def __call__(self, formula: Formula) -> Formula:
        """A formula with the same values, whichever of the rows it is fitted on."""
        if not isinstance(formula, Call) or formula.operator.family not in _GROUPING + _PLAIN:
            return formula
        operator, keys = formula.operator, formula.keys
        if not keys:
            args = tuple(map(self, formula.args))
            return formula if args == formula.args else Call(operator, args)
        learns = any(call.operator.fit for key in keys for call in calls(key))
        if learns or not operator.repeats or operator.inputs[-1] is not Slot.KEY:
            return formula
        return Call(operator, (*map(self, formula.args[: -len(keys)]), self._codes(*keys)))

    def _codes(self, *keys: Formula) -> Codes:
        name = "".join(f"\0{key}" for key in keys)  # unlike any name that a person would type
        if name not in self.columns:
            if keys[1:]:
                parts = [self.columns[self._codes(key).name] for key in keys]
            else:
                parts = [Evaluator(self._table)(keys[0])]
            self.columns[name] = group_codes(parts)
        return Codes(name)
