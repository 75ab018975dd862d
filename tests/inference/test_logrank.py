import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from survcpm.inference import logrank
from survcpm.inputs.outcome import Outcome
from survcpm.inputs.timeline import make_timeline
from survcpm.likelihoods.risk_table import RiskTable

ROWS = st.tuples(*(st.integers(*ends) for ends in [(0, 4), (1, 4), (0, 1), (1, 3), (0, 3), (0, 2)]))


def table_of(time, event, entry=None, weights=None, strata=None):
    outcome = Outcome("survival", "", "", time * 1.0, event > 0, entry=entry)
    timeline = make_timeline(outcome, strata)
    return RiskTable.of(timeline, None if weights is None else weights[timeline.order] * 1.0)


def plain_sums(entry, time, event, weights, groups, strata):
    """One contingency table for each stratum and time, counting with the weight 1 + time."""
    observed, expected, covariance = np.zeros(4), np.zeros(4), np.zeros((4, 4))
    for stratum, t in set(zip(strata, time, strict=True)):
        inside = weights * (strata == stratum) * (entry < t) * (t <= time)
        at_risk = np.bincount(groups, inside, 4)
        events = np.bincount(groups, inside * event * (time == t), 4)
        n, d, share = at_risk.sum(), events.sum(), at_risk / at_risk.sum()
        observed += (1 + t) * events
        expected += (1 + t) * d * share
        spread = (1 + t) ** 2 * d * (n - d) / max(n - 1, 1)
        covariance += spread * (np.diag(share) - np.outer(share, share))
    return observed, expected, covariance


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(ROWS, min_size=1, max_size=25), st.booleans())
def test_the_sweep_equals_the_sum_over_contingency_tables(rows, late):
    entry, length, event, weights, groups, strata = np.array(rows).T
    time, entry = entry + length, entry * float(late)
    table = table_of(time, event, entry if late else None, weights, strata)
    found = logrank.compare_groups(table, groups, 4, 1 + table.timeline.values)
    observed, expected, covariance = plain_sums(entry, time, event, weights, groups, strata)
    assert_allclose([found.observed, found.expected], [observed, expected], atol=1e-11)
    assert_allclose(found.covariance, covariance, atol=1e-11)
    assert found.df == np.linalg.matrix_rank(covariance, tol=1e-9)
    inverse = np.linalg.pinv(covariance, rcond=1e-10)
    difference = observed - expected
    assert_allclose(found.statistic, difference @ inverse @ difference, atol=1e-9)


@pytest.mark.parametrize(
    ("emphasis", "wanted"),
    [
        (logrank.gehan, [4, 2, 1]),
        (logrank.tarone_ware, np.sqrt([4, 2, 1])),
        (logrank.peto, [4 / 5, 4 / 5 * 2 / 3, 4 / 5 * 2 / 3 / 2]),
        (lambda table: logrank.fleming_harrington(table, 1, 0), [1, 3 / 4, 3 / 8]),
        (lambda table: logrank.fleming_harrington(table, 2, 1), [0, 9 / 64, 45 / 512]),
    ],
)
def test_weights_for_times_by_hand(emphasis, wanted):
    assert_allclose(emphasis(table_of(np.array([0, 0, 2, 3]), np.array([1, 0, 1, 1]))), wanted)
