"""An exported module has one namespace, which any mix of features must be able to share."""

import inspect

from featwright.engines.python import runtime
from featwright.engines.python.library import Library, numpy_name
from featwright.formulas import OPERATORS


def test_all_that_can_be_exported_runs_as_one_module():
    functions = [each.function for each in OPERATORS.values() if not numpy_name(each.function)]
    functions += [each for _, each in inspect.getmembers(runtime, inspect.isfunction)]
    library = Library()
    for function in functions:
        if function.__module__.startswith("featwright"):
            library.include(function.__module__, function.__name__)
    assert len(library.definitions) > len(functions)
    namespace = {"__name__": __name__}
    exec("\n".join([*library.imports, *library.definitions]), namespace)  # noqa: S102
    assert callable(namespace["read_windows"])
