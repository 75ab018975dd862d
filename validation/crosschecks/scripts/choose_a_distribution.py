"""Compare parametric curves for extrapolation, and fit values under a detection limit."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from lifelines import ExponentialFitter, LogLogisticFitter, LogNormalFitter, WeibullFitter
from lifelines.datasets import load_diabetes, load_nh4, load_waltons
from lifelines.plotting import cdf_plot, qq_plot
from lifelines.utils import restricted_mean_survival_time

flies = load_waltons()
fig, axes = plt.subplots(2, 2, figsize=(9, 7))
rows = []
models = [WeibullFitter(), ExponentialFitter(), LogNormalFitter(), LogLogisticFitter()]
for model, ax in zip(models, axes.ravel(), strict=True):
    model.fit(flies["T"], flies["E"], timeline=np.linspace(1, 100, 100))
    qq_plot(model, ax=ax)
    area = restricted_mean_survival_time(model, t=100)
    rows.append([model._label, model.AIC_, model.BIC_, model.median_survival_time_, area])
table = pd.DataFrame(rows, columns=["model", "AIC", "BIC", "median", "RMST"])
print(table.sort_values("AIC").round(2))

best = min(models, key=lambda model: model.AIC_)
best.print_summary()
print(best.hazard_at_times([20, 40, 60]).round(4))
print(best.confidence_interval_survival_function_.loc[[30.0, 60.0]].round(3))

ammonium = load_nh4()
lnf = LogNormalFitter().fit_left_censoring(ammonium["NH4.mg.per.L"], ~ammonium["Censored"])
print(lnf.summary[["coef", "se(coef)"]].round(3))
plt.figure()
cdf_plot(lnf)

diabetes = load_diabetes()
WeibullFitter().fit_interval_censoring(diabetes["left"], diabetes["right"]).print_summary(1)
