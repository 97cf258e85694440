"""The readable classifier and regressor, as scikit-learn estimators."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from numbers import Real
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import make_scorer, mean_tweedie_deviance

from featwright.api.plan import Plan, Tables
from featwright.api.preparation import prepare
from featwright.api.progress import progress_bar
from featwright.api.readable.fitting import fit_model
from featwright.api.readable.fixed_splits import FixedSplits
from featwright.api.readable.request import Request
from featwright.api.readable.scorecard import Scale, scorecard_of, scorecard_plan
from featwright.api.result_holder import ResultHolder
from featwright.api.settings import Settings
from featwright.api.target import rate_and_weights, read_exposure
from featwright.api.task import Task
from featwright.data.database import Database
from featwright.data.related import Past, Related
from featwright.data.sources.dask import is_lazy
from featwright.data.timing import Duration
from featwright.errors import InputError, LeakWarning, check_choice, check_count, warn_caller
from featwright.formulas import Operator
from featwright.kinds import Floats, Indices, Values
from featwright.knowledge.mapping.dictionary import Dictionary
from featwright.plan.editing import Given
from featwright.results import BASE, ModelResult

if TYPE_CHECKING:
    from featwright.report.html import Report

_POWERS = {"squared": 0.0, "poisson": 1.0, "gamma": 2.0}
_DEVIANCES = {1.0: "neg_mean_poisson_deviance", 2.0: "neg_mean_gamma_deviance"}


@dataclass(eq=False, repr=False)
class _Readable(ResultHolder[ModelResult]):
    """What the two estimators do alike."""

    _result_type = ModelResult

    max_terms: int = 12
    _: KW_ONLY
    monotone: Mapping[Any, int] | None = None
    protected: Sequence[str] | None = None
    keep: Given | None = None
    scoring: Any = None
    cv: Any = None
    time: str | int | None = None
    label_span: Duration | None = None
    horizon: Duration | None = None
    split: Literal["auto", "random"] = "auto"
    past: Past | None = None
    related: Sequence[Related] | Database | None = None
    effort: Literal["quick", "normal", "thorough"] = "normal"
    time_limit: float | None = None
    max_order: int = 3
    interpretability: float = 0.02
    knowledge: bool | Sequence[str | PathLike[str]] = True
    reasoner: Literal["builtin", "hermit"] = "builtin"
    dictionary: Dictionary | None = None
    columns: Mapping[str, Mapping[str, str]] | None = None
    ignore: Sequence[str] | None = None
    exclude: Sequence[str] | None = None
    operators: Sequence[str | Operator] | None = None
    formulas: Sequence[str] | None = None
    validate: bool = True
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0
    verbose: int | Literal["auto"] = "auto"

    def explain(
        self, X: Any, tables: Tables = None, allow_stale: bool = False, *, label: Any = None
    ) -> pd.DataFrame:
        """What each term adds to each row's score, and the `base`.

        A row adds up to its prediction before the link: the value, its logarithm, or the log-odds
        of the second class. `tables` and `allow_stale` are as in `Plan.transform`.

        Args:
            label: The class whose score is explained. By default it is the second of two, or else
                each row's likeliest.
        """
        result, values = self._fitted(), self._values(X, tables, allow_stale)
        outputs, sign = self._explained(values, label)
        base = np.array([each.base for each in result.outputs])[outputs]
        parts = sign * np.c_[self._effects(values, outputs), base] + 0.0
        return pd.DataFrame(parts, _index_of(X), [*result.terms["name"], BASE])

    def reasons(
        self,
        X: Any,
        tables: Tables = None,
        allow_stale: bool = False,
        *,
        count: int = 4,
        label: Any = None,
    ) -> pd.DataFrame:
        """The terms that most raise each row's score above that of an average training row.

        The columns are `reason_1`, `reason_2` and so on. A row with fewer reasons has blanks.
        `tables` and `allow_stale` are as in `Plan.transform`.

        Args:
            count: The most reasons for a row.
            label: The class that the reasons are for. By default it is the second of two, or
                else each row's likeliest.
        """
        check_count("count", count, least=1)
        result, values = self._fitted(), self._values(X, tables, allow_stale)
        outputs, sign = self._explained(values, label)
        means = np.array([each.means for each in result.outputs])[outputs]
        rises = sign * (self._effects(values, outputs) - means)
        # Spare places, for a model of fewer terms than `count`.
        rises = np.pad(rises, [(0, 0), (0, count)])
        names = np.array([*result.terms["name"], *[None] * count], dtype=object)
        largest = np.argsort(-rises, axis=1, kind="stable")[:, :count]
        reasons = names[largest]
        # Effects are rounded, so one that stands for the average may be a little above it.
        rounding = 1e-3 * np.abs(result.effects["effect"].to_numpy()).max(initial=0.0)
        reasons[np.take_along_axis(rises, largest, axis=1) <= rounding] = None
        columns = [f"reason_{place + 1}" for place in range(count)]
        return pd.DataFrame(reasons, _index_of(X), columns, dtype=object)

    def scorecard(
        self, *, points: float = 600, odds: float = 50, doubling: float = 20
    ) -> pd.DataFrame:
        """Whole points for each band of each term. A row's score is the sum of its points.

        For two classes, a score of `points` means odds of `odds` to 1 against the second class, and
        each `doubling` points more double those odds. Under any other logarithmic link, so many
        points double the prediction. Otherwise a point is a power of ten of the target.

        Returns:
            `term`, `band`, `points`, and the `effect` that they stand for. The first row is the
            base. With more than two classes there is a card for each, by `class`.
        """
        return scorecard_of(self._fitted(), Scale(points, odds, doubling))

    def scorecard_plan(
        self, *, points: float = 600, odds: float = 50, doubling: float = 20
    ) -> Plan:
        """The `scorecard` as a plan, which gives each term's points and ends in their `score`.

        `points`, `odds` and `doubling` set the scale, as they do there.
        """
        return scorecard_plan(self._fitted(), Scale(points, odds, doubling), self._names)

    def report(
        self,
        path: str | PathLike[str] | None = None,
        *,
        points: float = 600,
        odds: float = 50,
        doubling: float = 20,
    ) -> "Report":
        """Build one offline HTML page, which a notebook displays, and save it to any `path`.

        `points`, `odds` and `doubling` set the scale of its `scorecard`.
        """
        from featwright.report.model_page import Scorecard, render_model

        result, scale = self._fitted(), {"points": points, "odds": odds, "doubling": doubling}
        factor = Scale(**scale).of(result)[1]
        card = Scorecard(
            self.scorecard(**scale), self.scorecard_plan(**scale), factor=factor, **scale
        )
        report = render_model(result, card)
        if path is not None:
            report.save(path)
        return report

    def _fit(self, request: Request, X: Any, y: Any, groups: Any, weights: Any) -> Task[Settings]:
        started, names = time.time(), {each.name for each in fields(Settings)}
        own = {name: value for name, value in self.get_params(deep=False).items() if name in names}
        request = replace(request, splits=FixedSplits.of(self.cv))
        settings = Settings(**own | request.settings)
        with progress_bar(self.verbose) as show:
            search = prepare(settings, X, y, groups, weights)
            result = fit_model(search, request, show, started)
        self._hold_result(result, search.task)
        for leak in result.leaks:
            warn_caller(leak, LeakWarning)
        return search.task

    def _publish(self, result: ModelResult) -> None:
        super()._publish(result)
        self.terms_: pd.DataFrame = result.terms
        self.effects_ = result.effects
        self.link_ = result.link
        self.validation_ = result.price
        self.calibration_ = result.calibration

    def _values(self, X: Any, tables: Tables, allow_stale: bool) -> Mapping[str, Values]:
        table = self._named(X)
        if is_lazy(table):
            raise InputError("For a Dask DataFrame use plan_.transform, which stays lazy.")
        return self._batch(
            table, self._tables_with_past(table, tables, allow_stale), allow_stale
        ).values

    def _explained(self, values: Mapping[str, Values], label: Any) -> tuple[Indices, int]:
        """Which output is explained for each row, and -1 if its opposite is what was asked for."""
        scores = np.column_stack([values[each.score] for each in self.result_.outputs])
        if label is None:
            return scores.argmax(axis=1), 1
        if not hasattr(self, "classes_"):
            raise InputError("label names a class, and a regressor has none.")
        if label not in (labels := self.classes_.tolist()):
            raise InputError(f"label must be one of the classes {labels}, not {label!r}.")
        if len(labels) == 2:  # there is one score, which is the second's
            return np.zeros(len(scores), np.intp), 1 if label == labels[1] else -1
        return np.full(len(scores), labels.index(label)), 1

    def _effects(self, values: Mapping[str, Values], outputs: Indices) -> Floats:
        """[row, term]: the effects on each row's own output."""
        effects = np.zeros((len(outputs), len(self.result_.terms)))
        for place, output in enumerate(self.result_.outputs):
            rows = outputs == place
            for term, name in enumerate(output.effects):
                effects[rows, term] = values[name][rows]
        return effects


