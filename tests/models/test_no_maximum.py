import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

import survcpm as sc


def repeated(columns, *rows):
    """Each row ends with its number of copies."""
    table = pd.DataFrame(rows, columns=[*columns.split(), "n"])
    return table.loc[table.index.repeat(table.n)].reset_index(drop=True)


def test_a_group_that_outlasts_only_cells_that_can_be_empty_has_an_infinite_hazard_ratio(tmp_path):
    # Arm 1's early rows all die within (0, 2]. Its late ones outlast (4, 5], where some of arm 0
    # may have died, so the outcomes are not ordered. But those can die in (2, 4] instead. In the
    # limit arm 1 has probability 1, and arm 0 gives two binomials: 1 in 4, and 2 in 6.
    table = repeated(
        "entry low high arm",
        (0, 0, 2, 0, 1),
        (0, 2, np.inf, 0, 3),
        (2, 2, 5, 0, 2),
        (2, 5, np.inf, 0, 4),
        (0, 0, 2, 1, 3),
        (4, 5, np.inf, 1, 2),
    )
    with pytest.warns(sc.InfiniteEstimateWarning, match="arm"):
        fit = sc.cox("Interval(low, high, entry=entry) ~ arm", table)
    fit.save(tmp_path / "fit")

    assert fit.params["arm"] == np.inf
    assert np.isnan(fit.bse["arm"])
    assert_allclose(fit.llf, np.log([1 / 4, 3 / 4, 1 / 3, 2 / 3]) @ [1, 3, 2, 4], atol=1e-8)
    for each in (fit, sc.load(tmp_path / "fit")):
        survival = each.predict({"arm": [0, 1]}).survival([2, 5], intervals=False)["estimate"]
        assert_allclose(survival, [3 / 4, 1 / 2, np.nan, np.nan], rtol=1e-6)


def test_late_entrants_whose_hazard_passes_the_logits_ceiling_have_an_infinite_slope():
    # Far in the tail, a log-logistic row that enters at e has S(t) = (e / t)^shape, whatever its
    # slope. Arm 1 dies faster still, so its slope runs off while it helps to set the shape.
    rng = np.random.default_rng(0)
    early, late = np.exp(rng.logistic(size=40)), 2 + 0.2 * rng.exponential(size=10)
    table = {"entry": np.repeat([0, 2], [40, 10]), "time": np.r_[early, late], "dead": [1] * 50}
    table["arm"] = table["entry"] // 2

    def minus_limit(theta):
        level, shape = theta[0], np.exp(theta[1])
        u = level - shape * np.log(early)
        first = special.log_expit(u) + special.log_expit(-u) + np.log(shape / early)
        return -first.sum() - (np.log(shape / late) + shape * np.log(2 / late)).sum()

    with pytest.warns(sc.InfiniteEstimateWarning, match="arm"):
        fit = sc.aft("Surv(entry, time, dead) ~ arm", table, link="logit", baseline="log")
    best = optimize.minimize(minus_limit, [0.0, 0.0])

    assert fit.params["arm"] == -np.inf
    assert_allclose(fit.llf, -best.fun, atol=1e-7)
    survival = fit.predict({"arm": [0]}).survival(1)["estimate"]
    assert_allclose(survival, special.expit(best.x[0]), rtol=1e-5)


def visits(times, positive, total=20):
    """One visit for each row, at which this many have had the event."""
    rows = [(0, time, count) for time, count in zip(times, positive, strict=True)]
    rows += [(time, np.inf, total - count) for time, count in zip(times, positive, strict=True)]
    return repeated("low high", *rows)


def test_a_spline_that_gains_by_rising_is_the_best_that_does_not():
    table = visits([1, 2, 3, 4, 6, 8], [12, 18, 16, 12, 8, 6])
    table = pd.concat([table, repeated("low high", (1, 2, 2))])
    fit = sc.aft("Interval(low, high) ~ 1", table, baseline=sc.Spline(3, [1, 2, 4, 8]))
    basis = fit._fitted.estimate.baseline.basis
    slopes = basis.slopes(np.linspace(basis.knots[0], basis.knots[-1], 2_000))
    lows, highs = (
        basis.values(basis.to_t(table[end].clip(1, 8).values)) for end in table.columns[:2]
    )

    def minus_log_likelihood(gamma):
        above = np.where(table.low > 0, special.ndtr(gamma @ lows), 1.0)
        below = np.where(table.high < np.inf, special.ndtr(gamma @ highs), 0.0)
        return -np.log(np.maximum(above - below, 1e-300)).sum()

    falling = optimize.LinearConstraint(slopes.T, ub=0.0)
    best = optimize.minimize(minus_log_likelihood, [0, -0.2, 0, 0], constraints=falling, tol=1e-12)
    survival = fit.predict({"x": [0]}).survival(np.linspace(0.5, 10, 200))["estimate"]

    assert_allclose(fit.llf, -best.fun, atol=1e-3)
    assert (np.diff(survival) <= 0).all()


def test_events_that_are_rarer_by_later_visits_leave_the_scale_infinite():
    with pytest.raises(sc.DataError, match=r"infinite.*no more common by late visits"):
        sc.aft("Interval(low, high) ~ 1", visits([1, 2, 3], [12, 10, 8]), baseline="log")


def test_a_value_that_most_rows_share_takes_the_cauchits_scale_to_zero():
    table = {"y": [1, 1, 1, 1, 1, 2, 3]}
    with pytest.raises(sc.DataError, match=r"shrinks to 0 for y.*another link"):
        sc.cpm("y ~ 1", table, link="cauchit", baseline="linear")


def test_a_spline_with_more_bends_than_visits_is_refused():
    with pytest.raises(sc.DataError, match="shape of a 3-df spline"):
        sc.aft(
            "Interval(low, high) ~ 1",
            visits([5, 6, 7, 8], [5, 8, 12, 15]),
            baseline=sc.Spline(3, [1, 2, 4, 8]),
        )


def test_clusters_that_reproduce_the_outcome_are_named():
    table = {"id": np.repeat(np.arange(12), 2), "x": np.tile([0, 1], 12)}
    table["y"] = np.tile([0, 0, 0, 1, 1, 1], 4) + np.repeat([0, 2], 12)
    with pytest.raises(sc.DataError, match=r"variance of \(1 \| id\) is infinite"):
        sc.cpm("y ~ x + (1 | id)", table)


def test_huge_clusters_with_no_variance_between_them_give_the_fixed_fit():
    rows = [(site, arm, y) for site in range(5) for arm in (0, 1) for y in (0, 1)]
    table = pd.DataFrame(rows, columns=["site", "arm", "y"])
    table["n"] = (100_000 + 20_000 * table.arm * table.y) * (1 + table.site)
    fit = sc.cpm("y ~ arm + (1 | site)", table, weights="n")

    assert fit.random_sd == 0
    assert_allclose(fit.params, np.log(1.2), rtol=1e-8)


def test_a_log_logistic_level_that_runs_off_before_the_entries_is_refused():
    # A Pareto tail is the limit of the log-logistic, and these times are more spread than it.
    time = np.exp([0.01, 0.02, 0.05, 0.1, 1, 3])
    table = {"entry": np.ones(6), "time": time, "dead": np.ones(6)}
    with pytest.raises(sc.DataError, match="baseline under the logit link"):
        sc.aft("Surv(entry, time, dead) ~ 1", table, link="logit", baseline="log")
