"""Propose windows, and compute them as a search asks for them. Its folds share the values."""

from collections.abc import Callable, Iterable, Sequence
from threading import Lock

from featwright.formulas import Formula, Window, windows_in
from featwright.formulas.window import PAST
from featwright.kinds import Values
from featwright.search import thresholds
from featwright.search.windows.moves import neighbours
from featwright.search.windows.seeds import bound_patterns, first_looks, in_turn, second_looks
from featwright.search.windows.survey import Survey

# The values that are kept, beyond which the least lately used go.
_CACHED_CELLS = 40_000_000
_ERRATIC = ("min_of", "max_of", "spread_of", "trend_of", "first_of")


class WindowStore:
    """The windows of one task, with a cache of their values.

    Args:
        templates: The graph's patterns, the most trusted first.
        compute: From windows to their values on the rows of the search.

    Attributes:
        patterns: The templates, filled in for every table.
        is_quick: Whether the tables are in memory, so that asking again costs little.
    """

    def __init__(
        self,
        survey: Survey,
        templates: Sequence[Formula],
        compute: Callable[[Sequence[Window]], dict[str, Values]],
        *,
        is_quick: bool,
    ) -> None:
        self.survey, self.is_quick, self._compute = survey, is_quick, compute
        self._events = {(each.count.table, each.count.by): each for each in survey.events()}
        bound = (bound_patterns(each, templates) for each in self._events.values())
        self.patterns = dict.fromkeys(in_turn(bound))
        self._values: dict[str, Values] = {}
        self._lock = Lock()

    def seeds(self, most: int) -> list[Formula]:
        """A window of every column, however many that is, and then others up to `most`."""
        events = self._events.values()
        first = dict.fromkeys([*self.survey.lookups(), *in_turn(map(first_looks, events))])
        second = in_turn([self.patterns, in_turn(map(second_looks, events))])
        return list(first | dict.fromkeys(second))[: max(most, len(first))]

    def neighbours(self, formula: Formula) -> Iterable[Formula]:
        window = windows_in([formula])[0]
        events = self._events.get((window.table, window.by))
        return neighbours(formula, events) if events else ()

    def prior(self, formula: Formula) -> float:
        """A factor on a formula's gain. Each twist is one more way to fit luck, and to read."""
        windows = windows_in([formula])
        is_usual = formula in self.patterns or not windows
        twists = max((self._twists(each, is_usual=is_usual) for each in windows), default=0)
        return thresholds.PATTERN_BONUS**is_usual * thresholds.TWIST**twists

    def _twists(self, window: Window, *, is_usual: bool) -> int:
        count = 0
        if not is_usual:
            options = (window.per, window.via, window.before, window.statistic in _ERRATIC)
            count = len(window.where) - (window.statistic == "share_of") + sum(map(bool, options))
        if window.table != PAST or not (events := self._events.get((PAST, window.by))):
            return count
        # Rows share a wider entity's windows, from which a tree reads off the period. It does so
        # too from a series' whole history, which only ever creeps.
        creeps = not (events.are_counted or window.spans or window.latest_rows)
        return count + 2 * self.is_wider(window.by) + 2 * creeps

    def is_wider(self, entity: tuple[str, ...]) -> bool:
        """Whether another entity divides this one, as a store's brands do a brand."""
        return any(set(entity) < set(by) for _, by in self._events)

    def values(self, windows: Sequence[Window]) -> dict[str, Values]:
        with self._lock:
            self._values |= self._compute([w for w in windows if w.name not in self._values])
            # Taken out and put back, so that the dictionary is in the order of last use.
            result = {each.name: self._values.pop(each.name) for each in windows}
            self._values |= result
            capacity = _CACHED_CELLS // max(map(len, result.values()), default=1)
            for name in list(self._values)[: max(len(self._values) - capacity, 0)]:
                del self._values[name]
            return result
