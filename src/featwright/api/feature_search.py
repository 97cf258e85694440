"""The search, as a scikit-learn transformer."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from featwright.api.conclusion import conclude
from featwright.api.importance import importance
from featwright.api.plan import Tables
from featwright.api.preparation import Prepared, prepare, without_leaks_in
from featwright.api.progress import progress_bar
from featwright.api.result_holder import ResultHolder
from featwright.api.settings import Settings, TaskSettings
from featwright.api.task import MIN_ROWS, Task
from featwright.api.transformer import PlanTransformer
from featwright.data.database import Database
from featwright.data.related import Past, Related
from featwright.data.timing import Duration
from featwright.errors import LeakWarning, check_choice, warn_caller
from featwright.formulas import Operator
from featwright.global_state import one_blas_thread, thread_warnings
from featwright.knowledge.mapping.dictionary import Dictionary
from featwright.plan.editing import Given
from featwright.plan.value import Output
from featwright.results import Result
from featwright.search.default import DefaultSearch
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Problem, Strategy
from featwright.search.scorer import FeatureSet
from featwright.search.screening.precompile import start_compiling
from featwright.search.validation import SearchOutcome, search_and_validate

if TYPE_CHECKING:
    from featwright.report.html import Report

# The papers' strategies go by their public names, so that the default search loads none of them.
_PAPERS = {
    "fetch": "featwright:Fetch",
    "smart": "featwright:Smart",
    "random": "featwright:RandomSearch",
}


class FeatureSearch(PlanTransformer, ResultHolder[Result]):
    """Finds a few readable formulas that make a model better on rows that it never saw.

    It is a scikit-learn transformer. An array's columns are called `x0`, `x1` and so on, and a
    parameter that names columns also takes their positions.

    Args:
        model: What judges features: "lightgbm", "xgboost", "catboost", "forest", "tree", "linear",
            "additive", "svm", or any estimator.
        task: "classification" or "regression". "auto" follows the model or the scoring. Otherwise
            it takes labels as classes, and also up to ten different whole numbers, unless a name
            such as `claims` says that they are counts. There may be 200 classes at most.
        scoring: A scikit-learn scorer, or "1-rae" for one less the relative absolute error. None
            is RMSE, or for classes the root of the Brier score (the error rate, if the model gives
            no probabilities). A scorer of your own sees the predictions, but not X.
        cv: The number of folds in selection, or a splitter, which divides the rows for validation
            too. None is three folds, or two on a larger table. Subsets of the rows are split again,
            so fixed splits are refused. With `time`, a splitter must not shuffle.
        time: A column, or a level of the index, that orders the rows. Nothing is then fitted on
            rows later than those that it is judged on.
        label_span: How long after a row's time its target is known, such as "60D". No fit, target
            mean or window uses a target before then.
        horizon: How long before its time a row is predicted. Past targets, outcomes and related
            rows are all cut there.
        split: "auto" validates in time, or by owner, where a trial finds that this matters.
            "random" never does. `time` and `groups` overrule both.
        past: A `Past`, to draw on the table's own earlier rows.
        related: A `Database` or a list of `Related`, to draw on other tables.
        strategy: "auto", "fetch", "smart", "random", or a `Fetch`, `Smart` or `RandomSearch`.
        effort: "quick", "normal" or "thorough": a budget of work, so a seed repeats exactly.
        time_limit: Seconds, after which the best found so far is returned, with a note.
        max_features: The most features to add. The search may choose fewer, and with a past or
            related tables it finds at most 12.
        max_order: The rounds of building features on features. With 2, `a / b` can become
            `a / b * c`.
        interpretability: From 0 to 1, the weight of readability against the relative cut in error.
            At 0 the knowledge graph's rules are off.
        knowledge: Whether to use the knowledge graph, or paths of ontologies to add to it.
        reasoner: "builtin", or "hermit", which needs Java and the `hermit` extra.
        columns: `{name: {"kind": ..., "concept": ..., "unit": ...}}` overrides guesses.
        dictionary: `{name: description}`, or the path of a file of those two columns. Concepts and
            units are read from the descriptions, as they are from names.
        ignore: Columns that neither the features nor the model see, and that no output holds. An
            ignored time or key still orders or links the rows.
        exclude: Columns that no feature may use. The model still sees them.
        protected: Columns that are ignored, and that no feature may reconstruct. A column that
            gives one away, as a title does a sex, is withheld too, unless `keep` names it.
        operators: Those allowed: names ("log"), signs ("/"), families ("date"), "all", or your own
            `Operator` records.
        formulas: Your own formulas, which stay only if they clearly help.
        keep: Formulas that always stay, as a list, by name or as a plan. They are part of the
            baseline, so the gain is what the search adds to them, and `max_features` counts none.
            A column that it names is never dropped, and one that it names or reads is never set
            aside as a leak.
        drop: Whether columns may be removed where validation shows that they harm, or which may.
        validate: Check the whole search on untouched rows, and add nothing unless it passes.
        output: "numeric" for finite floats, ready for a model; "table" for the kept columns as
            typed, and the features; "new" for the features alone; "categorical" for floats and
            categories, as LightGBM, XGBoost and CatBoost take them.
        n_jobs: Threads, as in scikit-learn. The plan does not depend on it.
        random_state: The seed of folds, samples and models.
        verbose: Whether to show progress. "auto" does on a terminal or in a notebook.

    Attributes:
        features_: A DataFrame of the features, best first: `name`, `formula`, `description`,
            `inputs`, `unit`, `interpretability`, `source` ("search", "knowledge", "user" or "kept")
            and `search_gain`. The last is its share of the gain that selection saw, which is
            optimistic. For a linear model, `stability` is the share of resamples that chose it.
        dropped_: The columns removed.
        validation_: A `Validation` with the gain on untouched rows; None if not validated.
        proxies_: A DataFrame of how well each feature predicts each `protected` column: its `name`,
            the `group` that it tells best from the rest, and the `auc`, from 0.5 for a guess to 1.
        split_: A sentence on how the rows were split, and why.
        columns_: A DataFrame of each column's `name`, `kind`, `concept`, `unit` and `note`.
        history_: A DataFrame of the best `score` so far, against `evaluations` and `seconds`. An
            error is negated, so higher is better.
        tradeoff_: A DataFrame of the feature sets that no other beats on `score`,
            `interpretability` and `size` at once, each with its `plan`. A long list is thinned.
        plan_: The `Plan`, which is everything that `transform` needs, and nothing of the search.
        agent_: The trained agent of "fetch" or "smart", which has `save(path)`; otherwise None.
        n_features_in_: The number of columns at fit.
        feature_names_in_: Their names, if X had names.
    """

    _result_type = Result

    def __init__(
        self,
        model: Any = "lightgbm",
        *,
        task: Literal["auto", "classification", "regression"] = "auto",
        scoring: Any = None,
        cv: Any = None,
        time: str | int | None = None,
        past: Past | None = None,
        related: Sequence[Related] | Database | None = None,
        strategy: Any = "auto",
        effort: Literal["quick", "normal", "thorough"] = "normal",
        time_limit: float | None = None,
        max_features: int = 20,
        max_order: int = 3,
        interpretability: float = 0.02,
        knowledge: bool | Sequence[str | PathLike[str]] = True,
        reasoner: Literal["builtin", "hermit"] = "builtin",
        columns: Mapping[str, Mapping[str, str]] | None = None,
        exclude: Sequence[str] | None = None,
        operators: Sequence[str | Operator] | None = None,
        formulas: Sequence[str] | None = None,
        drop: bool | Sequence[str] = True,
        validate: bool = True,
        output: Output = "numeric",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: int | Literal["auto"] = "auto",
        dictionary: Dictionary | None = None,
        keep: Given | None = None,
        ignore: Sequence[str] | None = None,
        label_span: Duration | None = None,
        horizon: Duration | None = None,
        split: Literal["auto", "random"] = "auto",
        protected: Sequence[str] | None = None,
    ) -> None:
        self.model = model
        self.task = task
        self.scoring = scoring
        self.cv = cv
        self.time = time
        self.past = past
        self.related = related
        self.strategy = strategy
        self.effort = effort
        self.time_limit = time_limit
        self.max_features = max_features
        self.max_order = max_order
        self.interpretability = interpretability
        self.knowledge = knowledge
        self.reasoner = reasoner
        self.columns = columns
        self.exclude = exclude
        self.operators = operators
        self.formulas = formulas
        self.drop = drop
        self.validate = validate
        self.output = output
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.dictionary = dictionary
        self.keep = keep
        self.ignore = ignore
        self.label_span = label_span
        self.horizon = horizon
        self.split = split
        self.protected = protected

    def fit(self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search for features. After Ctrl-C, the results hold the best so far, not validated.

        Args:
            X: A pandas, polars or Dask table, a DuckDB relation or an array. It may also be a
                `Question`, which brings its own target, time and tables. That, like a Dask table,
                is fitted on a sample of at most about 200,000 rows.
            y: The target, paired with the rows by position. A row with a blank is not searched.
            groups: A label for each row. One group is never on both sides of a split.
            sample_weight: Each row's weight in fits, scores, target means and the report's plots.
        """
        self._fit(X, y, groups, sample_weight)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None
    ) -> Any:
        """Search, and transform the training rows with target means and scores cross-fitted.

        `groups` and `sample_weight` are as in `fit`.
        """
        return self._training_table(self._fit(X, y, groups, sample_weight))

    def importance(
        self, X: Any, y: Any, tables: Tables = None, sample_weight: Any = None
    ) -> pd.DataFrame:
        """SHAP importance of the columns and the features, to the model trained on these rows.

        Any model but LightGBM needs the `shap` extra. One that predicts through a logarithm, as
        for a Poisson deviance, is explained on that scale. The model is fitted on a random three
        quarters of a sample, whatever the groups and the time, and explains rows of the rest.

        Args:
            tables: The other tables, as in `transform`.
            sample_weight: Weighs the fit and the mean.

        Returns:
            `name`, `generated` (a feature, not a column), `importance` (the mean absolute SHAP
            value) and its `share` of the total, most important first. A dropped column has 0.
        """
        result, table = self._fitted(), self._named(X)
        model, scoring = self._scored_by
        kind = "classification" if result.classes else "regression"
        settings = TaskSettings(
            model=model, task=kind, scoring=scoring, random_state=self.random_state
        )
        return importance(self.plan_, settings, table, y, self._tables_for(tables), sample_weight)

    def report(self, path: str | PathLike[str] | None = None) -> "Report":
        """Build one offline HTML page, which a notebook displays, and save it to any `path`."""
        from featwright.report.html import render

        report = render(self._fitted())
        if path is not None:
            report.save(path)
        return report

    def _fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Task[Settings]:
        started = time.time()
        settings = Settings(**self.get_params(deep=False))
        strategy = _strategy_of(self.strategy)
        if settings.n_jobs != 1:
            start_compiling()
        with progress_bar(self.verbose) as show:
            search = prepare(settings, X, y, groups, sample_weight)
            deadline = started + (self.time_limit or math.inf)
            monitor = Monitor(deadline, show, started, settings.max_features)
            interruption = None
            try:
                outcome = run(strategy, search.problem, monitor, validate=self.validate)
                while cleaner := _without_leaks_found(search, outcome):
                    search, monitor = cleaner, monitor.restarted()
                    outcome = run(strategy, search.problem, monitor, validate=self.validate)
            except KeyboardInterrupt as error:
                outcome, interruption = _best_so_far(search.problem, monitor), error
            result = conclude(
                search, outcome, monitor, strategy.name, interrupted=bool(interruption)
            )
        self._hold_result(result, search.task)
        self._scored_by = self.model, self.scoring
        self.agent_ = outcome.findings.agent if outcome.findings else None
        if interruption:
            raise interruption
        for caution in result.cautions:
            warn_caller(caution)
        for leak in result.leaks:
            warn_caller(leak, LeakWarning)
        return search.task

    def _publish(self, result: Result) -> None:
        super()._publish(result)
        self.features_: pd.DataFrame = result.features
        self.dropped_ = list(result.plan.dropped)
        self.validation_ = result.validation
        self.history_ = result.history
        self.tradeoff_ = result.tradeoff

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _strategy_of(strategy: Any) -> Strategy:
    if isinstance(strategy, Strategy) and not isinstance(strategy, type):
        return strategy
    check_choice("strategy", strategy, ["auto", *_PAPERS])
    return DefaultSearch() if strategy == "auto" else resolve_name(_PAPERS[strategy])()


