"""One model for each variable, then a joint one: the usual table of a clinical paper."""

import warnings

import pandas as pd
from lifelines import CoxPHFitter
from lifelines.datasets import load_lung
from lifelines.exceptions import ConvergenceError, ConvergenceWarning

warnings.filterwarnings("ignore", category=ConvergenceWarning)
lung = load_lung().drop(columns="inst").assign(enrolled=1)

rows = []
for column in lung.columns.difference(["time", "status"]):
    data = lung[[column, "time", "status"]].dropna()
    try:
        cph = CoxPHFitter().fit(data, duration_col="time", event_col="status")
    except ConvergenceError:
        print("skipped", column)
        continue
    row = cph.summary.loc[column]
    limits = f"{row['exp(coef) lower 95%']:.2f}-{row['exp(coef) upper 95%']:.2f}"
    rows.append(
        {"variable": column, "n": len(data), "HR": row["exp(coef)"], "CI": limits, "p": row.p}
    )
table = pd.DataFrame(rows).sort_values("p")
print(table.round(3).to_string(index=False))

chosen = table.loc[table.p < 0.05, "variable"].tolist()
try:
    CoxPHFitter().fit(lung[[*chosen, "time", "status"]], "time", "status")
except TypeError:
    print("dropping incomplete rows")
    complete = lung[[*chosen, "time", "status"]].dropna()
cph = CoxPHFitter(alpha=0.1).fit(complete, "time", "status")
cph.print_summary(columns=["exp(coef)", "exp(coef) lower 90%", "exp(coef) upper 90%", "p"])
print(cph.predict_median(complete.head(3)))
print(cph.compute_residuals(complete, "deviance").nlargest(3, "deviance").round(2))
