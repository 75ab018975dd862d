"""The problem of a free baseline, for any kind of censoring."""

from survcpm.estimation.problem import Problem
from survcpm.inputs.rows import Rows
from survcpm.likelihoods.free import Free
from survcpm.likelihoods.links import Link


def free_problem(rows: Rows, link: Link) -> Problem:
    if rows.timeline.high is None and rows.timeline.entry is None:
        return Problem(rows, Free(link))
    from survcpm.estimation.active_set import ActiveSet
    from survcpm.likelihoods.intervals import Intervals
    from survcpm.likelihoods.working_set import choose_working_set

    if rows.timeline.high is not None:
        return Problem(rows, Intervals(link), rule=ActiveSet(choose_working_set))
    return Problem(rows, Intervals(link))
