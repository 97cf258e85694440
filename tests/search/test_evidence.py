import numpy as np

from featwright.search.validation import _follows


def test_predictions_follow_a_target_that_one_huge_row_dominates():
    truth = np.append(np.arange(200.0), 1e9)[:, None]
    blocks = np.arange(201) % 40
    assert _follows(truth, 0.9 * truth, blocks)
    assert not _follows(truth, np.random.default_rng(0).permutation(truth), blocks)


def test_a_signal_in_few_rows_is_followed_and_one_huge_row_is_not():
    noise, blocks = np.random.default_rng(0).normal(size=(2, 600, 1)), np.arange(600) % 40
    holiday = 10.0 * (np.arange(600) < 15)[:, None]
    assert _follows(holiday + noise[0], holiday + 0.1 * noise[1], blocks)
    huge = 1e6 * (np.arange(600) < 1)[:, None]
    assert not _follows(huge + noise[0], huge + noise[1], blocks)
