"""The options of `fit --readable`: the estimator that they ask for, and what it writes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from featwright.cli.console import tell
from featwright.cli.options import Many, column_name, option
from featwright.errors import InputError, check_choice

if TYPE_CHECKING:
    import pandas as pd

    from featwright.api.question import Question
    from featwright.api.readable.estimators import ReadableClassifier, ReadableRegressor
    from featwright.results import ModelResult

    Readable = ReadableClassifier | ReadableRegressor

PANEL = "A readable model"
LINKS = ("auto", "identity", "log")
_SIGNS = {"up": 1, "down": -1}
_OF_REGRESSION = ("loss", "power", "link", "exposure")
_SCALE = ("points", "odds", "doubling")

IsReadable = Annotated[
    bool, option(PANEL, "Fit a model of a few terms, not features.", "--readable")
]
MaxTerms = Annotated[int | None, option(PANEL, "A ceiling, by default 12.", metavar="N")]
Monotone = Annotated[
    Many, option(PANEL, "Hold an effect to one direction: income=down.", metavar="COL=up|down")
]
Loss = Annotated[str | None, option(PANEL, "squared, poisson, gamma or tweedie.", metavar="NAME")]
Power = Annotated[float | None, option(PANEL, "Tweedie's, from 1 to 2.", metavar="P")]
Exposure = Annotated[
    str | None, option(PANEL, "What the target is a total over, such as years.", metavar="COL")
]
Scorecard = Annotated[
    Path | None, option(PANEL, "Save the scorecard as a .csv or .parquet table.", metavar="FILE")
]
ScorecardPlan = Annotated[Path | None, option(PANEL, "Save it as a plan.", metavar="FILE")]
Points = Annotated[float | None, option(PANEL, "The score at those --odds: 600.", metavar="N")]
Odds = Annotated[float | None, option(PANEL, "Against the second class: 50.", metavar="N")]
Doubling = Annotated[float | None, option(PANEL, "The points that double them: 20.", metavar="N")]


@dataclass(frozen=True)
class ModelOptions:
    """Each is None unless it was given, and has the name of its option."""

    max_terms: int | None
    monotone: Many
    loss: str | None
    power: float | None
    link: str | None
    exposure: str | None
    scorecard: Path | None
    scorecard_plan: Path | None
    points: float | None
    odds: float | None
    doubling: float | None

    def given(self, *names: str) -> dict[str, Any]:
        """Those of these that were given, or else of all."""
        values = {name: getattr(self, name) for name in names or (f.name for f in fields(self))}
        return {name: value for name, value in values.items() if value not in (None, [])}

    @property
    def scale(self) -> dict[str, float]:
        return self.given(*_SCALE)

    def check(self, *, is_readable: bool, of_search: Mapping[str, Any], has_report: bool) -> None:
        """Refuse what does not apply. `of_search` has the options that only a search takes."""
        if not is_readable:
            if given := self.given():
                raise InputError(f"{_flag(*given)} is for a readable model. Add --readable.")
            return
        if given := {name: value for name, value in of_search.items() if value}:
            instead = {
                "max_features": " Give --max-terms.",
                "features_out": " For its predictions, save the plan and run `featwright apply`.",
            }
            hint = instead.get(next(iter(given)), "")
            raise InputError(f"{_flag(*given)} is for a search of features, not --readable.{hint}")
        if self.power is not None and self.loss != "tweedie":
            raise InputError("--power is for --loss tweedie.")
        if self.scale and not (self.scorecard or self.scorecard_plan or has_report):
            raise InputError(
                f"{_flag(*self.scale)} scales a scorecard. Ask for one with --scorecard, "
                "--scorecard-plan or --report."
            )
        from featwright.api.readable.scorecard import Scale

        Scale(**{"points": 600, "odds": 50, "doubling": 20} | self.scale)

    def estimator(
        self, table: pd.DataFrame, target: str, question: Question | None, settings: dict[str, Any]
    ) -> Readable:
        """`settings` are those of a search, and say the task if the user did."""
        from featwright.api.readable.estimators import ReadableClassifier, ReadableRegressor

        if question and self.exposure:
            raise InputError(
                "A question's target covers the same span on every row: no --exposure."
            )
        own = {name: value for name, value in settings.items() if name not in ("task", "drop")}
        own |= self.given("max_terms") | {"monotone": self._signs(table, target)}
        if not self._is_classification(table[target], question, settings):
            if unused := self.given("points", "odds"):
                raise InputError(f"{_flag(*unused)} is for a target of two classes.")
            return ReadableRegressor(**own | self.given("loss", "power", "link"))
        if given := self.given(*_OF_REGRESSION):
            raise InputError(f"{_flag(*given)} is for regression, and {target!r} holds classes.")
        return ReadableClassifier(**own)

    def write_scorecard(self, model: Readable) -> None:
        from featwright.data.files.writing import write_table

        if self.scorecard:
            table = model.scorecard(**self.scale)
            table["effect"] = [float(f"{each:.7g}") for each in table["effect"]]
            write_table([dict(table.items())], self.scorecard, made=list(table.columns))
            tell(f"Wrote the scorecard to {self.scorecard}")

    def write_scorecard_plan(self, model: Readable) -> None:
        if self.scorecard_plan:
            model.scorecard_plan(**self.scale).save(self.scorecard_plan)
            tell(f"Wrote the scorecard's plan to {self.scorecard_plan}")

    def tell_direction(self, model: Readable) -> None:
        from featwright.report.model import score_direction
        from featwright.report.wording import printable

        direction = score_direction(model.plan_, self.doubling or 1)
        if direction and (self.scorecard or self.scorecard_plan):
            tell(printable(direction))

    def _signs(self, table: pd.DataFrame, target: str) -> dict[str, int]:
        signs: dict[str, int] = {}
        for item in self.monotone or ():
            given, _, way = item.rpartition("=")
            if not given or (sign := _SIGNS.get(way.strip().lower())) is None:
                raise InputError(f"--monotone takes COLUMN=up or COLUMN=down, not {item!r}.")
            if (name := column_name(given, table)) == target:
                raise InputError(f"--monotone takes an input, and {name!r} is the target.")
            if signs.setdefault(name, sign) != sign:
                raise InputError(f"--monotone has {name!r} going both up and down.")
        return signs

    def _is_classification(
        self, y: pd.Series, question: Question | None, settings: Mapping[str, Any]
    ) -> bool:
        from featwright.api.target import read_target
        from featwright.search.metrics import task_of_scoring

        task = settings.get("task", "auto")
        check_choice("task", task, ("auto", "classification", "regression"))
        if task != "auto":
            return bool(task == "classification")
        if question:
            return question.is_condition
        # A count of claims can look like classes.
        if self.given(*_OF_REGRESSION) and y.dtype.kind in "iuf":
            return False
        kind: Any = task_of_scoring(settings.get("scoring")) or "auto"
        return bool(read_target(y, len(y), kind, str(y.name))[0].classes)


def _flag(name: str, *_: str) -> str:
    """The first of some options, as it is typed."""
    return f"--{name.replace('_', '-')}"


def as_json(result: ModelResult) -> dict[str, Any]:
    recipe = result.plan.recipe
    assert recipe
    tables = ("terms", "effects", "calibration", "proxies", "columns")
    return {
        "target": result.target,
        "task": "classification" if result.classes else "regression",
        "classes": result.classes,
        "link": result.link,
        "base": [each.base for each in result.outputs],
        "exposure": recipe.exposure,
        "monotone": dict(recipe.monotone),
        "rows": result.rows,
        "seconds": result.seconds,
        "status": result.plan.status,
        "validation": result.price and asdict(result.price),
        **{name: getattr(result, name).to_dict("records") for name in tables},
        "leaks": result.leaks,
        "split": result.split,
        "notes": result.notes,
    }
