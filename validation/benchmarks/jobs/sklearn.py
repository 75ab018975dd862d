"""`CPMSurvival` against scikit-survival's Cox model."""

from functools import partial

import numpy as np

from validation.benchmarks.data import survival_data
from validation.benchmarks.harness import Job, Peer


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


JOBS = [
    job("CPMSurvival.fit, 20,000 × 10", 20_000, 10, fit),
    job("CPMSurvival.fit, 200 × 3", 200, 3, fit),
    job("CPMSurvival, 5-fold cross-validation, 2,000 × 10", 2_000, 10, cross_validate),
    job("CPMSurvival, fit and curves, 2,000 × 10", 2_000, 10, fit_and_predict_curves),
]
