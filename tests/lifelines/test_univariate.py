import copy
import importlib
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm.lifelines as ll
from survcpm.lifelines.exceptions import ConvergenceError, StatisticalWarning
from survcpm.lifelines.utils import restricted_mean_survival_time

T, E = np.array([2.0, 2, 3, 3, 4, 5, 9]), np.array([1, 1, 1, 1, 0, 1, 0])
PARAMETRIC = [ll.WeibullFitter, ll.ExponentialFitter, ll.LogNormalFitter, ll.LogLogisticFitter]
FITTERS = [ll.KaplanMeierFitter, ll.NelsonAalenFitter, ll.AalenJohansenFitter, *PARAMETRIC]


def fit(fitter, times, events):
    return fitter.fit(times, events, *[1] * isinstance(fitter, ll.AalenJohansenFitter))


@pytest.mark.parametrize("kind", FITTERS)
def test_fits_survive_pickling_before_and_after_they_are_read(kind):
    fitter = fit(kind(), T, E)
    early = pickle.dumps(fitter)
    limits, _ = fitter.confidence_interval_, fitter.native_
    for twin in (pickle.loads(early), pickle.loads(pickle.dumps(fitter)), copy.deepcopy(fitter)):
        pd.testing.assert_frame_equal(twin.confidence_interval_, limits)
        assert twin.predict(3) == fitter.predict(3)
        assert repr(twin.native_) == repr(fitter.native_)


@pytest.mark.parametrize("kind", FITTERS)
def test_a_fit_forgets_the_last_and_does_not_follow_its_input(kind):
    reused = fit(kind(), T[::-1] * 3, E)
    assert len(reused.confidence_interval_) * len(reused.event_table) > 0
    times, events = T.copy(), E.copy()
    fit(reused, times, events)
    times[:], events[:] = 1, 0
    fresh = fit(kind(), T, E)
    for name in ("confidence_interval_", "event_table"):
        pd.testing.assert_frame_equal(getattr(reused, name), getattr(fresh, name))
    assert not hasattr(kind(), "confidence_interval_")


def test_nelson_aalen_splits_ties_unless_told_not_to():
    assert ll.NelsonAalenFitter().fit([1, 1, 2]).predict(1) == pytest.approx(1 / 3 + 1 / 2)
    assert ll.NelsonAalenFitter(0.05, False).fit([1, 1, 2]).predict(1) == pytest.approx(2 / 3)
    with pytest.warns(StatisticalWarning):
        scaled = ll.NelsonAalenFitter().fit([1, 1, 2], weights=[0.1, 0.1, 0.1])
    assert scaled.predict(1) == pytest.approx(1 / 3 + 1 / 2)


@pytest.mark.parametrize("bandwidth", [1e-4, 0.3, 50.0])
def test_smoothed_hazard_equals_the_plain_kernel_sum(bandwidth):
    naf = ll.NelsonAalenFitter().fit(np.random.default_rng(0).exponential(size=200))
    steps = np.append(0, 1 / np.arange(200, 0, -1))
    kernel = 0.75 * (1 - ((naf.timeline[:, None] - naf.timeline) / bandwidth) ** 2).clip(0)
    hazard, error = kernel @ steps / bandwidth, np.sqrt(kernel**2 @ steps**2) / bandwidth
    assert_allclose(naf.smoothed_hazard_(bandwidth).iloc[:, 0], hazard, rtol=1e-8, atol=1e-12)
    upper = naf.smoothed_hazard_confidence_intervals_(bandwidth)["NA_estimate_upper_0.95"]
    assert_allclose(upper.iloc[1:], hazard[1:] * np.exp(1.959964 * error[1:] / hazard[1:]), 1e-6)


def test_aalen_johansen_takes_ties_exactly():
    for seed in range(3):
        ajf = ll.AalenJohansenFitter(seed=seed).fit([1, 1, 2, 3], [1, 2, 1, 0], 1)
        assert_allclose(ajf.predict([1, 2]), [0.25, 0.5])
    assert_allclose(ajf.native_.cdf([1, 2])["estimate"], [0.25, 0.5])
    assert ajf.variance_[1.0] == pytest.approx(0.25 * 0.75 / 4)
    assert ajf.event_table.loc[1, ["observed", "observed_1"]].tolist() == [2, 1]


def test_aalen_johansen_limits_carry_the_right_names():
    limits = ll.AalenJohansenFitter().fit([1, 2, 3, 4, 5], [1, 2, 0, 1, 2], 1).confidence_interval_
    assert list(limits) == ["AJ_estimate_lower_0.95", "AJ_estimate_upper_0.95"]
    assert_allclose(limits.loc[1], [0.008, 0.582], atol=5e-4)


def test_exponential_mean_is_time_at_risk_over_events():
    entry = np.array([0, 1, 3, 0, 4, 0, 2])  # One event and one censoring are at entry.
    model = ll.ExponentialFitter().fit(T, E, entry=entry)
    mean = (T - entry).sum() / 5
    assert_allclose(model.summary.iloc[0, :2], [mean, mean / np.sqrt(5)], rtol=1e-7)
    assert model.log_likelihood_ == pytest.approx(-5 * np.log(mean) - 5)
    assert_allclose(model.hazard_at_times([0, 2]), 1 / mean, rtol=1e-7)
    area, variance = restricted_mean_survival_time(model, return_variance=True)
    assert_allclose([area, variance], [mean, mean**2 / 5], rtol=1e-6)
    assert ll.ExponentialFitter().fit([5, 5, 5]).lambda_ == pytest.approx(5)
    assert ll.ExponentialFitter().fit([5, 5, 5], [1, 0, 0]).lambda_ == pytest.approx(15)


