"""Change what the whole process shares only for a while, however fits overlap in threads.

`warnings.catch_warnings` restores what it found, so of two that overlap, the last to leave brings
back the other's changes for good.
"""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, Literal

_Action = Literal["ignore", "error"]


class SharedContext:
    """A context that the first thread to come enters, and the last to go leaves."""

    def __init__(self, make: Callable[[], AbstractContextManager[Any]]) -> None:
        self._make, self._lock, self._stack, self._users = make, threading.Lock(), ExitStack(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._stack.enter_context(self._make())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._stack.close()


# What this thread asked to be done with warnings, the innermost request first.
_REQUESTS: ContextVar[tuple[tuple[_Action, type[Warning]], ...]] = ContextVar("asked", default=())


class _AskedFor(type):
    """As a filter's category, it matches the warnings that the current thread asked about."""

    action: _Action

    def __subclasscheck__(cls, category: type) -> bool:
        asked = (action for action, kind in _REQUESTS.get() if issubclass(category, kind))
        return next(asked, None) == cls.action


class _Ignored(Warning, metaclass=_AskedFor):
    action = "ignore"


class _Raised(Warning, metaclass=_AskedFor):
    action = "error"


@contextmanager
def _filters() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=_Ignored, module=r"(?!featwright\.)")
        # A filter of the user's, or of the tests', still has its say on our own modules.
        warnings.filterwarnings("ignore", category=_Ignored, append=True)
        warnings.filterwarnings("error", category=_Raised)
        yield


def _one_blas_thread() -> AbstractContextManager[Any]:
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, user_api="blas")


_FILTERS = SharedContext(_filters)
# The matrices are small, and threaded sums would make a plan depend on the machine.
one_blas_thread = SharedContext(_one_blas_thread)


@contextmanager
def thread_warnings(action: _Action, category: type[Warning] = Warning) -> Iterator[None]:
    """Ignore these warnings, or raise them, in this thread alone."""
    with _FILTERS:
        token = _REQUESTS.set(((action, category), *_REQUESTS.get()))
        try:
            yield
        finally:
            _REQUESTS.reset(token)
