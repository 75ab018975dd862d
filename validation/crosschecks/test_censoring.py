"""Turnbull's estimate against lifelines, whose intervals are closed at both ends."""

import numpy as np
import pytest
from lifelines import KaplanMeierFitter
from numpy.testing import assert_allclose

import survcpm as sc
from validation.benchmarks.data import interval_data


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("exact", [0.0, 0.3])
def test_turnbull_matches_lifelines_when_no_end_points_are_shared(exact):
    data = interval_data(30, 0, seed=1, exact=exact)
    table = sc.turnbull("Interval(low, high) ~ 1", data).table()
    cells = table[np.isfinite(table.high)]
    times = cells.high.to_numpy() + 1e-9
    theirs = KaplanMeierFitter().fit_interval_censoring(
        data.low, data.high, timeline=times, tol=1e-10
    )

    # Just after a cell, lifelines' lower curve is the height that we give.
    assert_allclose(cells.estimate, theirs.survival_function_.min(axis=1), atol=1e-4)
