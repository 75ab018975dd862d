"""Coverage of 95% limits for restricted means and differences, when all 200 rows are intervals."""

from functools import partial

import numpy as np

import survcpm as sc
from validation.simulations.censoring import BETA, TIMES, VISITS, covers, hide
from validation.simulations.harness import markdown_table, rate, replicate

ROWS, TAU, HAZARDS = 200, 1.6, np.exp([0, BETA[1]])
AREAS, SURVIVAL = -np.expm1(-HAZARDS * TAU) / HAZARDS, np.exp(-HAZARDS * TIMES[1])


def contrasts_cover(curves):
    against = {"versus": 0, "extend": True}
    found = [
        (curves.rmst(TAU, extend=True)[:1], AREAS[0]),
        (curves.rmst(TAU, **against), AREAS[1] - AREAS[0]),
        (curves.survival(TIMES[1], **against), SURVIVAL[1] - SURVIVAL[0]),
    ]
    # Limits that are missing count as a miss.
    return [covers(frame, truth)[0] and frame["se"].notna().all() for frame, truth in found]


def once(draw_visits, rng):
    x, z, visits = rng.standard_normal(ROWS), rng.integers(0, 2, ROWS), draw_visits(rng, ROWS)
    times, columns = rng.exponential(size=ROWS) / HAZARDS[z], {"x": x, "z": z}
    groups = sc.turnbull("Interval(low, high) ~ z", hide(times, visits) | columns)
    fit = sc.cox("Interval(low, high) ~ x + z", hide(times / np.exp(BETA[0] * x), visits) | columns)
    return [*contrasts_cover(groups), *contrasts_cover(fit.predict({"x": [0, 0], "z": [0, 1]}))]


if __name__ == "__main__":
    readouts = ["rmst", "difference in rmst", "difference in middle S"]
    labels = [f"{curves}, {readout}" for curves in ("turnbull", "predict") for readout in readouts]
    columns = [map(rate, replicate(partial(once, draw), seed=3).T) for draw in VISITS.values()]
    print(markdown_table(["Interval", *VISITS], zip(labels, *columns, strict=True)))
