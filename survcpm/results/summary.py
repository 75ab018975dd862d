"""What a fit prints: what was fitted to which rows, and each effect the right way up."""

import numpy as np

from survcpm.inference.wald import wald_p
from survcpm.likelihoods.smooth_baseline import SmoothBaseline
from survcpm.results.effects import effect_contrasts, measure_of, measured
from survcpm.results.fitted import Fitted
from survcpm.results.location_scale import location_scale, straight_form
from survcpm.results.random_intercept import random_fact, random_notes, random_table
from survcpm.results.text import (
    Summary,
    Table,
    describe_rows,
    number,
    p_value,
    percent,
    with_limits,
)

_SHOWN_LEVELS = 10
_LOG_BASELINES = {"probit": "Log-normal", "logit": "Log-logistic", "loglog": "Weibull"}
_FREE_BASELINES = {"logit": "Proportional odds", "loglog": "Proportional hazards"}


def title_of(fitted: Fitted) -> str:
    return _model_name(fitted) + " with a random intercept" * (fitted.model.random is not None)


def _model_name(fitted: Fitted) -> str:
    model = fitted.model
    link = model.link.name
    if fitted.description.cause is not None:
        return f"Fine–Gray subdistribution hazards model for {fitted.description.cause}"
    if model.call == "cox":
        how = f"{model.method.capitalize()}'s partial" if model.is_partial else "full"
        return f"Cox proportional hazards model ({how} likelihood)"
    kind = "accelerated failure time" if model.call == "aft" else "cumulative probability"
    names = {"free": _FREE_BASELINES, "log": _LOG_BASELINES}.get(str(model.baseline), {})
    if model.baseline == "exponential":
        kind = f"exponential {kind}"
    elif model.baseline == "free" and link in names:
        kind = names[link]
    elif link in names:
        kind = f"{names[link]} {kind}"
    return f"{kind[0].upper()}{kind[1:]} model ({link} link, {model.baseline} baseline)"


def summarise(fitted: Fitted, alpha: float, aic: float) -> Summary:
    tables = [_effects_table(fitted, alpha)] if fitted.encoder.terms else []
    if any(component.knots for component in fitted.encoder.components):
        tables.append(_coefficients_table(fitted))
    if straight_form(fitted):
        tables.append(_location_scale_table(fitted))
    if fitted.model.random is not None:
        tables.append(random_table(fitted, alpha))
    return Summary(title_of(fitted), _facts(fitted, aic), tables, _notes(fitted))


def data_facts(fitted: Fitted) -> list[tuple[str, str]]:
    """What was fitted to which rows, and how its levels are ordered."""
    description = fitted.description
    facts = [("Formula", description.formula), ("Data", describe_rows(description))]
    if (levels := description.levels) is not None:
        ends = [*levels[:4], "...", *levels[-4:]] if len(levels) > _SHOWN_LEVELS else levels
        shown = [number(level, 5) if isinstance(level, float) else str(level) for level in ends]
        facts.append(("Levels", " < ".join(shown)))
    if references := fitted.encoder.references:
        facts.append(("Reference", "; ".join(f"{k} = {v}" for k, v in references.items())))
    if fitted.strata_labels is not None:
        facts.append(("Strata", f"{len(fitted.strata_labels):,}, by {fitted.model.strata}"))
    return facts


def _facts(fitted: Fitted, aic: float) -> list[tuple[str, str]]:
    description, model, estimate = fitted.description, fitted.model, fitted.estimate
    facts = data_facts(fitted)
    if model.random is not None:
        facts.append(random_fact(fitted))
    if knots := _baseline_knots(fitted):
        facts.append(("Knots", ", ".join(number(knot, 5) for knot in knots)))
    if model.penalty is not None:
        facts.append(("Penalty", str(model.penalty)))
    if estimate.robust and estimate.n_clusters:
        clusters = f"{estimate.n_clusters:,} clusters of {model.cluster or model.random}"
        facts.append(("Errors", f"robust (sandwich), from {clusters}"))
    elif estimate.robust:
        facts.append(("Errors", "robust (sandwich)"))
    if description.cause is not None:
        return [*facts, ("Fit", f"pseudo-log-likelihood {estimate.solution.log_likelihood:,.2f}")]
    kind = "partial log-likelihood" if model.is_partial else "log-likelihood"
    facts.append(("Fit", f"{kind} {estimate.solution.log_likelihood:,.2f}, AIC {aic:,.2f}"))
    return facts


