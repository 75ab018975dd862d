"""Tests that compare survival, and the size of a trial."""

from itertools import combinations
from typing import Any

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inference import logrank
from survcpm.inference.criteria import chi_square_p
from survcpm.inference.fixed_time import compare_at_time
from survcpm.inference.planning import logrank_power, logrank_sizes
from survcpm.lifelines.checks import (
    as_events,
    as_groups,
    as_numbers,
    as_weights,
    check_aligned,
    not_offered,
    warn_if_fractional,
)
from survcpm.lifelines.event_counts import EventCounts
from survcpm.lifelines.regression.cox_checks import proportional_hazard_test
from survcpm.lifelines.statistical_result import StatisticalResult

__all__ = [
    "StatisticalResult",
    "logrank_test",
    "multivariate_logrank_test",
    "pairwise_logrank_test",
    "power_under_cph",
    "proportional_hazard_test",
    "sample_size_necessary_under_cph",
    "survival_difference_at_fixed_point_in_time_test",
]

_WEIGHTINGS: dict[str | None, tuple[str, Any]] = {
    None: ("logrank", lambda table: None),
    "wilcoxon": ("Wilcoxon", logrank.gehan),
    "tarone-ware": ("Tarone-Ware", logrank.tarone_ware),
    "peto": ("Peto", logrank.peto),
    "fleming-harrington": ("Flemington-Harrington", None),  # lifelines' spelling
}
# As notes these would only be printed, by a script that believes they change the test.
_NOT_NOTES = ("strata", "entry", "weight", "event_observed", "rho")


def logrank_test(
    durations_A: Any,
    durations_B: Any,
    event_observed_A: Any = None,
    event_observed_B: Any = None,
    t_0: float = -1,
    weights_A: Any = None,
    weights_B: Any = None,
    weightings: str | None = None,
    **notes: Any,
) -> StatisticalResult:
    """Test that two groups have one survival curve.

    Parameters
    ----------
    t_0
        Events after this time count as censored; -1 keeps them all.
    weights_A, weights_B
        The number of subjects that each row stands for.
    weightings : {"wilcoxon", "tarone-ware", "peto", "fleming-harrington"}
        Weigh the times unequally. The last takes `p` and `q`, for S(t-)^p (1 - S(t-))^q.
    notes
        Are printed with the result, and become its attributes.
    """
    sides = []
    for side, durations, events, weights in (
        ("A", durations_A, event_observed_A, weights_A),
        ("B", durations_B, event_observed_B, weights_B),
    ):
        names = [f"{name}_{side}" for name in ("durations", "event_observed", "weights")]
        check_aligned(**dict(zip(names, (durations, events, weights), strict=True)))
        times = as_numbers(durations, names[0])
        if not len(times):
            raise ValueError(f"{names[0]} is empty. Check which rows were selected.")
        given = as_weights(weights, names[2], len(times))
        flags = as_events(events, names[1], len(times))
        sides.append((times, flags, np.ones(len(times)) if given is None else given))
    times, flags, both = map(np.concatenate, zip(*sides, strict=True))
    counts = EventCounts(times, flags, None, None if weights_A is weights_B is None else both)
    codes = (np.arange(len(times)) >= len(sides[0][0])).astype(np.int32)
    return _result(*_compare(counts, codes, 2, t_0, weightings, notes), t_0, weightings, notes)


def multivariate_logrank_test(
    event_durations: Any,
    groups: Any,
    event_observed: Any = None,
    weights: Any = None,
    t_0: float = -1,
    weightings: str | None = None,
    **notes: Any,
) -> StatisticalResult:
    """Test that all the groups have one survival curve; see `logrank_test`."""
    counts, codes, labels = _read_groups(event_durations, groups, event_observed, weights)
    found = _compare(counts, codes, len(labels), t_0, weightings, notes)
    return _result(*found, t_0, weightings, notes, prefix="multivariate_")


def pairwise_logrank_test(
    event_durations: Any,
    groups: Any,
    event_observed: Any = None,
    t_0: float = -1,
    weightings: str | None = None,
    **notes: Any,
) -> StatisticalResult:
    """`logrank_test` for each pair of groups, with no adjustment for their number."""
    counts, codes, labels = _read_groups(event_durations, groups, event_observed, None)
    logrank.refuse_many_groups(len(labels), logrank.MAX_GROUPS)
    members = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
    pairs, statistics = list(combinations(range(len(labels)), 2)), []
    for a, b in pairs:
        rows = np.concatenate([members[a], members[b]])
        pair = EventCounts(counts.durations[rows], counts.events[rows])
        statistics.append(_compare(pair, codes[rows] == b, 2, t_0, weightings, notes)[0])
    names = [(labels[a], labels[b]) for a, b in pairs]
    return _result(np.array(statistics), 1, t_0, weightings, notes, names=names)


