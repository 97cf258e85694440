"""Pickles that outlive the package's layout: they name a class only as `featwright` does."""

from pkgutil import resolve_name
from typing import Any, SupportsIndex


class Public:
    """A base for each class that users pickle. Its state must name no inner class either."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if not type(self).__module__.startswith("featwright."):  # a user's own subclass
            return super().__reduce_ex__(protocol)
        return new, (type(self).__name__,), self.__getstate__()


# Pickles name the two functions below, so neither may ever move.


def new(name: str) -> Any:
    """An instance of a public class, which awaits its state."""
    cls = resolve_name(f"featwright:{name}")
    return cls.__new__(cls)


def agent(content: bytes) -> Any:
    """A policy or an agent, from the content of its file."""
    return resolve_name("featwright.papers:agent_from_bytes")(content)
