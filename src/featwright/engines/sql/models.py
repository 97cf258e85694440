"""Write a readable model so that it can be checked by eye: its terms, their effects, and the sum.

Each of those is a step with the name of its feature, and each band or stretch has its own line.
"""

from featwright.engines.sql.expressions import Expressions
from featwright.formulas import Call, Formula, SqlInput
from featwright.plan.model import bands_of, input_of, scores_of
from featwright.plan.value import PlanValue


def add_model_steps(plan: PlanValue, expressions: Expressions) -> None:
    """Add the model's steps, which its outputs then merely select."""
    assert plan.recipe
    steps, scores = expressions.steps, scores_of(plan)
    effects = [each for score in scores for each in score.effects]
    names = [term.feature.name for term in plan.recipe.terms] * len(scores)
    terms = {input_of(each.formula): name for each, name in zip(effects, names, strict=True)}
    values = {formula: expressions.value(formula) for formula in terms}
    steps.section("The terms")
    for formula, name in terms.items():
        expressions.name(formula, values[formula], name)
    steps.section("The points" if plan.recipe.is_scorecard else "The effects")
    for feature in effects:
        sql = _effect_sql(feature.formula, expressions)
        sql = steps.translator.as_float(steps.translator.translate(sql, in_lines=True))
        expressions.name(feature.formula, sql, feature.name)
    steps.section("The sum, with the base")
    for total in (score.total for score in scores):
        assert isinstance(total.formula, Call)
        parts = "\n        + ".join(map(expressions.value, total.formula.args))
        expressions.name(total.formula, steps.translator.as_float(parts), total.name)
    steps.section("The prediction")


def _effect_sql(effect: Formula, expressions: Expressions) -> str:
    assert isinstance(effect, Call) and callable(effect.operator.sql)
    if not (bands := bands_of(effect)):
        return effect.operator.sql(*map(expressions.value, effect.args))
    x, blank, number = *map(expressions.value, (input_of(effect), effect.args[1])), SqlInput.of
    whens = "".join(f" WHEN {x} < {number(end)} THEN {number(added)}" for end, added in bands[:-1])
    return f"CASE WHEN {x} IS NULL THEN {blank}{whens} ELSE {number(bands[-1][1])} END"
