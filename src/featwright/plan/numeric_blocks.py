"""The columns of the "numeric" output, and what they are called."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from featwright.encoding import Encoding
from featwright.formulas import unique_names
from featwright.formulas.naming import spelt_signs


@dataclass(frozen=True)
class Block:
    """The "numeric" outputs that one column or feature becomes."""

    source: str
    encoding: Encoding
    names: tuple[str, ...]

    @cached_property
    def codes(self) -> dict[str, float]:
        return {level: float(code) for code, level in enumerate(self.encoding.levels or ())}


def numeric_blocks(encodings: Mapping[str, Encoding], taken: Sequence[str]) -> tuple[Block, ...]:
    """A one-hot output is named for its level, and differs from every name in `taken`."""
    levels = {source: e.levels or () for source, e in encodings.items() if e.one_hot}
    wanted = [
        f"{source}_{spelt_signs(level) if encodings[source].spells_signs else level}"
        for source in levels
        for level in levels[source]
    ]
    names = iter(unique_names(wanted, taken))
    return tuple(
        Block(source, e, tuple(islice(names, len(levels[source]))) if e.one_hot else (source,))
        for source, e in encodings.items()
    )
