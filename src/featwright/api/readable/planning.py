"""Write a fitted readable model as a plan: each term's effect, their sum, and the prediction."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from featwright.api.fitting import plan_for
from featwright.api.plan import Plan
from featwright.api.preparation import Prepared
from featwright.data import Schema
from featwright.formulas import Column, Formula, call, unique_names
from featwright.formulas.naming import slug
from featwright.plan.value import MODEL, Feature
from featwright.results import ModelOutput, Price
from featwright.search.terms.model import TermModel

_SCORES = {"identity": "prediction", "log": "log_prediction", "logit": "log_odds"}


class Outputs:
    """Collects the features of a model's plan, each under a name that is free."""

    def __init__(self, taken: Sequence[str]) -> None:
        self.features: list[Feature] = []
        self._taken = list(taken)

    def add(self, wanted: str, formula: Formula, sentence: str, term: Feature | None = None) -> str:
        (name,) = unique_names([wanted], self._taken)
        self._taken.append(name)
        readability, as_written = (term.interpretability, term.as_written) if term else (1.0, False)
        self.features.append(
            Feature(name, formula, sentence, None, readability, MODEL, as_written=as_written)
        )
        return name


def total(base: float, effects: Sequence[Formula], schema: Schema) -> Formula:
    """A formula must read something, so a model with no term reads a column to no effect."""
    if not effects:
        spec = min(schema, key=lambda each: (each.in_index, not each.kind.usable))
        effects = [call("multiply", 0.0, call("is_missing", Column(spec.name)))]
    return call("effect_sum", float(base), *effects)


def model_plan(
    search: Prepared, model: TermModel, terms: Sequence[Feature], price: Price | None
) -> tuple[Plan, tuple[ModelOutput, ...]]:
    """The plan, and the names that it gives to the parts of each output."""
    task, link = search.task, model.loss.link
    target, classes = task.target_name or "target", task.target.classes
    made = Outputs([*task.names, *task.schema.names, target])
    scores, outputs = [], []
    for at, label in enumerate(classes if link == "softmax" else [""]):
        ending, of_class = (f"_{slug(label)}", f" of {label}") if label else ("", "")
        effects, names = model.effect_formulas(at), []
        for term, effect in zip(terms, effects, strict=True):
            sentence = f"{term.description} This is what it adds to the score{of_class}."
            names.append(made.add(f"{slug(term.name)}_effect{ending}", effect, sentence, term))
        scores.append(total(model.base[at], effects, task.schema))
        subject = f"The predicted {target}" if link == "identity" else f"The score{of_class}"
        sentence = f"{subject}: the base, plus the effect of each term."
        score = made.add(_SCORES.get(link, f"score{ending}"), scores[at], sentence)
        means = tuple(float(each.means[at]) for each in model.effects)
        outputs.append(ModelOutput(float(model.base[at]), tuple(names), means, score, score))
    if link != "identity":
        predictions = _add_predictions(made, scores, target, classes)
        outputs = [o._replace(prediction=p) for o, p in zip(outputs, predictions, strict=True)]
    plan = plan_for(
        task,
        made.features,
        task.target,
        task.splitting,
        output="new",
        one_hot=False,
        status="validated" if price else "not validated",
    )
    summary = asdict(price) if price else {}
    return replace(plan, dropped=search.dropped, summary=summary), tuple(outputs)


def _add_predictions(
    made: Outputs, scores: Sequence[Formula], target: str, classes: Sequence[str]
) -> list[str]:
    """Add what the link makes of the scores, and give the name of that for each."""
    if not classes:
        return [made.add("prediction", call("exp", scores[0]), f"The predicted {target}.")]
    sentences = [f"The probability that {target} is {label}." for label in classes]
    if len(classes) == 2:
        return [made.add("prediction", call("to_probability", scores[0]), sentences[1])]
    names = []
    for at, label in enumerate(classes):
        chance = call("class_probability", scores[at], *scores[:at], *scores[at + 1 :])
        names.append(made.add(f"probability_{slug(label)}", chance, sentences[at]))
    pairs = (part for pair in zip(classes, scores, strict=True) for part in pair)
    made.add("prediction", call("likeliest_class", *pairs), f"The likeliest {target}.")
    return names
