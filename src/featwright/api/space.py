"""What a search may build, from the user's settings and what the graph makes of the columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from featwright.api.columns import with_parts
from featwright.api.settings import Settings, as_list
from featwright.api.texts import list_columns, worded_columns
from featwright.data import Schema
from featwright.data.links import Links
from featwright.errors import InputError
from featwright.formulas import Formula, asked_for, canonical, choose, inputs, with_own
from featwright.kinds import Columns, Kind
from featwright.knowledge import understand
from featwright.plan.editing import read_formula
from featwright.search.models.user_settings import UserSettings
from featwright.search.problem import Space


def space_of(
    settings: Settings,
    schema: Schema,
    columns: Columns,
    hints: Mapping[str, Any],
    descriptions: Mapping[str, str],
    links: Links | None,
) -> Space:
    excluded = with_parts(schema, as_list(settings.exclude))
    if isinstance(settings.drop, bool | np.bool_):
        droppable = frozenset(schema.names if settings.drop else ()) - excluded
    else:
        droppable = with_parts(schema, as_list(settings.drop))
    understanding = understand(
        schema,
        columns,
        knowledge=settings.ontologies,
        overrides=hints,
        descriptions=descriptions,
        rules=settings.interpretability > 0,
        reasoner=settings.reasoner,
    )
    operators = with_own(as_list(settings.operators))
    formulas = [
        canonical(read_formula(text, schema, links, operators))
        for text in as_list(settings.formulas)
    ]
    choices = ["all"] if settings.operators is None else as_list(settings.operators)
    # Whoever allows the hour of a date means its local hour.
    implied = choose(["in_zone"] if understanding.zones else [])
    unread = excluded | {name for name, hint in hints.items() if hint.get("kind") == Kind.ID}
    return Space(
        understanding,
        operators=choose(choices) | implied,
        asked=asked_for(choices),
        excluded=excluded,
        droppable=droppable,
        formulas=tuple(dict.fromkeys(formulas)),
        text_columns=worded_columns(columns, schema.kinds, unread),
        lists=list_columns(columns, unread),
        max_features=settings.max_features,
        max_order=settings.max_order,
        interpretability=settings.interpretability,
    )


def within_settings(space: Space, kept: Sequence[Formula], own: UserSettings) -> Space:
    """Through a feature of a constrained column, the model could turn against its constraint."""
    for formula in (*kept, *space.formulas):
        if banned := space.excluded.intersection(inputs(formula)):
            raise InputError(
                f"The formula {str(formula)!r} uses {min(banned)!r}, which is excluded."
            )
        if constrained := own.constrained.intersection(inputs(formula)):
            raise InputError(
                f"The formula {str(formula)!r} uses {min(constrained)!r}, and could undo the "
                "model's monotone constraint on it. Remove one of the two."
            )
    droppable = frozenset() if own.by_position else space.droppable - own.constrained - own.declared
    there = set(map(canonical, kept))
    return replace(
        space,
        excluded=space.excluded | own.constrained,
        droppable=droppable,
        formulas=tuple(formula for formula in space.formulas if formula not in there),
    )
