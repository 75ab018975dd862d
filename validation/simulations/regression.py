"""Bias, coverage and test size of a coefficient, by link, number of rows, censoring and ties.

`x` is standard normal with a slope of 0.7, and `arm` is binary with no effect.
"""

import warnings
from functools import partial

import numpy as np
from scipy import special

import survcpm as sc
from validation.simulations.harness import markdown_table, rate, replicate

SLOPE, SIZES, REPLICATIONS = 0.7, (40, 400), 4000
Z = special.ndtri(0.975)
# P(Y ≥ y) = F(α + xβ) holds for Y = xβ + e when -e has the distribution F.
ERRORS = {
    "logit": lambda rng, n: rng.logistic(size=n),
    "probit": lambda rng, n: rng.normal(size=n),
    "loglog": lambda rng, n: -rng.gumbel(size=n),
    "cloglog": lambda rng, n: rng.gumbel(size=n),
    "cauchit": lambda rng, n: rng.standard_cauchy(n),
}
OUTCOMES = {
    "exact": (False, False),
    "censored": (True, False),
    "tied": (False, True),
    "tied, censored": (True, True),
}
FORMULA = "Surv(time, event) ~ x + arm"


def draw(link, n, rng):
    x = rng.normal(size=n)
    return x, SLOPE * x + ERRORS[link](rng, n)


def once(model, link, n, censored, cuts, rng):
    """The slope, its error and the arm's z; NaN if the fit has no finite estimate."""
    x, y = draw(link, n, rng)
    end = draw(link, n, rng)[1] if censored else np.full(n, np.inf)
    # Only the order matters, so any increasing map to positive times will do.
    y, end = (np.arctan(v) + 2 if cuts is None else np.digitize(v, cuts) + 1 for v in (y, end))
    data = {"time": np.minimum(y, end), "event": y <= end, "x": x, "arm": np.arange(n) % 2}
    try:
        if model in ERRORS:
            fit, sign = sc.cpm(FORMULA, data, link=link), 1
        else:
            fit, sign = sc.cox(FORMULA, data, method=model), -1
    except sc.ConvergenceError:
        return [np.nan] * 3
    (slope, arm), (slope_error, arm_error) = fit.params.to_numpy(), fit.bse.to_numpy()
    return [sign * slope, slope_error, arm / arm_error]


def cells(found):
    """Bias, coverage and size. A failed fit is left out of the first, and is wrong in the rest."""
    slope, error, z = found.T
    bias = 100 * (slope[np.isfinite(slope)] / SLOPE - 1)
    return [
        f"{bias.mean():+.1f}% ± {bias.std(ddof=1) / len(bias) ** 0.5:.1f}",
        rate(np.abs(slope - SLOPE) <= Z * error),
        rate(~(np.abs(z) <= Z)),
    ]


def main():
    warnings.simplefilter("ignore", sc.InfiniteEstimateWarning)
    designs = [(link, link, outcome) for link in ERRORS for outcome in OUTCOMES]
    designs += [("efron", "loglog", outcome) for outcome in ("censored", "tied, censored")]
    designs += [("breslow", "loglog", "tied, censored")]
    rows, failed, fits = [], 0, 0
    for seed, (model, link, outcome) in enumerate(designs):
        censored, tied = OUTCOMES[outcome]
        population = draw(link, 100_000, np.random.default_rng(0))[1]
        cuts = np.quantile(population, [0.2, 0.4, 0.6, 0.8]) if tied else None
        rows.append([model, outcome])
        for n in SIZES:
            found = replicate(
                partial(once, model, link, n, censored, cuts), REPLICATIONS, seed=seed
            )
            rows[-1] += cells(found)
            failed, fits = failed + (~np.isfinite(found).all(axis=1)).sum(), fits + len(found)
    header = [f"{name}, {n}" for n in SIZES for name in ("Bias", "Coverage", "Size")]
    print(markdown_table(["Model", "Outcome", *header], rows))
    print(f"\nOf {fits:,} fits, {failed} had an infinite estimate or did not converge.")


if __name__ == "__main__":
    main()
