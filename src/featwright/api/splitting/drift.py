"""Find a column that says when each row is, and with which the target drifts."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import rankdata

from featwright.data.names import names_an_id, words
from featwright.kinds import Floats, Kind
from featwright.search.dataset import Dataset

_MOST_SUSPECTS, _FEWEST_MOMENTS = 2, 3
_MOST_BLANK = 0.3
# The share of neighbouring rows that are in order, in a table sorted by time or by owner and time.
_SORTED = 0.8
# Two columns whose orders agree this closely need one trial.
_SAME_ORDER = 0.9
# The first and the last third of a history each hold at least this share of its rows.
_ROWS_AT_AN_END = 0.12
# A number up to this, under such a name, comes round again unless the rows are sorted by it.
_CYCLES = {"quarter": 4, "month": 12, "week": 53, "day": 31, "hour": 24}
_TIME_WORDS = {
    *_CYCLES,
    *("year", "yr", "fy", "season", "period", "date", "time", "timestamp", "ts", "epoch"),
    *("step", "timestep", "wave", "era", "vintage", "cohort"),
}
# With one of these, a word of time still says when the row is, and not how long something took.
_NEUTRAL_WORDS = {
    *("id", "idx", "index", "no", "nr", "num", "number", "block", "calendar", "fiscal"),
    *("sale", "sales", "sold", "order", "report", "reporting", "survey", "snapshot", "transaction"),
}
_ORIGIN_WORDS = {"birth", "birthday", "birthdate", "born", "dob", "built", "earliest", "founded"}


def likely_times(data: Dataset) -> Iterator[str]:
    """The columns that may order the rows. The one that they are sorted by comes first."""
    names = [name for name in data.columns if _may_be_time(data, name)]
    names.sort(key=lambda n: (not _is_sorted(data.columns[n]), data.kinds[n] is not Kind.DATE))
    orders: list[Floats] = []
    for name in names:
        order = rankdata(blanks_first(data.columns[name]))
        if all(np.corrcoef(order, other)[0, 1] < _SAME_ORDER for other in orders):
            orders.append(order)
            yield name
        if len(orders) == _MOST_SUSPECTS:
            return


def blanks_first(times: Floats) -> Floats:
    """A row with no time counts as one of the earliest, so it is learnt from and never tested."""
    return np.where(np.isnan(times), np.nanmin(times), times)


def _may_be_time(data: Dataset, name: str) -> bool:
    values, said = data.columns[name], set(words(name))
    is_date = data.kinds[name] is Kind.DATE
    if values.dtype.kind != "f" or said & _ORIGIN_WORDS:
        return False
    if not (is_date or said & _TIME_WORDS or said == {"t"}):
        return False
    known = values[~np.isnan(values)]
    if len(known) < (1 - _MOST_BLANK) * len(values) or len(np.unique(known)) < _FEWEST_MOMENTS:
        return False
    steps = np.diff(known)
    if is_date:
        return _is_sorted(known) or _is_spread_like_a_history(known)
    if (steps >= 0).all():
        return True
    if any(known.max() <= _CYCLES.get(word, -np.inf) for word in said) and not names_an_id(name):
        return False
    counts_periods = said <= _TIME_WORDS | _NEUTRAL_WORDS and said != {"time"}
    if counts_periods and not np.any(known % 1) and _is_spread_like_a_history(known):
        return True
    return _is_sorted(known)


def _is_spread_like_a_history(values: Floats) -> bool:
    """Whether both ends of the range hold many rows, as durations and years of making do not."""
    first, last = np.quantile(values, [0.01, 0.99])
    third = (last - first) / 3
    ends = values <= first + third, values >= last - third
    return bool(min(end.mean() for end in ends) >= _ROWS_AT_AN_END)


def _is_sorted(values: Floats) -> bool:
    steps = np.sign(np.diff(values[~np.isnan(values)]))
    in_order = max(int(np.sum(steps > 0)), int(np.sum(steps < 0)))
    return in_order > _SORTED * int(np.count_nonzero(steps)) > 1
