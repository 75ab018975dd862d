"""The efficiency of the Wilcoxon model against the t-test, on normal data. Theory says 3 / π.

It is the ratio of the tests' noncentralities, which is also that of the sample sizes they need.
"""

import numpy as np

import survcpm as sc
from validation.simulations.harness import markdown_table, replicate

ROWS, SHIFT = 4_000, 0.15


def once(rng):
    arm = np.arange(ROWS) % 2
    data = {"y": SHIFT * arm + rng.normal(size=ROWS), "arm": arm}
    fit = sc.cpm("y ~ arm", data)
    return (fit.params / fit.bse).iloc[0], sc.t_test("y ~ arm", data).statistic


if __name__ == "__main__":
    model, t = replicate(once, seed=8).T
    root = model.mean() / t.mean()
    error = 2 * root * (model - root * t).std() / (t.mean() * len(t) ** 0.5)
    print(
        markdown_table(
            ["Efficiency", "3 / π"], [[f"{root**2:.3f} ± {error:.3f}", f"{3 / np.pi:.3f}"]]
        )
    )
