"""Column names without their remarks in brackets, which mostly hold a unit."""

import re
from collections import Counter
from collections.abc import Iterable

_REMARK = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
# A unit such as " (kg)" helps a reader, and anything much longer buries the name.
_LONGEST_REMARK = 10


def without_remarks(names: Iterable[str]) -> dict[str, str]:
    """A name stays whole where its remark is all that it has, or all that tells it from another.

    >>> list(without_remarks(["Age (day)", "Temp (in)", "Temp (out)", "(%)"]).values())
    ['Age', 'Temp (in)', 'Temp (out)', '(%)']
    """
    bare = {name: " ".join(_REMARK.sub(" ", name).split()) for name in names}
    uses = Counter(text.casefold() for text in bare.values())
    return {
        name: text if uses[text.casefold()] == 1 and any(map(str.isalnum, text)) else name
        for name, text in bare.items()
    }


def titles(names: Iterable[str]) -> dict[str, str]:
    """What to call each column in a sentence or a chart.

    >>> list(titles(["Age (day)", "Water (kg in a m^3 mixture)"]).values())
    ['Age (day)', 'Water']
    """
    return {
        name: bare if len(name.strip()) - len(bare) > _LONGEST_REMARK else name
        for name, bare in without_remarks(names).items()
    }
