"""A feature set on one fold, as a model takes it."""

from dataclasses import dataclass

from featwright.formulas import Split, Target
from featwright.kinds import Values


@dataclass(frozen=True)
class Matrices:
    """
    Attributes:
        owners: For each matrix column, the position of the column or feature that gave it.
        names: For each matrix column, that one's formula.
        categorical: The matrix columns that hold the codes of text.
        stops: For a model that stops early, splits of `train` into rows to fit and to watch.
        test_target: For a compiled draft alone. The booster watches the test rows.
    """

    train: Values
    test: Values
    owners: tuple[int, ...]
    names: tuple[str, ...]
    categorical: tuple[int, ...] = ()
    stops: tuple[Split, ...] = ()
    test_target: Target | None = None
