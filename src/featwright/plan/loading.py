"""Read a plan from the JSON that `saving` writes, with every field checked."""

import json
import sys
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from types import NoneType
from typing import Any, get_args

import numpy as np
import pandas as pd

from featwright.data import ColumnSpec, Schema
from featwright.data.database.views import Evidence, ForeignKey, Reference, View
from featwright.data.links import (
    KEY_FORMS,
    DateOnly,
    Feed,
    Key,
    Link,
    Links,
    Stream,
    Wait,
    with_windows,
)
from featwright.data.timing import NO_DELAY, Timing, read_duration
from featwright.errors import InputError
from featwright.formulas import (
    OPERATORS,
    Call,
    Lookup,
    Operator,
    calls,
    evaluate,
    inputs,
    kind_of,
    parse,
    with_own,
)
from featwright.formulas.operators.dates import clock_changes
from featwright.kinds import Kind, Values
from featwright.migrations.pickles import plan_state
from featwright.migrations.plans import upgrade_plan
from featwright.plan.encoding import Encoding
from featwright.plan.lineage import AS_OF, Asked, Entities, Lineage
from featwright.plan.model import scores_of
from featwright.plan.saving import FORMAT, MAX_BYTES
from featwright.plan.training import SPLITS, Extent, Fingerprint, Histogram, Levels, Range, Training
from featwright.plan.value import (
    LINKS,
    Feature,
    ModelTerm,
    Output,
    P,
    PlanValue,
    Recipe,
    Status,
    check_features,
    is_text,
)

MAX_FEATURES = 10_000


def read(cls: type[P], path: str | PathLike[str], operators: Iterable[Operator] | None) -> P:
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the plan {path}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than a plan may be, which is {MAX_BYTES >> 20} MiB.")
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a plan, or is damaged: it is not valid JSON ({str(error)[:100]})."
        ) from error
    return from_json(cls, data, operators, str(path))


def from_json(
    cls: type[P], data: Any, operators: Iterable[Operator] | None, name: str = "The plan"
) -> P:
    known = with_own(operators)
    _check_usable(data, known, name)
    try:
        plan = cls(**_fields(upgrade_plan(data), known))
        _try_out(plan)
        _check_recipe(plan)
    except InputError as error:
        raise InputError(f"{name} is damaged. {error}") from error
    return plan


def from_pickle(state: dict[str, Any]) -> PlanValue:
    state = plan_state(state, built_in=OPERATORS)
    return from_json(PlanValue, state["plan"], state["operators"], "The pickled plan")


def _check_usable(data: Any, known: Mapping[str, Operator], name: str) -> None:
    version = data.get("featwright_plan") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(f"{name} is not a Featwright plan. `featwright fit` writes one.")
    if version > FORMAT:
        raise InputError(
            f"{name} has format {version}, from a newer Featwright: this one reads up to format "
            f"{FORMAT}. Run: pip install --upgrade featwright"
        )
    own, features = data.get("own_operators"), data.get("features")
    if isinstance(own, list) and (absent := [o for o in own if str(o) not in known]):
        raise InputError(
            f"{name} uses your own operator {absent[0]!r}. Supply it with "
            "Plan.load(path, operators=[...]), or with --operators MODULE."
        )
    if isinstance(features, list) and len(features) > MAX_FEATURES:
        raise InputError(f"{name} has {len(features):,} features; the limit is {MAX_FEATURES:,}.")


def _fields(data: dict[str, Any], operators: Mapping[str, Operator]) -> dict[str, Any]:
    schema = Schema.from_json(_get(data, "schema", dict))
    features = tuple(_feature(item, operators) for item in _list(data, "features", dict))
    training = _get(data, "training", dict)
    timing = _timing(_get(training, "timing", dict))
    links = _links(_get(data, "links", dict), schema, timing) if "links" in data else None
    leaves = with_windows(schema, (feature.formula for feature in features), links)
    check_features(features, leaves)
    texts = {spec.name: not spec.numeric for spec in schema if spec.kind.usable}
    texts |= {feature.name: is_text(feature.formula, leaves) for feature in features}
    encodings, extents, states = (_get(data, k, dict) for k in ("encodings", "extents", "states"))
    fitted = [call for f in features for call in calls(f.formula) if call.operator.fit]
    return {
        "schema": schema,
        "features": features,
        "links": links,
        "lineage": _lineage(_get(data, "lineage", dict), links) if "lineage" in data else None,
        "recipe": _recipe(_get(data, "recipe", dict), operators) if "recipe" in data else None,
        "dropped": _column_names(data, "dropped", schema),
        "output": _choice(data, "output", get_args(Output)),
        "status": _choice(data, "status", get_args(Status)),
        "target_name": _get(data, "target", str, NoneType),
        "summary": _get(data, "summary", dict),
        "states": {call: _state(_get(states, str(call), dict), call, leaves) for call in fitted},
        "encodings": {n: _encoding(_get(encodings, n, dict), text) for n, text in texts.items()},
        "extents": {name: _extent(_get(extents, name, dict), name, schema) for name in extents},
        "training": _training(training, timing, schema, texts),
    }


