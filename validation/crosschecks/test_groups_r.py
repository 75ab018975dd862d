"""Estimates and tests by group against R, on many small data sets with ties and weights."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from validation.crosschecks.r_session import beside_r, needs_r

pytestmark = needs_r

SCALES = {"loglog": "log-log", "log": "log", "plain": "plain"}
COLUMNS = ["estimate", "se", "lower", "upper"]


def tables(count, *, weights=None, late=False, least=2):
    """With `late`, the first row stays at risk throughout, so the risk set has no gap."""
    rng = np.random.default_rng(1)
    for _ in range(count):
        n = rng.integers(least, least + 25)
        time = rng.integers(1, rng.choice([5, 12, 60]), n)
        entry = rng.integers(0, time) * late
        if late:
            entry[0], time[0] = 0, time.max()
        cause = rng.choice(3, n, p=rng.dirichlet([2, 4, 3]))
        cause[:2] = 1, 2
        w = {None: np.ones(n), "whole": rng.integers(1, 4, n), "part": rng.uniform(0.1, 3, n)}
        columns = {"entry": entry, "time": time, "cause": cause, "event": (cause > 0).astype(int)}
        groups = {"arm": np.arange(n) % rng.integers(2, 5), "site": rng.integers(0, 2, n)}
        yield pd.DataFrame({**columns, **groups, "w": w[weights]})


def left_side(late, event="event"):
    return f"Surv({'entry, ' * late}time, {event})"


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("weights", [None, "whole", "part"])
@pytest.mark.parametrize("ci", SCALES)
def test_kaplan_meier_is_survfit(ci, weights, late):
    formula = f"{left_side(late)} ~ 1"
    code = f"""
        f <- survfit({formula}, d, weights = w, conf.type = "{SCALES[ci]}", id = seq_along(w),
                     robust = {str(weights == "part").upper()})
        se <- if (f$logse) f$std.err * f$surv else f$std.err
        # Where a band rises again, R's quantile can skip its first crossing; and its robust band
        # has no width at 0, where Greenwood's and ours are undefined.
        g <- f
        for (side in c("lower", "upper")) {{
            g[[side]] <- cummin(replace(f[[side]], is.na(f[[side]]), 1))
            g[[side]][f$surv == 0] <- NA
        }}
        list(f$surv, se, f$lower, f$upper, f$cumhaz, f$std.chaz, f$n.risk,
             quantile(g, c(.25, .5, .75)),
             summary(f, rmean = max(d$time))$table[c("rmean", "se(rmean)")])
    """
    for data, theirs in beside_r(tables(30, weights=weights, late=late), code):
        curve = sc.kaplan_meier(formula, data, weights="w", ci=ci)
        times = np.unique(data.time)
        by_time, quantiles, area = theirs[:-11].reshape(7, -1), theirs[-11:-2], theirs[-2:]
        ours = curve.survival(times)[COLUMNS].to_numpy().T
        assert_allclose(ours[0], by_time[0], atol=1e-12)
        # R's limits at 1 and at 0 depend on its scale, and on which variance it uses.
        inside = (ours[0] > 0) & (ours[0] < 1)
        assert_allclose(ours[:, inside], by_time[:4, inside], atol=1e-10)
        hazard = curve.cumulative_hazard(times)[["estimate", "se"]].T
        assert_allclose(hazard, by_time[4:6], atol=1e-7)
        assert_allclose(curve.at_risk(times).estimate, by_time[6])
        ours = curve.quantile([0.25, 0.5, 0.75])[["estimate", "lower", "upper"]].T
        assert_allclose(ours.iloc[0], quantiles[:3])
        assert_allclose(ours.iloc[1:].to_numpy().ravel(), quantiles[3:])
        ours = curve.rmst(times[-1]).iloc[0]
        assert_allclose(ours.estimate, area[0])
        if weights != "part":  # R's error of the area is Greenwood's even for a robust curve.
            assert_allclose(ours.se, area[1], atol=1e-10)


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("weights", [None, "whole", "part"])
def test_cumulative_incidence_is_survfit(weights, late):
    code = f"""
        if ({str(weights == "whole").upper()}) d <- transform(copies, w = 1)
        f <- survfit({left_side(late, "factor(cause, 0:2)")} ~ 1, d, weights = w,
                     id = seq_along(w), conf.type = "log-log")
        list(f$pstate[, 2], f$std.err[, 2], f$lower[, 2], f$upper[, 2])
    """
    for data, theirs in beside_r(tables(100, weights=weights, late=late, least=4), code):
        curve = sc.cumulative_incidence(f"{left_side(late, 'cause')} ~ 1", data, weights="w")[1]
        ours, theirs = curve.cdf(np.unique(data.time))[COLUMNS].to_numpy().T, theirs.reshape(4, -1)
        assert_allclose(ours[:2], theirs[:2], atol=1e-7)
        assert_allclose(ours[2:, ours[0] > 0], theirs[2:, ours[0] > 0], atol=1e-7)


@pytest.mark.parametrize("right", ["arm", "arm + strata(site)"])
@pytest.mark.parametrize("rho", [0, 1.5])
def test_logrank_is_survdiff(rho, right):
    formula = f"Surv(time, event) ~ {right}"
    code = f"""
        f <- survdiff({formula}, copies, rho = {rho})
        list(f$chisq, rowSums(as.matrix(f$obs)), rowSums(as.matrix(f$exp)))
    """
    for data, theirs in beside_r(tables(100, weights="whole", least=16), code):
        test = sc.logrank(formula, data, rho=rho, weights="w")
        assert_allclose([test.statistic, *test.table().observed, *test.table().expected], theirs)


@pytest.mark.parametrize("weights", [None, "part"])
def test_logrank_with_late_entry_is_a_score_test_of_coxph(weights):
    formula = "Surv(entry, time, event) ~ factor(arm) + strata(site)"
    code = f"coxph({formula}, d, ties = 'exact', iter.max = 0)$score"
    if weights:
        code = f"coxph({formula}, d, w, ties = 'breslow', cluster = seq_along(w))$rscore"
    for data, theirs in beside_r(tables(40, weights=weights, late=True, least=30), code):
        test = sc.logrank(formula.replace("factor", "C"), data, weights="w")
        assert_allclose(test.statistic, theirs[0], rtol=1e-6)


@pytest.mark.parametrize("stratified", [False, True])
@pytest.mark.parametrize("rho", [0, 1])
def test_gray_test_is_cuminc(rho, stratified):
    strata = "strata = copies$site," * stratified
    code = (
        f"cmprsk::cuminc(copies$time, copies$cause, copies$arm, {strata} rho = {rho})$Tests[1, 1]"
    )
    formula = "Surv(time, cause) ~ arm" + " + strata(site)" * stratified
    for data, theirs in beside_r(tables(150, weights="whole", least=20), code):
        test = sc.gray_test(formula, data, cause=1, rho=rho, weights="w")
        assert_allclose(test.statistic, theirs[0], rtol=1e-6)


def test_event_rates_are_poisson_test():
    code = """
        events <- tapply(d$event, d$site, sum); time <- tapply(d$time, d$site, sum)
        list(poisson.test(events[1], time[1])$conf.int,
             poisson.test(rev(events), rev(time))$conf.int)
    """
    for data, theirs in beside_r(tables(50, least=16), code):
        rates = [sc.event_rates("Surv(time, event) ~ site", data, versus=v) for v in (None, 0)]
        assert_allclose(np.ravel([r.loc[0, ["lower", "upper"]].tolist() for r in rates]), theirs)
