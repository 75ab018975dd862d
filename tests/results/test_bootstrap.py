import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import survcpm as sc
from survcpm.inference.repeats import stream
from survcpm.inference.resamples import Resampler

FORMULA = "Surv(time, event) ~ arm + karno"
VETERAN = sc.datasets.veteran()
MODELS = {
    "full": lambda data: sc.cox(FORMULA, data),
    "breslow": lambda data: sc.cox(FORMULA + " + strata(site)", data, method="breslow"),
    "weibull": lambda data: sc.aft(FORMULA, data, link="loglog", baseline="log"),
    "firth": lambda data: sc.cpm(FORMULA, data, penalty=sc.Firth()),
    "intervals": lambda data: sc.aft(
        "Interval(time, time + 9) ~ arm + karno", data, baseline="log"
    ),
}


def resample(fit, data, index, seed=0):
    """The rows that a resample stands for, repeated."""
    resampler = Resampler.of(fit._fitted.estimate)
    counts = resampler.weights(stream(seed, index)).astype(int)
    return data.iloc[resampler.problem.rows.timeline.order.repeat(counts)]


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_each_resample_equals_a_fit_to_repeated_rows(model):
    fit, new = model(VETERAN), VETERAN.iloc[[0, 100]]
    boot, refits = fit.bootstrap(5), [model(resample(fit, VETERAN, i)) for i in range(5)]
    assert_allclose(boot.params, [refit.params for refit in refits], atol=1e-5)
    for read in (
        lambda result: result.predict(new).survival([30, 90]),
        lambda result: result.predict(new).survival(90, given=30, versus=0),
        lambda result: result.predict(new).quantile(0.4),
        lambda result: result.standardize("arm").rmst(100, versus="standard", scale="ratio"),
    ):
        found, each = read(boot), np.array([read(refit)["estimate"] for refit in refits])
        assert_array_equal(found["estimate"], read(fit)["estimate"])
        assert_allclose(found["se"], each.std(axis=0, ddof=1), rtol=1e-3)
        assert_allclose(found[["lower", "upper"]].T, [each.min(0), each.max(0)], rtol=1e-4)


def test_the_error_of_a_proportion_is_binomial():
    fit = sc.cpm("y ~ 1", {"y": [0, 1], "w": [60, 40]}, weights="w")
    found = fit.bootstrap(600).predict({"any": [0]}).exceedance(1).iloc[0]
    assert found["estimate"] == pytest.approx(0.4)
    assert found["se"] == pytest.approx(np.sqrt(0.4 * 0.6 / 100), rel=0.1)


def test_limits_are_percentiles_and_a_seed_fixes_them():
    fit = MODELS["full"](VETERAN)
    boot = fit.bootstrap(99, seed=None)
    assert_array_equal(boot.conf_int(0.1).T, np.sort(boot.params, axis=0)[[4, 94]])
    assert_allclose(boot.bse**2, np.diag(boot.cov_params()))
    assert_frame_equal(boot.params, fit.bootstrap(99, seed=boot.seed).params)
    assert not boot.params.equals(fit.bootstrap(99, seed=boot.seed + 1).params)


def test_splitting_a_subjects_time_into_rows_changes_nothing():
    whole = VETERAN.assign(id=np.arange(len(VETERAN)), start=0.0)
    half = whole["time"] / 2
    split = pd.concat([whole.assign(time=half, event=0), whole.assign(start=half)])
    formula = "Surv(start, time, event) ~ arm + karno"
    one, other = (sc.cox(formula, d, cluster="id").bootstrap(6) for d in (whole, split))
    assert_allclose(one.params, other.params, atol=1e-6)
    assert "137 clusters of id" in repr(other)
    with pytest.raises(sc.DataError, match="Fit with cluster="):
        sc.cox(formula, split).bootstrap(6)


