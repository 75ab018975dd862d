import numpy as np
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.inference.variance import SandwichCovariance

RNG, N = np.random.default_rng(0), 300
TIME = RNG.exponential(size=N)
DATA = {
    "x": RNG.normal(size=N) - np.log(TIME),
    "time": TIME,
    "tied": np.ceil(20 * TIME),
    "event": RNG.random(N) < 0.7,
    "entry": TIME * RNG.random(N) * (RNG.random(N) < 0.4),
    "id": RNG.integers(0, 30, N),
    "site": RNG.integers(0, 3, N),
    "w": RNG.uniform(0.5, 3, N),
}


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("Surv(time, event) ~ x", {"robust": True}),
        ("Surv(entry, time, event) ~ x + strata(site)", {"cluster": "id", "weights": "w"}),
        ("tied ~ 1", {"cluster": "id", "link": "loglog"}),
        ("time ~ x", {"cluster": "id", "link": "cauchit"}),
    ],
)
def test_a_whole_curve_has_each_times_own_error_without_a_pass_for_each(
    formula, options, monkeypatch
):
    curves = sc.cpm(formula, DATA, **options).predict({"x": [0.3], "site": [1]})
    times = curves.table(intervals=False)["at"]
    singly = [curves.survival(time)["se"].item() for time in times]
    monkeypatch.setattr(SandwichCovariance, "influence", None)

    assert_allclose(curves.table()["se"], singly, rtol=1e-9)
