"""The figure and the numbers for a trial report: hormone therapy in breast cancer."""

import matplotlib.pyplot as plt
from lifelines import KaplanMeierFitter
from lifelines.datasets import load_gbsg2
from lifelines.plotting import add_at_risk_counts
from lifelines.statistics import logrank_test, sample_size_necessary_under_cph
from lifelines.utils import median_survival_times, restricted_mean_survival_time

df = load_gbsg2()
df["months"] = df["time"] / 30.4375
treated = df["horTh"] == "yes"

fig, ax = plt.subplots(figsize=(8, 6))
fitters = []
for name, rows in [("Tamoxifen", treated), ("Control", ~treated)]:
    kmf = KaplanMeierFitter()
    kmf.fit(df.loc[rows, "months"], event_observed=df.loc[rows, "cens"], label=name)
    kmf.plot_survival_function(ax=ax, show_censors=True, censor_styles={"ms": 5, "marker": "|"})
    fitters.append(kmf)
    print(kmf)
    print(f"median {kmf.median_survival_time_:.1f}")
    print(median_survival_times(kmf.confidence_interval_))
    print(kmf.survival_function_at_times([12, 36, 60]).round(3))
    print(kmf.confidence_interval_.loc[:60].tail(1))
    print(f"RMST(60) = {restricted_mean_survival_time(kmf, t=60):.1f}")

result = logrank_test(
    df.loc[treated, "months"],
    df.loc[~treated, "months"],
    event_observed_A=df.loc[treated, "cens"],
    event_observed_B=df.loc[~treated, "cens"],
    alpha=0.95,
)
result.print_summary()
ax.text(2, 0.1, f"log-rank p = {result.p_value:.4f}")
ax.set(xlabel="Months", ylabel="Recurrence-free survival", ylim=(0, 1.02))
add_at_risk_counts(*fitters, ax=ax)
plt.tight_layout()
plt.savefig("km.png")
print("Next trial:", sample_size_necessary_under_cph(0.9, 1.0, 0.38, 0.47, 0.7))
