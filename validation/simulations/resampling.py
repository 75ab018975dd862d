"""The coverage of bootstrap limits, and how well `validate` foretells performance on new rows."""

import warnings
from functools import partial

import numpy as np
import pandas as pd

import survcpm as sc
from survcpm.inference.concordance import concordance_of_scores
from validation.simulations.harness import markdown_table, rate, replicate

RESAMPLES = 200
LOG_HAZARD_RATIO = 0.7


def patients(rng, n):
    """Exponential times, a third of them censored. Only `arm` and `x` matter."""
    arm, x = rng.integers(0, 2, n), rng.standard_normal(n)
    time = rng.exponential(size=n) / np.exp(LOG_HAZARD_RATIO * arm + 0.5 * x)
    lost = rng.exponential(1.5, n)
    return pd.DataFrame({"arm": arm, "x": x, "time": np.minimum(time, lost), "dead": time <= lost})


def true_difference(tau):
    x, shares = np.polynomial.hermite_e.hermegauss(40)
    rates = np.exp(np.array([[0.0], [LOG_HAZARD_RATIO]]) + 0.5 * x)
    return np.diff(-np.expm1(-rates * tau) / rates @ shares / shares.sum())[0]


def covers(n, rng):
    fit = sc.cox("Surv(time, dead) ~ arm + x", patients(rng, n))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sc.ResamplingWarning)
        boot = fit.bootstrap(RESAMPLES, seed=rng.integers(2**32), n_jobs=1)
    limits = [
        (boot.conf_int(), LOG_HAZARD_RATIO),
        (boot.predict({"arm": [0], "x": [0.0]}).survival(0.5), np.exp(-0.5)),
        (boot.standardize("arm").rmst(0.7, versus=0, extend=True), true_difference(0.7)),
    ]
    return [frame["lower"].iloc[0] <= true <= frame["upper"].iloc[0] for frame, true in limits]


def foretells(n, rng):
    """The concordance and calibration slope: apparent, corrected, and in 5,000 new rows."""
    names = ["arm", "x", *(f"noise{j}" for j in range(8))]
    own, new = (
        patients(rng, size).assign(**{name: rng.standard_normal(size) for name in names[2:]})
        for size in (n, 5000)
    )
    fit = sc.cox(f"Surv(time, dead) ~ {' + '.join(names)}", own)
    table = fit.validate(100, seed=rng.integers(2**32), n_jobs=1)
    new["score"] = new[names] @ fit.params
    return [
        *table.loc["concordance", ["apparent", "corrected"]],
        concordance_of_scores(new["time"], -new["score"], new["dead"]).estimate,
        table.loc["slope", "corrected"],
        sc.cox("Surv(time, dead) ~ score", new).params["score"],
    ]


def main():
    rows = [[n, *map(rate, replicate(partial(covers, n), 300, seed=11).T)] for n in (50, 200)]
    header = ["Rows", "Coefficient", "Survival", "Difference in restricted mean"]
    print(markdown_table(header, rows), end="\n\n")
    rows = []
    for n in (100, 400):
        found = replicate(partial(foretells, n), 300, seed=12)
        means, errors = found.mean(axis=0), found.std(axis=0) / len(found) ** 0.5
        rows.append([n, *(f"{m:.3f} ± {e:.3f}" for m, e in zip(means, errors, strict=True))])
    header = ["Rows", "Apparent C", "Corrected C", "C in new rows", "Corrected slope"]
    print(markdown_table([*header, "Slope in new rows"], rows))


if __name__ == "__main__":
    main()
