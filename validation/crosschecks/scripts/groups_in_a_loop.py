"""How long leaders stay in office, by regime: one fitter, used again for each group."""

import lifelines
import matplotlib.pyplot as plt
import pandas as pd
from lifelines.datasets import load_dd
from lifelines.statistics import multivariate_logrank_test, pairwise_logrank_test

data = load_dd()
kmf = lifelines.KaplanMeierFitter()
curves = []
for i, (regime, group) in enumerate(data.groupby("regime")):
    ax = plt.subplot(2, 3, i + 1)
    kmf.fit(group["duration"], group["observed"], timeline=range(0, 31, 2), label=regime)
    kmf.plot(ax=ax, legend=False)
    plt.title(regime)
    plt.xlim(0, 30)
    curves.append(kmf.survival_function_)
    print(regime, kmf.median_survival_time_, round(kmf.predict(10), 4))
print(pd.concat(curves, axis=1).round(3).to_string())

print(multivariate_logrank_test(data["duration"], data["regime"], data["observed"]).summary)
pairs = pairwise_logrank_test(data["duration"], data["un_continent_name"], data["observed"])
pairs.print_summary(decimals=3)
print(pairs.summary[pairs.summary["p"] < 0.05 / len(pairs.p_value)].index.tolist())

plt.figure()
naf = lifelines.NelsonAalenFitter()
for kind, group in data.groupby("democracy"):
    naf.fit(group["duration"], event_observed=group["observed"], label=kind)
    naf.plot_hazard(bandwidth=3.0)
    print(naf.cumulative_hazard_.head())
    print(naf.smoothed_hazard_(3.0).head())
