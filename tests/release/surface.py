"""What a program can rely on, as plain values: names, parameters, flags and the keys of JSON."""

import contextlib
import dataclasses
import inspect
import io
import json

import typer
from release.tables import visits

import featwright
from featwright.cli import app, main
from featwright.formulas import OPERATORS, Lookup


def surface(folder):
    public = {name: getattr(featwright, name) for name in featwright.__all__} | {"Lookup": Lookup}
    X, y = visits()
    search = featwright.FeatureSearch("linear", effort="quick").fit(X, y)
    return {
        "bases": {name: _bases(each) for name, each in public.items() if inspect.isclass(each)},
        "calls": dict(_calls(public)),
        "commands": _commands(),
        "operators": {name: [each.family, each.symbol] for name, each in OPERATORS.items()},
        "attributes": _attributes(search),
        "json": _json_keys(X.assign(spend=y), folder),
    }


def _bases(kind):
    bases = [base.__name__ for base in kind.__mro__]
    return [name for name in bases if not name.startswith("_")]


def _calls(public):
    for name, each in public.items():
        if not (inspect.isclass(each) and issubclass(each, Exception)):
            yield name, _parameters(each)
        for method, function in inspect.getmembers(each, inspect.isroutine):
            is_ours = (getattr(function, "__module__", "") or "").startswith("featwright")
            if is_ours and not method.startswith("_"):
                yield f"{name}.{method}", _parameters(function)


def _parameters(function):
    return [
        {"name": each.name, "kind": each.kind.name}
        | ({} if each.default is each.empty else {"default": repr(each.default)})
        for each in inspect.signature(function).parameters.values()
    ]


def _commands():
    return {
        name: {
            flag: {
                "default": str(each.default),
                "required": each.required,
                "multiple": each.multiple,
                "takes_value": not getattr(each, "is_flag", False),
            }
            for each in command.params
            for flag in (*each.opts, *each.secondary_opts)
        }
        for name, command in typer.main.get_command(app).commands.items()
    }


def _attributes(search):
    def public(value):
        return [name for name in dir(value) if not name.startswith("_")]

    tables = ("features_", "columns_", "history_", "tradeoff_")
    return {
        "FeatureSearch": [name for name in vars(search) if not name.startswith("_")],
        "Plan": public(search.plan_),
        "Feature": public(search.plan_.features[0]),
        "Report": public(search.report()),
        "validation_": [each.name for each in dataclasses.fields(search.validation_)],
        **{name: list(getattr(search, name)) for name in tables},
    }


def _json_keys(table, folder):
    file, plan = str(folder / "visits.csv"), folder / "plan.json"
    table.to_csv(file, index=False)
    fit = ["fit", file, "-t", "spend", "--model", "linear", "--effort", "quick", "-o", str(plan)]
    documents = {"inspect": _printed(["inspect", file]), "fit": _printed(fit)}
    saved = json.loads(plan.read_text(encoding="utf-8"))
    # Beneath these, the keys are the table's own names.
    documents["plan"] = saved | dict.fromkeys(("encodings", "extents", "states"))
    return {name: sorted(set(_paths(document))) for name, document in documents.items()}


def _printed(arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
        main([*arguments, "--json"])
    return json.loads(out.getvalue())


def _paths(value, above=""):
    if isinstance(value, list):
        for item in value:
            yield from _paths(item, f"{above}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{above}.{key}"
            yield from _paths(item, f"{above}.{key}")
