"""Partial likelihoods and their diagnostics against R, on many small data sets."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from validation.crosschecks.r_session import beside_r, needs_r

pytestmark = needs_r

RIGHT = "a + b + C(g) + offset(o) + strata(site)"


def tables(weights, late):
    rng = np.random.default_rng(2)
    for _ in range(12):
        n = rng.integers(60, 120)
        time = rng.integers(1, rng.choice([8, 30, 5000]), n)
        w = {None: np.ones(n), "whole": rng.integers(1, 4, n), "part": rng.uniform(0.1, 3, n)}
        yield pd.DataFrame(
            {
                "entry": rng.integers(0, time) * (rng.random(n) < 0.6 * late),
                "time": time,
                "event": (rng.random(n) < 0.75).astype(int),
                "a": rng.normal(size=n),
                "b": rng.normal(50, 10, n),
                "g": rng.integers(0, 3, n),
                "o": rng.normal(0, 0.3, n),
                "site": np.arange(n) % rng.integers(2, 4),
                "id": np.arange(n) // 2,
                "w": w[weights],
            }
        )


@pytest.mark.parametrize("method", ["efron", "breslow"])
@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("weights", [None, "whole", "part"])
def test_fits_curves_residuals_and_tests_equal_those_of_r(method, late, weights):
    left = "Surv(entry, time, event)" if late else "Surv(time, event)"
    clustered = weights == "part"
    code = f"""
        d$w <- as.double(d$w)
        f <- coxph({left} ~ {RIGHT.replace("C(", "factor(")}, d, weights = w, ties = "{method}",
                   {"cluster = id," * clustered} model = TRUE, eps = 1e-11)
        curves <- lapply(1:2, function(i) {{
            s <- summary(survfit(f, d[i, ]), times = unique(quantile(d$time, 1:3 / 5, type = 1)))
            list(s$surv, s$std.err)
        }})
        back <- order(with(d[d$event == 1, ], order(site, time)))
        list(coef(f), vcov(f), f$loglik, curves,
             lapply(c("martingale", "deviance", "score", "dfbeta"), function(k) resid(f, k)),
             resid(f, "schoenfeld")[back, ],
             lapply(c("km", "rank", "identity", "log"), function(k) cox.zph(f, k)$table))
    """
    for data, expected in beside_r(tables(weights, late), code):
        fit = sc.cox(
            f"{left} ~ {RIGHT}",
            data,
            method=method,
            weights="w",
            cluster="id" if clustered else None,
        )
        times = np.unique(np.quantile(data["time"], [0.2, 0.4, 0.6], method="inverted_cdf"))
        kinds = ["martingale", "deviance", "score", "dfbeta", "schoenfeld"]
        parts = [
            fit.params,
            fit.cov_params(),
            [fit.llnull, fit.llf],
            *(fit.predict(data.iloc[[i]]).survival(times)[["estimate", "se"]] for i in (0, 1)),
            *map(fit.residuals, kinds),
            *(fit.check_parallelism(g, robust=False) for g in ("km", "rank", "identity", "log")),
        ]
        ends = np.cumsum([np.size(part) for part in parts])
        assert ends[-1] == len(expected)
        for place, (part, own) in enumerate(zip(parts, np.split(expected, ends), strict=False)):
            assert_allclose(np.ravel(part, "F"), own, rtol=1e-6, atol=1e-7, err_msg=str(place))
