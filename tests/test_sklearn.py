import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survcpm as sc

pytest.importorskip("sklearn")
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from survcpm.sklearn import CPMRegressor, CPMSurvival


def structured(event, time):
    return np.rec.fromarrays([np.asarray(event) == 1, np.asarray(time, float)])


@pytest.fixture
def trial():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(150, 3)), columns=["age", "time", "odd `name`"])
    time = np.ceil(20 * rng.exponential(size=150) * np.exp(-x.age))
    return x, structured(rng.random(150) < 0.7, time)


class AnyTarget(CPMSurvival):
    """Reads the checks' plain y as times, so that they can test everything else."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, self._times(y), sample_weight)

    def score(self, X, y, sample_weight=None):
        return super().score(X, self._times(y), sample_weight)

    @staticmethod
    def _times(y):
        if y is None:
            return None
        time = np.abs(np.asarray(y)).astype(float).ravel() + 1
        return structured(np.ones(len(time)), time)


@parametrize_with_checks([CPMRegressor(), CPMRegressor(alpha=0.1), AnyTarget(), AnyTarget(alpha=1)])
def test_estimator_checks_pass(estimator, check):
    with warnings.catch_warnings():
        # Several checks use outcomes that their features order perfectly.
        warnings.simplefilter("ignore", sc.InfiniteEstimateWarning)
        check(estimator)


def test_saturated_regressor_predicts_the_group_means():
    # With two values of y, the model is a logistic regression, and the groups' shares are exact.
    x, y = np.repeat([[0], [1]], 4, axis=0), [2, 2, 2, 6, 2, 6, 6, 6]
    model = CPMRegressor().fit(x, y)
    assert_allclose(model.coef_, [np.log(9)])
    assert_allclose(model.predict([[0], [1]]), [3, 5])
    assert_array_equal(model.predict_quantile([[0], [1]], [0.9, 0.5]), [[6, 2], [6, 6]])


@pytest.mark.parametrize("options", [{}, {"method": "efron"}, {"link": "logit", "baseline": "log"}])
def test_risk_and_curves_are_the_native_ones(trial, options):
    x, y = trial
    model = CPMSurvival(**options).fit(x, y)
    assert model.coef_[0] > 0.5
    assert_allclose(model.predict(x), x.to_numpy() @ model.coef_)
    assert model.score(x, y) == pytest.approx(model.native_.concordance().estimate)
    native = model.predict_distribution(x[:2]).survival([0, 3, 10]).estimate
    curves = model.predict_survival_function(x[:2])
    assert_allclose(np.concatenate([curve([0, 3, 10]) for curve in curves]), native)
    hazards = model.predict_cumulative_hazard_function(x[:2], return_array=True)
    assert_allclose(np.exp(-hazards[1]), curves[1].y)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(x), model.predict(x))
    with pytest.raises(ValueError, match="must be within"):
        curves[0](1e6)


def test_a_plain_array_gives_the_risks_of_a_frame_and_is_still_checked(trial):
    x, y = trial
    model, plain = CPMSurvival().fit(x.to_numpy(), y), x.to_numpy(copy=True)
    assert_allclose(model.predict(plain), CPMSurvival().fit(x, y).predict(x))
    with pytest.raises(ValueError, match="features"):
        model.predict(plain[:, :2])
    for bad in (np.nan, np.inf):
        plain[5, 1] = bad
        with pytest.raises(ValueError, match="Input X contains"):
            model.predict(plain)


def test_step_functions_hold_the_rows_of_the_array_after_pickling(trial):
    x, y = trial
    predict = CPMSurvival(link="probit").fit(x, y).predict_cumulative_hazard_function
    curves = pickle.loads(pickle.dumps(predict(x)))
    assert_allclose([curve.y for curve in curves], predict(x, return_array=True), rtol=1e-14)


def test_a_whole_weight_equals_repeated_rows(trial):
    x, y = trial
    weights = np.arange(150) % 3
    rows = np.repeat(np.arange(150), weights)
    weighted = CPMSurvival(alpha=5).fit(x, y, weights)
    repeated = CPMSurvival(alpha=5).fit(x.iloc[rows], y[rows])
    assert_allclose(weighted.coef_, repeated.coef_)
    assert weighted.score(x, y, weights) == pytest.approx(repeated.score(x.iloc[rows], y[rows]))


def test_grid_search_rejects_a_penalty_that_removes_every_feature(trial):
    pipeline = make_pipeline(StandardScaler(), CPMSurvival(l1_ratio=1))
    search = GridSearchCV(pipeline, {"cpmsurvival__alpha": [1e4, 1]}, cv=3).fit(*trial)
    assert search.best_params_ == {"cpmsurvival__alpha": 1}
    assert search.cv_results_["mean_test_score"][0] == 0.5


def test_a_full_set_of_dummies_gives_the_model_without_the_last(trial):
    group, y = np.arange(150)[:, None] % 3, trial[1]
    dummies = OneHotEncoder(sparse_output=False).fit_transform(group)
    full = CPMSurvival().fit(np.column_stack([np.ones(150), dummies]), y)
    assert_array_equal(full.used_features_, [1, 2])
    assert_allclose(full.coef_, [0, *CPMSurvival().fit(dummies[:, :2], y).coef_, 0])


def test_a_group_with_no_events_has_infinitely_low_risk(trial):
    x, y = trial
    x = x.assign(spared=~y.f0 & (np.arange(150) < 50))
    with pytest.warns(sc.InfiniteEstimateWarning):
        model = CPMSurvival().fit(x, y)
    assert_array_equal(np.isneginf(model.predict(x)), x.spared)
    curves = model.predict_survival_function(x)
    assert_array_equal([curve(10) == 1 for curve in curves], x.spared)
    assert model.score(x, y) == pytest.approx(model.native_.concordance().estimate)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.arange(3.0), "structured array"),
        (np.rec.fromarrays([[1.0, 2, 3], [True, False, True]]), "first field"),
        (structured([1, 1], [1, 2]), "3 rows"),
        (structured([1, 1, 0], [1, np.nan, 2]), r"1 row \(1\)"),
    ],
)
def test_a_bad_target_is_refused(y, message):
    with pytest.raises(sc.DataError, match=message):
        CPMSurvival().fit([[1], [3], [2]], y)
