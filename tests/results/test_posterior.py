"""`Fit.sample` and its `Posterior`."""

import importlib.util
import io
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import survcpm as sc

needs_nutpie = pytest.mark.skipif(
    importlib.util.find_spec("nutpie") is None, reason="sampling needs the extra 'bayes'"
)
QUICK = {"draws": 500, "chains": 2, "warmup": 200, "seed": 1}
ARMS = {"arm": ["A", "B"], "age": [60, 60]}


@pytest.fixture(scope="module")
def trial():
    rng, n = np.random.default_rng(0), 300
    arm, age = np.tile(["A", "B"], n // 2), rng.normal(60, 10, n)
    y = np.ceil(10 * rng.exponential(size=n) * np.exp(0.4 * (arm == "B") - 0.04 * (age - 60)))
    end = rng.integers(5, 25, n)
    return pd.DataFrame(
        {"arm": arm, "age": age, "y": y, "time": np.minimum(y, end), "dead": y <= end}
    ).assign(site=np.arange(n) // 150, w=0.5)


@pytest.fixture(scope="module")
def fit(trial):
    return sc.cox("Surv(time, dead) ~ arm + age", trial)


@pytest.fixture(scope="module")
def posterior(fit):
    return fit.sample(**QUICK)


def assert_is_beta(row, a, b):
    """With about 4,000 effective draws, these are four Monte Carlo errors."""
    sd = np.sqrt(a * b / (a + b + 1)) / (a + b)
    assert row.estimate == pytest.approx(a / (a + b), abs=0.065 * sd)
    assert row.se == pytest.approx(sd, rel=0.07)
    assert_allclose(special.betainc(a, b, [row.lower, row.upper]), [0.025, 0.975], atol=0.01)


@needs_nutpie
@pytest.mark.parametrize("link", ["logit", "probit", "loglog", "cloglog", "cauchit"])
def test_without_covariates_or_censoring_the_posterior_is_the_exact_dirichlet(link):
    counts = np.array([1, 7, 3, 2])
    fit = sc.cpm("y ~ 1", {"y": [1, 2, 3, 4], "n": counts}, weights="n", link=link)

    cells = fit.sample(2000, seed=1).predict(pd.DataFrame(index=[0])).probability()

    for row, own in zip(cells.itertuples(), counts + 3 / 4, strict=True):
        assert_is_beta(row, own, 16 - own)


@needs_nutpie
def test_with_censoring_and_late_entry_each_hazard_is_its_exact_beta():
    # At time 2, five are at risk and two die. Its cell and the last each have concentration 1.
    data = {
        "entry": [0, 0, 0, 0, 0, 1.5, 1.5, 2.5],
        "time": [1, 1.2, 2, 2, 3, 2.2, 3, 3],
        "dead": [1, 0, 1, 1, 1, 0, 1, 1],
    }
    posterior = sc.cox("Surv(entry, time, dead) ~ 1", data).sample(2000, seed=1)

    (row,) = posterior.predict(pd.DataFrame(index=[0])).cdf(2, given=1).itertuples()

    assert_is_beta(row, 1 + 2, 1 + 3)


@needs_nutpie
def test_a_weak_prior_agrees_with_the_likelihood(fit, posterior):
    assert posterior.params.shape == (1000, 2)
    assert_allclose((posterior.params.mean() - fit.params) / fit.bse, 0, atol=0.2)
    assert_allclose(posterior.params.std() / fit.bse, 1, atol=0.1)
    drawn, usual = (model.standardize("arm").rmst(15, versus="A") for model in (posterior, fit))
    limits = ["estimate", "lower", "upper"]
    assert_allclose(drawn[limits], usual[limits], atol=0.3 * usual["se"][0])


@needs_nutpie
def test_readouts_are_those_of_each_draw(trial, posterior):
    draws = posterior.to_arviz().posterior
    alpha = draws["intercepts"].sel(cut="time > 5").to_numpy().ravel()
    eta = -posterior.params.to_numpy() @ [0.5, 60 - trial["age"].mean()]
    survival = np.exp(-np.exp(-alpha - eta))

    row = posterior.predict(ARMS).survival(5.5).iloc[1]

    assert row["estimate"] == pytest.approx(survival.mean())
    assert row["se"] == pytest.approx(survival.std(ddof=1))
    assert_allclose(row[["lower", "upper"]].tolist(), np.sort(survival)[[25, 975]])


@needs_nutpie
def test_a_standardized_curve_is_the_average_of_the_rows_curves(trial):
    formula = "Surv(time, dead) ~ arm + age + strata(site)"
    posterior = sc.cox(formula, trial, method="full").sample(**QUICK)

    rows = posterior.predict(trial.assign(arm="B")).survival(8)["estimate"]
    average = posterior.standardize("arm").survival(8)["estimate"][1]

    # The rows' random weights add only this error to the posterior mean.
    assert average == pytest.approx(rows.mean(), abs=4 * rows.std() / np.sqrt(300 * 1000))


@needs_nutpie
def test_the_probability_of_benefit_is_the_same_however_it_is_read(fit, posterior):
    chance = (posterior.params["arm[T.B]"] < 0).mean()
    curves = posterior.standardize("arm")
    frames = [
        posterior.coefficients(),
        posterior.contrast({"arm": "B"}, {"arm": "A"}),
        curves.survival(10, versus="A"),
        curves.cdf(10, versus="A", scale="ratio"),
        curves.cumulative_hazard(10, versus="A"),
        posterior.predict(ARMS).rmst(15, versus=0, given=3),
    ]

    assert_allclose([frame["p_benefit"].iloc[0] for frame in frames], chance)
    reverse = fit.sample(benefit="lower", **QUICK).coefficients()["p_benefit"]
    assert reverse["arm[T.B]"] == pytest.approx(1 - chance)


@needs_nutpie
def test_a_bayesian_wilcoxon_test_assumes_no_direction_of_benefit(trial):
    posterior = sc.wilcoxon("y ~ arm", trial).fit.sample(**QUICK)

    assert "p_benefit" not in posterior.coefficients()
    assert "P(> 0)" in str(posterior.summary())
    assert posterior.coefficients()["p_above"].item() == (posterior.params > 0).mean().item()


@needs_nutpie
def test_what_the_draws_do_not_determine_is_nan(posterior):
    curves = posterior.predict({"arm": ["A", "B"], "age": [60, 20]})

    assert curves.survival(99)[["estimate", "lower", "upper"]].isna().all(axis=None)
    assert curves.median()["estimate"].isna().tolist() == [False, True]
    difference = curves.median(versus=0).iloc[0]
    assert np.isnan(difference["estimate"])
    assert difference["p_above"] == 1
    with pytest.raises(sc.DataError, match="rmst"):
        curves.mean()


@needs_nutpie
def test_limits_inside_an_interval_span_both_its_ends(trial):
    high = 6 * np.ceil(trial["y"] / 6)
    posterior = sc.cox("Interval(low, high) ~ 1", {"low": high - 6, "high": high}).sample(**QUICK)

    curves = posterior.predict(pd.DataFrame(index=[0]))
    limits = curves.survival([6, 9, 12])

    assert limits["upper"][1] == limits["upper"][0]
    assert limits["lower"][1] == limits["lower"][2]
    assert curves.quantile(0.1)[["lower", "upper"]].to_numpy().tolist() == [[0, 6]]


@needs_nutpie
def test_a_lone_chain_is_judged_by_its_halves(fit):
    posterior = fit.sample(1001, chains=1, seed=1)

    assert_allclose(posterior.diagnostics["r_hat"], 1, atol=0.03)
    assert "1 chain of 1,001" in str(posterior.summary())


@needs_nutpie
def test_an_arm_without_events_has_a_finite_posterior(trial):
    with pytest.warns(sc.InfiniteEstimateWarning):
        fit = sc.cox("Surv(time, dead) ~ arm", trial.assign(dead=trial.eval("dead & arm == 'A'")))

    posterior = fit.sample(**QUICK)

    assert -12 < posterior.coefficients()["lower"].item() < posterior.params.max().item() < -2
    assert "prior matters" in str(posterior.summary())


@needs_nutpie
def test_a_firm_prior_on_a_contrast_is_weighed_with_the_data(fit):
    se, estimate = 10 * fit.bse["age"], 10 * fit.params["age"]
    prior = sc.Prior(contrasts=[({"age": 70}, {"age": 60}, 0.1, se)])

    row = fit.sample(prior=prior, **QUICK).contrast({"age": 70}, {"age": 60}).iloc[0]

    assert row["estimate"] == pytest.approx((estimate + 0.1) / 2, abs=0.15 * se)
    assert row["se"] == pytest.approx(se / np.sqrt(2), rel=0.1)


@needs_nutpie
def test_the_seed_gives_the_same_draws_on_any_number_of_threads(fit, monkeypatch):
    first = fit.sample(1000, 2)
    monkeypatch.setattr("survcpm.inference.sampling._THREADS_FROM", 0)
    monkeypatch.setenv("SURVCPM_THREADS", "2")

    again = fit.sample(1000, 2, first.seed)

    assert_array_equal(first.params, again.params)
    assert first.standardize("arm").rmst(9).equals(again.standardize("arm").rmst(9))


@needs_nutpie
def test_progress_is_shown_only_in_a_terminal(fit, monkeypatch):
    for terminal in (False, True):
        stream = io.StringIO()
        stream.isatty = lambda terminal=terminal: terminal
        monkeypatch.setattr(sys, "stderr", stream)
        fit.sample(**QUICK)
        assert ("Sampling: 100%" in stream.getvalue()) == terminal


@needs_nutpie
@pytest.mark.parametrize(
    ("options", "way"), [({"draws": 10}, "draws=1000"), ({"target_accept": 0.01}, "target_accept")]
)
def test_chains_that_have_not_mixed_are_refused_but_can_be_examined(fit, options, way):
    with pytest.warns(UserWarning, match="not mixed"):
        posterior = fit.sample(**QUICK | options)

    for use in (
        posterior.summary,
        lambda: posterior.params,
        lambda: posterior.predict(ARMS),
        lambda: posterior.standardize("arm"),
    ):
        with pytest.raises(sc.ConvergenceError, match=way):
            use()
    assert list(posterior.diagnostics) == ["r_hat", "ess_bulk", "ess_tail"]
    assert posterior.to_arviz().sample_stats["diverging"].sum() == posterior.divergences


@pytest.mark.parametrize(
    ("model", "right", "options", "name"),
    [
        (sc.cox, "arm", {"method": "efron"}, "partial likelihood"),
        (sc.aft, "arm", {"baseline": "log"}, "parametric baseline"),
        (sc.cox, "arm + (1 | time)", {}, "random intercept"),
        (sc.cox, "arm", {"cluster": "time"}, "sandwich errors"),
        (sc.cox, "arm", {"weights": "w"}, "sandwich errors"),
        (sc.cox, "arm", {"penalty": sc.Ridge(1.0)}, "penalty"),
    ],
)
def test_other_models_are_refused_by_name(trial, model, right, options, name):
    with pytest.raises(sc.DataError, match=name):
        model(
            f"age ~ {right}" if "|" in right else f"Surv(time, dead) ~ {right}", trial, **options
        ).sample()


@pytest.mark.parametrize(
    "options",
    [{"draws": 0}, {"chains": 0}, {"seed": 1.5}, {"benefit": "up"}, {"target_accept": 1}],
    ids=str,
)
def test_a_bad_setting_is_named(fit, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fit.sample(**options)


def test_too_many_numbers_are_refused_at_once(fit):
    with pytest.raises(sc.DataError, match="limit"):
        fit.sample(draws=10**8)


def test_an_outcome_with_one_cell_is_refused():
    with pytest.warns(sc.InfiniteEstimateWarning):
        fit = sc.cox("Surv(t, e) ~ x", {"t": [1, 2, 3], "e": [0, 0, 1], "x": [0, 1, 0]})

    with pytest.raises(sc.DataError, match="no curve to sample"):
        fit.sample()


def test_a_missing_extra_is_named(fit, monkeypatch):
    monkeypatch.setitem(sys.modules, "nutpie", None)

    with pytest.raises(ImportError, match=r"survcpm\[bayes\]"):
        fit.sample()
