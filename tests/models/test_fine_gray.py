import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survcpm as sc

FORMULA = "Surv(time, cause) ~ a + b"


def table(seed, n=60, grid=3):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.integers(2, size=n), "b": rng.normal(size=n)})
    return frame.assign(
        time=np.ceil(grid * rng.exponential(2, n)),
        cause=rng.integers(3, size=n),
        site=rng.integers(2, size=n),
        w=rng.integers(1, 4, n),
    )


def test_a_competing_event_stays_at_risk_with_the_chance_of_being_uncensored():
    # The censoring at 2 leaves G = 2/3. With r = exp(β), the risk set at 3 holds
    # (2/3) r + r + 1, and that at 4 holds (2/3) r + 1, so L = r / ((5r/3 + 1)(2r/3 + 1)),
    # whose maximum is at r² = 9/10.
    data = {"time": [1, 2, 3, 4], "cause": [2, 0, 1, 1], "x": [1, 0, 1, 0]}
    fit, r = sc.fine_gray("Surv(time, cause) ~ x", data, cause=1), np.sqrt(0.9)
    hazards = np.cumsum([0, 1 / (5 * r / 3 + 1), 1 / (2 * r / 3 + 1)])

    assert_allclose(fit.effects()["estimate"], r)
    assert_allclose(fit.predict({"x": [0]}).cdf([2, 3, 4])["estimate"], -np.expm1(-hazards))
    assert "Subdistribution hazard ratio" in str(fit.summary())
    assert "2 events (cause = 1), 1 competing events, 1 censored" in str(fit.summary())


def test_with_no_competing_event_it_is_breslows_model_with_a_sandwich():
    data = table(0).eval("cause = cause % 2")
    ours = sc.fine_gray(FORMULA, data, cause=1)
    cox = sc.cox(FORMULA, data, method="breslow", robust=True)
    assert_allclose(ours.params, cox.params)
    assert_allclose(ours.cov_params(), cox.cov_params(), rtol=1e-6)


def test_strata_equal_an_expanded_table_with_each_ones_own_censoring():
    data, rows = table(1), []
    for _, site in data.groupby("site"):
        times, censored = np.arange(site["time"].max() + 1), site.query("cause == 0")["time"]
        lost = [(censored == t).sum() / (site["time"] >= t).sum() for t in times]
        before = np.append(1, np.cumprod(1 - np.array(lost)))
        for row in site.to_dict("records"):
            rows.append(row | {"start": 0, "w": 1})
            for t in range(int(row["time"]) + 1, len(times)) if row["cause"] == 2 else ():
                weight = before[t] / before[int(row["time"])]
                rows.append(row | {"start": t - 1, "time": t, "w": weight})
    formula = "Surv(start, time, cause == 1) ~ a + b + strata(site)"
    expanded = sc.cox(formula, pd.DataFrame(rows), method="breslow", weights="w")
    assert_allclose(
        sc.fine_gray(FORMULA + " + strata(site)", data, cause=1).params, expanded.params
    )


@pytest.mark.parametrize("strata", ["", " + strata(site)"])
def test_errors_of_coefficients_and_curves_are_the_infinitesimal_jackknifes(strata):
    # Fine and Gray's ψ treats G as exp(-hazard), which errs by 1 / (the number at risk). So
    # censor only while many are at risk.
    data = table(2, n=150, grid=10**6).assign(w=1.0)
    data.loc[(data["cause"] == 0) & (data["time"] > 2e6), "cause"] = 1

    def estimates(frame):
        fit = sc.fine_gray(FORMULA + strata, frame, cause=1, weights="w")
        curve = fit.predict(data.head(1)).cdf([1e6, 3e6])
        return np.array([[*fit.params, *curve["estimate"]], [*fit.bse, *curve["se"]]])

    found, errors = estimates(data)
    nudged = [estimates(data.assign(w=1 + 1e-5 * (data.index == i)))[0] for i in data.index]
    assert_allclose(errors, np.linalg.norm((nudged - found) / 1e-5, axis=0), rtol=3e-4)


