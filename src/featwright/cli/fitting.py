"""Running a search on a table that was read from a file."""

import sys
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from featwright.api.plan import Plan
from featwright.cli.apply import check_names_are_free
from featwright.cli.console import tell, warn
from featwright.cli.options import Many, column_name, column_names
from featwright.cli.outputs import Outputs
from featwright.data.files.writing import Columns, narrow_types, write_table
from featwright.data.related import Past
from featwright.errors import InputError, LeakWarning
from featwright.formulas import Banned, Operator, uses_target


@dataclass(frozen=True)
class Roles:
    """What each column of the file is for."""

    target: str
    groups: str | None
    weights: str | None
    inputs: list[str]
    ignored: list[str]

    @classmethod
    def of(
        cls, table: pd.DataFrame, target: str, groups: str | None, weights: str | None, ignore: Many
    ) -> "Roles":
        target = column_name(target, table)
        groups, weights = (name and column_name(name, table) for name in (groups, weights))
        if target in (groups, weights):
            raise InputError(f"Column {target!r} cannot be the target and the groups or weights.")
        inputs = [name for name in table.columns if name not in (target, groups, weights)]
        ignored = [name for name in dict.fromkeys(column_names(ignore, table)) if name in inputs]
        if len(ignored) == len(inputs):
            raise InputError(
                f"The table has no column left to predict {target!r} from. "
                "If all its cells were read as one column, give the --separator."
            )
        return cls(target, groups, weights, inputs, ignored)

    def input(self, name: str) -> str:
        if name not in self.inputs:
            raise InputError(
                f"Column {name!r} is no input of the search: "
                "it is the target, the groups or the weights."
            )
        return name

    def past(self, table: pd.DataFrame, by: Many, horizon: str | None, outcomes: Many) -> Past:
        """Each item of `by` is one entity, of one column or several with commas between."""
        entities = [[*map(self.input, column_names([item], table))] for item in by or ()]
        return Past(entities, horizon, [*map(self.input, column_names(outcomes, table))])

    def hints(self, hints: Mapping[str, dict[str, str]]) -> dict[str, dict[str, str]]:
        if "kind" in hints.get(self.target, {}):
            raise InputError(f"{self.target!r} is the target: say what it is with --task.")
        return self.own(hints)

    def own(self, by_column: Mapping[str, Any]) -> dict[str, Any]:
        return {name: said for name, said in by_column.items() if name in self.inputs}


def allowed_operators(allow: Many, ban: Many, own: list[Operator]) -> list[Any] | None:
    if not (allow or ban or own):
        return None
    known = {operator.name: operator for operator in own}

    def named(items: Many) -> list[str | Operator]:
        names = [name.strip() for item in items or () for name in item.split(",")]
        return [known.get(name, name) for name in names]

    return [*(named(allow) or ["all"]), *own, *map(Banned, named(ban))]


def strategy_setting(name: str | None, policy: Path | None) -> Any:
    if policy is None:
        return name
    from featwright import Fetch, Smart

    if name not in ("fetch", "smart"):
        raise InputError("--policy needs --strategy fetch or --strategy smart.")
    start = "shipped" if str(policy) == "shipped" and not policy.is_file() else policy
    return Fetch(policy=start) if name == "fetch" else Smart(policy=start)


def search_table(
    table: pd.DataFrame, roles: Roles, settings: dict[str, Any], outputs: Outputs
) -> None:
    from featwright.api.feature_search import FeatureSearch

    search = FeatureSearch(**settings)
    groups, weights = (table[name] if name else None for name in (roles.groups, roles.weights))
    data = table[roles.inputs], table[roles.target], groups, weights
    try:
        with warnings.catch_warnings():
            if sys.stdout.isatty() and not outputs.as_json:  # the summary shows them there
                warnings.simplefilter("ignore", LeakWarning)
            search.fit(*data)
    except KeyboardInterrupt:
        if hasattr(search, "result_"):
            warn("This is the best plan so far, and it is not validated.")
            outputs.write_plan(search.result_, search.plan_)
        raise
    plan = outputs.picked(search.result_, search.plan_)

    def features() -> None:
        if outputs.features:
            write_features(outputs.features, table, _training_features(plan, search, data))

    def report() -> None:
        if outputs.report:
            search.report(outputs.report)
            tell(f"Wrote the report to {outputs.report}")

    outputs.write_plan(search.result_, plan, features, report)


def _training_features(plan: Plan, search: Any, data: tuple[Any, ...]) -> pd.DataFrame:
    """What `fit_transform` gives, but for any plan of the search, and with blanks left blank."""
    from featwright.api.settings import Settings
    from featwright.api.setup import prepare

    if not plan.links and not any(uses_target(feature.formula) for feature in plan.features):
        return plan.transform(data[0], "new")
    setup = prepare(Settings(**search.get_params(deep=False)), *data)
    return setup.training_table(plan, data[0], "new")


def write_features(path: Path, table: pd.DataFrame, features: pd.DataFrame) -> None:
    check_names_are_free(features.columns, table.columns)
    whole = pd.concat([table, features], axis=1)
    write_table([whole], path, Columns(list(features.columns), narrow_types(table)))
    tell(f"Wrote the table and its features to {path}")