def _read_groups(
    durations: Any, groups: Any, events: Any, weights: Any
) -> tuple[EventCounts, Ints, Any]:
    check_aligned(event_durations=durations, groups=groups, event_observed=events, weights=weights)
    counts = EventCounts.read(durations, events, None, weights)
    return counts, *as_groups(groups, len(counts.events), sort=True)


def _compare(
    counts: EventCounts, codes: Any, size: int, t_0: float, weightings: Any, notes: dict[str, Any]
) -> tuple[float, int]:
    """The χ² and its degrees of freedom."""
    if weightings not in _WEIGHTINGS:
        raise ValueError(
            f"Invalid value for weightings: {weightings!r} is not one of {list(_WEIGHTINGS)}."
        )
    for name in notes:
        if name.startswith(_NOT_NOTES):
            raise TypeError(
                f"This test has no argument {name!r}, and would only print it. For strata, entry "
                "times and weights, use survcpm.logrank."
            )
    warn_if_fractional(counts.weights, "survcpm.logrank uses a robust variance for them.")
    if t_0 != -1:
        events = counts.events & (counts.durations <= t_0)
        counts = EventCounts(counts.durations, events, None, counts.weights)
    emphasis: Floats | None
    if weightings == "fleming-harrington":
        if not {"p", "q"} <= set(notes):
            raise ValueError("Must provide keyword arguments p and q for fleming-harrington.")
        if not (notes["p"] >= 0 and notes["q"] >= 0):
            raise ValueError("p and q must be non-negative.")
        emphasis = logrank.fleming_harrington(counts.table, notes["p"], notes["q"])
    else:
        emphasis = _WEIGHTINGS[weightings][1](counts.table)
    found = logrank.compare_groups(counts.table, codes, size, emphasis)
    return np.float64(found.statistic), found.df or size - 1


def _result(
    statistic: Any,
    df: int,
    t_0: float,
    weightings: Any,
    notes: dict[str, Any],
    prefix: str = "",
    names: Any = None,
) -> StatisticalResult:
    facts = {"t_0": t_0, "null_distribution": "chi squared", "degrees_of_freedom": df}
    facts["test_name"] = f"{prefix}{_WEIGHTINGS[weightings][0]}_test"
    p = chi_square_p(statistic, df)
    arguments: dict[str, Any] = {"name": names} | facts | notes
    return StatisticalResult(p, statistic, **arguments)


def survival_difference_at_fixed_point_in_time_test(
    point_in_time: float, fitterA: Any, fitterB: Any, **notes: Any
) -> StatisticalResult:
    """Compare two Kaplan-Meier or parametric curves at one time, on the log(-log) scale."""
    at = as_numbers(point_in_time, "point_in_time", 1)
    if not all(hasattr(type(fitter), "_curve") for fitter in (fitterA, fitterB)):
        raise not_offered("this test for these fitters", "Pass two fits of KaplanMeierFitter.")
    a, b = ((own.survival(at)[0], own.error(at)[0]) for own in (fitterA._curve, fitterB._curve))
    statistic = np.float64(compare_at_time(a, b))
    return StatisticalResult(
        chi_square_p(statistic, 1),
        statistic,
        test_name="survival_difference_at_fixed_point_in_time_test",
        null_distribution="chi squared",
        degrees_of_freedom=1,
        point_in_time=point_in_time,
        fitterA=fitterA,
        fitterB=fitterB,
        **notes,
    )


def power_under_cph(
    n_exp: float,
    n_con: float,
    p_exp: float,
    p_con: float,
    postulated_hazard_ratio: float,
    alpha: float = 0.05,
) -> float:
    """The power of a trial with these arms' sizes and chances of an event (Freedman, 1982)."""
    _check_chances(p_exp, p_con)
    if not (n_exp > 0 and n_con > 0):
        raise ValueError("n_exp and n_con must be positive.")
    return logrank_power((n_exp, n_con), (p_exp, p_con), postulated_hazard_ratio, alpha)


def sample_size_necessary_under_cph(
    power: float,
    ratio_of_participants: float,
    p_exp: float,
    p_con: float,
    postulated_hazard_ratio: float,
    alpha: float = 0.05,
) -> tuple[int, int]:
    """The sizes of the experimental and the control arm that give this power."""
    _check_chances(p_exp, p_con)
    chances = p_exp, p_con
    return logrank_sizes(power, ratio_of_participants, chances, postulated_hazard_ratio, alpha)


def _check_chances(p_exp: float, p_con: float) -> None:
    if not (0 <= p_exp <= 1 and 0 <= p_con <= 1 and p_exp + p_con > 0):
        raise ValueError("p_exp and p_con are the chances of an event, between 0 and 1.")