def _recipe(data: dict[str, Any], operators: Mapping[str, Operator]) -> Recipe:
    terms = (
        ModelTerm(
            _feature(_get(each, "feature", dict), operators),
            *(float(_get(each, key, float)) for key in ("importance", "stability")),
        )
        for each in _list(data, "terms", dict)
    )
    signs, power = _get(data, "monotone", dict), float(_get(data, "power", float))
    _require(all(type(sign) is int and abs(sign) == 1 for sign in signs.values()), "monotone")
    _require(power == 0 or 1 <= power <= 2, "power")
    return Recipe(
        terms=tuple(terms),
        link=_choice(data, "link", LINKS),
        power=power,
        monotone=signs,
        protected=tuple(_list(data, "protected", str)),
        exposure=_get(data, "exposure", str, NoneType),
        is_scorecard=_get(data, "is_scorecard", bool),
    )


def _check_recipe(plan: PlanValue) -> None:
    """It must describe the features that the plan has."""
    if recipe := plan.recipe:
        classes = len(plan.training.classes or ())
        outputs = classes if classes > 2 else 1
        link = "softmax" if classes > 2 else "logit" if classes else None
        _require(recipe.link == (link or ("log" if recipe.power else "identity")), "link")
        sizes = [len(score.effects) for score in scores_of(plan)]
        _require(sizes == [len(recipe.terms)] * outputs, "terms")
        for term in recipe.terms:
            kind_of(term.feature.formula, plan.leaves.kinds)


def _timing(data: dict[str, Any]) -> Timing:
    label_span, horizon, past_age = (
        read_duration(_get(data, name, str, NoneType), name)
        for name in ("label_span", "horizon", "past_age")
    )
    return Timing(label_span, horizon, past_age, _zone(data), _get(data, "calendar", bool))


def _zone(data: dict[str, Any]) -> str:
    if zone := _get(data, "zone", str):
        clock_changes(zone)  # it refuses one that does not exist
    return zone


def _training(
    data: dict[str, Any], timing: Timing, schema: Schema, texts: Mapping[str, bool]
) -> Training:
    classes = _get(data, "classes", list, NoneType) and _list(data, "classes", str)
    histograms = _get(data, "histograms", dict)
    return Training(
        classes=None if classes is None else tuple(classes),
        time=_get(data, "time", str, NoneType),
        timing=timing,
        split=_choice(data, "split", SPLITS),
        owners=tuple(_list(data, "owners", str)),
        model=_get(data, "model", str, NoneType),
        scoring=_get(data, "scoring", str, NoneType),
        withheld=tuple(_list(data, "withheld", str)),
        one_hot=_get(data, "one_hot", bool),
        fingerprint=_fingerprint(_get(data, "fingerprint", dict, NoneType), schema),
        histograms={
            name: _histogram(_get(histograms, name, dict), texts[name])
            for name in histograms
            if name in texts
        },
    )


def _histogram(data: dict[str, Any], text: bool) -> Histogram:
    bands, counts = _list(data, "bands", str if text else float), _list(data, "counts", int)
    _require(bands == sorted(set(bands)), "bands")
    _require(len(counts) == len(bands) + 2, "counts")
    _require(min(counts) >= 0 and 0 < max(counts) < 2**53, "counts")
    return Histogram(tuple(bands), tuple(counts))


def _links(data: dict[str, Any], schema: Schema, timing: Timing) -> Links:
    time = _get(data, "time", str, NoneType)
    _require(time is None or (time in schema and schema[time].numeric), "time")
    tables: dict[str, Link] = {}
    for item in _list(data, "tables", dict):
        link = _link(item)
        # A parent comes first, which also rules out a ring.
        _require(link.name not in tables and link.parent in (None, *tables), "parent")
        _require(bool(link.parent) or all(key.theirs in schema for key in link.keys), "keys")
        for date in filter(None, [link.time, *(wait.date for wait in link.waits)]):
            _require(time is not None and link.spec(date).numeric, "time")
        tables[link.name] = link
    feeds = tuple(_feed(item, tables) for item in _list(data, "feeds", dict))
    return Links(tuple(tables.values()), None if time is None else schema[time], timing, feeds)


