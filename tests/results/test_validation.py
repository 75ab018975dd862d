import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import expit

import survcpm as sc
from survcpm.inference.concordance import concordance_of_scores
from survcpm.inference.horizon import Horizon
from survcpm.inputs.outcome import Outcome
from survcpm.inputs.timeline import make_timeline
from tests.results.test_bootstrap import resample

VETERAN = sc.datasets.veteran()


@pytest.mark.parametrize(
    ("at", "expected"),
    [
        # The row lost at 2 passes its 1/6 to the four after it, but not to the event tied with it.
        # One censored at 4 itself is known to outlast 4, so it keeps its weight.
        (4, [1 / 6, 0, 5 / 24, 5 / 24, 5 / 24, 5 / 24]),
        (5, [1 / 6, 0, 5 / 24, 0, 5 / 16, 5 / 16]),
        (9, [np.nan] * 6),
    ],
)
def test_a_lost_rows_weight_passes_to_those_still_followed(at, expected):
    time, event = np.array([2.0, 2, 3, 4, 6, 7]), np.array([1, 0, 1, 0, 1, 0], dtype=bool)
    horizon = Horizon.of(make_timeline(Outcome("survival", "", "", time, event)), at, False)
    with np.errstate(all="ignore"):
        assert_allclose(horizon.censoring_weights(np.ones(6)), expected)


def test_the_apparent_indexes_of_a_two_by_two_table():
    # The risks are 1/4 and 3/4. Of 40 × 40 pairs, 900 agree and 600 tie.
    data = {"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "w": [30, 10, 10, 30]}
    table = sc.cpm("y ~ x", data, weights="w").validate(10)
    null_over_fit = 0.5 / (0.25**0.25 * 0.75**0.75)
    assert_allclose(table["apparent"], [0.75, 1, (1 - null_over_fit**2) / 0.75, 3 / 16])
    assert table.attrs["brier"] == "P(y ≥ 1)"


def test_r2_of_the_linear_model_is_the_classical_one_in_any_unit():
    data = sc.datasets.ozone()
    for unit in (1.0, 1e-6):
        fit = sc.cpm("y ~ x1", data.assign(y=data["y"] * unit), link="probit", baseline="linear")
        assert fit.validate(2).loc["r2", "apparent"] == pytest.approx(data.y.corr(data.x1) ** 2)


@pytest.mark.parametrize(("link", "baseline"), [("loglog", "free"), ("probit", "log")])
def test_test_values_are_those_of_refits_scored_on_the_original_rows(link, baseline):
    def model(right, data):
        return sc.cpm(f"time ~ {right}", data, link=link, baseline=baseline)

    fit, found = model("karno + age", VETERAN), []
    for index in range(3):
        refit = model("karno + age", resample(fit, VETERAN, index))
        score = VETERAN[["karno", "age"]] @ refit.params
        again = model("score", VETERAN.assign(score=score))
        chance = refit.predict(VETERAN).exceedance(100)["estimate"]
        most = 1.0 if baseline == "log" else -np.expm1(2 * again.llnull / 137)
        found.append(
            [
                concordance_of_scores(VETERAN["time"], score).estimate,
                again.params["score"],
                -np.expm1(2 * (again.llnull - again.llf) / 137) / most,
                np.mean((chance - (VETERAN["time"] >= 100)) ** 2),
            ]
        )
    table = fit.validate(3, at=100)
    assert_allclose(table["test"], np.mean(found, axis=0), atol=1e-5)
    assert_allclose(table["corrected"], table["apparent"] - table["training"] + table["test"])


@pytest.mark.parametrize("method", ["efron", "full"])
def test_the_unit_of_sampling_weights_does_not_matter(method):
    weights = np.random.default_rng(0).uniform(0.5, 2, len(VETERAN))
    one, other = (
        sc.cox("Surv(time, event) ~ karno + age", data, weights="w", method=method).validate(4)
        for data in (VETERAN.assign(w=weights), VETERAN.assign(w=weights / 1000))
    )
    assert_allclose(one, other, atol=1e-6)


def test_correction_takes_away_most_of_what_noise_seems_to_explain():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(150, 15))).add_prefix("x")
    formula = f"y ~ {' + '.join(data)}"
    fit = sc.cpm(formula, data.assign(y=rng.normal(size=150)))
    table = fit.validate(60)
    assert table.loc["r2", "optimism"] == pytest.approx(15 / 150, abs=0.04)
    assert table.loc["slope", "corrected"] < 0.6
    curve = fit.calibrate(0, 30).curve
    assert np.ptp(curve["corrected"]) < 0.6 * np.ptp(curve["apparent"])