def _index_of(X: Any) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame) else None


@dataclass(eq=False, repr=False)
class ReadableClassifier(ClassifierMixin, _Readable):
    """A classifier that adds up a few terms, each one curve or table over a column or a formula.

    It also takes these parameters of `FeatureSearch`, with the same meanings and defaults: `time`,
    `label_span`, `horizon`, `split`, `past`, `related`, `effort`, `time_limit`, `max_order`,
    `interpretability`, `knowledge`, `reasoner`, `dictionary`, `columns`, `ignore`, `exclude`,
    `operators`, `formulas`, `n_jobs`, `random_state` and `verbose`.

    Args:
        max_terms: The most terms. The search may choose fewer.
        monotone: `{column: 1}` for a prediction that must never fall as the column rises, and -1
            for one that must never rise. That holds through formulas too. The column may be a
            number, a date, a yes or no, or an ordered category.
        protected: Columns that no term may use or reconstruct.
        keep: Columns and formulas that are terms whatever their evidence, or a model's plan.
        scoring: How `validation_` measures the error.
        cv: The folds of `validation_`. It may also list its splits, as pairs of positions.
        validate: Repeat the whole fit without some rows, and compare it with LightGBM on those.

    Attributes:
        terms_: A DataFrame of the terms, the most important first: `name`, `formula`,
            `description`, `importance` and `stability`, the share of resamples that chose it.
        effects_: A DataFrame of each `term`'s points or levels: the `kind`, the `value`, its
            `effect`, the `low` and `high` of a 90% band, and the `rows` near it.
        link_: How the sum becomes a prediction: "identity", "log", "logit" or "softmax".
        validation_: A `Price`: its error beside LightGBM's; None if not validated.
        calibration_: A DataFrame of bands of the untouched rows: the mean `predicted`, the mean
            `observed` with its standard `error`, and the `rows`.
        proxies_: A DataFrame of how well each term predicts each protected column.
        plan_: The model as a `Plan`. It gives each term's effect, and ends in `prediction`.
        classes_: The labels of the classes.
        split_: A sentence on how the rows were split, and why.
        columns_: A DataFrame of how each column was understood.
        n_features_in_: The number of columns at fit.
        feature_names_in_: Their names, if X had names.
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the terms and fit them. `groups` and `sample_weight` are as in `FeatureSearch`."""
        request = Request("classification", self.max_terms, self.monotone, self.scoring)
        self.classes_ = self._fit(request, X, y, groups, sample_weight).data.labels
        return self

    def predict_proba(self, X: Any, tables: Tables = None, allow_stale: bool = False) -> Floats:
        """A column for each class. `tables` and `allow_stale` are as in `Plan.transform`."""
        outputs, values = self._fitted().outputs, self._values(X, tables, allow_stale)
        chances = np.column_stack([values[each.prediction] for each in outputs])
        return chances if len(outputs) > 1 else np.c_[1 - chances, chances]

    def predict(self, X: Any, tables: Tables = None, allow_stale: bool = False) -> Values:
        """The likeliest class. `tables` and `allow_stale` are as in `Plan.transform`."""
        likeliest = self.predict_proba(X, tables, allow_stale).argmax(axis=1)
        return np.asarray(self.classes_)[likeliest]


