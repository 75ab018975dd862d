"""Choose the likelihood for a model and a sample, refusing those that would mislead."""

import math

from survcpm.errors import DataError
from survcpm.estimation.problem import Problem
from survcpm.inputs.rows import Rows, Scaling, arrange_rows, refuse_redundant
from survcpm.inputs.sample import Sample
from survcpm.likelihoods.partial import Partial
from survcpm.models.free_baseline import free_problem
from survcpm.results.description import Description
from survcpm.results.fitted import PARTIAL_METHODS, Model


def pose_problem(
    sample: Sample, model: Model, arranged: tuple[Rows, Scaling] | None = None
) -> tuple[Problem, Scaling]:
    """`arranged` holds the sample's rows, if they are sorted and standardised already."""
    if model.method not in ("full", *PARTIAL_METHODS):
        raise ValueError(f"method={model.method!r} is not 'full', 'efron' or 'breslow'.")
    rows, scaling = arranged or arrange_rows(sample, model.sign)
    problem = _unpenalised(sample, model, rows)
    if model.penalty is not None:
        from survcpm.models.penalties import apply_penalty

        problem = apply_penalty(problem, model.penalty, sample)
    if sample.random is not None or model.nodes is not None:
        from survcpm.models.random_intercept import add_random_intercept

        problem = add_random_intercept(problem, sample, model)
    if problem.penalty is None:
        refuse_redundant(rows, sample.design.encoder.names)
    elif len(exempt := problem.penalty.exempt.nonzero()[0]):
        # A penalty tells redundant columns apart, except those that it leaves alone.
        refuse_redundant(
            rows.with_columns(exempt), [sample.design.encoder.names[j] for j in exempt]
        )
    return problem, scaling


def _unpenalised(sample: Sample, model: Model, rows: Rows) -> Problem:
    if model.is_partial:
        if sample.outcome.high is not None:
            raise DataError(
                f"{sample.outcome.text} has left- or interval-censored rows, which have no partial "
                "likelihood. Use method='full'."
            )
        return Problem(rows, Partial(efron=model.method == "efron"))
    if model.baseline != "free":
        from survcpm.models.parametric_baseline import parametric_problem

        return parametric_problem(sample, rows, model.link, model.baseline)
    _refuse_many_strata(sample)
    return free_problem(rows, model.link)


def _refuse_many_strata(sample: Sample) -> None:
    """Each stratum's own intercepts bias the slopes away from 0; see docs/likelihoods.md."""
    if sample.strata is None or not sample.design.columns:
        return
    description = Description.of(sample)
    events = description.event_weight if sample.whole_weights else description.n_events
    most = max(math.floor(math.sqrt(events) / 2), 1)
    if (count := len(sample.strata.labels)) > most:
        raise DataError(
            f"strata({sample.strata.name}) has {count:,} strata, but {events:,.0f} events allow "
            f"{most:,} with a free baseline: more would bias the coefficients. Use cox() with its "
            "default method='efron', a random intercept (1 | id), or fewer strata."
        )
