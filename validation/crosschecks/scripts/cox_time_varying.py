"""A transplant as a time-varying covariate, against the naive model with immortal time."""

import pandas as pd
from lifelines import CoxPHFitter, CoxTimeVaryingFitter
from lifelines.datasets import load_stanford_heart_transplants
from lifelines.utils import to_episodic_format

heart = load_stanford_heart_transplants()
ctv = CoxTimeVaryingFitter()
ctv.fit(heart, id_col="id", event_col="event", start_col="start", stop_col="stop")
ctv.print_summary()
ctv.plot()

patients = heart.groupby("id").last().drop(columns="start")
naive = CoxPHFitter().fit(patients, "stop", "event")
print(pd.concat({"naive": naive.hazard_ratios_, "varying": ctv.hazard_ratios_}, axis=1).round(2))

episodes = to_episodic_format(
    patients[["stop", "event", "age", "surgery"]].rename(columns={"stop": "days"}),
    duration_col="days",
    event_col="event",
    time_gaps=100,
)
episodes["age*time"] = episodes["age"] * (episodes["start"] >= 100)
ctv = CoxTimeVaryingFitter(penalizer=0.01).fit(episodes, id_col="id", event_col="event")
print(ctv.summary.loc[:, ["coef", "se(coef)", "p"]].round(3))
print(ctv.baseline_survival_.tail(3).round(3))
