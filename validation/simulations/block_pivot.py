"""The critical values in survcpm/inference/rough_band.py.

Near any value, a curve estimated from intervals is the isotonic regression of a straight line in
white noise. The pivot is its error at that value times the root of the length of its block.
"""

import numpy as np
from scipy.optimize import isotonic_regression

from survcpm.inference.rough_band import ALPHAS, CRITICAL_VALUES
from validation.simulations.harness import markdown_table, replicate

GRID, SPACING = np.linspace(-4.5, 4.5, 2001, retstep=True)


def pivot(rng):
    fitted = isotonic_regression(2 * GRID + rng.standard_normal(len(GRID)) / SPACING**0.5).x
    error = fitted[len(GRID) // 2]
    return abs(error) * (SPACING * np.count_nonzero(fitted == error)) ** 0.5


if __name__ == "__main__":
    found = np.quantile(replicate(pivot, 200_000, seed=1), 1 - ALPHAS).round(2)
    rows = zip(ALPHAS, found, CRITICAL_VALUES, strict=True)
    print(markdown_table(["alpha", "Simulated", "In use"], rows))