def test_log_normal_without_censoring_has_the_moments_of_the_logs():
    model = ll.LogNormalFitter().fit(T)
    assert_allclose(model.params_, [np.log(T).mean(), np.log(T).std()])
    assert_allclose(model.variance_matrix_, np.diag([1, 0.5]) * model.sigma_**2 / 7, atol=1e-10)


@pytest.mark.parametrize("kind", PARAMETRIC)
def test_closed_form_curves_agree_with_the_native_fit(kind):
    model = kind().fit(T, E)
    curves = model.native_.predict(pd.DataFrame(index=[0]))
    for name, read in [
        ("survival_function", curves.survival),
        ("cumulative_hazard", curves.cumulative_hazard),
        ("hazard", curves.hazard),
    ]:
        native, limits = read(model.timeline), getattr(model, f"confidence_interval_{name}_")
        assert_allclose(getattr(model, f"{name}_").iloc[:, 0], native["estimate"])
        assert_allclose(np.diff(limits)[:, 0], 2 * 1.959964 * native["se"], rtol=1e-6)
    assert_allclose(model.density_, model.hazard_ * model.survival_function_)
    assert model.predict(model.percentile(0.3)) == pytest.approx(0.3)


def test_left_censoring_after_late_entry_lies_between_the_two():
    left = ll.WeibullFitter().fit_left_censoring(T, E, entry=np.ones(7))
    between = ll.WeibullFitter().fit_interval_censoring(np.where(E, T, 1), T, entry=np.ones(7))
    assert_allclose(left.params_, between.params_)


def test_parametric_fits_refuse_what_has_no_maximum():
    with pytest.raises(ValueError, match=r"non-positive.*1 row \(0\)"):
        ll.WeibullFitter().fit([0, 1, 2])
    for times, events in [([1, 2], [0, 0]), ([3, 3, 3], None)]:
        with pytest.raises(ConvergenceError):
            ll.WeibullFitter().fit(times, events)


def test_unlike_estimates_cannot_be_subtracted():
    first, second = ll.KaplanMeierFitter().fit([1, 2]), ll.KaplanMeierFitter().fit([2, 4])
    assert first.subtract(second)["diff"].tolist() == [0, -0.5, -0.5, 0]
    with pytest.raises(ValueError, match="same curve"):
        first.subtract(ll.WeibullFitter().fit(T))


@pytest.mark.parametrize(
    "path",
    [
        "AalenAdditiveFitter",
        "BreslowFlemingHarringtonFitter",
        "GeneralizedGammaFitter",
        "MixtureCureFitter",
        "fitters.crc_spline_fitter.CRCSplineFitter",
        "fitters.ParametricUnivariateFitter",
        "fitters.ParametricRegressionFitter",
        "calibration.survival_probability_calibration",
        "datasets.load_rossi",
        "generate_datasets.exponential_survival_data",
        "utils.find_best_parametric_model",
        "utils.normalize",
    ],
)
def test_what_is_not_offered_imports_and_names_an_alternative(path):
    module, _, name = f"survcpm.lifelines.{path}".rpartition(".")
    refused = getattr(importlib.import_module(module), name)
    with pytest.raises(NotImplementedError, match=r"offer .*(survcpm\.|NumPy)"):
        refused()


def test_neither_package_is_imported_unasked():
    code = """import sys, survcpm
assert "survcpm.lifelines" not in sys.modules
from survcpm.lifelines.fitters.kaplan_meier_fitter import KaplanMeierFitter
from survcpm.lifelines.fitters.coxph_fitter import CoxPHFitter
import survcpm.lifelines.statistics, survcpm.lifelines.utils, survcpm.lifelines.plotting
assert not {"lifelines", "matplotlib", "scipy.stats"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["Weibull", "Exponential", "LogNormal", "LogLogistic"])
def test_percentile_inverts_survival_in_the_shape_of_its_levels(name):
    model = getattr(ll, f"{name}Fitter")().fit([1, 2, 3, 5, 8], [1, 1, 0, 1, 1])
    levels = np.array([[1e-12, 0.2], [0.5, 1 - 1e-12]])
    times = model.percentile(levels)
    assert_allclose(model.predict(times.ravel()), levels.ravel(), rtol=1e-12)
    assert_allclose([[model.percentile(p) for p in row] for row in levels], times, rtol=1e-12)
    assert (model.percentile(0.0), model.percentile(1)) == (np.inf, 0)
    assert model.percentile(pd.Series([0.5], ["half"])).index.tolist() == ["half"]
    assert pickle.loads(pickle.dumps(model)).percentile(0.2) == model.percentile(0.2)
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.percentile(float("nan"))


def test_hazards_take_their_limits_at_no_time_and_at_infinity():
    times, ends = [1, 2, 3, 5, 8], [0, np.inf]
    exponential = ll.ExponentialFitter().fit(times)
    assert_allclose(exponential.hazard_at_times(ends), 5 / 19)
    assert_allclose(exponential.density_at_times(ends), [5 / 19, 0])
    assert ll.WeibullFitter().fit(times).hazard_at_times(ends).tolist() == ends  # Its rho_ > 1.
    assert ll.LogNormalFitter().fit(times).hazard_at_times(ends).tolist() == [0, 0]


def test_native_incidence_exists_when_an_event_is_at_the_first_entry():
    model = ll.AalenJohansenFitter().fit([1, 2, 3, 4], [1, 2, 1, 0], 1, entry=[1, 1, 1, 1])
    assert model.native_.cdf(3)["estimate"].item() == pytest.approx(0.5) == model.predict(3)
