"""The report's numbers and sentences, apart from how they are drawn."""

import warnings
from dataclasses import dataclass

import pandas as pd

from featwright.engines.sql import SqlEngine
from featwright.engines.sql.dialects import DIALECTS
from featwright.errors import FeatwrightWarning, InputError
from featwright.formulas import titles
from featwright.kinds import Kind, Values
from featwright.plan.value import KEPT, Feature, PlanValue, result_kind
from featwright.report.wording import number, percent
from featwright.results import Result

# The metrics that a result holds negated, and that people quote as positive, in plain words.
ERRORS = {
    "RMSE": "the typical size of a prediction’s miss",
    "root Brier score": "how far the predicted chances are from what happened",
    "error rate": "the share of rows given the wrong class",
}
LONGEST_SQL = 100_000
_ORIGINS = {
    "search": "Found by search",
    "knowledge": "Known formula",
    "user": "Your formula",
    KEPT: "Kept by you",
}
_Z90 = 1.645


@dataclass(frozen=True)
class TargetProfile:
    """The target against a feature. `labels` name the bands, unless they lie along a scale."""

    feature: str
    measure: str
    is_share: bool
    bands: pd.DataFrame
    labels: list[str] | None
    low: Values
    high: Values

    @property
    def reading(self) -> str:
        spell = percent if self.is_share else number
        least, most = spell(self.bands["mean"].min()), spell(self.bands["mean"].max())
        return f"{self.measure} runs from {least} to {most} across this feature’s values."


@dataclass(frozen=True)
class Card:
    """`gain` is in the metric's units, and `share` is its part of all the features' gain."""

    feature: Feature
    origin: str
    gain: float
    share: float
    profile: TargetProfile | None


@dataclass(frozen=True)
class FeatureSetRow:
    score: float
    readability: float
    size: int
    dropped: int
    kept: bool


@dataclass(frozen=True)
class Query:
    """Either `sql`, or the `obstacle` to showing it."""

    dialect: str
    sql: str = ""
    obstacle: str = ""


def cards(result: Result) -> list[Card]:
    gains = result.features["search_gain"].tolist()
    total = sum(gains) or 1.0
    return [
        Card(
            each, _ORIGINS.get(each.source, each.source), gain, gain / total, profile(result, each)
        )
        for each, gain in zip(result.plan.features, gains, strict=True)
    ]


def profile(result: Result, feature: Feature) -> TargetProfile | None:
    bands = result.profiles.get(feature.name)
    if bands is None or len(bands) < 2:
        return None
    kind = result_kind(feature.formula, result.plan.leaves)
    bands = bands.sort_values("mean") if kind is Kind.CATEGORY else bands
    is_share = result.profiled_class is not None
    target = titles([result.target, *result.plan.schema.names])[result.target]
    measure = f"Share with {target} = {result.profiled_class}"
    mean, margin = bands["mean"].to_numpy(), _Z90 * bands["error"].to_numpy()
    limits = (0, 1) if is_share else (-float("inf"), float("inf"))
    return TargetProfile(
        f"{feature.name} ({feature.unit})" if feature.unit else feature.name,
        measure if is_share else f"Average {target}",
        is_share,
        bands,
        None if kind is Kind.NUMBER else [_band_label(value, kind) for value in bands["value"]],
        (mean - margin).clip(*limits),
        (mean + margin).clip(*limits),
    )


def _band_label(value: float | str, kind: Kind) -> str:
    if kind is Kind.BOOLEAN:
        return "yes" if value else "no"
    return str(pd.Timestamp(value, unit="s").date() if kind is Kind.DATE else value)


def measure(result: Result) -> str:
    return f"{result.metric} ({'lower' if result.metric in ERRORS else 'higher'} is better)"


def _sign(result: Result) -> int:
    return -1 if result.metric in ERRORS else 1


def history(result: Result) -> pd.DataFrame:
    return result.history.assign(score=result.history["score"] * _sign(result))


def feature_sets(result: Result) -> list[FeatureSetRow]:
    table = result.tradeoff[["score", "interpretability", "size", "plan"]]
    return [
        FeatureSetRow(score * _sign(result), readable, size, len(plan.dropped), plan is result.plan)
        for score, readable, size, plan in table.itertuples(index=False)
    ]


def importance(result: Result) -> pd.DataFrame:
    table = result.importance
    if table.empty:
        return table
    short, leant_on = titles(result.plan.schema.names), table[table["share"] > 0].head(12)
    return leant_on.assign(name=[short.get(name, name) for name in leant_on["name"]])


def queries(plan: PlanValue) -> list[Query]:
    return [_query(plan, dialect) for dialect in DIALECTS] if plan.features else []


def _query(plan: PlanValue, dialect: str) -> Query:
    try:
        # An export's warnings concern no reader of the report, and the query has its own errors.
        with warnings.catch_warnings(action="ignore", category=FeatwrightWarning):
            sql = SqlEngine(dialect, tables={}).transform(plan, "my_table", "table", keys=())
    except InputError as error:
        return Query(dialect, obstacle=str(error))
    if len(sql) > LONGEST_SQL:
        export = f"featwright export plan.json --to {dialect}"
        return Query(dialect, obstacle=f"The query is too long for this page. Run: {export}")
    return Query(dialect, sql)