def test_whole_weights_equal_repeated_rows():
    data = table(3)
    weighted = sc.fine_gray(FORMULA, data, cause=1, weights="w")
    repeated = sc.fine_gray(FORMULA, data.loc[data.index.repeat(data["w"])], cause=1)
    assert_allclose(weighted.cov_params(), repeated.cov_params(), rtol=1e-6)
    ours, theirs = (fit.standardize("a").cdf(5, versus=0) for fit in (weighted, repeated))
    assert_allclose(ours, theirs, rtol=1e-6)


def test_copies_within_a_cluster_add_no_information():
    data = table(4).reset_index()
    twice = sc.fine_gray(FORMULA, pd.concat([data, data]), cause=1, cluster="index")
    assert_allclose(twice.bse, sc.fine_gray(FORMULA, data, cause=1).bse, rtol=1e-6)


def test_a_group_with_no_events_of_the_cause_has_a_ratio_of_zero():
    data = table(5)
    data.loc[(data["a"] == 1) & (data["cause"] == 1), "cause"] = 2
    data.loc[data.query("a == 0").index[:2], ["time", "cause"]] = [[90, 1], [99, 0]]
    with pytest.warns(sc.InfiniteEstimateWarning, match="'a'"):
        fit = sc.fine_gray(FORMULA, data, cause=1)
    far = sc.fine_gray("Surv(time, cause) ~ b + offset(far)", data.eval("far = -600 * a"), cause=1)
    new = {"a": [0, 1], "b": [0, 0], "far": [0, -600]}
    ours, theirs = (model.predict(new).cdf([4, 90]) for model in (fit, far))

    assert fit.params["a"] == -np.inf
    assert_allclose([fit.params["b"], fit.bse["b"]], [far.params["b"], far.bse["b"]], rtol=1e-6)
    assert_allclose(ours["estimate"], theirs["estimate"], atol=1e-9)
    assert_allclose(ours["se"][:2], theirs["se"][:2], rtol=1e-6)


def test_a_competing_event_can_keep_an_estimate_finite():
    # Without the first row, a larger x would always fail first.
    data = {"time": [1, 2, 3, 4], "cause": [2, 1, 1, 0], "x": [9, 3, 2, 1]}
    fit = sc.fine_gray("Surv(time, cause) ~ x", data, cause=1)
    solution = fit._fitted.estimate.solution
    score = solution.problem.rows.combination(-np.ones(1))
    lower, higher = solution.likelihood.rivals(score)

    assert np.isfinite(fit.params["x"])
    assert_array_equal(higher[score[lower] > score[higher]], [0])


def test_grays_test_carries_the_model():
    data = table(6)
    test = sc.gray_test("Surv(time, cause) ~ a", data, 2)
    fit = sc.fine_gray("Surv(time, cause) ~ C(a)", data, cause=2)
    assert_allclose([test.fit.params, test.fit.bse], [fit.params, fit.bse])
    assert "Subdistribution hazard ratio" in str(test)
    assert fit.anova().attrs["test"] == "wald"


def test_what_does_not_hold_for_it_is_refused_by_name():
    data = table(7)
    fit = sc.fine_gray(FORMULA, data, cause=1)
    calls = {
        "aic": lambda: fit.aic,
        "residuals": fit.residuals,
        "concordance": fit.concordance,
        "compare": lambda: sc.compare(fit, fit),
        "mean": fit.predict(data).mean,
        "given": lambda: fit.predict(data).cdf(5, given=1),
        "delayed entry": lambda: sc.fine_gray("Surv(0 * time, time, cause) ~ a", data, cause=1),
        "cause=3": lambda: sc.fine_gray(FORMULA, data, cause=3),
    }
    for name, call in calls.items():
        with pytest.raises(sc.DataError, match=name):
            call()
