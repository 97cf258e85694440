"""From SWRL triples to rules."""

from featwright.knowledge.reasoning.graph import Graph, Literal, Node, is_blank
from featwright.knowledge.reasoning.logic import (
    DIFFERENT,
    Atom,
    CannotRunError,
    Rule,
    Variable,
    atom,
)

_OFF = {Literal(0.0), Literal("false")}
_MOST_ATOMS = 100


def is_switched_on(graph: Graph, node: str) -> bool:
    return _OFF.isdisjoint(graph.objects(node, "swrla:isRuleEnabled"))


def read_rule(graph: Graph, node: str) -> Rule:
    body, head = (
        tuple(_atom(graph, str(item)) for item in graph.members(node, side))
        for side in ("swrl:body", "swrl:head")
    )
    bound = {arg for premise in body for arg in premise.args}
    if not body or not head or len(body) > _MOST_ATOMS:
        raise CannotRunError(f"a SWRL rule without a head and a body of 1 to {_MOST_ATOMS} atoms")
    if any(isinstance(arg, Variable) and arg not in bound for c in head for arg in c.args):
        raise CannotRunError("a SWRL rule whose head has a variable that its body lacks")
    return Rule(body, head)


def _atom(graph: Graph, node: str) -> Atom:
    types = graph.links(node, "rdf:type")
    names = graph.links(node, "swrl:classPredicate") + graph.links(node, "swrl:propertyPredicate")
    if "swrl:DifferentIndividualsAtom" in types:
        names = [DIFFERENT]
    if not names:
        terms = (*graph.links(node, "swrl:builtin"), *types, "an unfinished SWRL atom")
        raise CannotRunError(next(term for term in terms if term != "swrl:AtomList"))
    if is_blank(names[0]):
        raise CannotRunError("an expression in a SWRL rule")
    count = 1 if graph.links(node, "swrl:classPredicate") else 2
    args = [arg for at in range(count) for arg in graph.objects(node, f"swrl:argument{at + 1}")[:1]]
    if len(args) < count:
        raise CannotRunError("an unfinished SWRL atom")
    return atom(names[0], *(_argument(graph, arg) for arg in args))


def _argument(graph: Graph, value: Node) -> Node | Variable:
    is_variable = "swrl:Variable" in graph.objects(value, "rdf:type")
    return Variable(str(value)) if is_variable else value
