"""Random small fits over all models, with extreme scales, weights, ties and separation.

Each must give a maximum that a fresh evaluation confirms, or one of our own errors: never a
crash, a hang or a stray warning. Run as ``python -m validation.random_fits [COUNT [FIRST]]``.
"""

import sys
import time
import traceback
import warnings
from collections import Counter

import numpy as np
import pandas as pd

import survcpm as sc
from survcpm.estimation.newton import Failure

LINKS = ("logit", "probit", "loglog", "cloglog", "cauchit")
LEFT_SIDES = ("y", "Surv(y, event)", "Surv(entry, y, event)", "Interval(low, high)")
BASELINES = ("free", "free", "free", "log", "linear", sc.Spline(2))
PENALTIES = (None,) * 9 + (sc.Ridge(0.5), sc.ElasticNet(0.5, 0.7), sc.Firth())
FAMILIES = ("plain",) * 15 + ("random intercept",) + ("assay", "Fine-Gray") * 2
SLOWEST = 20.0


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_table(rng):
    n, p = pick(rng, (4, 8, 15, 30, 60, 150)), rng.integers(1, 4)
    kinds = (
        lambda: rng.normal(size=n),
        lambda: rng.random(n) < pick(rng, (0.1, 0.5)),
        lambda: rng.integers(0, 4, n),
        lambda: np.exp(2 * rng.normal(size=n)),
    )
    x = np.array([pick(rng, kinds)() for _ in range(p)], dtype=float)
    eta = pick(rng, (0, 0.5, 1, 5)) * rng.normal(size=p) @ (x / (x.std(axis=1)[:, None] + 1e-9))
    y = rng.exponential(size=n) * np.exp((eta - eta.mean()).clip(-8, 8))
    if levels := pick(rng, (0, 0, 2, 3, 8)):
        y = 1.0 + np.searchsorted(np.quantile(y, np.arange(1, levels) / levels), y)
    visits = np.sort(rng.choice(np.quantile(y, rng.random(8)), (pick(rng, (1, 3)), n)), axis=0)
    exact, unit = rng.random(n) < pick(rng, (0, 0.3)), pick(rng, (1, 1, 1e-9, 1e9))
    table = {
        "y": y,
        "entry": y * rng.random(n) * (rng.random(n) < 0.5),
        "low": np.where(exact, y, np.where(visits < y, visits, 0).max(axis=0)),
        "high": np.where(exact, y, np.where(visits >= y, visits, np.inf).min(axis=0)),
    }
    table = {name: values * unit for name, values in table.items()}
    for j, column in enumerate(x):
        table[f"x{j}"] = (column + pick(rng, (0, 0, 1e6))) * pick(rng, (1, 1, 1e-12, 1e12))
    weights = (np.ones(n), rng.integers(0, 4, n), np.exp(3 * rng.normal(size=n)))
    return pd.DataFrame(table).assign(
        event=rng.random(n) < pick(rng, (0.3, 0.7, 1)),
        w=pick(rng, weights) * pick(rng, (1, 1, 1e6)),
        shift=rng.normal(size=n) * pick(rng, (0.1, 3)),
        site=rng.integers(0, 2, n),
    )


def with_detection_limits(rng, y):
    """The values as a laboratory writes them, from two instruments with their own limits."""
    lows = rng.choice(np.quantile(y, rng.random(2) * 0.6), len(y)).tolist()
    high = float(np.quantile(y, pick(rng, (0.7, 0.9, 1))))
    return [
        f"<{low}" if value < low else f">{high}" if value > high else f"{value}"
        for value, low in zip(y, lows, strict=True)
    ]


def random_call(seed):
    """The function, formula, table and keywords of one fit."""
    rng = np.random.default_rng(seed)
    table, left = random_table(rng), pick(rng, LEFT_SIDES)
    terms = [name for name in table if name.startswith("x")]
    terms += pick(rng, ([], [], [], ["offset(shift)"], ["strata(site)"]))
    options = {"weights": "w", "penalty": pick(rng, PENALTIES)}
    if rng.random() < 0.3:
        function, options["method"] = sc.cox, pick(rng, ("full", "efron", "breslow"))
    else:
        function = sc.aft
        options |= {"link": pick(rng, LINKS), "baseline": pick(rng, BASELINES)}
    family = pick(rng, FAMILIES)
    if family == "random intercept":
        table["id"] = rng.integers(0, max(2, len(table) // pick(rng, (2, 5, 20))), len(table))
        table["w"] = np.ceil(table.w)
        terms.append("(1 | id)")
        options.pop("method", None)
    elif family == "assay":
        table["reading"], left = with_detection_limits(rng, table.y), "Assay(reading)"
    elif family == "Fine-Gray":
        table["cause"] = table.event * rng.integers(1, 3, len(table))
        function, left, options = sc.fine_gray, "Surv(y, cause)", {"weights": "w", "cause": 1}
    return function, f"{left} ~ {' + '.join(terms)}", table, options


def certify(fit):
    """Starting again from the answer must gain nothing, and the readouts must be in range."""
    solution = fit._fitted.estimate.solution
    again = solution.solved.newton().ascend(solution.theta, 50)
    if again.failure is Failure.UNSETTLED and solution.solved.penalty is None:
        # Rounding can keep the decrement above its tolerance at the very top.
        assert abs(again.evaluation.value - solution.objective) < 1e-7, again.failure
    else:
        assert again.failure is None, again.failure
    moved = again.theta[solution.likelihood.n_baseline :] - solution.finite_slopes
    assert np.abs(moved).max(initial=0) < 1e-4 * (1 + np.abs(solution.finite_slopes).max(initial=0))
    assert np.isfinite(fit.llf)
    assert not np.isfinite(fit.bse[~np.isfinite(fit.params)]).any()
    str(fit.summary())


def read_out(fit, table):
    curves = fit.predict(table[table.w > 0].head(2))
    values = curves.survival(np.quantile(table.y, [0.2, 0.5, 0.9]), intervals=len(table) < 20)
    values = values[["estimate", "lower", "upper"]]
    assert not ((values < 0) | (values > 1)).any(axis=None)
    curves.median(intervals=False)


def run_one(seed):
    """How one fit ended. Anything that is not ours is raised."""
    function, formula, table, options = random_call(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", UserWarning)
        try:
            fit = function(formula, table, **options)
            certify(fit)
            read_out(fit, table)
        except (sc.DataError, sc.ConvergenceError) as error:
            return "DataError" if isinstance(error, sc.DataError) else "ConvergenceError"
    return "maximum" if np.isfinite(fit.params).all() else "infinite estimate"


def main(count=20_000, first=0):
    endings = Counter()
    for seed in range(first, first + count):
        start = time.process_time()
        try:
            ending = run_one(seed)
            assert time.process_time() - start < SLOWEST, "too slow"
        except Exception as error:
            ending, place = "FAULT", traceback.extract_tb(error.__traceback__)[-1]
            _, formula, _, options = random_call(seed)
            print(f"{seed}: {error!r} in {place.name}:{place.lineno}; {formula}, {options}")
        endings[ending] += 1
    print(", ".join(f"{number:,} {ending}" for ending, number in endings.most_common()))
    return int("FAULT" in endings)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
