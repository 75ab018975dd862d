"""Coverage of 95% limits when every row is an interval: for β, the curve and the median."""

from functools import partial

import numpy as np

import survcpm as sc
from validation.simulations.harness import markdown_table, rate, replicate

BETA = np.array([0.5, -0.5])
LEVELS = np.array([0.9, 0.5, 0.2])
# The true curves are exp(-t) at x = z = 0, and at the predicted row the hazard is HAZARD.
TIMES, PATIENT, HAZARD = -np.log(LEVELS), {"x": [0.5], "z": [0]}, np.exp(0.25)
VISITS = {
    "six visits": lambda rng, n: rng.uniform(0, 0.8, (n, 6)).cumsum(axis=1),
    "one visit": lambda rng, n: rng.uniform(0, 3, (n, 1)),
    "shared visits": lambda rng, n: np.where(
        rng.random((n, 6)) < 0.8, [TIMES[0], 0.4, TIMES[1], 1.1, TIMES[2], 2.5], np.nan
    ),
}
SIZES = (200, 1000)


def hide(times, visits):
    return {
        "low": np.where(visits < times[:, None], visits, 0).max(axis=1),
        "high": np.where(visits >= times[:, None], visits, np.inf).min(axis=1),
    }


def covers(frame, truth):
    """A limit that is not reached is open."""
    return ~((frame["lower"] > truth) | (frame["upper"] < truth)).to_numpy()


def curve_covers(curves, hazard):
    survival = curves.survival(TIMES, extend=True)
    assert survival[["lower", "upper"]].notna().all(axis=None)
    return [*covers(survival, LEVELS**hazard), *covers(curves.median(), np.log(2) / hazard)]


def once(draw_visits, n, rng):
    x, z, visits = rng.standard_normal(n), rng.integers(0, 2, n), draw_visits(rng, n)
    eta, columns = BETA[0] * x + BETA[1] * z, {"x": x, "z": z}
    base, formula = rng.exponential(size=n), "Interval(low, high) ~ x + z"
    hazards = hide(base * np.exp(-eta), visits) | columns
    odds = hide(np.exp(eta + rng.logistic(size=n)), visits) | columns
    cox = sc.cox(formula, hazards)
    fits = cox, sc.cox(formula, hazards, robust=True), sc.cpm(formula, odds)
    turnbull = sc.turnbull("Interval(low, high) ~ 1", hide(base, visits))
    return [
        *(covered for fit in fits for covered in abs(fit.params - BETA) <= 1.959964 * fit.bse),
        *curve_covers(turnbull, 1.0),
        *curve_covers(cox.predict(PATIENT), HAZARD),
    ]


if __name__ == "__main__":
    readouts = ["early S", "middle S", "late S", "median"]
    labels = [
        *(f"{fit}, β of {x}" for fit in ("cox", "cox, sandwich", "cpm") for x in "xz"),
        *(f"{curves}, {readout}" for curves in ("turnbull", "predict") for readout in readouts),
    ]
    designs = [(name, n) for name in VISITS for n in SIZES]
    columns = [
        map(rate, replicate(partial(once, VISITS[name], n), seed=3).T) for name, n in designs
    ]
    header = ["Interval", *(f"{name}, {n:,}" for name, n in designs)]
    print(markdown_table(header, zip(labels, *columns, strict=True)))
