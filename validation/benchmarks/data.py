"""Seeded data for the benchmarks. Covariates x1, x2, … are standard normal."""

import numpy as np
import pandas as pd


def covariates(p):
    return [f"x{j + 1}" for j in range(p)]


def right_side(p):
    return " + ".join(covariates(p)) or "1"


def _covariates_and_times(rng, n, p):
    """Exponential times under proportional hazards, with log hazard ratios from −0.3 to 0.3."""
    x = rng.standard_normal((p, n))
    times = rng.exponential(size=n) / np.exp(np.linspace(-0.3, 0.3, p) @ x)
    return dict(zip(covariates(p), x, strict=True)), times


def continuous_data(n, p, seed=0):
    """`y` is logistic around its linear predictor, with no ties."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((p, n))
    y = np.linspace(-0.3, 0.3, p) @ x + rng.logistic(size=n)
    return pd.DataFrame({**dict(zip(covariates(p), x, strict=True)), "y": y})


def survival_data(n, p, seed=0, *, days=None):
    """`time` and `event`, about 30% censored. `days` rounds up to that many days a mean life."""
    rng = np.random.default_rng(seed)
    columns, times = _covariates_and_times(rng, n, p)
    censoring = rng.exponential(2.4, n)
    time = np.minimum(times, censoring)
    if days:
        time = np.ceil(time * days)
    return pd.DataFrame({**columns, "time": time, "event": (times <= censoring).astype(int)})


def interval_data(n, p, seed=0, *, exact=0.0, visits=6):
    """`low` and `high` from random visits: 0 before the first, inf after the last.

    A share `exact` of the rows is seen exactly.
    """
    rng = np.random.default_rng(seed)
    columns, times = _covariates_and_times(rng, n, p)
    visit, low, high = np.zeros(n), np.zeros(n), np.full(n, np.inf)
    for _ in range(visits):
        visit += rng.uniform(0, 3 / visits, n)
        low = np.where(visit < times, visit, low)
        high = np.where(visit >= times, np.minimum(high, visit), high)
    seen = rng.random(n) < exact
    low[seen] = high[seen] = times[seen]
    return pd.DataFrame({**columns, "low": low, "high": high})
