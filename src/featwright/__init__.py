"""Find a few readable formulas that make your model better on rows it never saw."""

import importlib
from typing import TYPE_CHECKING, Any

from featwright.errors import FeatwrightError, FeatwrightWarning, LeakWarning
from featwright.moved import keep_old_paths

if TYPE_CHECKING:
    from featwright.estimator import FeatureSearch
    from featwright.evaluation import evaluate
    from featwright.formulas import Operator
    from featwright.plan import Plan
    from featwright.refit import Formulas
    from featwright.relations import Past, Related
    from featwright.search.strategies.fetch import Fetch, RandomSearch
    from featwright.search.strategies.smart import Smart
    from featwright.tables import read_table

__version__ = "0.1.0"

keep_old_paths()

__all__ = [
    "FeatureSearch",
    "FeatwrightError",
    "FeatwrightWarning",
    "Fetch",
    "Formulas",
    "LeakWarning",
    "Operator",
    "Past",
    "Plan",
    "RandomSearch",
    "Related",
    "Smart",
    "evaluate",
    "read_table",
]

# Imported on first use, so that the command line starts fast and a plan loads none of the search.
_HOMES = {
    "FeatureSearch": "featwright.estimator",
    "Fetch": "featwright.search.strategies.fetch",
    "Formulas": "featwright.refit",
    "Operator": "featwright.formulas",
    "Past": "featwright.relations",
    "Related": "featwright.relations",
    "Plan": "featwright.plan",
    "RandomSearch": "featwright.search.strategies.fetch",
    "Smart": "featwright.search.strategies.smart",
    "evaluate": "featwright.evaluation",
    "read_table": "featwright.tables",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'featwright' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
