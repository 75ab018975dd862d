"""Choose among accelerated failure time models, and predict remaining lifetimes."""

import numpy as np
from lifelines import LogLogisticAFTFitter, LogNormalAFTFitter, WeibullAFTFitter
from lifelines.datasets import load_diabetes, load_rossi

rossi = load_rossi()
models = [WeibullAFTFitter(), LogNormalAFTFitter(), LogLogisticAFTFitter()]
for model in models:
    model.fit(rossi, duration_col="week", event_col="arrest", formula="fin + age + prio")
    print(type(model).__name__, round(model.AIC_, 1), round(model.concordance_index_, 3))

best = min(models, key=lambda model: model.AIC_)
best.print_summary(2)
print(f"median {best.median_survival_time_:.0f}, mean {best.mean_survival_time_:.0f}")
print("time ratios:", np.exp(best.params_["lambda_"]).drop("Intercept").round(2).to_dict())
best.plot_partial_effects_on_outcome("prio", range(0, 16, 3), cmap="coolwarm")

censored = rossi.loc[~rossi["arrest"].astype(bool)].head()
print(best.predict_median(censored, conditional_after=censored["week"]).round(0))

diabetes = load_diabetes()
diabetes["gender"] = diabetes["gender"] == "male"
aft = WeibullAFTFitter().fit_interval_censoring(diabetes, "left", "right")
aft.print_summary()