@dataclass(eq=False, repr=False)
class ReadableRegressor(RegressorMixin, _Readable):
    """A regressor that adds up a few terms, each one curve or table over a column or a formula.

    It has the parameters and the attributes of `ReadableClassifier`, apart from `classes_`, and
    also its `explain`, `reasons`, `scorecard`, `scorecard_plan` and `report`. Under every loss, the
    training rows' predictions add up to their observed total.

    Args:
        loss: "squared", "poisson", "gamma" or "tweedie". All but the first have a log link.
        power: Tweedie's, from 1 to 2.
        link: For squared loss, "identity" where effects add, or "log" where they multiply. "auto"
            takes the second if the target is never negative, and the error is clearly lower.
    """

    _: KW_ONLY
    loss: Literal["squared", "poisson", "gamma", "tweedie"] = "squared"
    power: float = 1.5
    link: Literal["auto", "identity", "log"] = "auto"

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        exposure: Any = None,
    ) -> Self:
        """Choose the terms and fit them. `groups` and `sample_weight` are as in `FeatureSearch`.

        Args:
            exposure: What each row's y is a total over, such as years insured. The model is then
                of y for each unit of it.
        """
        powers = self._powers()
        scoring = self.scoring
        if scoring is None and self.loss != "squared":
            tweedie = make_scorer(mean_tweedie_deviance, greater_is_better=False, power=powers[0])
            scoring = _DEVIANCES.get(powers[0], tweedie)
        unit = None if exposure is None else str(getattr(exposure, "name", None) or "exposure")
        if exposure is not None:
            y, sample_weight = rate_and_weights(y, exposure, sample_weight)
        request = Request("regression", self.max_terms, self.monotone, scoring, powers, unit)
        self._fit(request, X, y, groups, sample_weight)
        return self

    def predict(
        self, X: Any, tables: Tables = None, allow_stale: bool = False, *, exposure: Any = None
    ) -> Floats:
        """The prediction for each row's `exposure`, or for one unit if that is not given.

        `tables` and `allow_stale` are as in `Plan.transform`.
        """
        name = self._fitted().outputs[0].prediction
        rates = self._values(X, tables, allow_stale)[name]
        return rates if exposure is None else rates * read_exposure(exposure, len(rates))

    def _powers(self) -> tuple[float, ...]:
        """Those of the losses to choose from. Squared loss is Poisson's under a log link."""
        check_choice("loss", self.loss, (*_POWERS, "tweedie"))
        check_choice("link", self.link, ("auto", "identity", "log"))
        if self.loss == "squared":
            return {"auto": (0.0, 1.0), "identity": (0.0,), "log": (1.0,)}[self.link]
        if self.link == "identity":
            raise InputError(f'loss={self.loss!r} has a log link, so link cannot be "identity".')
        if self.loss != "tweedie":
            return (_POWERS[self.loss],)
        if not (isinstance(self.power, Real) and 1 <= self.power <= 2):
            raise InputError(f"power must be a number from 1 to 2, not {self.power!r}.")
        return (float(self.power),)
