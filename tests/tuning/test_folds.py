import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from verglas.errors import VerglasError
from verglas.tuning import block_folds, group_folds, time_folds

keys = st.lists(st.integers(0, 12), min_size=2, max_size=60).filter(lambda keys: len(set(keys)) > 1)


def test_blocks_are_contiguous_and_equal():
    assert block_folds(10, 5).tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


@given(keys, st.integers(2, 6))
def test_time_folds_follow_time_and_never_part_equal_times(times, count):
    folds = time_folds(times, count)
    assert 2 <= len(set(folds)) == folds.max() + 1 <= count
    assert (np.diff(folds[np.argsort(times)]) >= 0).all()
    assert len(set(zip(times, folds, strict=True))) == len(set(times))


@given(keys, st.integers(2, 6))
def test_groups_stay_whole_and_no_fold_is_empty(groups, count):
    folds = group_folds(groups, count, labels=np.arange(len(groups)) % 3)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(count, len(set(groups)))))


def test_a_rare_class_is_spread_over_the_folds():
    labels = np.array(["ice", "dry", "ice", "dry", "dry", "dry"])
    folds = group_folds(list("abcdef"), 2, labels=labels)
    assert sorted(folds[labels == "ice"]) == [0, 1]


@pytest.mark.parametrize(
    ("folds", "cause"), [(time_folds, "2 different times"), (group_folds, "2 different groups")]
)
def test_one_key_is_refused(folds, cause):
    with pytest.raises(VerglasError, match=cause):
        folds([7, 7, 7])