def _baseline_knots(fitted: Fitted) -> list[float]:
    baseline = None if fitted.model.baseline == "free" else fitted.estimate.baseline
    if not isinstance(baseline, SmoothBaseline):
        return []
    return baseline.basis.from_t(np.array(baseline.basis.knots)).tolist()


def _effects_table(fitted: Fitted, alpha: float) -> Table:
    (labels, comparisons, contrasts), measure = effect_contrasts(fitted, {}), measure_of(fitted)
    found = np.array(list(measured(fitted, contrasts, alpha).values())).T.tolist()
    raw = dict(
        zip(fitted.encoder.names, zip(fitted.coefficients, fitted.errors, strict=True), strict=True)
    )
    rows = []
    for label, comparison, (*effect, p) in zip(labels, comparisons, found, strict=True):
        coefficient = [number(value) for value in raw[label]] if label in raw else ["", ""]
        rows.append([label, comparison, *with_limits(*effect), p_value(p), *coefficient])
    header = ["Term", "Comparison", measure.name.capitalize(), f"{percent(alpha)} CI", "p"]
    return Table([*header, "Coef.", "SE"], rows)


def _coefficients_table(fitted: Fitted) -> Table:
    """The coefficients of spline columns, which have no ratios of their own."""
    encoder, p = fitted.encoder, wald_p(fitted.coefficients, fitted.errors)
    rows = [
        [name, number(fitted.coefficients[j]), number(fitted.errors[j]), p_value(p[j])]
        for j, name in enumerate(encoder.names)
        if encoder.in_spline(j)
    ]
    return Table(["Spline column", "Coef.", "SE", "p"], rows)


def _location_scale_table(fitted: Fitted) -> Table:
    name = fitted.description.outcome_name
    rows = [
        [str(label), number(estimate, 4), number(se)]
        for label, estimate, se in location_scale(fitted).itertuples()
    ]
    linear = fitted.model.baseline == "linear"
    return Table(
        [f"Location and scale of {name if linear else f'log {name}'}", "Estimate", "SE"], rows
    )


def _notes(fitted: Fitted) -> list[str]:
    terms, model = fitted.encoder.terms, fitted.model
    measure = measure_of(fitted)
    notes = [measure.meaning] if terms else []
    if terms and measure.name == "time ratio" and model.baseline == "log":
        notes.append("Coef. is on the link's scale: the log time ratio divided by exp(log_scale).")
    if terms and measure.sign < 0:
        notes.append("Coef. is minus the log hazard ratio.")
    if any(term.quartiles for term in terms):
        notes.append("A spline's effect compares its upper quartile with its lower.")
    if any(term.kind == "interaction" for term in terms):
        notes.append(
            "A term that is in an interaction has this effect only where the other variable is 0 "
            "or at its reference. Use contrast() for other settings."
        )
    if fitted.estimate.solution.separation is not None:
        notes.append(
            "NE: not estimable. The data give some coefficients no finite estimate, as when a "
            "group has no events. The others are their limits."
        )
    if fitted.encoder.offsets and model.baseline in ("linear", "log"):
        notes.append(
            "The offset is on the link's scale, so it moves the location by offset × scale. R's "
            "survreg adds it to the location itself, which is another model."
        )
    if fitted.estimate.is_shrunk:
        notes.append(
            "Coefficients are shrunk towards 0. Their errors, limits and p-values allow neither "
            "for that, nor for the choice of terms or of lam."
        )
        if (fitted.coefficients == 0).any():
            notes.append("NE: the lasso set this coefficient to 0, so it has no error or p-value.")
    if model.random is not None:
        notes += random_notes(fitted)
    elif model.call == "cox" and not model.is_partial and fitted.description.kind == "survival":
        notes.append(
            "The full likelihood estimates the baseline jointly. "
            'method="efron" reproduces R and lifelines.'
        )
    return notes
