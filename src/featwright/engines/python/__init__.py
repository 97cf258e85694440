"""A plan as a Python module that needs only pandas and NumPy."""

from featwright.engines.python.module import to_python

__all__ = ["to_python"]