def test_only_the_indexes_that_the_outcome_defines_are_given():
    heart = sc.cox("Surv(start, stop, event) ~ age + surgery", sc.datasets.heart(), cluster="id")
    assert heart.validate(5).index.tolist() == ["concordance", "slope", "r2"]
    assert heart.validate(5).loc["concordance", "apparent"] == heart.concordance().estimate
    diabetes = sc.cox("Interval(low, high) ~ male", sc.datasets.diabetes())
    assert diabetes.validate(5).index.tolist() == ["slope", "r2"]
    for fit, message in [(heart, "followed from the start"), (diabetes, "on both sides of that")]:
        for call in (fit.validate, fit.calibrate):
            with pytest.raises(sc.DataError, match=message):
                call(at=15)


def test_failed_resamples_are_counted():
    fit = sc.cox("Surv(time, event) ~ karno + rare", VETERAN.assign(rare=VETERAN.index < 2))
    with pytest.warns(sc.ResamplingWarning, match="left out"):
        table = fit.validate(40)
    assert (table["n"] == 40 - sum(table.attrs["failures"].values())).all()
    with pytest.warns(sc.ResamplingWarning, match="left out"):
        assert fit.calibrate(90, 40).failures == table.attrs["failures"]


@pytest.mark.parametrize("at", [0.5, 2000, [30, 60], "soon"])
def test_a_horizon_outside_the_data_is_refused(at):
    with pytest.raises(sc.DataError):
        sc.cox("Surv(time, event) ~ karno", VETERAN).calibrate(at)


def test_calibration_by_one_binary_covariate_gives_the_groups_own_shares():
    data = {"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "w": [300, 100, 200, 200]}
    curve = sc.cpm("y ~ x", data, weights="w").calibrate(n=10).curve
    assert_allclose(curve[["predicted", "apparent"]].T, [[0.25, 0.5]] * 2, atol=1e-4)


@pytest.mark.parametrize("censored", [False, True])
def test_the_curve_finds_the_true_probabilities_under_a_wrong_model(censored):
    rng = np.random.default_rng(3)
    x = rng.uniform(-2, 2, 20_000)
    time = np.exp(np.exp(x) / 2 - 1 + rng.logistic(size=len(x)))
    lost = rng.exponential(3, len(x)) if censored else np.inf
    data = {"x": x, "time": np.minimum(time, lost), "event": time <= lost}
    fit = sc.aft("Surv(time, event) ~ x", data, link="logit")
    calibration, grid = fit.calibrate(1.0, 2, knots=5), np.linspace(-2, 2, 400)
    predicted = fit.predict({"x": grid}).survival(1.0, intervals=False)["estimate"]
    truth = np.interp(calibration.curve["predicted"], predicted, expit(np.exp(grid) / 2 - 1))
    # Past its last knot, at x = 1.8, the spline is straight and the truth is not.
    inside = calibration.curve["predicted"] < np.interp(1.8, grid, predicted)
    assert_allclose(calibration.curve["apparent"][inside], truth[inside], atol=0.03)
    assert calibration.error_90 > calibration.mean_error > 0.03


def test_the_plot_draws_the_curves_and_keeps_a_name_as_text():
    data = VETERAN.rename(columns={"time": "$t_$"})
    calibration = sc.cox("Surv(`$t_$`, event) ~ karno + age", data).calibrate(90, 5)
    ax = calibration.plot(ax=Figure().subplots())
    assert_allclose(ax.lines[-1].get_xydata(), calibration.curve[["predicted", "corrected"]])
    assert ax.get_xlabel() == "Predicted P($t_$ > 90)"
    assert "5, each of 137 rows" in repr(calibration)