def _lineage(data: dict[str, Any], links: Links | None) -> Lineage:
    asked, entities = (_get(data, key, dict, NoneType) for key in ("asked", "entities"))
    _require((asked is None) == (entities is None), "entities")
    drift = _get(data, "drift", dict)
    lineage = Lineage(
        dialect=_get(data, "dialect", str),
        schema=_get(data, "schema", str, NoneType),
        views=tuple(map(_view, _list(data, "views", dict))),
        keys=tuple(map(_foreign_key, _list(data, "keys", dict))),
        asked=None if asked is None else _asked(asked),
        entities=None if entities is None else _entities(entities),
        drift={formula: float(_get(drift, formula, float)) for formula in drift},
    )
    if lineage.entities:
        read = (
            link.name for each in (links, lineage.entities.links) if each for link in each.tables
        )
        _require({view.name for view in lineage.views}.issuperset(read), "views")
    return lineage


def _asked(data: dict[str, Any]) -> Asked:
    given, last = _get(data, "corrections", dict), _get(data, "last_cutoff", str)
    _require(pd.notna(pd.to_datetime(last, format="ISO8601", errors="coerce")), "last_cutoff")
    return Asked(
        entity=_get(data, "entity", str),
        target=_get(data, "target", str),
        among=_get(data, "among", str, NoneType),
        every=_get(data, "every", str, NoneType),
        corrections={key: _get(given, key, dict) for key in ("links", "times", "overwritten")},
        last_cutoff=last,
    )


def _entities(data: dict[str, Any]) -> Entities:
    view, own = _view(_get(data, "view", dict)), _link(_get(data, "own", dict))
    among, links = _get(data, "among", str, NoneType), _get(data, "links", dict, NoneType)
    keys = Schema((AS_OF, *(ColumnSpec(name, Kind.ID) for name in view.columns)))
    entities = Entities(
        view=view,
        key=_choice(data, "key", tuple(view.columns)),
        is_listed=_get(data, "is_listed", bool),
        own=own,
        among=None if among is None else parse(among, saved=True),
        links=None if links is None else _links(links, keys, NO_DELAY),
    )
    if entities.among:
        leaves = with_windows(entities.schema, [entities.among], entities.links)
        _require(kind_of(entities.among, leaves.kinds) is Kind.BOOLEAN, "among")
    return entities


def _view(data: dict[str, Any]) -> View:
    columns = {
        _get(each, "name", str): Reference(
            _get(each, "column", str), tuple(map(_foreign_key, _list(each, "path", dict)))
        )
        for each in _list(data, "columns", dict)
    }
    time = _get(data, "time", str, NoneType)
    _require(bool(columns) and time in (None, *columns), "columns")
    return View(
        _get(data, "name", str),
        _get(data, "table", str),
        columns,
        time,
        _get(data, "is_time_given", bool),
    )


def _foreign_key(data: dict[str, Any]) -> ForeignKey:
    names = {key: _get(data, key, str) for key in ForeignKey._fields[:4]}
    source: Any = _choice(data, "source", get_args(Evidence))
    _require(len(numeric := _list(data, "numeric", bool)) == 2, "numeric")
    matched = float(_get(data, "matched", float))
    return ForeignKey(**names, matched=matched, source=source, numeric=(numeric[0], numeric[1]))


def _feed(data: dict[str, Any], tables: Mapping[str, Link]) -> Feed:
    stream = _get(data, "stream", dict)
    link = tables[_choice(stream, "table", tuple(name for name in tables if tables[name].time))]
    by, column = tuple(_list(stream, "by", str)), link.spec(_get(stream, "column", str)).name
    keys, fewest = _get(data, "keys", int), _get(data, "fewest_keys", int)
    _require(0 < fewest <= keys < 2**53, "keys")
    return Feed(Stream(link.name, by, column), float(_get(data, "silence", float)), keys, fewest)


def _link(data: dict[str, Any]) -> Link:
    keys = [
        Key(_get(key, "theirs", str), _get(key, "ours", str), _choice(key, "form", KEY_FORMS))
        for key in _list(data, "keys", dict)
    ]
    return Link(
        name=_get(data, "name", str),
        parent=_get(data, "parent", str, NoneType),
        keys=tuple(keys),
        time=_get(data, "time", str, NoneType),
        is_lookup=_get(data, "is_lookup", bool),
        columns=Schema.from_json(data).specs,
        afterwards=tuple(_list(data, "afterwards", str)),
        waits=tuple(
            Wait(_get(each, "column", str), _get(each, "date", str))
            for each in _list(data, "waits", dict)
        ),
        date_only=tuple(
            DateOnly(_get(each, "column", str), _zone(each), _get(each, "on_every_row", bool))
            for each in _list(data, "date_only", dict)
        ),
    )


