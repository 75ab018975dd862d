"""Simulation-based calibration of the posterior (Talts and others, 2018).

Coefficients are drawn from their prior, data from the model, and the truth is ranked among the
posterior's draws. If the sampler and the density are right, the ranks are uniform.

With four levels, the cells are drawn from their prior too, and data are kept when each level is
seen exactly; a rule on the data alone leaves the ranks uniform. With a continuous outcome the
data choose the cells, so the baseline is fixed and uniformity is not guaranteed.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

import survcpm as sc
from survcpm.likelihoods.links import LINKS
from validation.simulations.harness import markdown_table, rate, replicate

N, LEVELS, BINS, KEPT = 60, 4, 10, 99
SDS = np.array([1.0, 0.5])
PRIOR = sc.Prior({"arm": (0, SDS[0]), "x": (0, SDS[1])})
DESIGNS = [
    ("4 levels", "logit", "y", True),
    ("4 levels, right-censored, late entry", "loglog", "Surv(entry, time, event)", True),
    ("4 levels, some in intervals", "probit", "Interval(low, high)", True),
    ("continuous, right-censored", "loglog", "Surv(time, event)", False),
    ("continuous, three visits", "logit", "Interval(low, high)", False),
]


def levelled(rng, link, eta, late):
    cells = rng.dirichlet(np.full(LEVELS, 3 / LEVELS))
    cdf, survival = cells.cumsum()[:-1], cells[::-1].cumsum()[::-1][1:]
    above = link.cdf(link.quantile(survival, cdf) + eta[:, None])
    entry = late & (rng.random(N) < 0.3)
    y = 1 + (rng.random((N, 1)) * np.where(entry[:, None], above[:, :1], 1) < above).sum(axis=1)
    end, exact = rng.integers(2, 6, N), rng.random(N) < 0.5
    low = np.where(exact, y, 2 * ((y - 1) // 2))
    columns = {"y": y, "entry": 1.0 * entry, "time": np.minimum(y, end), "event": y <= end}
    columns |= {"low": low, "high": np.where(exact, y, low + 2)}
    return columns, len(set(y[exact & (y <= end)])) == LEVELS and (y > entry).all()


def continuous(rng, link, eta):
    share = rng.random(N)
    y = np.exp(eta - link.quantile(share, 1 - share))
    end, visits = rng.exponential(3, N), rng.exponential(0.8, (3, N)).cumsum(axis=0)
    columns = {"time": np.minimum(y, end), "event": y <= end}
    columns["low"] = np.where(visits < y, visits, 0).max(axis=0)
    columns["high"] = np.where(visits >= y, visits, np.inf).min(axis=0)
    return columns, True


def once(link, left, discrete, rng):
    """The two ranks, and whether each 95% interval covers."""
    usable = False
    while not usable:
        truth, x = rng.normal(0, SDS), np.array([np.arange(N) % 2, rng.normal(size=N)])
        eta = truth @ (x - x.mean(axis=1, keepdims=True))
        make = partial(levelled, late="entry" in left) if discrete else continuous
        columns, usable = make(rng, LINKS[link], eta)
    with warnings.catch_warnings():
        # Infinite maxima count, and so do short chains that would be refused.
        warnings.simplefilter("ignore")
        data = pd.DataFrame(columns).assign(arm=x[0], x=x[1])
        fit = sc.cpm(f"{left} ~ arm + x", data, link=link)
        seed = int(rng.integers(2**32))
        posterior = fit.sample(400, 2, seed, PRIOR, warmup=150, progress=False)
    draws = posterior.to_arviz().posterior["params"].to_numpy().reshape(-1, 2)
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
    ranks = (draws[:: len(draws) // KEPT][:KEPT] < truth).sum(axis=0)
    return [*ranks, *((lower < truth) & (truth < upper))]


def uniformity(ranks):
    counts = np.bincount(ranks * BINS // (KEPT + 1), minlength=BINS)
    return special.chdtrc(BINS - 1, ((counts - counts.mean()) ** 2).sum() / counts.mean())


def calibrate(design):
    name, link, left, discrete = DESIGNS[design]
    results = replicate(partial(once, link, left, discrete), 200, seed=design)
    p_values = [uniformity(ranks) for ranks in results[:, :2].T]
    row = [name, link, *(f"{p:.2f}" for p in p_values), *map(rate, results[:, 2:].T)]
    return row, min(p_values)


def main():
    rows, least = zip(*map(calibrate, range(len(DESIGNS))), strict=True)
    print(markdown_table(["Outcome", "Link", "p, arm", "p, x", "Covers, arm", "Covers, x"], rows))
    if min(least) < 0.01 / (2 * len(DESIGNS)):
        raise SystemExit("The ranks are not uniform.")


if __name__ == "__main__":
    main()
