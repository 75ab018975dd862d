"""What a posterior prints, and the verdict on its chains."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from survcpm.arrays import Ints
from survcpm.inference.sampling import Draws
from survcpm.inputs.messages import name_values
from survcpm.results.effects import measure_of
from survcpm.results.fitted import Fitted
from survcpm.results.summary import data_facts, title_of
from survcpm.results.text import Summary, Table, number, percent, with_limits

if TYPE_CHECKING:
    from survcpm.results.posterior import Posterior

# Past these, chains are refused: R-hat and effective sample size.
_MOST_R_HAT, _LEAST_SIZE = 1.05, 100
# Past these, the summary advises more draws (Vehtari and others, 2021).
_GOOD_R_HAT, _GOOD_SIZE = 1.01, 400


def cut_labels(fitted: Fitted, draws: Draws, cuts: Ints) -> list[str]:
    density, description = draws.density, fitted.description
    strata = density.starts.searchsorted(cuts, side="right") - 1
    places = zip(strata, cuts - density.starts[strata], strict=True)
    values = description.from_axis(np.array([density.axes[s].steps[j] for s, j in places]))
    labels = [f"{description.outcome_name} > {number(value, 9)}" for value in values]
    if (names := fitted.strata_labels) is None:
        return labels
    return [f"{label} in {names[s]}" for label, s in zip(labels, strata, strict=True)]


def diagnostics(fitted: Fitted, draws: Draws) -> pd.DataFrame:
    names = [*fitted.names, *cut_labels(fitted, draws, draws.watched_cuts)]
    return pd.DataFrame(draws.mixing.copy(), names, ["r_hat", "ess_bulk", "ess_tail"])


def mixing_fault(fitted: Fitted, draws: Draws) -> str | None:
    """Why the draws cannot be trusted, and the way out; None if they can."""
    r_hat, sizes = draws.mixing[:, 0], draws.mixing[:, 1:].min(axis=1)
    each, diverging = len(draws) // draws.chains, draws.statistics["diverging"]
    if draws.diverges:
        fault = f"{diverging.sum():,} of {len(draws):,} draws diverged"
        way = _smaller_steps(draws)
    elif not (r_hat <= _MOST_R_HAT).all() or not (sizes >= _LEAST_SIZE).all():
        worst = int(np.argmax(np.maximum((r_hat - 1) / (_MOST_R_HAT - 1), _LEAST_SIZE / sizes)))
        fault = (
            f"{diagnostics(fitted, draws).index[worst]!r} has an R-hat of {r_hat[worst]:.3f} and "
            f"{sizes[worst]:,.0f} effective draws, where at most {_MOST_R_HAT} and at least "
            f"{_LEAST_SIZE} are needed"
        )
        way = f"draws={max(4 * each, 1000)}, warmup=1000"
    else:
        return None
    return (
        f"The chains have not mixed: {fault}. Sample again with {way}, or with a firmer prior, "
        "such as sc.Prior(scale=1). To see what went wrong, use .diagnostics and .to_arviz()."
    )


def _smaller_steps(draws: Draws) -> str:
    return f"target_accept={max(0.99, 1 - (1 - draws.target_accept) / 10):.10g}"


def summarise(posterior: "Posterior", table: pd.DataFrame, alpha: float) -> Summary:
    fitted, draws, prior = posterior._fitted, posterior._draws, posterior.prior
    facts, mixing = data_facts(fitted), draws.mixing
    priors = [f"{name}: normal, mean {mean:g}, SD {sd:g}" for name, mean, sd in prior.stated()]
    if len(priors) < len(table):
        sd = number(prior.scale * fitted.model.link.spread)
        subject = "other effects" if priors else "effects"
        priors.append(f"{subject}: normal, mean 0, SD {sd} for one SD of a covariate")
    priors.append(f"cells: Dirichlet, total {prior.concentration:g}")
    r_hat, size = mixing[:, 0].max(), mixing[:, 1:].min()
    chains = f"{draws.chains} chain{'s' * (draws.chains > 1)}"
    facts += [
        ("Prior", "; ".join(priors)),
        ("Draws", f"{chains} of {len(draws) // draws.chains:,}, seed {draws.seed}"),
        (
            "Mixing",
            f"R-hat at most {r_hat:.3f}; at least {size:,.0f} effective draws; "
            f"{posterior.divergences:,} divergences",
        ),
    ]
    notes = _notes(posterior, table) if len(table) else []
    if r_hat > _GOOD_R_HAT or size < _GOOD_SIZE:
        notes.append("The limits are still rough: take more draws before you report them.")
    if posterior.divergences:
        notes.append(f"Divergences can hide part of a tail: try {_smaller_steps(draws)}.")
    tables = [_coefficients(posterior, table, alpha)] if len(table) else []
    return Summary(f"Posterior: {title_of(fitted)}", facts, tables, notes)


def _coefficients(posterior: "Posterior", table: pd.DataFrame, alpha: float) -> Table:
    fitted, draws = posterior._fitted, posterior._draws
    measure, known = measure_of(fitted), posterior.benefit is not None
    chances = table["p_benefit" if known else "p_above"].to_numpy()
    medians = np.median(draws.slopes, axis=0) * fitted.units
    shown = measure.sign * np.column_stack([medians, table["lower"], table["upper"]])
    with np.errstate(over="ignore"):
        shown = np.sort(np.exp(shown) if measure.is_ratio else shown)
    rows = []
    for j, (name, (low, middle, high)) in enumerate(zip(table.index, shown, strict=True)):
        chance = f"{chances[j]:.3f}".replace("1.000", ">0.999").replace("0.000", "<0.001")
        effect = [*with_limits(middle, low, high), chance]
        rows.append(
            [
                str(name),
                *(number(table[column].iloc[j]) for column in ("estimate", "se")),
                *([""] * 3 if fitted.encoder.in_spline(j) else effect),
                f"{draws.mixing[j, 0]:.3f}",
                f"{draws.mixing[j, 1:].min():,.0f}",
            ]
        )
    chance_name = "P(benefit)" if known else "P(> 0)"
    header = ["term", "mean", "SD", measure.name, f"{percent(alpha)} CrI", chance_name]
    return Table([*header, "R-hat", "ESS"], rows)


def _notes(posterior: "Posterior", table: pd.DataFrame) -> list[str]:
    fitted = posterior._fitted
    description = fitted.description
    y = "the outcome" if description.kind == "interval" else description.outcome_name
    notes = [measure_of(fitted).meaning]
    if posterior.benefit is None:
        notes.append(
            f"For P(benefit), say which values of {y} are better: benefit='higher' or 'lower'."
        )
    else:
        notes.append(
            f"P(benefit) is the probability that the term goes with {posterior.benefit} values of "
            f"{y}. If those are worse, sample with the other benefit=."
        )
    if any(component.knots for component in fitted.encoder.components):
        notes.append("For a spline's effect, use contrast() or predict().")
    shifts = np.abs(table["estimate"].to_numpy() - fitted.coefficients)
    if moved := fitted.names[~(shifts <= fitted.errors)].tolist():
        notes.append(
            f"The prior matters for {name_values(moved, 8)}: the posterior mean is more than a "
            "standard error from the maximum of the likelihood. Try other priors too."
        )
    return notes