def _feature(data: dict[str, Any], operators: Mapping[str, Operator]) -> Feature:
    bounds = _get(data, "bounds", list, NoneType) and _list(data, "bounds", float)
    _require(bounds is None or (len(bounds) == 2 and bounds[0] <= bounds[1]), "bounds")
    return Feature(
        name=_get(data, "name", str),
        formula=parse(_get(data, "formula", str), operators, saved=True),
        description=_get(data, "description", str),
        unit=_get(data, "unit", str, NoneType),
        interpretability=_get(data, "interpretability", float),
        source=_get(data, "source", str),
        bounds=(float(bounds[0]), float(bounds[1])) if bounds else None,
        as_written=_get(data, "as_written", bool),
    )


def _state(data: dict[str, Any], call: Call, schema: Schema) -> Any:
    if call.operator.family == "text" and call.operator.name in OPERATORS:
        return _word_weights(_get(data, "value", dict))
    if "value" in data:
        return data["value"]
    values = np.array(_list(data, "values", float, NoneType), dtype=np.float64)
    keys = _list(data, "keys", list)
    _require(bool(keys) and all(len(key) == len(values) for key in keys), "keys")
    texts = [is_text(key, schema) for key in call.keys]
    if len(texts) != len(keys):
        _require(call.operator.name not in OPERATORS, "keys")
        texts = [any(isinstance(cell, str) for cell in key) for key in keys]
    default = _get(data, "default", float, NoneType)
    return Lookup(tuple(map(_key, keys, texts)), values, np.nan if default is None else default)


def _word_weights(data: dict[str, Any]) -> dict[str, Any]:
    words = _get(data, "words", dict)
    _list({"words": list(words.values())}, "words", float)
    return {"base": _get(data, "base", float), "words": words}


def _key(cells: list[Any], text: bool) -> Values:
    _list({"keys": cells}, "keys", str if text else float, NoneType)
    return np.array(cells, dtype=object if text else np.float64)


def _encoding(data: dict[str, Any], text: bool) -> Encoding:
    levels = tuple(_list(data, "levels", str)) if text else _get(data, "levels", NoneType)
    one_hot = _get(data, "one_hot", bool)
    _require(len(set(levels)) == len(levels) if text else not one_hot, "levels")
    spells_signs = _get(data, "spells_signs", bool)
    return Encoding(float(_get(data, "fill", float)), levels, one_hot, spells_signs)


def _extent(data: dict[str, Any], name: str, schema: Schema) -> Extent:
    _require(name in schema and schema[name].kind.usable, "extents")
    if schema[name].kind is Kind.CATEGORY:
        known = _list(data, "known", float if schema[name].numeric else str)
        return Levels(tuple(known), float(_get(data, "rare", float)))
    low, high = (float(_get(data, key, float)) for key in ("low", "high"))
    _require(schema[name].kind is not Kind.DATE or max(abs(low), abs(high)) < 2**63, "extents")
    return Range(low, high)


def _fingerprint(data: dict[str, Any] | None, schema: Schema) -> Fingerprint | None:
    if data is None:
        return None
    columns = _column_names(data, "columns", schema)
    head, lowest = (tuple(_list(data, key, int)) for key in ("head", "lowest"))
    _require(bool(columns) and all(0 <= item < 2**48 for item in head + lowest), "fingerprint")
    return Fingerprint(columns, head, lowest)


def _try_out(plan: PlanValue) -> None:
    """Only its operator knows what a state should look like, so run each feature on blank rows."""
    for feature in plan.features:
        if any(call.operator.name not in OPERATORS for call in calls(feature.formula)):
            continue  # the user's own may never have met a blank
        specs = [plan.leaves[name] for name in inputs(feature.formula)]
        blanks = {spec.name: np.full(2, np.nan if spec.numeric else None) for spec in specs}
        try:
            evaluate(feature.formula, blanks, plan.states)
        except InputError as error:
            raise InputError(f"Feature {feature.name!r} cannot be computed.") from error


def _is(value: Any, types: tuple[type, ...]) -> bool:
    if float in types and type(value) in (int, float):
        return abs(value) <= sys.float_info.max
    return type(value) in types


def _require(holds: bool, key: str) -> None:
    if not holds:
        raise InputError(f"Its field {key!r} is absent, or holds something that it cannot.")


def _get(data: dict[str, Any], key: str, *types: type) -> Any:
    _require(key in data and _is(data[key], types), key)
    return data[key]


def _list(data: dict[str, Any], key: str, *types: type) -> list[Any]:
    _require(all(_is(item, types) for item in _get(data, key, list)), key)
    return data[key]


def _choice(data: dict[str, Any], key: str, choices: tuple[str, ...]) -> str:
    _require(_get(data, key, str) in choices, key)
    return data[key]


def _column_names(data: dict[str, Any], key: str, schema: Schema) -> tuple[str, ...]:
    _require(all(name in schema for name in _list(data, key, str)), key)
    return tuple(data[key])
