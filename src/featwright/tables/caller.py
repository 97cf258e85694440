"""Warnings that point at the user's own line, however deep in the library they arise."""

import inspect
import warnings

from featwright.errors import FeatwrightWarning

# scikit-learn wraps `transform`, and a pipeline calls it through joblib.
_LIBRARIES = {"featwright", "sklearn", "joblib", "contextlib"}


def warn_caller(message: str, category: type[Warning] = FeatwrightWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
