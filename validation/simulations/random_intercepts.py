"""Bias and coverage with a random intercept.

`x` varies within clusters and `arm` between them. Both have the slope 0.5.
"""

from functools import partial

import numpy as np
from scipy import special

import survcpm as sc
from survcpm.likelihoods.links import LINKS
from validation.simulations.harness import markdown_table, rate, replicate

SLOPE = 0.5
DESIGNS = [
    ("Binary, logit", 200, 2, 2.0),
    ("5 levels, logit", 50, 6, 1.0),
    ("5 levels, logit", 50, 6, 0.0),
    ("Continuous, logit", 50, 6, 1.0),
    ("Censored times, Cox", 50, 6, 0.7),
    ("Censored times, Cox", 150, 2, 0.7),
    ("Intervals, Weibull", 50, 6, 0.7),
]


def fitted(rng, kind, clusters, size, sd):
    """The fit, and the value at which the true intercept is 0."""
    cluster = np.arange(clusters).repeat(size)
    n = len(cluster)
    data = {"id": cluster, "x": rng.normal(size=n), "arm": cluster % 2}
    eta = SLOPE * (data["x"] + data["arm"]) + sd * rng.normal(size=clusters)[cluster]
    right = "x + arm + (1 | id)"
    if "logit" in kind:
        y = eta + rng.logistic(size=n)
        cuts = {"B": [0.0], "5": [-1.5, 0.0, 1.0, 2.0]}.get(kind[0])
        data["y"] = y if cuts is None else np.digitize(y, cuts) - cuts.index(0.0)
        return sc.cpm(f"y ~ {right}", data), 0.0
    time = rng.exponential(size=n) * np.exp(eta)
    if "Cox" in kind:
        end = rng.exponential(4.0, n)
        data |= {"time": np.minimum(time, end), "event": time <= end}
        return sc.cpm(f"Surv(time, event) ~ {right}", data, link="loglog"), 1.0
    low = np.minimum(np.floor(2 * time) / 2, 4.0)
    data |= {"low": low, "high": np.where(low < 4, low + 0.5, np.inf)}
    return sc.aft(f"Interval(low, high) ~ {right}", data, link="loglog", baseline="log"), 1.0


def once(kind, clusters, size, sd, rng):
    fit, at = fitted(rng, kind, clusters, size, sd)
    limits, spread = fit.conf_int(), fit.random_intercept().iloc[0]
    z = np.linspace(-8, 8, 321)
    truth = LINKS[fit.link].cdf(SLOPE + sd * z) @ special.softmax(-(z**2) / 2)
    curve = fit.predict({"x": [0.0], "arm": [1]}, marginal=True).survival(at).iloc[0]
    return [
        fit.params["x"],
        fit.random_sd,
        *((limits.lower < SLOPE) & (limits.upper > SLOPE)),
        spread.lower <= sd and not spread.upper < sd,
        curve.lower < truth < curve.upper,
        spread.p < 0.05,
    ]


def main():
    rows = []
    for seed, design in enumerate(DESIGNS):
        kind, clusters, size, sd = design
        found = replicate(partial(once, *design), 500, seed=seed).T
        means = [f"{values.mean():.3f}" for values in found[:2]]
        rows.append([kind, f"{clusters} × {size}", f"{sd:g}", *means, *map(rate, found[2:])])
    header = ["Outcome", "Clusters × rows", "SD", "Mean slope", "Mean SD"]
    covered = ["Covers x", "Covers arm", "Covers SD", "Covers averaged S", "Rejects SD = 0"]
    print(markdown_table([*header, *covered], rows))


if __name__ == "__main__":
    main()
