"""What the manual lets a program rely on: names, parameters, attributes, flags and keys of JSON.

The lists below hold what the manual shows, and no more. For a new release, add what its manual
adds, and record the result with that release's source on the path:

    PYTHONPATH=RELEASE/src:tests python -m release.surface tests/release/COMMIT
"""

import contextlib
import inspect
import io
import json
import pkgutil
import sys
import tempfile
import tomllib
from pathlib import Path

import typer
from release.tables import customers, shop_tables, visits

from featwright import FeatureSearch, Fetch, Formulas, Smart, evaluate
from featwright.cli import app, main
from featwright.formulas import OPERATORS

NAMES = """
    FeatureSearch Formulas evaluate Plan Past Related read_table Operator Fetch RandomSearch Smart
    FeatwrightError FeatwrightWarning LeakWarning formulas.Lookup
"""
PARAMETERS = {
    "FeatureSearch": """
        model task scoring cv time past related strategy effort time_limit max_features max_order
        interpretability knowledge reasoner columns dictionary ignore exclude operators formulas
        keep drop validate output n_jobs random_state verbose
    """,
    "FeatureSearch.fit": "X y groups sample_weight",
    "FeatureSearch.fit_transform": "X y groups sample_weight",
    "FeatureSearch.transform": "X tables",
    "FeatureSearch.importance": "X y",
    "FeatureSearch.report": "path",
    "Formulas": "formulas model task time past related output random_state columns operators",
    "Formulas.fit": "X y groups sample_weight tables",
    "Formulas.fit_transform": "X y groups sample_weight tables",
    "Formulas.transform": "X tables",
    "evaluate": "plan X y model time scoring tables",
    "Plan.load": "path operators",
    "Plan.save": "path",
    "Plan.transform": "X output tables",
    "Plan.transform_row": "row output tables",
    "Plan.output_names": "",
    "Plan.to_sql": "table dialect tables output keys",
    "Plan.to_python": "",
    "Plan.edit": "remove rename add restore",
    "Past": "by horizon outcomes",
    "Related": "name table on time parent",
    "read_table": "path sheet header separator encoding decimal dayfirst missing like",
    "Operator": "name function inputs output fit sql wording commutative interpretability concept",
    "Fetch": "epochs workers policy learning_rate discount clip entropy",
    "RandomSearch": "epochs workers",
    "Smart": """
        episodes policy steps picks evaluations epsilon_start epsilon_end discount learning_rate
        batch_size replay_size target_every
    """,
}
_FIGURES = "baseline engineered gain low high error_cut rows kept"
ATTRIBUTES = {
    "search": """
        features_ dropped_ validation_ columns_ history_ tradeoff_ plan_ agent_
        get_feature_names_out set_output
    """,
    "formulas": "plan_ get_feature_names_out",
    "plan": "features inputs status",
    "feature": "name formula bounds",
    "validation_": f"metric {_FIGURES} cut_short",
    "evaluation": f"{_FIGURES} features notes cautions report",
    "report": "html",
    "FETCH's agent_": "save curve",
    "SMART's agent_": "save",
}
COLUMNS = {
    "features_": "name formula description inputs unit interpretability search_gain source",
    "columns_": "name kind concept unit note",
    "history_": "evaluations seconds score",
    "tradeoff_": "score interpretability size plan",
    "importance": "name generated importance share",
    "evaluation.features": "name formula gain low high error_cut drift",
}
_READING = "--sheet --header --separator --encoding --decimal --dayfirst --monthfirst --missing"
_CORRECTIONS = "--kind --concept --unit --dictionary --knowledge --no-knowledge"
_LATER_ROWS = "--target --time --groups --weights --past --related --operators"
FLAGS = {
    "example": "",
    "inspect": f"--json --main {_CORRECTIONS} {_READING}",
    "fit": f"""
        --target -o --features-out --report --json --tradeoff --pick --model --task --scoring --cv
        --time --strategy --effort --time-limit --max-features --max-order --interpretability
        --reasoner --exclude --n-jobs --groups --weights --past --by --horizon --outcome --related
        --ignore --formula --keep --allow --ban --operators --no-drop --droppable --policy
        --no-validate --seed --scheduler --verbose --quiet {_CORRECTIONS} {_READING}
    """,
    "apply": f"-o --past --related --operators {_READING}",
    "show": "--operators",
    "export": "--to -o --table --tables --select --key --operators",
    "edit": "-o --remove --rename --add --restore --operators",
    "evaluate": f"--check --json --report --model --scoring --task --cv {_LATER_ROWS} {_READING}",
    "refit": f"-o --add --features-out {_LATER_ROWS} {_READING}",
    "pretrain": """
        -o --strategy --manifest --lessons --steps --epochs --tables --workers --generated --seed
        --checkpoint --n-jobs --scheduler
    """,
}
STATED_DEFAULTS = {
    "fit": "--n-jobs --seed",
    "export": "--table",
    "pretrain": "--lessons --steps --epochs --tables --workers --generated --seed --n-jobs",
}
KEYS = {
    "inspect --json": """
        rows notes columns proposals proposals.name proposals.formula proposals.description
        proposals.unit proposals.confidence
    """,
    "fit --json": "features dropped validation tradeoff columns leaks cautions notes",
    "evaluate --json": f"{_FIGURES} features notes cautions",
    "inspect --main": "orders.file orders.on orders.time lines.parent",
    "plan file": "states",
}


