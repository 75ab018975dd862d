"""`CPMSurvival` against scikit-survival, and inside its metrics and scorers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv import datasets, metrics
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.preprocessing import OneHotEncoder

from survcpm.sklearn import CPMSurvival

DATA = {
    "gbsg2": datasets.load_gbsg2,
    "veterans": datasets.load_veterans_lung_cancer,
    "whas500": datasets.load_whas500,
}


def encoded(name):
    x, y = DATA[name]()
    return OneHotEncoder().fit_transform(x), y


@pytest.mark.parametrize("name", DATA)
def test_breslow_fit_predicts_as_scikit_survivals(name):
    x, y = encoded(name)
    ours, theirs = CPMSurvival(method="breslow").fit(x, y), CoxPHSurvivalAnalysis().fit(x, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)
    assert_allclose(ours.predict(x), theirs.predict(x), atol=1e-6)
    assert ours.score(x, y) == pytest.approx(theirs.score(x, y))
    assert_array_equal(ours.unique_times_, theirs.unique_times_)
    for method in ("predict_survival_function", "predict_cumulative_hazard_function"):
        found, expected = (getattr(model, method) for model in (ours, theirs))
        assert_allclose(found(x, return_array=True), expected(x, return_array=True), 1e-5, 1e-9)
        own, other = found(x[:2])[1], expected(x[:2])[1]
        assert own.domain == other.domain
        assert_allclose(own([100, 200.5]), other([100, 200.5]), 1e-6)


def test_alpha_is_scikit_survivals_on_columns_of_unit_variance():
    x, y = encoded("gbsg2")
    x /= x.std()
    ours = CPMSurvival(method="efron", alpha=30).fit(x, y)
    assert_allclose(ours.coef_, CoxPHSurvivalAnalysis(30, ties="efron").fit(x, y).coef_, atol=1e-7)


@pytest.mark.parametrize(
    "scorer",
    [
        metrics.as_concordance_index_ipcw_scorer,
        metrics.as_cumulative_dynamic_auc_scorer,
        metrics.as_integrated_brier_score_scorer,
    ],
)
def test_scorers_tune_a_pipeline(scorer):
    x, y = datasets.load_gbsg2()
    y["cens"] &= y["time"] < 2000
    y["time"] = np.minimum(y["time"], 2000)
    when = {"tau": 1500} if "ipcw" in scorer.__name__ else {"times": np.arange(300, 1500, 100)}

    def scores(model, alphas):
        pipeline = make_pipeline(OneHotEncoder(), StandardScaler(), model)
        grid = {f"estimator__{pipeline.steps[-1][0]}__alpha": alphas}
        search = GridSearchCV(scorer(pipeline, **when), grid, cv=3, error_score="raise")
        return search.fit(x, y).cv_results_["mean_test_score"]

    expected = scores(CoxPHSurvivalAnalysis(), [0.0, 100.0])
    assert_allclose(scores(CPMSurvival(method="breslow"), [0.0, 100.0]), expected, atol=2e-4)
    assert_allclose(scores(CPMSurvival(), [0.0, 100.0]), expected, atol=2e-3)
