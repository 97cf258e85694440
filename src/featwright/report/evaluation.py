"""The result of `evaluate`, which shows itself as text, in a notebook and as a page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING

import pandas as pd

from featwright.plan.value import Feature
from featwright.report.model import as_quoted
from featwright.report.notebook import notebook_html
from featwright.report.wording import (
    GainVerdict,
    State,
    counted,
    distinguishable,
    interval_of,
    number,
    percent,
    printable,
)
from featwright.results import Validation

if TYPE_CHECKING:
    from featwright.report.html import Report

_LEGEND = (
    "A feature adds the cut in error that is lost without it alone, so two that say the same add "
    "little each. Drift is the population stability index against the training rows."
)
_MODEL_LEGEND = (
    "A term adds the cut in error that is lost if its effect is held at its average. Drift is the "
    "population stability index of that effect against the training rows."
)
# The usual bounds of that index in credit scoring.
_DRIFTS = {"large": 0.25, "moderate": 0.1}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Validation):
    """How a plan did on new rows. `kept` says whether a search would still keep such a gain.

    It also has the figures of a `Validation`. For a readable model, `baseline` is the error of
    predicting these rows' average, and `features` are its terms. Only such a model has the last
    five attributes.

    Attributes:
        target: The target's name.
        model: The name of the model that judged.
        dropped: The columns that the plan leaves out.
        features: A row for each: its `name` and `formula`; the `gain` that is lost without it, with
            `low`, `high` and `error_cut`; and its `drift`, where 0.1 is moderate and 0.25 large.
        cautions: The text of each warning.
        split: How the rows were split, and why.
        notes: How the columns differ from those of training.
        classes: Those that the model predicts.
        calibration: A DataFrame, as in `ReadableClassifier`.
        means: The mean prediction and the mean outcome, for the last of any classes.
        drift: That of the prediction.
        validated: The metric's value in the model's own validation, if that used the same one.
    """

    target: str
    model: str
    features: pd.DataFrame
    dropped: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    split: str = ""
    classes: tuple[str, ...] = ()
    calibration: pd.DataFrame | None = None
    means: tuple[float, float] | None = None
    drift: float | None = None
    validated: float | None = None

    @property
    def is_model(self) -> bool:
        return self.calibration is not None

    @property
    def is_empty(self) -> bool:
        """Whether the plan changes nothing from the baseline, and so has no gain to lose."""
        return self.features.empty and not (self.dropped and self.gain)

    def report(self, path: str | PathLike[str] | None = None) -> "Report":
        """Build one offline HTML page, which a notebook displays, and save it to any `path`."""
        from featwright.report import charts
        from featwright.report.charts import drawing, inline
        from featwright.report.html import page_of
        from featwright.report.model_page import calibration_view

        verdict = evaluation_verdict(self)
        with drawing():
            gain = verdict.interval
            chart = gain and inline(charts.interval(gain), "interval", str(gain))
            bands = self.calibration
            calibration = None if bands is None else calibration_view(bands, self.classes)
        report = page_of(
            "evaluation.html",
            evaluation=self,
            verdict=verdict,
            chart=chart,
            rows=feature_rows(self),
            formulas=self.features["formula"].tolist(),
            legend=self._legend,
            calibration=calibration,
        )
        if path is not None:
            report.save(path)
        return report

    def __repr__(self) -> str:
        rows = pd.DataFrame(feature_rows(self)).map(printable)
        table = [rows.to_string(index=False)] if len(rows) else []
        return "\n".join([*map(printable, filter(None, self._sentences())), *table])

    def _repr_html_(self) -> str:
        title, *sentences = self._sentences()
        rows = pd.DataFrame(feature_rows(self))
        return notebook_html(title, sentences if rows.empty else [*sentences, self._legend], rows)

    @property
    def _legend(self) -> str:
        return _MODEL_LEGEND if self.is_model else _LEGEND

    def _sentences(self) -> list[str]:
        verdict = evaluation_verdict(self)
        interval = f" ({verdict.interval})" if verdict.interval else ""
        return [verdict.headline + interval, verdict.evidence, verdict.caveat, *self.cautions]


def gains_table(
    features: Sequence[Feature], gains: Sequence[Validation], drifts: Sequence[float]
) -> pd.DataFrame:
    """Build `Evaluation.features`."""
    rows = [
        (feature.name, str(feature.formula), gain.gain, gain.low, gain.high, gain.error_cut, drift)
        for feature, gain, drift in zip(features, gains, drifts, strict=True)
    ]
    columns = ["name", "formula", "gain", "low", "high", "error_cut", "drift"]
    return pd.DataFrame(rows, columns=columns)


def evaluation_verdict(evaluation: Evaluation) -> GainVerdict:
    if evaluation.is_model:
        return _model_verdict(evaluation)
    before, after = distinguishable(evaluation.baseline, evaluation.engineered)
    rows = counted(evaluation.rows, "row")
    where = f"on {rows}, for {evaluation.model} trained on this table alone"
    if evaluation.is_empty:
        evidence = f"{evaluation.metric} is {before} {where}."
        return GainVerdict("nothing found", "The plan has no feature to check", evidence)
    cut, caveat = percent(evaluation.error_cut), ""
    state: State = "improved"
    headline = f"The plan cuts the error by {cut}"
    if not evaluation.kept:
        state, headline = "refused", f"The gain is gone: the cut in error is {cut}"
        if evaluation.gain > 0:
            headline = f"No clear gain: the cut in error of {cut} could be luck"
    elif evaluation.low <= 0:
        state, headline = "probable", f"The plan probably cuts the error by {cut}"
        caveat = "The interval still includes no gain."
    evidence = f"{evaluation.metric} is {before} without the plan and {after} with it {where}."
    return GainVerdict(state, headline, evidence, interval_of(evaluation), caveat)


def _model_verdict(evaluation: Evaluation) -> GainVerdict:
    assert evaluation.means and evaluation.drift is not None
    figures = evaluation.engineered, evaluation.baseline, evaluation.validated or 0.0
    metric, (own, plain, validated) = as_quoted(evaluation.metric, *figures)
    ours, theirs = distinguishable(own, plain)
    evidence = f"Its {metric} is {ours} on {counted(evaluation.rows, 'row')}"
    evidence += f", and was {number(validated)} in validation." if evaluation.validated else "."
    evidence += f" To predict these rows’ average gives {theirs}."
    predicted, observed = map(percent if evaluation.classes else number, evaluation.means)
    whose = f" for the class {evaluation.classes[-1]}" if evaluation.classes else ""
    evidence += f" Its mean prediction{whose} is {predicted}, and {observed} was observed."
    evidence += f" The drift of its predictions is {_drift(evaluation.drift)}."
    state: State = "improved" if evaluation.low > 0 else "probable"
    how = "" if state == "improved" else "probably "
    headline = f"The model {how}has {percent(evaluation.error_cut)} less error than the average"
    if not evaluation.kept:
        state, headline = "refused", "The model is not clearly better than the average"
    return GainVerdict(state, headline, evidence, interval_of(evaluation))


def feature_rows(evaluation: Evaluation) -> list[dict[str, str]]:
    """Word what each feature adds and how far it has drifted, as the rows of a table."""
    rows = []
    for each in evaluation.features.to_dict("records"):
        scale = each["error_cut"] / each["gain"] if each["gain"] else 0.0
        low, high = each["low"] * scale, each["high"] * scale
        is_known = bool(scale) and math.isfinite(high - low)
        rows.append(
            {
                "term" if evaluation.is_model else "feature": each["name"],
                "adds": percent(each["error_cut"]),
                "90% interval": f"{percent(low)} to {percent(high)}" if is_known else "",
                "drift": _drift(each["drift"]),
            }
        )
    return rows


def _drift(index: float) -> str:
    size = next((f", {word}" for word, least in _DRIFTS.items() if index >= least), "")
    return "not known" if math.isnan(index) else f"{index:.2f}{size}"
