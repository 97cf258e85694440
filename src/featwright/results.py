"""What a search found, as plain values."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pandas as pd

from featwright.pickling import Public
from featwright.plan.value import PlanValue

PROXY_COLUMNS = ["name", "protected", "group", "auc"]


@dataclass(frozen=True)
class Validation(Public):
    """How the whole search did on rows that it never saw.

    Attributes:
        metric: The name of the measure.
        baseline: Its value for the model on the columns alone, with any kept features.
        engineered: Its value with the search's features and drops.
        gain: The improvement, in the metric's own units. Above 0 is better.
        low: The bottom of the gain's 90% interval, which need not be centred on the gain.
        high: The top of that interval.
        kept: Whether the evidence was enough to keep what the search found.
        error_cut: The gain as a share of the baseline's distance from a perfect score.
        rows: How many untouched rows the figures rest on.
        cut_short: Whether `time_limit` ended the search or its validation early.
    """

    metric: str
    baseline: float
    engineered: float
    gain: float
    low: float
    high: float
    kept: bool
    error_cut: float
    rows: int
    cut_short: bool = False


class Edge(NamedTuple):
    """An edge of the decomposition graph: `target` is made from `source` by `operator`."""

    source: str
    target: str
    operator: str


@dataclass(frozen=True)
class Result:
    """Everything that a summary or a report shows.

    Attributes:
        plan: What `transform` runs.
        target: The target's name.
        classes: The target's classes; empty for regression.
        model: The name of the model that judged.
        strategy: The name of the strategy that searched.
        metric: The name of the measure in `history` and `tradeoff`, whose `score` is higher when
            better: an error is negated.
        rows: The rows that have a target.
        searched_rows: How many of them the search used.
        seconds: How long the fit took.
        features: One row for each feature, best first.
        columns: How each column was understood.
        history: The best score against evaluations and seconds.
        tradeoff: The feature sets that no other beats on score, readability and size at once.
        validation: None where the search was not validated.
        nearest_miss: The formulas that the search found and validation refused.
        importance: `name`, `generated` and the `share` of the model's attention while selecting.
        profiles: For each feature's name, the target against it: `value` (the middle of a band,
            or a category), `rows`, and the target's `mean` with its standard `error`.
        profiled_class: The class whose share `profiles` holds, in classification.
        decomposition: How each feature is built from the columns.
        leaks: The text of each leak warning.
        cautions: The text of each other warning about the search as a whole.
        cut_short: Whether `time_limit` ended the search early.
        split: How the rows were split for validation, and why.
        proxies: How well each feature predicts each protected column.
        notes: Anything else that the user should know.
    """

    plan: PlanValue
    target: str
    classes: tuple[str, ...]
    model: str
    strategy: str
    metric: str
    rows: int
    searched_rows: int
    seconds: float
    features: pd.DataFrame
    columns: pd.DataFrame
    history: pd.DataFrame
    tradeoff: pd.DataFrame
    validation: Validation | None
    nearest_miss: tuple[str, ...] = ()
    importance: pd.DataFrame = field(default_factory=pd.DataFrame)
    profiles: dict[str, pd.DataFrame] = field(default_factory=dict)
    profiled_class: str | None = None
    decomposition: tuple[Edge, ...] = ()
    leaks: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    cut_short: bool = False
    split: str = ""
    proxies: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=PROXY_COLUMNS))

    def plain(self) -> dict[str, Any]:
        """Its fields, as a pickle holds them."""
        return vars(self) | {"decomposition": tuple(map(tuple, self.decomposition))}

    @classmethod
    def from_plain(cls, fields: dict[str, Any]) -> "Result":
        result = cls(**fields)
        return replace(result, decomposition=tuple(Edge(*edge) for edge in result.decomposition))
