import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from featwright.errors import InputError
from featwright.formulas import Target
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds


def rows(seed=0, *, groups=False, times=False):
    rng = np.random.default_rng(seed)
    return Dataset(
        {},
        {},
        Target((rng.random(200) < 0.1).astype(float), classes=("no", "yes")),
        groups=rng.integers(25, size=200) if groups else None,
        times=rng.integers(40, size=200).astype(float) if times else None,
    )


def every_split(folds, data):
    return [*folds.split(data, 3), *folds.cross_fitting(data)]


@pytest.mark.parametrize("cv", [None, 4, KFold(3, shuffle=True, random_state=0), GroupKFold(3)])
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_group_is_never_on_both_sides(cv):
    data = rows(groups=True)
    for fit, test in every_split(Folds(cv), data):
        assert not set(data.groups[fit]) & set(data.groups[test])


@pytest.mark.parametrize("cv", [None, TimeSeriesSplit(3)])
@pytest.mark.parametrize("groups", [False, True])
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_fit_sees_only_earlier_rows(cv, groups):
    data = rows(groups=groups, times=True)
    for fit, test in every_split(Folds(cv), data):
        assert data.times[fit].max() < data.times[test].min()
        assert not groups or not set(data.groups[fit]) & set(data.groups[test])


def test_folds_cover_each_row_once_and_share_the_classes():
    data = rows()
    tests = [test for _, test in Folds().split(data, 4)]
    assert sorted(np.concatenate(tests)) == list(range(200))
    assert np.ptp([data.target.values[test].sum() for test in tests]) <= 1


def test_one_moment_cannot_be_split():
    data = Dataset({}, {}, Target(np.arange(30.0)), times=np.zeros(30))
    with pytest.raises(InputError, match="distinct times"):
        Folds().split(data, 3)


def test_a_row_that_is_tested_twice_is_in_one_block():
    blocks = Folds().blocks(rows(), np.r_[0:150, 100:200], 40)
    np.testing.assert_array_equal(blocks[100:150], blocks[150:200])
