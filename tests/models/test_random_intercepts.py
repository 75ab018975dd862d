"""`(1 | id)` as a user meets it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

import survcpm as sc
from survcpm.inputs.formula import formula_columns

WINE = "y ~ x1 + x2 + (1 | id)"
NEW = {"x": [0.0, 1.0], "arm": [0, 1]}


def clustered(clusters=30, size=4, sd=1.0, seed=0):
    rng = np.random.default_rng(seed)
    cluster, n = np.arange(clusters).repeat(size), clusters * size
    x, arm = rng.normal(size=n), cluster % 2
    y = 0.6 * x + 0.5 * arm + sd * rng.normal(size=clusters)[cluster] + rng.normal(size=n)
    time, low = np.exp(y / 2), np.floor(2 * np.exp(y / 2)) / 2
    columns = {"id": cluster, "x": x, "arm": arm, "y": y, "time": time, "low": low}
    return pd.DataFrame(
        columns | {"high": low + rng.choice([0.5, 1.0], n), "event": rng.random(n) < 0.8}
    )


def numbers(fit):
    return [*fit.params, *fit.bse, fit.random_sd, fit.llf]


@pytest.fixture(scope="module")
def wine():
    return sc.cpm(WINE, sc.datasets.wine())


def test_wine_ratings_agree_with_clmm(wine):
    # ordinal::clmm with 21 nodes
    expected = [3.061891, 1.833433, 0.595078, 0.512172, 1.134783, -81.532461]
    assert_allclose(numbers(wine), expected, rtol=1e-5)
    assert isinstance(wine.random_sd, float)
    assert wine.aic == pytest.approx(2 * (4 + 1 + 2) - 2 * wine.llf)


def test_balanced_normal_data_give_the_analysis_of_variance_estimates():
    # With C clusters of m: residual = within mean square, and residual + m·between = m·var(means).
    data, m = clustered(), 4
    fit = sc.cpm("y ~ (1 | id)", data, link="probit", baseline="linear")
    means = data.groupby("id").y.mean()
    residual = data.groupby("id").y.var().mean()
    total = m * means.var(ddof=0)
    between = (total - residual) / m
    shrunk, scale = 1 - residual / total, residual**0.5

    assert_allclose(fit.random_sd, (between / residual) ** 0.5, rtol=1e-8)
    assert_allclose(fit.location_scale().estimate, [data.y.mean(), np.log(scale)], rtol=1e-7)
    assert_allclose(fit.location_scale().se["Intercept"], (total / 120) ** 0.5, rtol=1e-6)
    assert_allclose(
        fit.llf, -(120 * np.log(2 * np.pi * np.e) + 90 * np.log(residual) + 30 * np.log(total)) / 2
    )
    effects = fit.random_effects()
    assert_allclose(effects.estimate * scale, shrunk * (means - data.y.mean()), atol=1e-6)
    assert_allclose(effects.se * scale, (between * (1 - shrunk)) ** 0.5, rtol=1e-6)

    def height(sd):
        ratio = 1 + m * sd**2
        return -60 * np.log(90 * residual + 30 * total / ratio) - 15 * np.log(ratio)

    row = fit.random_intercept().loc["id"]
    falls = [2 * (height(fit.random_sd) - height(sd)) for sd in (row.lower, row.upper, 0.0)]
    assert_allclose(falls, [3.841459, 3.841459, row.statistic], rtol=1e-6)
    assert_allclose(row.p, special.ndtr(-(row.statistic**0.5)))


@pytest.mark.parametrize("link", ["logit", "probit", "loglog"])
@pytest.mark.parametrize("counts", [(40, 9, 21, 30), (470, 8, 32, 490)])
def test_binary_pairs_have_four_digits_even_with_a_large_variance(link, counts):
    # Three parameters reproduce the 2 × 2 table exactly, so they solve three equations.
    pairs = np.repeat([[0, 0], [1, 0], [0, 1], [1, 1]], counts, axis=0)
    n = len(pairs)
    data = {"y": pairs.ravel(), "after": np.tile([0, 1], n), "id": np.arange(n).repeat(2)}
    fit = sc.cpm("y ~ after + (1 | id)", data, link=link)
    z = np.linspace(-9, 9, 9001)
    weights, cdf = special.softmax(-(z**2) / 2), fit._fitted.model.link.cdf

    def misses(theta):
        first, second = cdf(theta[0] + theta[2] * z), cdf(theta[0] + theta[1] + theta[2] * z)
        cells = [first * (1 - second), (1 - first) * second, first * second] @ weights
        return np.log(cells * n / counts[1:])

    ours = [fit.intercepts.iloc[0], fit.params["after"], fit.random_sd]
    assert_allclose(ours, optimize.fsolve(misses, ours, xtol=1e-10), rtol=1e-4)
    assert_allclose(fit.llf, counts @ np.log(np.divide(counts, n)), rtol=1e-6)


def test_a_variance_of_zero_gives_the_fixed_model():
    data = clustered(sd=0.0)
    data["y"] -= 0.8 * data.groupby("id").y.transform("mean")
    fit, fixed = sc.cpm("y ~ x + (1 | id)", data), sc.cpm("y ~ x", data)
    row = fit.random_intercept().iloc[0]

    assert (fit.random_sd, row.lower, row.statistic, row.p) == (0, 0, 0, 1)
    assert 0 < row.upper < 1
    assert not fit.random_effects().to_numpy().any()
    assert_allclose([*fit.params, *fit.bse, fit.llf], [*fixed.params, *fixed.bse, fixed.llf])
    assert_allclose(
        fit.predict(NEW, marginal=True).cdf(0).se, fixed.predict(NEW).cdf(0).se, rtol=1e-6
    )
    assert "estimated as 0" in str(fit.summary())


def test_a_test_lets_a_zero_variance_grow_when_its_term_is_dropped():
    data = clustered(sd=0.0)
    data["y"] += 2 * data.arm - 0.8 * data.groupby("id").y.transform("mean")
    full, small = (sc.cpm(f"y ~ {right} + (1 | id)", data) for right in ("x + arm", "x"))

    assert full.random_sd == 0 < small.random_sd
    assert_allclose(full.anova().statistic["arm"], 2 * (full.llf - small.llf), rtol=1e-6)


@pytest.mark.parametrize("left", ["Surv(time, event)", "Interval(low, high)"])
def test_tests_and_profiles_equal_refits(left):
    data = clustered()
    fit = sc.cox(f"{left} ~ x + arm + (1 | id)", data)
    upper = fit.conf_int(method="profile").upper["x"]
    held = sc.cox(f"{left} ~ arm + offset(o) + (1 | id)", data.assign(o=upper * data.x))
    small, fixed = sc.cox(f"{left} ~ x + (1 | id)", data), sc.cox(f"{left} ~ x + arm", data)

    assert_allclose(2 * (fit.llf - held.llf), 3.841459, atol=1e-4)
    assert_allclose(fit.anova().statistic["arm"], 2 * (fit.llf - small.llf), atol=1e-4)
    assert_allclose(fit.random_intercept().statistic, 2 * (fit.llf - fixed.llf), atol=1e-4)
    assert_allclose(fit.contrast({"arm": 1}, {"arm": 0}).se, fit.bse["arm"])
    assert_allclose(fit.llnull, sc.cox(f"{left} ~ (1 | id)", data).llf)


def test_compare_allows_for_the_boundary_and_knows_what_is_nested():
    data = clustered().assign(pair=lambda d: d.id // 2)
    rights = "x", "x + (1 | id)", "x + arm + (1 | id)", "x + arm + (1 | pair)"
    fixed, fit, wider, other = (sc.cpm(f"y ~ {right}", data) for right in rights)
    table = sc.compare(fixed, fit, wider, other)
    both = sc.compare(wider, fixed).iloc[1]

    assert_allclose(table.p[1], fit.random_intercept().p["id"], rtol=1e-4)
    assert_allclose(table.p[2], wider.anova().p["arm"], rtol=1e-4)
    assert table.note[3] == "not nested"
    assert_allclose(both.p, special.chdtrc([1, 2], both.statistic).mean())
    assert sc.compare(fit, sc.cpm("y ~ x + arm", data)).note[1] == "not nested"


def test_cox_is_the_loglog_model_with_signs_turned():
    formula, data = "Surv(time, event) ~ x + strata(arm) + (1 | id)", clustered()
    cox, cpm = sc.cox(formula, data), sc.cpm(formula, data, link="loglog")

    assert cox.method == "full"
    assert_allclose(cox.params, -cpm.params)
    assert_allclose(cox.random_effects() * [-1, 1], cpm.random_effects())


@pytest.mark.parametrize("baseline", ["free", "log"])
def test_splitting_rows_in_time_changes_nothing(baseline):
    data = clustered().assign(entry=0.0)
    early = data.assign(time=data.time / 2, event=False)
    split = pd.concat([early, data.assign(entry=early.time)])
    whole = sc.aft("Surv(time, event) ~ x + (1 | id)", data, baseline=baseline)
    pieces = sc.aft("Surv(entry, time, event) ~ x + (1 | id)", split, baseline=baseline)
    assert_allclose(numbers(pieces), numbers(whole), rtol=1e-5)


def test_a_weight_is_copies_of_the_row_in_its_cluster_and_order_does_not_matter():
    data = clustered().assign(w=lambda d: d.index % 3, id=lambda d: "p" + d.id.astype(str))
    copies = data.loc[data.index.repeat(data.w)].sample(frac=1, random_state=0)
    weighted = sc.cpm("y ~ x + arm + (1 | id)", data, weights="w")
    repeated = sc.cpm("y ~ x + arm + (1 | id)", copies)

    assert_allclose(numbers(weighted), numbers(repeated), rtol=1e-6)
    first, second = (fit.standardize("arm").cdf(0).se for fit in (weighted, repeated))
    assert_allclose(first, second, rtol=1e-5)
    assert weighted.random_effects().index[0] == "p0"


def test_averaged_probit_curves_are_those_of_a_wider_normal():
    data = clustered()
    fit = sc.cpm("y ~ x + arm + (1 | id)", data, link="probit", baseline="linear")
    intercept, *slopes, log_scale = fit.location_scale().estimate
    centres, scale = intercept + pd.DataFrame(NEW) @ slopes, np.exp(log_scale)
    wider, marginal = scale * np.hypot(1, fit.random_sd), fit.predict(NEW, marginal=True)

    assert_allclose(fit.predict(NEW).survival(1).estimate, special.ndtr((centres - 1) / scale))
    assert_allclose(marginal.survival(1).estimate, special.ndtr((centres - 1) / wider))
    assert_allclose(marginal.quantile(0.9).estimate, centres + special.ndtri(0.9) * wider)
    assert_allclose(marginal.mean().se, fit.predict(NEW).mean().se, rtol=1e-5)
    rows = fit.predict(data.assign(arm=1), marginal=True).survival(1).estimate
    assert_allclose(fit.standardize("arm").survival(1).estimate[1], rows.mean())


@pytest.mark.parametrize("baseline", ["free", "log"])
def test_errors_of_averaged_curves_include_that_of_the_sd(baseline):
    fit = sc.aft(
        "Surv(time, event) ~ arm + (1 | id)", clustered(), link="loglog", baseline=baseline
    )
    fitted, new = fit._fitted, {"arm": [0, 1]}
    solution = fitted.estimate.solution
    covariance = solution.evaluation.information.solve(np.eye(len(solution.theta)))
    z = np.linspace(-8, 8, 801)

    def survival(theta):
        likelihood = solution.likelihood
        alpha = likelihood.baseline(theta, solution.evaluation).alpha(0, np.array([1.2]))
        u = alpha + theta[-1] * fitted.scaling.columns([[0, 1]], 2).T + likelihood.sd(theta) * z
        return np.exp(-np.exp(-u)) @ special.softmax(-(z**2) / 2)

    jacobian = optimize.approx_fprime(solution.theta, survival, 1e-7)
    expected = jacobian @ covariance @ jacobian.T
    for curves in (fit.predict(new, marginal=True), fit.standardize("arm")):
        assert_allclose(curves.survival(1.2).estimate, survival(solution.theta), rtol=1e-7)
        assert_allclose(curves.survival(1.2).se ** 2, expected.diagonal(), rtol=1e-5)
        difference = curves.survival(1.2, versus=0).se ** 2
        assert_allclose(difference, [1, -1] @ expected @ [1, -1], rtol=1e-5)


def test_the_sandwich_sums_whole_clusters():
    # For a balanced normal model the intercept is the mean of the clusters' means.
    data = clustered().assign(pair=lambda d: d.id // 2)
    for options, unit in (({"robust": True}, "id"), ({"cluster": "pair"}, "pair")):
        fit = sc.cpm("y ~ (1 | id)", data, link="probit", baseline="linear", **options)
        means = data.groupby(unit).y.mean()
        expected = (means.var(ddof=0) / len(means)) ** 0.5
        assert_allclose(fit.location_scale().se["Intercept"], expected, rtol=1e-6)
        assert f"clusters of {unit}" in str(fit.summary())


def test_an_arm_with_no_events_has_an_infinite_effect_and_the_rest_their_limits():
    data = clustered().assign(event=lambda d: d.event & (d.arm == 0))
    with pytest.warns(sc.InfiniteEstimateWarning, match="arm.*Ridge"):
        fit = sc.cox("Surv(time, event) ~ x + arm + (1 | id)", data)
    limit = sc.cox("Surv(time, event) ~ x + (1 | id)", data[data.arm == 0])

    assert fit.params["arm"] == -np.inf
    assert_allclose([fit.params["x"], fit.random_sd], [*limit.params, limit.random_sd], rtol=1e-5)
    ours, theirs = (f.predict(NEW, marginal=True).survival(1).iloc[0] for f in (fit, limit))
    assert_allclose([ours.estimate, ours.se], [theirs.estimate, theirs.se], rtol=1e-5)
    assert_allclose(fit.random_intercept(), limit.random_intercept(), rtol=1e-4)
    ridge = sc.cox("Surv(time, event) ~ x + arm + (1 | id)", data, penalty=sc.Ridge(1e-6))
    assert_allclose(ridge.random_intercept(), limit.random_intercept(), rtol=1e-3)


def test_too_few_nodes_bring_a_warning():
    data = clustered(100, 2, sd=1.5).assign(y=lambda d: d.y > 0)
    with pytest.warns(UserWarning, match="nodes=7 is too few"):
        sc.cpm("y ~ arm + (1 | id)", data, nodes=7)


def test_a_variance_that_runs_off_is_refused():
    # Every pair that differs does so in one direction.
    pairs = np.repeat([[0, 0], [0, 1], [1, 1]], 10, axis=0)
    data = {"y": pairs.ravel(), "after": np.tile([0, 1], 30), "id": np.arange(30).repeat(2)}
    with pytest.raises(sc.ConvergenceError, match=r"\(1 \| id\).*infinite"):
        sc.cpm("y ~ after + (1 | id)", data)


def test_the_summary_says_what_was_fitted_and_what_the_effects_mean(wine):
    text = " ".join(str(wine.summary()).split())
    for words in ("9 clusters of id", "1.13 0.505 to 2.27", "Effects are conditional", "boundary"):
        assert words in text
    assert "sandwich" not in text
    assert numbers(pickle.loads(pickle.dumps(wine))) == numbers(wine)


def test_the_term_may_stand_anywhere_and_rows_without_a_cluster_are_dropped():
    data = clustered().rename(columns={"id": "site | ward"})
    expected = numbers(sc.cpm("y ~ x + arm + (1 | id)", clustered()[1:]))
    data.loc[0, "site | ward"] = np.nan
    for right in ("(1|`site | ward`) + x + arm", "x+( 1 | `site | ward` )+arm"):
        with pytest.warns(sc.DroppedRowsWarning, match="site"):
            assert_allclose(numbers(sc.cpm(f"y ~ {right}", data)), expected)
    assert formula_columns("y ~ x + (1 | id)") == ("y", "x", "id")


@pytest.mark.parametrize(
    "right",
    ["(x | id)", "(1 + x | id)", "(1 | id) + (1 | arm)", "(1 | arm/id)", "x * (1 | id)", "1 | id"],
)
def test_other_random_effects_are_refused(right):
    with pytest.raises(sc.FormulaError, match="one intercept for one column"):
        sc.cpm(f"y ~ {right}", clustered())


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("Surv(time, event) ~ x + (1 | id)", {"method": "efron"}, "needs a full likelihood"),
        ("y ~ x + (1 | id)", {"penalty": sc.Firth()}, "Firth"),
        ("y ~ x + (1 | id)", {"weights": "time"}, "'time' has fractions"),
        ("y ~ x + (1 | id)", {"cluster": "event"}, "splits rows"),
        ("y ~ x + (1 | id)", {"nodes": 1}, "from 5 to 256"),
        ("y ~ x", {"nodes": 9}, "belongs to a random intercept"),
        ("y ~ x + (1 | time)", {}, "another value in every row"),
        ("y ~ x + (1 | zero)", {}, "has one value"),
        ("y ~ x + (1 | idd)", {}, "'id'"),
        ("arm ~ x + (1 | id)", {}, "never differs within"),
    ],
)
def test_what_cannot_be_fitted_is_refused(formula, options, words):
    data = clustered().assign(zero=0.5).query("low > 0.5")
    with pytest.raises(ValueError, match=words):
        sc.cox(formula, data, **options)


def test_what_takes_rows_to_be_independent_is_refused_by_name(wine):
    for name in ("residuals", "check_parallelism"):
        with pytest.raises(sc.DataError, match=rf"{name}\(\) is not offered"):
            getattr(wine, name)()
    with pytest.raises(sc.DataError, match="score test is not offered"):
        wine.anova("score")
    for call in (sc.kaplan_meier, sc.logrank, sc.penalty_path):
        with pytest.raises(ValueError, match=r"offered"):
            call("Surv(time, event) ~ arm + (1 | id)", clustered())
    with pytest.raises(sc.DataError, match="no random intercept"):
        sc.cpm("y ~ x", clustered()).random_effects()


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_intervals_with_delayed_entry_reach_the_maximum_of_the_direct_likelihood(seed):
    data, rng = clustered(seed=seed), np.random.default_rng(seed)
    low = np.minimum(data.low, 2.5)
    high = np.where(low < 2.5, low + rng.choice([0.5, 1.0, 1.5], len(data)), np.inf)
    data = data.assign(low=low, high=high, entry=np.floor(2 * low * rng.random(len(data))) / 2)
    fit = sc.cpm("Interval(low, high, entry=entry) ~ x + (1 | id)", data)

    z, masses = np.polynomial.hermite_e.hermegauss(30)
    cuts = np.minimum(2 * data[["low", "high", "entry"]].to_numpy(), 8).astype(int)

    def deviance(theta):
        """theta: the slope, the SD, and the hazards of the seven half-units at x = b = 0."""
        base = np.concatenate([[1], np.cumprod(1 - theta[2:]), [0]])[cuts, None]
        odds = np.exp(theta[0] * data.x.to_numpy()[:, None, None] + theta[1] * z)
        above = base * odds / (1 - base + base * odds)
        rows = np.maximum((above[:, 0] - above[:, 1]) / above[:, 2], 1e-30)
        return -2 * np.log(rows.reshape(30, 4, -1).prod(axis=1) @ masses / masses.sum()).sum()

    bounds = [(-4, 4), (0, 4), *[(0, 1 - 1e-7)] * 7]
    best = optimize.minimize(deviance, [1, 1, *[0.3] * 7], bounds=bounds, options={"ftol": 1e-13})
    assert_allclose([fit.params["x"], fit.random_sd], best.x[:2], atol=2e-3)
    assert_allclose(-2 * fit.llf, best.fun, atol=1e-3)


def test_with_delayed_entry_the_first_cells_may_be_empty():
    # Three rows enter at 0 and may have failed by 0.2, but all are likelier to have lived on.
    data = clustered().query("low >= 0.5").assign(entry=0.2)
    early = data[:3].assign(entry=0.0, low=0.0, high=9.0)
    formula = "Interval(low, high, entry=entry) ~ x + (1 | id)"
    lived = data[3:9].assign(entry=0.0)
    fit = sc.cpm(formula, pd.concat([early, lived, data[9:]]))
    without = sc.cpm(formula, pd.concat([early.assign(low=0.2), lived, data[9:]]).assign(entry=0.2))
    assert_allclose(numbers(fit), numbers(without), rtol=1e-4)
