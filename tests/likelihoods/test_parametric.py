"""The parametric likelihood against SciPy's distributions, row by row."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import interpolate, stats

import survcpm as sc

LAWS = {
    "logit": stats.logistic,
    "probit": stats.norm,
    "loglog": stats.gumbel_r,
    "cloglog": stats.gumbel_l,
    "cauchit": stats.cauchy,
}
FORMULA = "Interval(low, high, entry=entry) ~ x + z + offset(shift) + strata(site)"


def mixed_rows(n=600):
    """Exact, left-, right- and interval-censored rows, a third of them entering late."""
    rng = np.random.default_rng(4)
    d = pd.DataFrame(
        {"x": rng.normal(size=n), "z": rng.integers(0, 2, n), "site": np.arange(n) % 2}
    )
    t = np.exp(1 + 0.4 * d.x + 0.5 * rng.logistic(size=n).clip(-4, 4))
    kind = rng.integers(0, 4, n)
    d["low"] = np.select([kind == 0, kind == 1], [t, -np.inf], t * rng.uniform(0.5, 0.9, n))
    d["high"] = np.select([kind == 0, kind == 2], [t, np.inf], t * rng.uniform(1.1, 2, n))
    d["entry"] = np.where(rng.random(n) < 1 / 3, 0.3 * t, 0.0)
    d["low"] = np.maximum(d.low, d.entry)
    return d.assign(w=rng.uniform(0.5, 2, n), shift=0.1 * rng.normal(size=n))


def row_likelihoods(fit, d, link, theta):
    """Each row's log-likelihood, in the sample's order, with SciPy's natural spline."""
    fitted, law = fit._fitted, LAWS[link]
    basis, scaling = fitted.estimate.solution.problem.family.basis, fitted.scaling
    eta = theta[-2:] @ scaling.columns([d.x, d.z], len(d)) + scaling.offset(d["shift"].to_numpy())
    result = np.empty(len(d))
    for site, gamma in enumerate(theta[:-2].reshape(2, -1)):
        knots = np.array(basis.knots or (-1.0, 1.0))
        spline = interpolate.CubicSpline(knots, [0, *gamma[2:], 0], bc_type="natural")

        def alpha(y, gamma=gamma, knots=knots, spline=spline):
            t = ((np.log(y) if basis.logarithmic else y) - basis.centre) / basis.scale
            inside = np.clip(t, knots[0], knots[-1])
            fall = gamma[1] + spline(inside, 1)
            value = gamma[0] + gamma[1] * inside + spline(inside) + fall * (t - inside)
            return value, -fall / basis.scale / (y if basis.logarithmic else 1)

        own = (d.site == site).to_numpy()
        low, high, entry = (d[name].to_numpy()[own] for name in ("low", "high", "entry"))
        with np.errstate(all="ignore"):
            (u, slope), v, e = alpha(low), alpha(high)[0], alpha(entry)[0]
            u, v, e = u + eta[own], v + eta[own], e + eta[own]
            seen = np.where(low == high, law.pdf(u) * slope, law.cdf(u) - law.cdf(v))
        result[own] = np.log(seen / law.cdf(e))
    return result


@pytest.mark.parametrize("baseline", ["linear", "log", sc.Spline(3)], ids=str)
@pytest.mark.parametrize("link", LAWS)
def test_value_scores_and_information_match_the_definition(link, baseline):
    d = mixed_rows()
    if baseline == "linear":
        d[["low", "high", "entry"]] = np.log1p(d[["low", "high", "entry"]])
    fit = sc.cpm(FORMULA, d, link=link, baseline=baseline, weights="w")
    solution = fit._fitted.estimate.solution
    assert_allclose(fit.llf, d.w @ row_likelihoods(fit, d, link, solution.theta), rtol=1e-10)

    theta = solution.theta * 0.99
    evaluation, steps = solution.likelihood.evaluate(theta), 1e-6 * np.eye(len(theta))
    scores = [
        d.w * (row_likelihoods(fit, d, link, theta + h) - row_likelihoods(fit, d, link, theta - h))
        for h in steps
    ]
    scores = np.array(scores)[:, solution.problem.rows.timeline.order] / 2e-6
    assert_allclose(evaluation.scores.along(np.eye(len(theta))), scores, atol=2e-6, rtol=1e-6)
    assert_allclose(evaluation.gradient, scores.sum(axis=1), atol=1e-4)
    assert_allclose(
        solution.problem.rows.x @ evaluation.scores.by_predictor(), evaluation.gradient[-2:]
    )

    evaluate = solution.likelihood.evaluate
    information = np.array(
        [evaluate(theta - h).gradient - evaluate(theta + h).gradient for h in steps]
    )
    solved = evaluation.information.solve(information / 2e-6)
    assert_allclose(solved, np.eye(len(theta)), atol=1e-6)


def test_a_large_fit_starts_from_a_pilot_and_still_solves_least_squares():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(70_000, 5))
    y = x.sum(axis=1) + rng.normal(size=len(x))
    d = pd.DataFrame(x, columns=list("abcde")).assign(y=y)
    form = sc.cpm("y ~ a + b + c + d + e", d, link="probit", baseline="linear").location_scale()
    slopes, (squares,), *_ = np.linalg.lstsq(np.column_stack([np.ones(len(x)), x]), y)
    assert_allclose(form.estimate, [*slopes, np.log(squares / len(x)) / 2], atol=1e-11)
