"""Random intercepts against R's ordinal::clmm."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from validation.crosschecks.r_session import beside_r, needs_r

pytestmark = needs_r

# clm's "cloglog" is our "loglog". clmm has the two the other way round from clm, and so as we do.
LINKS = ["logit", "probit", "loglog", "cloglog"]


def tables():
    rng = np.random.default_rng(1)
    for clusters, size, levels, sd in [(80, 2, 2, 1.5), (25, 6, 4, 1.0), (12, 15, 7, 0.6)]:
        cluster = np.arange(clusters).repeat(rng.integers(size - 1, size + 2, clusters))
        x, arm = rng.normal(size=len(cluster)), cluster % 2
        y = (
            0.5 * x
            + 0.5 * arm
            + sd * rng.normal(size=clusters)[cluster]
            + rng.logistic(size=len(x))
        )
        grade = pd.qcut(y, levels, labels=False)
        yield pd.DataFrame({"y": grade, "x": x, "arm": arm, "id": cluster, "w": 1})


@pytest.mark.parametrize("link", LINKS)
def test_estimates_errors_and_likelihood_agree_with_clmm(link):
    code = f"""
        d$y <- ordered(d$y); d$id <- factor(d$id)
        f <- ordinal::clmm(y ~ x + arm + (1 | id), data = d, link = "{link}", nAGQ = 25)
        c(f$alpha, f$beta, sqrt(diag(vcov(f)))[names(f$beta)], f$ST[[1]], f$logLik)
    """
    for data, theirs in beside_r(tables(), code):
        fit = sc.cpm("y ~ x + arm + (1 | id)", data, link=link)
        ours = [*fit.thresholds, *fit.params, *fit.bse, fit.random_sd, fit.llf]
        assert_allclose(ours, theirs, rtol=2e-4, atol=1e-4)
