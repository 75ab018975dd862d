"""Fit a Cox model, check it, stratify, and predict for those still at risk."""

import matplotlib.pyplot as plt
from lifelines import CoxPHFitter
from lifelines.datasets import load_rossi
from lifelines.statistics import proportional_hazard_test

rossi = load_rossi()
cph = CoxPHFitter()
cph.fit(rossi, duration_col="week", event_col="arrest")
cph.print_summary(model="untransformed variables", decimals=3)
cph.plot()

result = proportional_hazard_test(cph, rossi, time_transform="km")
result.print_summary(decimals=2)
worst = result.summary.query("p < 0.01").index.tolist()
print("not proportional:", worst)

cph.fit(rossi, "week", "arrest", strata=["wexp"], formula="fin + bs(age, df=4) + prio")
print(cph.summary[["exp(coef)", "p"]].round(2))
print(f"C = {cph.concordance_index_:.3f}, AIC = {cph.AIC_partial_:.1f}")
cph.plot_partial_effects_on_outcome("prio", values=[0, 5, 10], cmap="coolwarm")

free = rossi.loc[(rossi["arrest"] == 0) & (rossi["wexp"] == 1)].head()
print(cph.predict_survival_function(free, times=[10, 20], conditional_after=[12] * 5).round(3))
plt.close("all")
