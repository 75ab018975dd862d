"""`validate`, `calibrate` and `bootstrap` against rms and survival."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from validation.benchmarks.data import right_side, survival_data
from validation.crosschecks.r_session import beside_r

pytestmark = pytest.mark.skipif(shutil.which("Rscript") is None, reason="R is not installed")

RIGHT = right_side(6)
THEIRS, OURS = 400, 2000


def in_r(data, code):
    code = f"suppressMessages(library(rms)); set.seed(1); {code}"
    ((_, answer),) = beside_r([data.assign(w=1)], code)
    return answer


@pytest.fixture(scope="module")
def data():
    table = survival_data(400, 6, seed=3)
    return table.assign(long=(table["time"] > 0.4).astype(int), site=np.arange(400) % 2)


def indexes(fit, n, seed):
    """Dxy, R², the slope and the Brier score: apparent, and their optimism."""
    table = fit.validate(n, seed=seed).loc[["concordance", "r2", "slope", "brier"]]
    values = table[["apparent", "optimism"]].to_numpy(copy=True)
    values[0] = 2 * values[0] - [1, 0]
    return values


@pytest.mark.parametrize(
    ("fit", "theirs", "names"),
    [
        (
            lambda d: sc.cox(f"Surv(time, event) ~ {RIGHT}", d, method="efron"),
            f"cph(Surv(time, event) ~ {RIGHT}, d, x = TRUE, y = TRUE, eps = 1e-9)",
            ["Dxy", "R2", "Slope"],
        ),
        (
            lambda d: sc.cpm(f"long ~ {RIGHT}", d),
            f"lrm(long ~ {RIGHT}, d, x = TRUE, y = TRUE)",
            ["Dxy", "R2", "Slope", "B"],
        ),
    ],
    ids=["cph", "lrm"],
)
def test_validate_agrees_with_rms_within_monte_carlo_error(data, fit, theirs, names):
    code = f"v <- validate({theirs}, B = {THEIRS}); t(v[c{tuple(names)}, c(1, 4)])"
    expected, fit = in_r(data, code).reshape(-1, 2), fit(data)
    batches = np.array([indexes(fit, OURS // 40, seed)[: len(names)] for seed in range(40)])
    error = batches[..., 1].std(axis=0, ddof=1) * np.sqrt(OURS / 40 * (1 / THEIRS + 1 / OURS))
    assert_allclose(batches[0, :, 0], expected[:, 0], atol=1e-4)
    assert (np.abs(batches[..., 1].mean(axis=0) - expected[:, 1]) < 3 * error).all()


def test_the_apparent_brier_score_is_that_of_survival(data):
    formula = f"Surv(time, event) ~ {RIGHT}"
    expected = in_r(data, f"d <<- d; brier(coxph({formula}, d), times = c(0.3, 1.5))$brier")
    fit = sc.cox(formula, data, method="efron")
    found = [fit.validate(2, at=at).loc["brier", "apparent"] for at in (0.3, 1.5)]
    assert_allclose(found, expected, rtol=1e-6)


def test_bootstrap_errors_agree_with_bootcov(data):
    formula = f"Surv(time, event) ~ {RIGHT}"
    code = f"sqrt(diag(vcov(bootcov(cph({formula}, d, x = TRUE, y = TRUE), B = {THEIRS}))))"
    found = sc.cox(formula, data, method="efron").bootstrap(OURS).bse
    assert_allclose(found, in_r(data, code), rtol=3.5 * np.sqrt(0.5 / THEIRS + 0.5 / OURS))


def test_the_apparent_calibration_curve_is_a_spline_fitted_by_lrm(data):
    curve = sc.cpm(f"long ~ {RIGHT}", data).calibrate(n=2).curve
    code = f"""
        d$u <- predict(lrm(long ~ {RIGHT}, d))
        u <- qlogis(c{tuple(curve["predicted"].tolist())})
        predict(lrm(long ~ rcs(u, 4), d), data.frame(u = u), type = "fitted")
    """
    # The smoother's faint ridge makes the difference.
    assert_allclose(curve["apparent"], in_r(data, code), atol=3e-4)
