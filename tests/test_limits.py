"""Input past a size limit is refused before the large thing is built."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import survcpm as sc
from survcpm.lifelines.utils import to_episodic_format

N = 20_000
ROWS = np.arange(N)
TABLE = pd.DataFrame(
    {"t": 1.0 + ROWS * 7 % N, "e": ROWS % 5 > 0, "x": np.sin(ROWS), "id": ROWS}
).assign(a=ROWS % 900, b=ROWS % 899, c=ROWS % 1999)


def cox(right, table=TABLE):
    return sc.cox(f"Surv(t, e) ~ {right}", table)


CALLS = {
    "100,000": lambda: cox("x + " * 30_000 + "x"),
    "100 brackets": lambda: cox("(" * 101 + "x" + ")" * 101),
    "5,000 terms": lambda: cox("*".join(f"I(x + {k})" for k in range(40))),
    "5,000": lambda: cox("C(a):C(b)"),
    "1,000 for a factor": lambda: cox("C(id)"),
    "50": lambda: cox("rcs(x, 100000)"),
    "1,000,000,000": lambda: cox("C(a):bs(x, 5)", pd.concat([TABLE] * 12, ignore_index=True)),
    "limit of 1,000": lambda: sc.aft("Surv(t, e) ~ x + strata(c)", TABLE, baseline="log"),
    "limit of 1,000. Leave out an identifier": lambda: sc.kaplan_meier("Surv(t, e) ~ id", TABLE),
    "limit of 50": lambda: sc.gray_test("Surv(t, e) ~ a", TABLE, cause=True, censored=False),
    "100 causes": lambda: sc.cumulative_incidence("Surv(t, id) ~ 1", TABLE),
    "10,000,000 cells": lambda: sc.chi_square("t ~ a", TABLE),
    "200,000,000": lambda: cox("x").predict(TABLE).survival(TABLE.t),
    "100,000,000 rows": lambda: cox("x").predict(TABLE).table(),
    "2,000 in one plot": lambda: cox("x").predict(TABLE).plot(),
    "values=": lambda: cox("x").standardize("x"),
    "1,000,000": lambda: cox("x").bootstrap(n=10**9),
    "10,000": lambda: sc.penalty_path("Surv(t, e) ~ x", TABLE, lams=10**9),
    "time_gaps": lambda: to_episodic_format(TABLE, "t", "e", id_col="id"),
}


@pytest.mark.parametrize("message", CALLS)
def test_input_past_a_limit_is_refused_in_little_memory(message):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            CALLS[message]()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert peak < 100e6
