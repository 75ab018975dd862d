"""A cohort with late entry and competing risks, and its rows for a time-varying model."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from lifelines import AalenJohansenFitter, KaplanMeierFitter
from lifelines.datasets import load_multicenter_aids_cohort_study
from lifelines.plotting import plot_lifetimes
from lifelines.utils import add_covariate_to_timeline, covariates_from_event_matrix, to_long_format

df = load_multicenter_aids_cohort_study()
plot_lifetimes(df["T"], event_observed=df["D"], entry=df["W"], left_truncated=True)

plt.figure()
late = KaplanMeierFitter().fit(df["T"], df["D"], entry=df["W"], label="late entry")
naive = KaplanMeierFitter().fit(df["T"], df["D"], label="ignoring it")
naive.plot(ax=late.plot(), ci_force_lines=True)
print(late.event_table.iloc[:10])
print(late.median_survival_time_, naive.median_survival_time_)
print(naive.subtract(late).loc[2:2.5].round(4))

rng = np.random.default_rng(11)
latent = rng.exponential([12, 8, 20], size=(120, 3))
cohort = pd.DataFrame({"id": range(120), "years": latent.min(1), "cause": latent.argmin(1)})
plt.figure()
for cause in (1, 2):
    ajf = AalenJohansenFitter(calculate_variance=True)
    ajf.fit(cohort["years"], cohort["cause"], event_of_interest=cause)
    ajf.plot(label=f"cause {cause}")
    print(ajf.cumulative_density_.loc[:5].tail(2), f"{ajf.variance_.loc[:5].iloc[-1]:.6f}")

base = to_long_format(cohort.assign(event=cohort["cause"] == 1), duration_col="years")
dates = pd.DataFrame({"id": range(120), "surgery": rng.uniform(0, 6, 120).round(1)})
dates.loc[::3, "surgery"] = np.nan
changes = covariates_from_event_matrix(dates, id_col="id")
long = add_covariate_to_timeline(base, changes, "id", "duration", "event", cumulative_sum=True)
print(long.head(12).round(2))
print(long.shape, long["event"].sum())
