"""Which parts of a column of dates mean something."""

import numpy as np

from featwright.formulas import Evaluator, Formula, calls
from featwright.formulas.operators.dates import DAY
from featwright.kinds import Floats

_OF_THE_CLOCK = ("hour", "time_of_day", "is_rush_hour")
_OF_THE_DAY = ("weekday", "is_weekend", "day", "day_of_year", "is_holiday", "is_local_holiday")
# Last working days of two months may be this near.
_SHORTEST_MONTH = 26
_HOUR = 3600


def reads_too_finely(formula: Formula, values: Evaluator) -> bool:
    """Whether it takes the hour of dates without a time, or the day of monthly ones."""
    return any(
        (call.operator.name in _OF_THE_CLOCK and not _has_times(values(call.args[0])))
        or (call.operator.name in _OF_THE_DAY and _is_monthly(values(call.args[0])))
        for call in calls(formula)
    )


def _has_times(dates: Floats) -> bool:
    """Midnight in a zone with summer time is two times of day in UTC, an hour apart."""
    times = np.unique(dates[~np.isnan(dates)] % DAY)
    return len(times) > 2 or (len(times) == 2 and times[1] - times[0] not in (_HOUR, DAY - _HOUR))


def _is_monthly(dates: Floats) -> bool:
    days = np.unique(np.floor(dates[~np.isnan(dates)] / DAY))
    return len(days) > 1 and bool(np.quantile(np.diff(days), 0.1) >= _SHORTEST_MONTH)
