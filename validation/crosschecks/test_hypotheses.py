"""Tests, contrasts, profile limits and concordance against R and lifelines."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.inference.concordance import concordance_of_scores
from validation.crosschecks.r_session import beside_r, needs_r


def tables(count, n):
    """Times, grades and the covariate `k` are heavily tied."""
    rng = np.random.default_rng(2)
    for _ in range(count):
        x, k, arm = rng.normal(size=n), rng.integers(0, 4, n), rng.integers(0, 2, n)
        latent = rng.exponential(size=n) * np.exp(0.4 * x - 0.2 * k + 0.3 * arm)
        time = np.ceil(8 * latent)
        yield pd.DataFrame(
            {
                "entry": np.floor(time * rng.random(n) * 0.7),
                "time": time,
                "event": (rng.random(n) < 0.7).astype(int),
                "grade": np.digitize(latent, [0.2, 0.6, 1.5]),
                "x": x,
                "k": k,
                "arm": arm,
                "site": rng.integers(0, 3, n),
                "id": rng.integers(0, n // 3, n),
                "part": rng.uniform(0.2, 3, n),
                "w": 1,
            }
        )


@needs_r
@pytest.mark.parametrize(("ours", "theirs"), [("wald", "Chisq"), ("lr", "LR")])
def test_anova_pools_as_rms_does(ours, theirs):
    code = f"""
        suppressMessages(library(rms)); d <<- d
        f <- lrm(grade ~ rcs(x, 4) * arm + k, d, x = TRUE, y = TRUE, eps = 1e-10)
        a <- anova(f, test = "{theirs}")
        a[c(1:8, match("TOTAL NONLINEAR", rownames(a)), nrow(a)), 1:2]
    """
    rows = ["rcs(x, 4)", "rcs(x, 4): interactions", "rcs(x, 4): nonlinear", "arm"]
    rows += ["arm: interactions", "k", "rcs(x, 4):arm", "rcs(x, 4):arm: nonlinear"]
    rows += ["total: nonlinear", "total"]
    for data, expected in beside_r(tables(4, 150), code):
        table = sc.cpm("grade ~ rcs(x, 4) * arm + k", data).anova(ours)
        assert_allclose(table.loc[rows, ["statistic", "df"]].T.values.ravel(), expected, rtol=1e-5)


@needs_r
def test_cox_tests_agree_with_coxph():
    code = """
        f <- coxph(Surv(entry, time, event) ~ x + k + arm + strata(site), d)
        less <- update(f, . ~ . - arm)
        at <- update(f, init = c(coef(less), 0), iter.max = 0)
        robust <- update(f, cluster = id)
        c(2 * diff(f$loglik), f$wald.test, f$score, anova(less, f)$Chisq[2], at$score,
          robust$wald.test, robust$rscore)
    """
    formula = "Surv(entry, time, event) ~ x + k + arm + strata(site)"
    for data, expected in beside_r(tables(10, 80), code):
        fit, robust = sc.cox(formula, data), sc.cox(formula, data, cluster="id")
        found = [fit.anova(test).loc["total", "statistic"] for test in ("lr", "wald", "score")]
        found += [sc.compare(sc.cox(formula.replace("+ arm", ""), data), fit)["statistic"][1]]
        found += [fit.anova("score").loc["arm", "statistic"]]
        found += [robust.anova(test).loc["total", "statistic"] for test in ("wald", "score")]
        assert_allclose(found, expected, rtol=1e-5)


@needs_r
def test_contrasts_agree_with_rms():
    code = """
        suppressMessages(library(rms))
        f <- lrm(grade ~ rcs(x, 4) * arm, d, eps = 1e-10)
        contrast(f, list(x = 1, arm = 1), list(x = -0.5, arm = 0))[c("Contrast", "SE", "Pvalue")]
    """
    for data, expected in beside_r(tables(4, 150), code):
        fit = sc.cpm("grade ~ rcs(x, 4) * arm", data)
        found = fit.contrast({"x": 1, "arm": 1}, {"x": -0.5, "arm": 0})
        assert_allclose(found[["estimate", "se", "p"]].iloc[0], expected, rtol=1e-5)


@needs_r
@pytest.mark.parametrize(("ours", "theirs"), [("logit", "logit"), ("loglog", "cloglog")])
def test_profile_limits_agree_with_clm(ours, theirs):
    code = f'confint(ordinal::clm(factor(grade) ~ x + k + arm, data = d, link = "{theirs}"))'
    for data, expected in beside_r(tables(8, 50), code):
        limits = sc.cpm("grade ~ x + k + arm", data, link=ours).conf_int(method="profile")
        # clm interpolates between the points of its profile.
        assert_allclose(limits.T.values.ravel(), expected, atol=2e-4)


@needs_r
@pytest.mark.parametrize("left", ["Surv(time, event)", "Surv(entry, time, event)"])
@pytest.mark.parametrize("right", ["k + arm", "k + offset(x) + strata(site)"])
@pytest.mark.parametrize(
    "options", [{}, {"weights": "part"}, {"cluster": "id"}, {"weights": "part", "cluster": "id"}]
)
def test_concordance_agrees_with_survival(left, right, options):
    arguments = "".join(f", {name} = {column}" for name, column in options.items())
    code = f"""
        d$risk <- coxph({left} ~ {right}, d{arguments})$linear.predictors
        d$s <- {"d$site" if "strata" in right else 1}
        f <- concordance({left} ~ risk + strata(s), d, reverse = TRUE{arguments})
        c(f$concordance, sqrt(f$var))
    """
    for data, expected in beside_r(tables(10, 60), code):
        found = sc.cox(f"{left} ~ {right}", data, method="efron", **options).concordance()
        assert_allclose([found.estimate, found.se], expected, rtol=1e-9)


@needs_r
def test_concordance_of_grades_agrees_with_survival():
    code = """
        b <- ordinal::clm(factor(grade) ~ k + arm, data = d)$beta
        d$score <- b[1] * d$k + b[2] * d$arm
        f <- concordance(grade ~ score, d); c(f$concordance, sqrt(f$var))
    """
    for data, expected in beside_r(tables(10, 60), code):
        found = sc.cpm("grade ~ k + arm", data).concordance()
        assert_allclose([found.estimate, found.se], expected, rtol=1e-9)


@pytest.mark.parametrize("score", ["x", "k"])
def test_concordance_of_scores_agrees_with_lifelines(score):
    utils = pytest.importorskip("lifelines.utils")
    for data in tables(30, 40):
        arrays = data["time"], data[score], data["event"]
        assert_allclose(concordance_of_scores(*arrays).estimate, utils.concordance_index(*arrays))
