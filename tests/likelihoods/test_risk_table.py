import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from survcpm.inputs.outcome import Outcome
from survcpm.inputs.timeline import make_timeline
from survcpm.likelihoods.risk_table import RiskTable

ROWS = st.tuples(
    st.integers(0, 6), st.integers(1, 4), st.booleans(), st.floats(1e-6, 1e6), st.integers(0, 2)
)


def table_of(entry, time, event, weights, strata=None):
    time, entry = np.array(time, dtype=float), np.array(entry, dtype=float)
    outcome = Outcome("survival", "", "", time, np.array(event, dtype=bool), entry=entry)
    timeline = make_timeline(outcome, strata)
    return RiskTable.of(timeline, np.array(weights, dtype=float)[timeline.order])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(ROWS, min_size=1, max_size=20))
def test_a_row_is_at_risk_after_its_entry_and_up_to_its_time(rows):
    entry, length, event, weights, strata = map(np.array, zip(*rows, strict=True))
    time, strata = entry + length, np.unique(strata, return_inverse=True)[1]
    table, at = table_of(entry, time, event, weights, strata), np.arange(0, 11.5, 0.5)
    for stratum in np.unique(strata):
        inside = (strata == stratum) & (entry < at[:, None]) & (at[:, None] <= time)
        assert_allclose(table.at_risk(stratum, at), inside @ weights, rtol=1e-14, atol=0)
        values = table.timeline.values[table.positions(stratum), None]
        outlast = (strata == stratum) & (entry < values) & (values + event <= time)
        wanted = [math.fsum(weights[chosen]) for chosen in outlast]
        assert_allclose(table.survivors[table.positions(stratum)], wanted, rtol=1e-14, atol=0)


def test_a_heavy_row_that_enters_late_leaves_no_trace_before_its_entry():
    table = table_of([0, 5], [9, 8], [1, 1], [0.1, 1e17])
    assert_array_equal(table.at_risk(0, np.array([1.0, 5.0, 9.0])), 0.1)


def test_a_gap_is_an_empty_risk_set_with_entries_still_to_come():
    # (0, 2] is handed on to (2, 4]; nobody covers (4, 5]; at 7 the only one at risk dies.
    table = table_of([0, 2, 5, 7], [2, 4, 7, 9], [0, 0, 1, 1], [1, 1, 1, 1])
    assert_array_equal(table.timeline.values[table.gaps[0]], [4, 7])
    assert table.axis(0).end == 4


def test_the_end_of_a_stratum_is_no_gap():
    assert not table_of([0, 5], [2, 7], [1, 1], [1, 1], np.array([0, 1])).gaps
