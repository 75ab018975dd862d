"""Fits that run at once leave each other alone."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import survcpm as sc


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100_000, 6))
    time = np.ceil(100 * rng.exponential(np.exp(x[:, 0] / 2)))
    return pd.DataFrame(x, columns=list("abcdef")).assign(
        time=time, later=time + 9, cause=rng.integers(0, 3, len(x)), id=np.arange(len(x)) // 10
    )


def at_once(jobs):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as pool:
            return list(pool.map(lambda job: job(), jobs))
    finally:
        sys.setswitchinterval(interval)


def test_fits_from_several_threads_equal_serial_ones(table):
    # The whole table is large enough for a fit to use the shared pool of threads itself.
    small, survival = table.head(400), "Surv(time, cause > 0) ~ a + b + c + d + e + f"
    jobs = [
        lambda: sc.cox(survival, table),
        lambda: sc.cox(survival, table, method="efron"),
        lambda: sc.aft(survival, table, baseline="log"),
        lambda: sc.cpm("time ~ rcs(a, 4)", small, cluster="id"),
        lambda: sc.cpm("Interval(time, later) ~ a", small),
        lambda: sc.cpm("time ~ a + (1 | id)", small),
        lambda: sc.cox(survival, small, penalty=sc.Ridge(2)),
        lambda: sc.fine_gray("Surv(time, cause) ~ a", small, cause=1),
    ]

    for fit, alone in zip(at_once(jobs * 3), [job() for job in jobs] * 3, strict=True):
        assert_array_equal(fit.params, alone.params)
        assert_array_equal(fit.bse, alone.bse)


@pytest.mark.parametrize("method", ["full", "efron"])
def test_one_fit_can_be_read_from_several_threads(table, method):
    def readers(fit):
        return [
            lambda: fit.predict(table.head(3)).survival([50, 100])["se"],
            lambda: fit.residuals("dfbeta"),
            lambda: fit.anova()["statistic"],
            lambda: fit.conf_int(method="profile"),
            lambda: fit.check_parallelism()["statistic"],
            lambda: fit.concordance().se,
        ]

    shared, own = (
        sc.cox("Surv(time, cause > 0) ~ a + b", table.head(20_000), method=method) for _ in "12"
    )
    expected = [reader() for reader in readers(own)]

    for found, alone in zip(at_once(readers(shared) * 3), expected * 3, strict=True):
        assert_array_equal(found, alone)


FIRST_CALLS = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np, survcpm as sc

rng, start = np.random.default_rng(0), threading.Barrier(6)
data = {"t": rng.exponential(size=200), "e": np.ones(200), "x": rng.normal(size=200)}
data |= {"g": np.arange(200) % 2}
calls = [
    lambda: sc.cox("Surv(t, e) ~ x * g", data).summary(),
    lambda: sc.cpm("t ~ x * g", data, penalty=sc.Firth()),
    lambda: sc.aft("Surv(t, e) ~ x:g", data, baseline="log").predict(data).mean(),
    lambda: sc.cox("Surv(t, e) ~ x + g", data).standardize("g").rmst(1),
    lambda: sc.logrank("Surv(t, e) ~ g", data).pvalue,
    lambda: sc.cpm("g ~ I(g * 2)", data),
]
sys.setswitchinterval(1e-5)
with ThreadPoolExecutor(6) as pool:
    list(pool.map(lambda call: (start.wait(), call()), calls))
"""


@pytest.mark.parametrize("attempt", range(3))
def test_threads_can_be_the_first_to_need_a_library(attempt):
    run = subprocess.run([sys.executable, "-c", FIRST_CALLS], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
