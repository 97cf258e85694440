"""Columns and features as a model's input on one fold, with all state from its training rows."""

from collections.abc import Sequence

import numpy as np

from featwright.encoding import Encoding
from featwright.formulas import Call, Evaluator, Formula, Split, cross_fit, uses_target
from featwright.kinds import Floats, Values
from featwright.scoring.dataset import Dataset, only_groups_by_text
from featwright.scoring.fitting import Matrices
from featwright.scoring.folds import Folds
from featwright.scoring.models import Model

_REMEMBERED_CELLS = 10_000_000


def training_values(formula: Formula, data: Dataset, inner: Sequence[Split]) -> Values:
    """A formula's values on the rows that it is fitted on, cross-fitted if it uses the target."""
    if uses_target(formula):
        return cross_fit(formula, data.columns, data.target, inner)
    evaluator = Evaluator(data.columns)
    evaluator.fit(formula)
    return evaluator(formula)


class Fold:
    """Builds matrices as a plan would, and remembers the parts that were used last."""

    def __init__(self, data: Dataset, split: Split, model: Model, folds: Folds) -> None:
        self.train, self.test = data.take(split[0]), data.take(split[1])
        self._coded = data.coded.take(split[0]), data.coded.take(split[1])
        self._model = model
        self._inner = folds.cross_fitting(self.train)
        self._blocks: dict[Formula, tuple[Floats, Floats, bool]] = {}
        self._capacity = max(_REMEMBERED_CELLS // len(data), 100)

    def matrices(self, formulas: Sequence[Formula]) -> Matrices:
        blocks = [self._block(formula) for formula in formulas]
        owners = [owner for owner, block in enumerate(blocks) for _ in range(block[0].shape[1])]
        return Matrices(
            train=np.hstack([np.empty((len(self.train), 0)), *(block[0] for block in blocks)]),
            test=np.hstack([np.empty((len(self.test), 0)), *(block[1] for block in blocks)]),
            owners=tuple(owners),
            categorical=tuple(column for column, owner in enumerate(owners) if blocks[owner][2]),
        )

    def _block(self, formula: Formula) -> tuple[Floats, Floats, bool]:
        known = formula in self._blocks
        self._blocks[formula] = self._blocks.pop(formula) if known else self._encode(formula)
        if len(self._blocks) > self._capacity:
            del self._blocks[next(iter(self._blocks))]
        return self._blocks[formula]

    def _encode(self, formula: Formula) -> tuple[Floats, Floats, bool]:
        fit_on, test_on = self._coded if only_groups_by_text(formula) else (self.train, self.test)
        model, fitted = self._model, Evaluator(fit_on.columns)
        fitted.fit(formula, fit_on.target)
        train, test = fitted(formula), Evaluator(test_on.columns, fitted.states)(formula)
        is_number = train.dtype != object
        if model.family != "trees" and isinstance(formula, Call) and is_number:
            test = test.clip(np.fmin.reduce(train), np.fmax.reduce(train))
        encoding = Encoding.fit(train, one_hot=model.one_hot)
        if uses_target(formula):
            train = training_values(formula, fit_on, self._inner)
        blanks = model.takes_blanks
        return (
            encoding(train, keep_blanks=blanks),
            encoding(test, keep_blanks=blanks),
            not is_number,
        )
