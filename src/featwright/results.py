"""What a search found, as plain values."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pandas as pd

from featwright.pickling import Public
from featwright.plan.value import PlanValue

PROXY_COLUMNS = ["name", "protected", "group", "auc"]
# What a readable model calls its intercept, a level that it does not list, and a blank.
BASE, OTHER, BLANK = "base", "other", "blank"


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


@dataclass(frozen=True)
class Price(Public):
    """How a readable model did beside LightGBM, on rows that neither saw.

    Attributes:
        metric: The name of the measure, such as "RMSE".
        readable: Its value for the readable model.
        lightgbm: Its value for LightGBM, stopped early and with the better of two sizes of tree.
        price: How much further the readable model is from a perfect score, as a share of how far
            LightGBM is. Below 0 it is the better of the two.
        low: The bottom of the price's 90% interval.
        high: The top of that interval.
        rows: How many untouched rows the figures rest on.
    """

    metric: str
    readable: float
    lightgbm: float
    price: float
    low: float
    high: float
    rows: int


class ModelOutput(NamedTuple):
    """One score of a readable model, by the names of its parts in the plan.

    Attributes:
        effects: One for each term.
        means: The mean of each effect over the training rows.
        prediction: The score after the link.
    """

    base: float
    effects: tuple[str, ...]
    means: tuple[float, ...]
    score: str
    prediction: str


@dataclass(frozen=True)
class ModelResult:
    """Everything that is shown of a readable model. The fields not listed are as in `Result`.

    Attributes:
        link: "identity", "log", "logit" or "softmax".
        outputs: One, or one for each of more than two classes.
        terms: One row for each term, the most important first.
        effects: For each `term`, and any `class`, a row for each node. Its `kind` is "point" on a
            curve, "level" in a table, "other" or "blank". The rest are its `value`, its `effect`,
            the `low` and `high` of a 90% band, and the `rows` at it or near it.
        whole: The terms whose values are all whole numbers.
        quantiles: For each curve's term, values that each stand for an equal share of the rows.
        price: None where the model was not validated.
        calibration: For bands of the untouched rows, and any `class`: the mean `predicted`, the
            mean `observed` with its standard `error`, and the `rows`.
    """

    plan: PlanValue
    target: str
    classes: tuple[str, ...]
    link: str
    outputs: tuple[ModelOutput, ...]
    terms: pd.DataFrame
    effects: pd.DataFrame
    whole: tuple[str, ...]
    quantiles: dict[str, tuple[float, ...]]
    price: Price | None
    calibration: pd.DataFrame
    proxies: pd.DataFrame
    columns: pd.DataFrame
    rows: int
    seconds: float
    leaks: tuple[str, ...]
    notes: tuple[str, ...]
    split: str

    def plain(self) -> dict[str, Any]:
        """Its fields, as a pickle holds them."""
        return vars(self) | {"outputs": tuple(map(tuple, self.outputs))}

    @classmethod
    def from_plain(cls, fields: dict[str, Any]) -> "ModelResult":
        result = cls(**fields)
        return replace(result, outputs=tuple(ModelOutput(*each) for each in result.outputs))
