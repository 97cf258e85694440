"""Greedy choice of a diverse few: each pick is taken out of the residual before the next."""

from collections.abc import Iterable, Mapping, Sequence

from featwright.formulas import Column, Formula, calls, inputs, size, walk
from featwright.kinds import Kind
from featwright.scoring.kernel import Singles
from featwright.search.screening.views import explained, noise_floor, tamed, target_view
from featwright.search.screening.workbench import Workbench

# Each candidate with the number of others like it that were tried, which sets its noise floor.
Tried = Mapping[Formula, int]

# A share of the target's variance that is not worth a second feature of the same columns.
_TRIFLE = 0.005
# With this share of a view left, it is explained.
_EXPLAINED = 0.001


def preference_for(bench: Workbench, formula: Formula) -> float:
    """A factor on gain, so that of two near-equals the more readable is picked."""
    space = bench.space
    readability = space.understanding.interpretability(formula)
    return readability ** min(15 * space.interpretability, 6) * 0.995 ** size(formula)


def pick_curves(
    bench: Workbench,
    candidates: Tried,
    view: Singles,
    members: Sequence[Formula],
    earlier: Sequence[Formula],
    count: int,
) -> list[Formula]:
    """For models that fit any curve. A pick must beat its parents by more than the noise floor.

    `earlier` features go first wherever they explain as much, so that they are not found twice.
    """
    degrees = 2 * bench.segments * len(view)
    doubtful = _with_silent_columns(bench, candidates, degrees)
    by_count = {tried: noise_floor(degrees, tried) for tried in set(candidates.values())}
    floors = {f: by_count[tried] * (2 if f in doubtful else 1) for f, tried in candidates.items()}
    parents = _parents(bench, candidates, members)
    preference = {each: preference_for(bench, each) for each in candidates}
    live, earlier, residual, left = list(candidates), list(earlier), tamed(view, bench.data), 1.0
    picks: list[Formula] = []
    while live and len(picks) < count and left > _EXPLAINED:
        needed = dict.fromkeys([*live, *earlier, *(p for each in live for p in parents[each])])
        gains = {each: explained(bench.positions(each), residual) for each in needed}
        margins = {
            each: gains[each] * preference[each] ** 0.1
            - max([0.0, *(gains[parent] for parent in parents[each])])
            - floors[each]
            for each in live
        }
        promising = [each for each in live if margins[each] > 0]
        for best in sorted(promising, key=lambda each: -margins[each] * preference[each]):
            parent = max(parents[best], key=gains.__getitem__, default=None)
            if parent is None or best not in doubtful:
                break
            if _beyond(bench, best, parent, residual) > floors[best] / 2:
                break
            live.remove(best)
        else:
            break
        rival = max(earlier, key=gains.__getitem__, default=None)
        if rival is not None and gains[rival] > gains[best] - floors[best]:
            earlier.remove(best := rival)
        else:
            live.remove(best)
            others = map(bench.positions, [*members, *earlier, *picks])
            if not any(_same_order(bench.positions(best), other) for other in others):
                picks.append(best)
        explained(bench.positions(best), residual, subtract=True)
        left, residual = left * residual.var(), tamed(residual, bench.data)
        live = [each for each in live if gains[each] > floors[each] / 2]
    return picks


def _with_silent_columns(bench: Workbench, candidates: Tried, degrees: int) -> set[Formula]:
    """Those with a column that says nothing alone. Most are luck, so they need more evidence."""
    target, floor = target_view(bench.data), noise_floor(degrees, 100)
    silent = {
        name
        for name in {name for each in candidates for name in inputs(each)}
        if bench.data.kinds[name] is Kind.NUMBER
        and explained(bench.positions(Column(name)), target) < floor
    }
    return {each for each in candidates if not silent.isdisjoint(inputs(each))}


def _parents(
    bench: Workbench, candidates: Iterable[Formula], members: Sequence[Formula]
) -> dict[Formula, list[Formula]]:
    """The parts of each that the model already has."""
    # A model that gets categories as arbitrary codes can gain from the same groups, better ordered.
    sees_groups = bench.problem.model.takes_categories or bench.problem.model.one_hot
    in_model = {each for each in members if sees_groups or bench.values(each).dtype != object}
    return {each: [part for part in walk(each) if part in in_model] for each in candidates}


def _beyond(bench: Workbench, formula: Formula, parent: Formula, residual: Singles) -> float:
    """What it explains once a finer curve in its parent is taken out.

    A blurred copy, such as a / b + noise, can beat its parent merely by resolving the tail.
    """
    rest = residual.copy()
    explained(bench.fine_positions(parent), rest, subtract=True)
    return explained(bench.positions(formula), tamed(rest, bench.data))


def without_variants(
    bench: Workbench, picks: Sequence[Formula], features: Sequence[Formula], target: Singles
) -> list[Formula]:
    """Beside a / b, a model gains a trifle from a - b and from a / square(b). A reader loses."""
    kept = [each for each in features if _is_arithmetic(each)]
    variants = set()
    arithmetic = [each for each in picks if _is_arithmetic(each)]
    for pick in sorted(arithmetic, key=lambda each: -explained(bench.positions(each), target)):
        columns = inputs(pick)
        twins = [each for each in kept if set(inputs(each)) == set(columns)]
        residual = target.copy()
        for each in [*twins, *map(Column, columns), *twins] if twins else ():
            explained(bench.positions(each), residual, subtract=True)
        if twins and explained(bench.positions(pick), residual) < _TRIFLE * target.size:
            variants.add(pick)
        else:
            kept.append(pick)
    return [each for each in picks if each not in variants]


def _is_arithmetic(formula: Formula) -> bool:
    return all(call.operator.family in ("arithmetic", "across", "unary") for call in calls(formula))


def is_solved(bench: Workbench, members: Sequence[Formula]) -> bool:
    """Whether one member orders the rows as the target does, which is all that a tree can use."""
    target = bench.ranked(bench.data.target.values)
    return any(_same_order(bench.positions(member), target) for member in members)


def _same_order(first: Singles, second: Singles) -> bool:
    a, b = first - first.mean(), second - second.mean()
    return float(a @ b) ** 2 > 0.998 * float(a @ a) * float(b @ b)