def test_matched_pairs_are_drawn_whole():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    data = {"time": rng.exponential(np.exp(-0.5 * x)), "event": np.ones(300), "x": x}
    fit = sc.cox("Surv(time, event) ~ x + strata(pair)", data | {"pair": np.arange(300) // 2})
    boot = fit.bootstrap(300)
    assert boot.bse["x"] == pytest.approx(fit.bse["x"], rel=0.2)
    with pytest.raises(sc.DataError, match="whole strata of pair"):
        boot.predict({"x": [0], "pair": [0]})


def test_infinite_estimates_are_counted_and_stay_in_the_limits():
    # One event among twelve treated: a resample lacks it about one time in e.
    data = pd.DataFrame({"time": np.tile(np.arange(1.0, 13), 2), "treated": [0] * 12 + [1] * 12})
    data["event"] = (data["treated"] == 0) | (data.index == 13)
    fit = sc.cox("Surv(time, event) ~ treated", data)
    with pytest.warns(sc.ResamplingWarning, match="of 40: in .* an estimate was infinite"):
        boot = fit.bootstrap(40)
    lacking = [13 not in resample(fit, data, index).index for index in range(40)]
    assert np.isneginf(boot.params["treated"][lacking]).all()
    assert boot.n_failed == np.isinf(boot.params["treated"]).sum() == sum(boot.failures.values())
    assert boot.conf_int().loc["treated", "lower"] == -np.inf
    assert boot.predict({"treated": [1, 0]}).survival(4)["upper"][0] == 1
    assert boot.standardize("treated").survival(4)["upper"][1] == 1


def test_a_resample_without_some_level_is_counted_and_left_out():
    data = VETERAN.assign(rare=VETERAN.index.isin([0, 5]))
    fit = sc.cox("Surv(time, event) ~ karno + rare", data, method="efron")
    with pytest.warns(sc.ResamplingWarning, match="constant or redundant"):
        boot = fit.bootstrap(40)
    kept = [index for index in range(40) if resample(fit, data, index)["rare"].any()]
    assert boot.params.index.tolist() == kept
    assert boot.failures == {"a column was constant or redundant": 40 - len(kept)}


def test_a_run_that_mostly_fails_is_refused():
    data = VETERAN.assign(level=np.minimum(VETERAN.index, 6))
    with pytest.raises(sc.ConvergenceError, match="would mislead"):
        sc.cox("Surv(time, event) ~ C(level)", data).bootstrap(20)


def test_a_mean_is_read_although_some_resamples_end_censored():
    data = {"time": np.arange(1.0, 21), "event": [1] * 18 + [0, 1]}
    found = sc.cox("Surv(time, event) ~ 1", data).bootstrap(40).predict({"any": [0]}).mean()
    assert found["lower"][0] < found["estimate"][0] < found["upper"][0] < 20


def test_interval_only_data_give_limits_for_coefficients_but_not_curves():
    low = VETERAN["time"] // 30 * 30
    fit = sc.cox("Interval(low, high) ~ karno", VETERAN.assign(low=low, high=low + 30))
    boot = fit.bootstrap(60)
    assert boot.bse["karno"] == pytest.approx(fit.bse["karno"], rel=0.35)
    for read in (lambda: boot.predict(VETERAN), lambda: boot.standardize("karno", [50])):
        with pytest.raises(sc.DataError, match="not valid for a free curve"):
            read()


def test_curves_past_the_limit_are_refused_but_coefficients_kept(monkeypatch):
    monkeypatch.setattr("survcpm.results.bootstrap.MAX_NUMBERS", 500)
    boot = MODELS["full"](VETERAN).bootstrap(10)
    assert boot.params.shape == (10, 2)
    with pytest.raises(sc.DataError, match="only coefficients were kept"):
        boot.predict(VETERAN)


@pytest.mark.parametrize("method", ["bootstrap", "validate", "calibrate"])
def test_what_resampling_cannot_do_is_refused_by_name(method, tmp_path):
    with pytest.warns(sc.InfiniteEstimateWarning):
        separated = sc.cpm("y ~ x", {"y": [0, 0, 1, 1], "x": [1, 2, 3, 4]})
    MODELS["full"](VETERAN).save(tmp_path / "fit")
    for fit, message in [
        (sc.cpm("y ~ x1 + (1 | id)", sc.datasets.wine()), "random intercept"),
        (sc.fine_gray("Surv(time, cause) ~ age", sc.datasets.mgus2(), cause=1), "Fine–Gray"),
        (separated, "needs finite estimates"),
        (sc.load(tmp_path / "fit"), "rows=True"),
    ]:
        with pytest.raises(sc.DataError, match=message):
            getattr(fit, method)()


def test_a_lasso_has_no_bootstrap_limits():
    with pytest.raises(sc.DataError, match="lasso"):
        sc.cox(FORMULA, VETERAN, penalty=sc.ElasticNet(1.0, 0.5)).bootstrap()


@pytest.mark.parametrize(
    "keywords", [{"n": 1}, {"n": 2.5}, {"n": 10**7}, {"seed": -1}, {"seed": "a"}, {"n_jobs": 0}]
)
def test_bad_arguments_are_named(keywords):
    with pytest.raises(ValueError, match=f"^{next(iter(keywords))}="):
        MODELS["full"](VETERAN).bootstrap(**keywords)


@pytest.mark.parametrize("method", ["full", "efron"])
def test_separation_that_firths_penalty_hides_is_refused(method):
    data = sc.datasets.veteran().assign(spared=lambda d: (d.event == 0) & (d.index % 2 == 0))
    fit = sc.cox("Surv(time, event) ~ karno + spared", data, method=method, penalty=sc.Firth())
    with pytest.raises(sc.DataError, match=r"'spared' finite.*profile"):
        fit.bootstrap(20)
