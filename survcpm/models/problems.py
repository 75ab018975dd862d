"""Choose the likelihood for a model and a sample, refusing those that would mislead."""

from survcpm.estimation.problem import Problem
from survcpm.inputs.rows import Scaling, arrange_rows, refuse_redundant
from survcpm.inputs.sample import Sample
from survcpm.likelihoods.free import Free
from survcpm.results.fitted import Model


def pose_problem(sample: Sample, model: Model) -> tuple[Problem, Scaling]:
    rows, scaling = arrange_rows(sample, model.sign)
    refuse_redundant(rows, sample.design.encoder.names)
    return Problem(rows, Free(model.link)), scaling
