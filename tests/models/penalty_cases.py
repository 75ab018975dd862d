"""One model for each likelihood, and data that suit them all."""

from functools import partial

import numpy as np
import pandas as pd

import survcpm as sc

SURV, INTERVAL = "Surv(time, event)", "Interval(low, high)"
# The left side, the function's name, and its options.
CASES = {
    "binary": ("event", "cpm", {}),
    "binary-probit": ("event", "cpm", {"link": "probit"}),
    "ordinal": ("grade", "cpm", {"link": "cloglog"}),
    "exact": ("time", "cpm", {}),
    "cauchit": ("grade", "cpm", {"link": "cauchit"}),
    "censored": (SURV, "cox", {}),
    "entry": ("Surv(entry, time, event)", "cox", {}),
    "interval": (INTERVAL, "cox", {}),
    "visits": ("Interval(before, after)", "cpm", {}),
    "visits-entry": ("Interval(before, after, entry=start)", "cox", {}),
    "efron": ("Surv(grade, event)", "cox", {"method": "efron"}),
    "breslow-entry": ("Surv(entry, time, event)", "cox", {"method": "breslow"}),
    "weibull": (SURV, "aft", {"baseline": "log", "link": "loglog"}),
    "lognormal-interval": (INTERVAL, "aft", {"baseline": "log"}),
    "spline": (SURV, "aft", {"baseline": sc.Spline(2)}),
}


def make_table(seed, n, p):
    """Columns x0, x1, … are correlated and in different units; the first two have effects."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((p, n)) + 0.5 * rng.standard_normal(n)
    time = rng.exponential(np.exp(0.9 * x[0] - 0.6 * x[1]))
    table = pd.DataFrame({f"x{j}": x[j] * 3.0 ** (j % 3) + j for j in range(p)})
    event, ends = rng.random(n) < 0.7, np.quantile(time, [0.2, 0.4, 0.6, 0.8])
    visits = np.concatenate([[0], ends, [np.inf] * 2])
    grade = np.searchsorted(ends, time)
    outcomes = {
        "time": time,
        "event": event,
        "grade": grade + 1,
        "entry": time * rng.uniform(-2, 0.5, n).clip(0),
        "low": visits[grade],
        "high": visits[grade + 1 + (rng.random(n) < 0.3) * (grade > 0)],
        "id": np.arange(n),
    }
    # With each row's own visits, many cells are left without mass.
    outcomes["before"] = time * rng.uniform(0.1, 1, n) * (rng.random(n) < 0.8)
    outcomes["after"] = np.where(event, time / rng.uniform(0.1, 1, n), np.inf)
    outcomes["before"] = np.where(event, outcomes["before"], time)
    outcomes["start"] = outcomes["before"] * rng.uniform(-2, 0.5, n).clip(0)
    return pd.concat([table, pd.DataFrame(outcomes)], axis=1)


def formula_of(case, p):
    return f"{CASES[case][0]} ~ {' + '.join(f'x{j}' for j in range(p))}"


def fitter(case, p):
    _, name, options = CASES[case]
    return partial(getattr(sc, name), formula_of(case, p), **options)


def profile(case, table, params):
    """The log-likelihood at these coefficients, by a fit that knows nothing of penalties."""
    left, name, options = CASES[case]
    shifted = table.assign(eta=table[params.index].to_numpy() @ params.to_numpy())
    return getattr(sc, name)(f"{left} ~ offset(eta)", shifted, **options).llf
