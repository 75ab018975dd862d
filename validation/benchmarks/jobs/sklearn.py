"""`CPMSurvival` against scikit-survival's Cox model, and `CPMRegressor` against rms."""

from functools import partial

import numpy as np

from validation.benchmarks.cases import RIGHT, cases
from validation.benchmarks.data import covariates, survival_data
from validation.benchmarks.harness import Job, Peer, RPeer


def ours():
    from survcpm.sklearn import CPMSurvival

    return CPMSurvival(method="breslow")


def theirs():
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    return CoxPHSurvivalAnalysis()


def arrays(data):
    x = data.drop(columns=["time", "event"]).to_numpy()
    return x, np.rec.fromarrays([data.event == 1, data.time])


def fit(make, given):
    return make().fit(*given).coef_


def cross_validate(make, given):
    from sklearn.model_selection import cross_val_score

    return cross_val_score(make(), *given, cv=5)


def fit_and_predict_curves(make, given):
    return make().fit(*given).predict_survival_function(given[0], return_array=True)[::100, ::100]


def job(name, n, p, call):
    peer = Peer("scikit-survival", "sksurv", partial(call, theirs), prepare=arrays)
    data = partial(survival_data, n, p, days=365)
    return Job(name, data, partial(call, ours), [peer], prepare=arrays, least=2, tolerance=1e-4)


def fitted_cases(name, call):
    def prepare(make, data):
        given = arrays(data)
        return make().fit(*given), *given

    return cases(
        f"CPMSurvival.{name}",
        lambda made: call(*made),
        Peer(
            "scikit-survival", "sksurv", lambda made: call(*made), prepare=partial(prepare, theirs)
        ),
        data=partial(survival_data, p=10, days=365),
        sizes=(2_000, 20_000),
        renew=partial(prepare, ours),
        tolerance=1e-4,
    )


def fit_regressor(data):
    from survcpm.sklearn import CPMRegressor

    x = data[covariates(5)].to_numpy()
    return CPMRegressor().fit(x, data["y"].to_numpy()), x


ORM = f"f <- orm(y ~ {RIGHT}, data = d)"

JOBS = [
    *fitted_cases("predict", lambda model, x, _: model.predict(x)),
    *fitted_cases("score", lambda model, x, y: model.score(x, y)),
    *fitted_cases(
        "predict_cumulative_hazard_function",
        lambda model, x, _: model.predict_cumulative_hazard_function(x)[-1](100),
    ),
    *cases(
        "CPMRegressor.fit",
        lambda data: fit_regressor(data)[0].coef_,
        RPeer("R orm", "rms", f"{ORM}; tail(coef(f), 5)"),
        tolerance=1e-3,
    ),
    *cases(
        "CPMRegressor.predict",
        lambda made: made[0].predict(made[1]),
        RPeer("R orm", "rms", "Mean(f)(predict(f, d))", prepare=ORM),
        renew=fit_regressor,
        sizes=(2_000, 5_000),  # The peer needs rows × values of memory.
        tolerance=1e-3,
    ),
    job("CPMSurvival.fit, 20,000 × 10", 20_000, 10, fit),
    job("CPMSurvival.fit, 200 × 3", 200, 3, fit),
    job("CPMSurvival, 5-fold cross-validation, 2,000 × 10", 2_000, 10, cross_validate),
    job("CPMSurvival, fit and curves, 2,000 × 10", 2_000, 10, fit_and_predict_curves),
]
