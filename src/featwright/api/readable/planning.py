"""Write a fitted readable model as a plan: each term's effect, their sum, and the prediction."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from featwright.api.fitting import plan_for
from featwright.api.plan import Plan
from featwright.api.preparation import Prepared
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


def total(base: float, effects: Sequence[Formula], column: str) -> Formula:
    """A formula must read something, so a model with no term reads a column to no effect."""
    nothing = call("multiply", 0.0, call("is_missing", Column(column)))
    return call("effect_sum", float(base), *(effects or [nothing]))


def model_plan(
    search: Prepared, model: TermModel, terms: Sequence[Feature], price: Price | None
) -> tuple[Plan, tuple[ModelOutput, ...]]:
    """The plan, and the names that it gives to the parts of each output."""
    task, link = search.task, model.loss.link
    target, classes = task.target_name or "target", task.target.classes
    made, outputs, scores = Outputs([*task.names, *task.schema.names]), [], []
    for output, label in enumerate(classes if link == "softmax" else [""]):
        ending, whose = (f"_{slug(label)}", f"the score of {label}") if label else ("", "the score")
        effects = model.effect_formulas(output)
        names = tuple(
            made.add(f"{slug(t.name)}_effect{ending}", e, f"{t.description} {_adds(whose)}", t)
            for t, e in zip(terms, effects, strict=True)
        )
        scores.append(total(model.base[output], effects, task.schema.names[0]))
        sentence = f"The predicted {target}" if link == "identity" else whose.capitalize()
        sentence += ": the base, plus the effect of each term."
        score = made.add(_SCORES.get(link, f"score{ending}"), scores[-1], sentence)
        means = tuple(float(each.means[output]) for each in model.effects)
        outputs.append(ModelOutput(float(model.base[output]), names, means, score, score))
    if link == "softmax":
        for at, label in enumerate(classes):
            chance = call("class_probability", scores[at], *scores[:at], *scores[at + 1 :])
            sentence = f"The probability that {target} is {label}."
            name = made.add(f"probability_{slug(label)}", chance, sentence)
            outputs[at] = outputs[at]._replace(prediction=name)
        pairs = (part for pair in zip(classes, scores, strict=True) for part in pair)
        made.add("prediction", call("likeliest_class", *pairs), f"The likeliest {target}.")
    elif link != "identity":
        sentence = f"The probability that {target} is {classes[1]}." if classes else ""
        formula = call("to_probability" if classes else "exp", scores[0])
        name = made.add("prediction", formula, sentence or f"The predicted {target}.")
        outputs[0] = outputs[0]._replace(prediction=name)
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


def _adds(whose: str) -> str:
    return f"This is what it adds to {whose}."
