import numpy as np

from featwright.search.validation import _has_signal


def test_predictions_follow_a_target_that_one_huge_row_dominates():
    truth = np.append(np.arange(200.0), 1e9)[:, None]
    blocks = np.arange(201) % 40
    assert _has_signal(truth, 0.9 * truth, blocks)
    assert not _has_signal(truth, np.random.default_rng(0).permutation(truth), blocks)


def test_a_signal_in_few_rows_is_followed_and_one_huge_row_is_not():
    noise, blocks = np.random.default_rng(0).normal(size=(2, 600, 1)), np.arange(600) % 40
    holiday = 10.0 * (np.arange(600) < 15)[:, None]
    assert _has_signal(holiday + noise[0], holiday + 0.1 * noise[1], blocks)
    huge = 1e6 * (np.arange(600) < 1)[:, None]
    assert not _has_signal(huge + noise[0], huge + noise[1], blocks)
