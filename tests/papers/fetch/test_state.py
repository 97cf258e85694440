import numpy as np
import pandas as pd
from papers.fetch.small_tables import problem_of

from featwright.formulas import parse
from featwright.papers.fetch.state import CONCEPTS, graph_context, profile_of


def test_the_policy_is_told_which_columns_belong_together():
    rng = np.random.default_rng(0)
    ranges = {"weight_kg": (50, 120), "height_m": (1.5, 2), "arm_length_cm": (50, 80), "x7": (0, 1)}
    X = pd.DataFrame({name: rng.uniform(*ends, 100) for name, ends in ranges.items()})
    understanding = problem_of(X, rng.normal(size=100), knowledge=True).space.understanding
    members = map(parse, [*ranges, "x7 * weight_kg"])
    known = graph_context([profile_of(understanding, each) for each in members])
    weight, height, arm, unknown, product = range(5)
    same_sort, other_sort, _, _, in_a_formula, share_a_column = known.kinship
    assert known.concepts[:, CONCEPTS.index("Length")].tolist() == [0, 1, 1, 0, 0]
    assert same_sort[height, arm] and not other_sort[height, arm]
    assert other_sort[weight, height] and in_a_formula[weight, height]
    assert not known.kinship[:, unknown, height].any()
    assert share_a_column[product].tolist() == [1, 0, 0, 1, 1]
