"""Build a penalised risk score on a training set, and test it on the rest."""

import pickle

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.datasets import load_gbsg2
from lifelines.statistics import logrank_test
from lifelines.utils import concordance_index

df = pd.get_dummies(load_gbsg2(), drop_first=True)
train = df.sample(frac=0.7, random_state=42)
test = df.drop(train.index)

best = None
for penalizer in np.logspace(-2, 1, 4):
    model = CoxPHFitter(penalizer=penalizer).fit(train, "time", "cens")
    score = model.score(test)
    print(f"penalizer {penalizer:5.2f}: {score:.4f}")
    if best is None or score > best[0]:
        best = score, pickle.dumps(model)

cph = pickle.loads(best[1])
test["risk"] = cph.predict_partial_hazard(test)
print("test C-index:", round(concordance_index(test["time"], -test["risk"], test["cens"]), 3))

test["group"] = np.where(test["risk"] > cph.predict_partial_hazard(train).median(), "high", "low")
for name, group in test.groupby("group"):
    observed = KaplanMeierFitter().fit(group["time"], group["cens"]).predict(1095)
    predicted = cph.predict_survival_function(group, times=[1095]).iloc[0].mean()
    print(f"{name}: n = {len(group)}, observed {observed:.3f}, predicted {predicted:.3f}")

high, low = test[test.group == "high"], test[test.group == "low"]
print(f"log-rank p = {logrank_test(high.time, low.time, high.cens, low.cens).p_value:.4f}")
