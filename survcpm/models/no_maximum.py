"""When no maximum is found: climb again, see what runs off, and give its limit or name it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from survcpm.arrays import Floats
from survcpm.errors import ConvergenceError, UndeterminedError
from survcpm.estimation.levelling import solve_levelled
from survcpm.estimation.newton import Ascent, Failure
from survcpm.estimation.problem import Problem, Solution, has_flat_baseline, solve
from survcpm.inputs.sample import Sample
from survcpm.likelihoods.parametric import ParametricLikelihood
from survcpm.likelihoods.protocol import Likelihood
from survcpm.likelihoods.random_intercept import RandomLikelihood
from survcpm.results.fitted import Model

_STEPS = 500
# How far a parametric α falls over one standard deviation of the outcome, when its scale runs
# off. The cauchit's true maxima can be far steeper than those of the other links.
_LEVEL, _STEEP, _STEEP_CAUCHIT = 1e-2, 10.0, 1e4
# A random intercept's sd of this many times the link's own leaves the rows 2% of the variance.
_HUGE_SD = 7.0


def limit_or_cause(
    problem: Problem, sample: Sample, model: Model, error: ConvergenceError
) -> Solution:
    """Raises `error` itself if neither is found."""
    plain = replace(problem, firth=False)
    plain = plain.stricter_problem() or plain
    newton = plain.newton()
    likelihood, ascent = newton.likelihood, newton.ascend(newton.likelihood.start(), _STEPS)
    cause = _running_sd(likelihood, ascent, sample) or _running_scale(likelihood, ascent, sample)
    if cause is None and not problem.firth:
        if sample.outcome.entry is not None and ascent.failure in (None, Failure.FLAT):
            simple = sample.random is None and problem.penalty is None
            if simple and (solution := solve_levelled(plain, ascent)):
                return solution
            cause = _running_level(ascent.theta[:1], sample, model)
        cause = cause or _running_spline(problem, ascent, sample, model)
    raise (error if cause is None else UndeterminedError(cause)) from None


def off_the_plateau(solution: Solution, sample: Sample, model: Model) -> Solution:
    """With delayed entry, a parametric likelihood can be level where α is very low.

    Newton's method stops there too. The fit that ignores the entries has too high an α, so from
    it the climb meets a true maximum first, if there is one.
    """
    k = solution.likelihood.n_baseline
    if not k or solution.separation is not None or not has_flat_baseline(solution.evaluation):
        return solution
    problem, rows = solution.problem, solution.problem.rows
    early = replace(rows, timeline=replace(rows.timeline, entry=None))
    with suppress(ConvergenceError):
        start = solve(replace(problem, rows=early)).theta
        if len(start) == len(solution.theta):
            other = solve(problem, start)
            if other.objective > solution.objective and not has_flat_baseline(other.evaluation):
                return other
    cause = _running_level(solution.theta[:k], sample, model)
    if cause is None:
        return solution
    raise UndeterminedError(cause)


def _running_sd(likelihood: Likelihood, ascent: Ascent, sample: Sample) -> str | None:
    if not isinstance(likelihood, RandomLikelihood) or likelihood.link.name == "cauchit":
        return None  # Under the cauchit link, the quadrature can fail short of a true maximum.
    if likelihood.family.nodes or likelihood.sd(ascent.theta) < _HUGE_SD * likelihood.link.spread:
        return None
    assert sample.random is not None
    name = sample.random.name
    return (
        f"The variance of (1 | {name}) is infinite or too large to estimate: the clusters and the "
        f"covariates all but reproduce {sample.outcome.text}. Use fewer terms, or drop the term "
        f"and pass cluster={name!r}."
    )


def _running_scale(likelihood: Likelihood, ascent: Ascent, sample: Sample) -> str | None:
    theta = ascent.theta
    if isinstance(likelihood, RandomLikelihood):
        theta, likelihood = likelihood.without_sd(theta), likelihood.fixed
    if not isinstance(likelihood, ParametricLikelihood) or not likelihood.strata.size:
        return None
    falls, cauchit = likelihood.falls(theta), likelihood.link.name == "cauchit"

    def outcome(place: np.intp) -> str:
        if sample.strata is None:
            return sample.outcome.text
        return (
            f"{sample.outcome.text} in stratum {sample.strata.labels[likelihood.strata[place]]!r}"
        )

    if falls.min() < _LEVEL:
        reason = "events are no more common by late visits than by early ones"
        if sample.outcome.entry is not None:
            reason = "after entry, the hazard falls faster than this model allows"
        return (
            f"The scale of a parametric baseline is infinite for {outcome(falls.argmin())}: "
            f"{reason}. Check the times, or use baseline='free'."
        )
    steep = _STEEP_CAUCHIT if cauchit else _STEEP
    if falls.max() > steep and (likelihood.basis.size == 2 or cauchit):
        rows = "half of the rows' weight or more" if cauchit else "the rows"
        return (
            f"The scale of a parametric baseline shrinks to 0 for {outcome(falls.argmax())}, so "
            f"the likelihood has no maximum: ties or the covariates let it fit {rows} "
            "exactly. Use fewer terms"
            f"{', another link' if cauchit else ''} or baseline='free'."
        )
    return None


def _running_level(baseline: Floats, sample: Sample, model: Model) -> str | None:
    if model.link.name == "loglog" or not (baseline < -_STEEP).any():
        return None
    return (
        f"{sample.outcome.text} does not determine the baseline under the {model.link.name} link: "
        "the likelihood keeps rising as survival up to the entry times goes to 0. Use "
        "link='loglog' or cox(), in which that survival cancels, or fewer terms."
    )


def _running_spline(problem: Problem, ascent: Ascent, sample: Sample, model: Model) -> str | None:
    if problem.stricter is None:
        return None
    settled = ascent.failure is None and not has_flat_baseline(ascent.evaluation)
    if sample.random and (settled or ascent.failure is Failure.OVERFLOW):
        return None  # That is the variance's or the quadrature's doing.
    return (
        f"{sample.outcome.text} does not determine the shape of a {model.baseline}: part of it "
        "runs off where too few events are seen. Use a smaller df, give knots= among the observed "
        "times, or use baseline='free'."
    )
