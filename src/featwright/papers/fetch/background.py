"""What the knowledge graph tells FETCH's policy of some formulas, beyond their values."""

from collections.abc import Collection, Hashable, Sequence

import numpy as np

from featwright.formulas import Formula, inputs
from featwright.kinds import Singles
from featwright.knowledge.understanding import Understanding
from featwright.papers.fetch.state import CONCEPTS, Background


def background(understanding: Understanding, formulas: Sequence[Formula]) -> Background:
    known = [understanding.profile(each) for each in formulas]
    concepts = np.array([[name in each.classes for name in CONCEPTS] for each in known], np.float32)
    same_sort = _share([{each.sort} - {None} for each in known])
    has_sort = same_sort.diagonal()
    columns = [set(inputs(each)) for each in formulas]
    bound = [set(inputs(each.formula)) for each in understanding.inferred]
    kinship = [
        same_sort,
        np.outer(has_sort, has_sort) - same_sort,
        _share([{each.concept} - {None} for each in known]),
        _share([each.words for each in known]),
        _share([[place for place, used in enumerate(bound) if own <= used] for own in columns]),
        _share(columns),
    ]
    return Background(concepts.reshape(len(formulas), len(CONCEPTS)), np.array(kinship))


def _share(labels: Sequence[Collection[Hashable]]) -> Singles:
    """[left, right]: 1 where two have a label in common."""
    holders: dict[Hashable, list[int]] = {}
    for place, own in enumerate(labels):
        for label in own:
            holders.setdefault(label, []).append(place)
    shared = np.zeros((len(labels), len(labels)), np.float32)
    for places in holders.values():
        if len(places) == 1:
            shared[places[0], places[0]] = 1
        else:
            shared[np.ix_(places, places)] = 1
    return shared
