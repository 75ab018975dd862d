"""The full and the partial likelihood with many strata: 400 patients, log hazard ratio 0.7."""

from functools import partial

import numpy as np

from survcpm.estimation.problem import Problem, solve
from survcpm.inference.estimate import Estimate
from survcpm.inputs.rows import arrange_rows
from survcpm.inputs.sample import regression_sample
from survcpm.likelihoods.free import Free
from survcpm.likelihoods.links import LINKS
from survcpm.likelihoods.partial import Partial
from validation.simulations.harness import markdown_table, rate, replicate

ROWS, TRUTH = 400, 0.7


def once(strata, rng):
    """Each likelihood's estimate, and whether its limits miss. `cox` would refuse most of these."""
    x, site = rng.normal(size=ROWS), np.arange(ROWS) % strata
    data = {"time": rng.exponential(size=ROWS) / np.exp(TRUTH * x), "x": x, "site": site}
    rows, scaling = arrange_rows(regression_sample("time ~ x + strata(site)", data))
    found = []
    for family in (Free(LINKS["loglog"]), Partial(efron=True)):
        values, variances = Estimate(solve(Problem(rows, family))).combine(
            -1 / scaling.scales[None]
        )
        found += [values[0], abs(values[0] - TRUTH) > 1.959964 * variances[0] ** 0.5]
    return found


def main():
    rows = []
    for strata in (1, 4, 10, 40, 200):
        full, full_misses, efron, efron_misses = replicate(partial(once, strata), seed=7).T
        means = [f"{estimates.mean():.3f}" for estimates in (full, efron)]
        size = f"{strata} × {ROWS // strata}"
        rows.append([size, means[0], rate(full_misses), means[1], rate(efron_misses)])
    header = ["Strata × size", "Full: mean", "Full: misses", "Efron: mean", "Efron: misses"]
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
