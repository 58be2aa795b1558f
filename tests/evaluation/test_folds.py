import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from featsift.evaluation.folds import make_folds, thinned, with_ties
from featsift.table.convert import as_table
from featsift.table.rows import Rows
from featsift.table.targets.kinds import as_target


@given(st.integers(0, 10**6), st.booleans(), st.booleans(), st.booleans())
def test_no_group_is_split_and_no_future_is_trained_on(seed, has_groups, has_times, is_numeric):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=300) if is_numeric else rng.integers(3, size=300)
    groups = rng.integers(60, size=300) if has_groups else None
    times = rng.integers(40, size=300) * 1.0 if has_times else None
    folds = make_folds(Rows(as_target(y), groups, times), 5, seed)
    tested = np.concatenate([test for _, test in folds])
    assert len(set(tested)) == len(tested)
    assert has_times or len(tested) == 300
    for train, test in folds:
        assert not set(train) & set(test)
        assert not has_groups or not set(groups[train]) & set(groups[test])
        assert not has_times or times[train].max() < times[test].min()


def test_a_rare_class_reaches_every_fold():
    y = np.arange(200) < 10
    assert [y[test].sum() for _, test in make_folds(Rows(as_target(y)), 5, 0)] == [2] * 5


@pytest.mark.parametrize("sizes", [(10, 290), (80, 220), (30, 40, 230)])
def test_uneven_periods_can_be_tested(sizes):
    times = np.repeat(np.arange(len(sizes)), sizes) * 1.0
    train, test = make_folds(Rows(as_target(np.arange(300) % 2), times=times), 5, 0)[-1]
    assert (len(train), len(test)) == (300 - sizes[-1], sizes[-1])


def test_too_few_rows_are_refused():
    with pytest.raises(ValueError, match="too little data"):
        make_folds(Rows(as_target(np.arange(20) < 1)), 5, 0)


@pytest.mark.parametrize(
    ("times", "message"), [(["May", "June"] * 2, "'May'"), ([1, 2, None, 3], "missing in 1 row")]
)
def test_bad_times_name_their_column(times, message):
    with pytest.raises(ValueError, match=f"'when'.*{message}"):
        with_ties(as_table(np.eye(4)), None, time=pd.Series(times, name="when"))


def test_thinning_keeps_enough_of_a_rare_class():
    rows = np.arange(200_000)
    rare, even = as_target(rows % 400 == 0), as_target(rows % 2)
    assert len(thinned((rows, rows), rare)[0]) == 200_000
    assert len(thinned((rows, rows), even)[0]) == pytest.approx(20_000, rel=0.05)
