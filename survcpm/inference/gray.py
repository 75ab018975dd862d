"""Gray's test that groups have one cumulative incidence of a cause (Gray, 1988, section 2)."""

from typing import NamedTuple

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.inference.logrank import GroupComparison, free_groups, refuse_many_groups
from survcpm.likelihoods.risk_table import RiskTable

# The work at each event time grows as the cube of the number of groups.
MAX_GROUPS = 50


class _Course(NamedTuple):
    """Each group's counts and curves, as (groups, event times)."""

    at_risk: Floats
    events: Floats
    competing: Floats
    free_before: Floats
    free_after: Floats
    incidence_before: Floats


def compare_incidence(
    table: RiskTable, of_cause: Bools, groups: Ints, n_groups: int, rho: float = 0.0
) -> GroupComparison:
    """Compare the groups over the strata of a pooled table of all causes, with no late entry.

    `of_cause` and `groups` are for the sample's rows. Times count with (1 - F(t-))^rho.
    """
    refuse_many_groups(n_groups, MAX_GROUPS)
    order, times = table.timeline.order, np.flatnonzero(table.events)
    own = _courses(table, of_cause[order], groups[order], n_groups, times)

    def running(terms: Floats, to_end: bool = False) -> Floats:
        spread = np.zeros(len(table.events))
        spread[times] = terms
        return (table.remaining_sum(spread) if to_end else table.running_sum(spread))[times]

    # The number that would be under observation had nobody had an event, and the same without
    # those who have had this cause.
    uncensored = _ratio(own.at_risk, own.free_before)
    susceptible = uncensored * (1 - own.incidence_before)
    total, events = uncensored.sum(axis=0), own.events.sum(axis=0)
    step = events / total
    unaffected = 1 - running(step)
    before = unaffected + step
    emphasis = np.maximum(before, 0.0) ** rho
    expected = susceptible @ (emphasis * events / susceptible.sum(axis=0))
    covariance, shared = np.zeros((2, n_groups, n_groups))
    for k in range(n_groups):
        # The scores' derivatives in group k's step of incidence, and in its incidence so far.
        direct = -uncensored * (emphasis * uncensored[k] / total)
        direct[k] = 0.0
        shared[k] = -direct @ step
        direct[k] = -direct.sum(axis=0)
        terms = direct * _ratio(step, before)
        later = np.array([running(row, to_end=True) - row for row in terms])
        odds = _ratio(unaffected, own.free_after[k])
        on_cause, on_competing = direct + (1 - odds) * later, odds * later
        cause_variance = _ratio(step, uncensored[k]) * _untied(events, total * own.free_before[k])
        competing = own.competing[k]
        competing_variance = _ratio(competing, uncensored[k] ** 2)
        competing_variance *= _untied(competing, own.at_risk[k])
        covariance += (on_cause * cause_variance) @ on_cause.T
        covariance += (on_competing * competing_variance) @ on_competing.T
    return GroupComparison(own.events @ emphasis, expected, covariance, free_groups(shared))


def _courses(
    table: RiskTable, of_cause: Bools, groups: Ints, n_groups: int, times: Ints
) -> _Course:
    found = np.empty((len(_Course._fields), n_groups, len(times)))
    for group in range(n_groups):
        rows = np.flatnonzero(groups == group)
        own = table.take(rows)
        at_risk, events = own.events + own.survivors, own.count(of_cause[rows])
        after = own.product_limit()[0]
        before = own.just_before(after, 1.0)
        incidence = own.just_before(own.running_sum(before * _ratio(events, at_risk)), 0.0)
        course = _Course(at_risk, events, own.events - events, before, after, incidence)
        found[:, group] = [values[times] for values in course]
    return _Course(*found)


def _untied(events: Floats, size: Floats) -> Floats:
    """The factor by which tied events among so many lower a variance."""
    return 1 - _ratio(np.maximum(events - 1, 0.0), size - 1)


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(below.shape), where=below != 0)