def surface(folder):
    """Each listed thing as it is today. One that is gone is left out."""
    holders, frames = _results()
    keys = {name: set(_paths(document)) for name, document in _documents(folder).items()}
    return {
        "names": {name: _bases(found) for name in NAMES.split() if (found := _imported(name))},
        "calls": {
            name: _parameters(found, shown.split())
            for name, shown in PARAMETERS.items()
            if (found := _imported(name))
        },
        "attributes": _present(ATTRIBUTES, lambda name, each: hasattr(holders[name], each)),
        "columns": _present(COLUMNS, lambda name, each: each in frames[name]),
        "keys": _present(KEYS, lambda name, each: each in keys[name]),
        "commands": _commands(),
        "operators": {name: [each.family, each.symbol] for name, each in OPERATORS.items()},
    }


def _present(lists, has):
    return {name: [e for e in shown.split() if has(name, e)] for name, shown in lists.items()}


def _imported(name):
    try:
        return pkgutil.resolve_name(f"featwright.{name}")
    except (ImportError, AttributeError):
        return None


def _bases(value):
    """Those that a program can name: the public ones, and those of other libraries."""
    return [
        base.__name__
        for base in getattr(value, "__mro__", ())[1:-1]
        if base.__name__ in NAMES.split()
        or base.__name__ in ("BaseEstimator", "TransformerMixin", "Exception", "Warning")
    ]


def _parameters(function, shown):
    """A parameter's position counts only if the manual shows all that come before it too."""
    every = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    order = []
    for each in every:
        if each.name not in shown or each.kind is each.KEYWORD_ONLY:
            break
        order.append(each.name)
    return {
        "order": order,
        "required": [p.name for p in every if p.default is p.empty and "VAR" not in p.kind.name],
        "defaults": {
            each.name: json.dumps(each.default)
            for each in every
            if each.name in shown and each.default is not each.empty
        },
        "keywords": [p.name for p in every if p.name in shown and p.kind is not p.POSITIONAL_ONLY],
    }


def _commands():
    commands = typer.main.get_command(app).commands
    return {name: _command(name, commands[name].params) for name in FLAGS if name in commands}


def _command(name, parameters):
    options = [each for each in parameters if each.param_type_name == "option"]
    by_flag = {flag: each for each in options for flag in (*each.opts, *each.secondary_opts)}
    stated = STATED_DEFAULTS.get(name, "").split()
    arguments = [each for each in parameters if each not in options]
    return {
        "arguments": len(arguments),
        "required_arguments": sum(each.required for each in arguments),
        "required": sorted(flag for flag, each in by_flag.items() if each.required),
        "flags": {flag: _use(by_flag[flag]) for flag in FLAGS[name].split() if flag in by_flag},
        "defaults": {flag: str(by_flag[flag].default) for flag in stated if flag in by_flag},
    }


def _use(option):
    if option.is_flag:
        return "switch"
    return "repeated" if option.multiple else "value"


def _results():
    """What holds each list of attributes, and each table."""
    X, y = visits()

    def searched(**settings):
        return FeatureSearch("linear", effort="quick", **settings).fit(X, y)

    search = searched()
    evaluation = evaluate(search.plan_, *visits(seed=1))
    holders = {
        "search": search,
        "formulas": Formulas(["a / b"]).fit(X),
        "plan": search.plan_,
        "feature": search.plan_.features[0],
        "validation_": search.validation_,
        "evaluation": evaluation,
        "report": search.report(),
        "FETCH's agent_": searched(strategy=Fetch(epochs=1, workers=2), validate=False).agent_,
        "SMART's agent_": searched(strategy=Smart(episodes=1), validate=False).agent_,
    }
    frames = {name: getattr(search, name, ()) for name in COLUMNS} | {
        "importance": search.importance(X[:40], y[:40]),
        "evaluation.features": evaluation.features,
    }
    return holders, frames


def _documents(folder):
    X, y = visits()
    file, plan = folder / "visits.csv", folder / "plan.json"
    X.assign(spend=y).to_csv(file, index=False)
    shop = folder / "shop"
    shop.mkdir()
    for name, table in (shop_tables() | {"customers": customers()[0]}).items():
        table.to_csv(shop / f"{name}.csv", index=False)
    quickly = ["--model", "linear", "--effort", "quick"]
    return {
        "inspect --json": json.loads(_printed("inspect", file, "--json")),
        "fit --json": json.loads(
            _printed("fit", file, "--target", "spend", *quickly, "-o", plan, "--json")
        ),
        "evaluate --json": json.loads(_printed("evaluate", plan, file, "--json")),
        "inspect --main": tomllib.loads(
            _printed("inspect", shop, "--main", shop / "customers.csv")
        ),
        "plan file": json.loads(plan.read_text(encoding="utf-8")),
    }


def _printed(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
        main([str(each) for each in arguments])
    return out.getvalue()


def _paths(value, above=""):
    if isinstance(value, list):
        for item in value:
            yield from _paths(item, above)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{above}{key}"
            yield from _paths(item, f"{above}{key}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        described = json.dumps(surface(Path(scratch)), separators=(",", ":"))
    Path(sys.argv[1], "surface.json").write_text(described + "\n")