def run(strategy: Strategy, problem: Problem, monitor: Monitor, *, validate: bool) -> SearchOutcome:
    if len(problem.data) < MIN_ROWS:
        message = f"A search needs {MIN_ROWS} rows and has {len(problem.data)}: nothing is added."
        warn_caller(message)
        return SearchOutcome(None, None, 0)
    with one_blas_thread, thread_warnings("ignore"):
        if validate:
            return search_and_validate(strategy, problem, monitor)
        # Only validation can show that a column harms. The papers' methods are run as published.
        sampled = (problem if strategy.name in _PAPERS else problem.dropping_only()).sampled()
        return SearchOutcome(strategy.search(sampled, monitor), None, len(sampled.data))


def _without_leaks_found(search: Prepared, outcome: SearchOutcome) -> Prepared | None:
    features = outcome.findings.chosen.feature_set.features if outcome.findings else ()
    return without_leaks_in(search, features) if features else None


def _best_so_far(problem: Problem, monitor: Monitor) -> SearchOutcome:
    """What an interrupted search had reached. Nothing has shown that any column should go."""
    trials = [replace(t, feature_set=FeatureSet(t.feature_set.features)) for t in monitor.leaders]
    findings = Findings(trials[0], trials[-1], tuple(trials)) if trials else None
    return SearchOutcome(findings, None, min(len(problem.data), problem.effort.rows))
