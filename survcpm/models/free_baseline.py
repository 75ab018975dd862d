"""The problem of a free baseline, for any kind of censoring."""

from survcpm.estimation.problem import Problem
from survcpm.inputs.rows import Rows
from survcpm.likelihoods.free import Free
from survcpm.likelihoods.links import Link


def free_problem(rows: Rows, link: Link) -> Problem:
    return Problem(rows, Free(link))
