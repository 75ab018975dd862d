"""A frame as a database hands it over: nullable types, categories and patients' own labels."""

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter, KaplanMeierFitter, LogNormalFitter, WeibullAFTFitter
from lifelines.datasets import load_larynx
from lifelines.statistics import pairwise_logrank_test
from lifelines.utils import survival_table_from_events, to_long_format

raw = load_larynx()
stage = 1 + raw[["Stage_II", "Stage_III", "Stage_IV"]] @ [1, 2, 3]
df = pd.DataFrame(
    {
        "months": (12 * raw["time"]).round().astype("Int64"),
        "died": raw["death"].astype("boolean"),
        "age": raw["age"].astype("Int8"),
        "stage": pd.Categorical.from_codes(stage - 1, ["I", "II", "III", "IV"], ordered=True),
    }
).set_axis(pd.Index([f"P{j:03}" for j in range(len(raw))][::-1], name="patient"))

kmf = KaplanMeierFitter().fit(df["months"], df["died"])
print(kmf.durations[:5], kmf.percentile([0.75, 0.6]))
print(kmf.predict(pd.Series([12, 24, 60], name="month")))
months = df["months"].to_numpy(int)
print(survival_table_from_events(months, df["died"], months // 4).head())
print(to_long_format(df.rename_axis(columns="variable"), "months").head())

young = df["age"] < 65
by_age = pairwise_logrank_test(df["months"], np.where(young, "young", "old"), df["died"])
print((pairwise_logrank_test(df["months"], df["stage"], df["died"]) + by_age).summary.round(3))

lognormal = LogNormalFitter().fit(df["months"], df["died"])
print(lognormal.percentile(pd.Series({"early": 0.75, "median": 0.5})).round(1))

cph = CoxPHFitter().fit(df, "months", "died", formula="age + stage", timeline=[12, 36, 60, 96])
print(cph.predict_survival_function(df.iloc[::30]).round(3))
print(cph.predict_percentile(df.iloc[::30], p=0.7))

aft = WeibullAFTFitter().fit(df, "months", "died", formula="stage")
print(aft.predict_percentile(df.iloc[::30], p=np.array([0.9, 0.7, 0.5])).round(1))
numeric = raw.drop(columns="age")
aft.fit(numeric, "time", "death")
print(aft.compute_followup_hazard_ratios(numeric, [5, 8]).round(1))
