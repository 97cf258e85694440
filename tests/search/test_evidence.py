import numpy as np

from featwright.search.evidence import _follows


def test_predictions_follow_a_target_that_one_huge_row_dominates():
    truth = np.append(np.arange(200.0), 1e9)[:, None]
    blocks = np.arange(201) % 40
    assert _follows(truth, 0.9 * truth, blocks)
    assert not _follows(truth, np.random.default_rng(0).permutation(truth), blocks)
