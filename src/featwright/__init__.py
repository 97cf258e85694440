"""Find a few readable formulas that make your model better on rows it never saw."""

import importlib
from typing import TYPE_CHECKING, Any

from featwright.errors import FeatwrightError, FeatwrightWarning, LeakWarning
from featwright.migrations.old_modules import serve_old_modules

if TYPE_CHECKING:
    from featwright.api.evaluation import evaluate
    from featwright.api.feature_search import FeatureSearch
    from featwright.api.formulas import Formulas
    from featwright.api.plan import Plan
    from featwright.api.question import Question
    from featwright.api.readable.estimators import ReadableClassifier, ReadableRegressor
    from featwright.data import read_table
    from featwright.data.database import Database
    from featwright.data.related import Past, Related
    from featwright.formulas import Operator
    from featwright.papers.fetch import Fetch, RandomSearch
    from featwright.papers.smart import Smart

__version__ = "0.2.0"

serve_old_modules()

__all__ = [
    "Database",
    "FeatureSearch",
    "FeatwrightError",
    "FeatwrightWarning",
    "Fetch",
    "Formulas",
    "LeakWarning",
    "Operator",
    "Past",
    "Plan",
    "Question",
    "RandomSearch",
    "ReadableClassifier",
    "ReadableRegressor",
    "Related",
    "Smart",
    "evaluate",
    "read_table",
]

# Imported on first use, so that the command line starts fast and a plan loads none of the search.
_HOMES = {
    "Database": "featwright.data.database",
    "FeatureSearch": "featwright.api.feature_search",
    "Fetch": "featwright.papers.fetch",
    "Formulas": "featwright.api.formulas",
    "Operator": "featwright.formulas",
    "Past": "featwright.data.related",
    "Related": "featwright.data.related",
    "Plan": "featwright.api.plan",
    "Question": "featwright.api.question",
    "RandomSearch": "featwright.papers.fetch",
    "ReadableClassifier": "featwright.api.readable.estimators",
    "ReadableRegressor": "featwright.api.readable.estimators",
    "Smart": "featwright.papers.smart",
    "evaluate": "featwright.api.evaluation",
    "read_table": "featwright.data",
    # What users are handed, and their pickles name.
    "Evaluation": "featwright.report.evaluation",
    "Price": "featwright.results",
    "Report": "featwright.report.html",
    "Validation": "featwright.results",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'featwright' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
