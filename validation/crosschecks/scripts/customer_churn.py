"""Churn from subscription dates, with a Weibull curve to look beyond the data."""

import pickle

import numpy as np
import pandas as pd
from lifelines import KaplanMeierFitter, WeibullFitter
from lifelines.utils import (
    concordance_index,
    datetimes_to_durations,
    qth_survival_times,
    survival_table_from_events,
)

rng = np.random.default_rng(3)
n = 1500
usage = rng.gamma(2, 5, n)
joined = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 700, n), unit="D")
stay = np.ceil(rng.weibull(0.9, n) * (200 + 25 * usage))
customers = pd.DataFrame({"joined": joined, "left": joined + pd.to_timedelta(stay, unit="D")})
customers.loc[customers["left"] > "2023-06-30", "left"] = pd.NaT

T, E = datetimes_to_durations(customers["joined"], customers["left"], fill_date="2023-06-30")
print(survival_table_from_events(T, E, collapse=True, intervals=range(0, 1000, 90)))

kmf = KaplanMeierFitter(alpha=0.1).fit(T, E, label="retained")
print(kmf.event_table.head(8))
print(qth_survival_times([0.75, 0.5], kmf.survival_function_))
print((1 - kmf.predict([30, 90, 365])).map("{:.1%}".format))
print(kmf.conditional_time_to_event_.loc[100:105])
print(f"usage ranks customers with C = {concordance_index(T, usage, E):.4f}")

with open("model.pkl", "wb") as file:
    pickle.dump(WeibullFitter().fit(T, E), file)
with open("model.pkl", "rb") as file:
    wbf = pickle.load(file)
print(f"lambda {wbf.lambda_:.1f}, rho {wbf.rho_:.3f}, 5 years {wbf.predict(1826):.3f}")
ax = kmf.plot(ci_show=False, figsize=(9, 4), grid=True)
wbf.plot_survival_function(ax=ax, ls="--", color="black")
