"""The trial report against R, and its SAS limits of quantiles against statsmodels."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.inference.lifetest import lifetest_quantile

KEYS = ["table", "analysis", "arm", "level", "statistic"]
SCRIPT = """
suppressMessages({library(survival); library(cmprsk)})
all <- read.csv("trials.csv")
for (trial in unique(all$trial)) for (convention in c("r", "sas")) {
  d <- all[all$trial == trial, ]
  ties <- if (convention == "r") "efron" else "breslow"
  ci <- if (convention == "r") "log" else "log-log"
  put <- function(table, analysis, arm, values, level = "",
                  names = c("estimate", "lower", "upper")) {
    cat(sprintf('%d;%s;%s;%s;%s;%s;%s;%.15g\\n', trial, convention, table, analysis, arm, level,
                names, as.numeric(values)), sep = "")
  }
  cox <- function(right, rows) {
    coxph(as.formula(paste("Surv(AVAL, CNSR == 0) ~", right)), rows, ties = ties, model = TRUE,
          eps = 1e-11)
  }
  ratio <- function(fit, i = 1) exp(c(coef(fit)[i], confint(fit)[i, ]))
  models <- c(unstratified = "TRTP", stratified = "TRTP + strata(SITE)",
              `unstratified and adjusted` = "TRTP + AGE",
              `stratified and adjusted` = "TRTP + AGE + strata(SITE)")
  for (arm in c("A", "B", "C", "All patients")) {
    own <- if (arm == "All patients") d else d[d$TRTP == arm, ]
    curve <- survfit(Surv(AVAL, CNSR == 0) ~ 1, own, conf.type = ci)
    if (convention == "r") {
      q <- quantile(curve)
      for (i in 1:3) put("events", c("25th percentile", "median", "75th percentile")[i], arm,
                         c(q$quantile[i], q$lower[i], q$upper[i]))
      put("events", "median follow-up", arm,
          unlist(quantile(survfit(Surv(AVAL, CNSR == 1) ~ 1, own), 0.5)))
    }
    if (arm == "All patients") next
    s <- summary(curve, times = 10, rmean = 15)
    put("landmarks", "event-free", arm, c(s$surv, s$lower, s$upper))
    put("landmarks", "at risk", arm, s$n.risk, names = "n")
    put("restricted_mean", "restricted mean", arm, s$table[c("rmean", "se(rmean)")],
        names = c("estimate", "se"))
    s <- summary(survfit(Surv(AVAL, factor(CNSR, c(1, 0, 2))) ~ 1, own, conf.type = ci), times = 10)
    put("incidence", "incidence", arm, c(s$pstate[2], s$lower[2], s$upper[2]))
    if (arm == "A") next
    pair <- d[d$TRTP %in% c("A", arm), ]
    for (name in names(models)) {
      fit <- cox(models[name], pair)
      put("comparison", paste("hazard ratio,", name), arm, ratio(fit))
      put("proportional_hazards", name, arm, cox.zph(fit)$table["TRTP", "p"], names = "p")
      put("all_arms", paste("hazard ratio,", name), arm,
          ratio(cox(models[name], d), paste0("TRTP", arm)))
    }
    put("comparison", "log-rank, stratified", arm, names = "chi_square",
        survdiff(Surv(AVAL, CNSR == 0) ~ TRTP + strata(SITE), pair)$chisq)
    for (site in c("x", "y")) {
      put("subgroups", "hazard ratio", arm, ratio(cox("TRTP", pair[pair$SITE == site, ])), site)
    }
    gain <- cox("TRTP * SITE", pair)$loglik[2] - cox("TRTP + SITE", pair)$loglik[2]
    put("subgroups", "interaction", arm, pchisq(2 * gain, 1, lower.tail = FALSE), names = "p")
    put("competing_comparison", "gray, stratified", arm, names = "chi_square",
        with(pair, cuminc(AVAL, CNSR, TRTP, SITE, cencode = 1))$Tests["0", "stat"])
    fit <- with(pair, crr(AVAL, CNSR, cbind(TRTP != "A", AGE), failcode = 0, cencode = 1,
                          gtol = 1e-11))
    put("competing_comparison", "fine-gray ratio, unstratified and adjusted", arm,
        summary(fit)$conf.int[1, c(1, 3, 4)])
  }
  put("all_arms", "log-rank, unstratified", "", survdiff(Surv(AVAL, CNSR == 0) ~ TRTP, d)$chisq,
      names = "chi_square")
}
"""


def trial(seed, n=150):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "trial": seed,
            "AVAL": np.ceil(rng.exponential(15, n)),
            "CNSR": rng.choice(3, n, p=[0.6, 0.28, 0.12]),
            "TRTP": np.resize(["A", "B", "C"], n),
            "SITE": rng.choice(["x", "y"], n),
            "AGE": rng.integers(40, 80, n),
        }
    )


@pytest.mark.skipif(shutil.which("Rscript") is None, reason="Rscript is not on PATH")
def test_the_tables_of_three_armed_trials_are_those_of_r(tmp_path):
    pd.concat(map(trial, range(8))).to_csv(tmp_path / "trials.csv")
    (tmp_path / "report.R").write_text(SCRIPT)
    with (tmp_path / "found").open("w") as found:
        subprocess.run(["Rscript", "report.R"], cwd=tmp_path, stdout=found, check=True)
    names = ["trial", "convention", *KEYS, "value"]
    theirs = pd.read_csv(tmp_path / "found", sep=";", names=names)
    theirs = theirs.fillna({"arm": "", "level": ""})

    assert len(theirs) > 2000
    for (seed, convention), expected in theirs.groupby(["trial", "convention"]):
        ours = sc.trial_report(
            trial(seed),
            arm="TRTP",
            reference="A",
            competing="CNSR == 2",
            strata="SITE",
            covariates="AGE",
            subgroups="SITE",
            landmarks=10,
            tau=15,
            convention=convention,
        ).results.query("subgroup != 'All patients'")
        both = expected.merge(ours, on=KEYS, suffixes=("_r", ""))
        wrong = ~np.isclose(both["value"], both["value_r"], rtol=1e-6, equal_nan=True)

        assert len(both) == len(expected)
        assert not wrong.any(), both.loc[wrong, ["trial", *KEYS, "value", "value_r"]].to_string()


@pytest.mark.parametrize("seed", range(100))
def test_sas_limits_of_a_quantile_are_those_of_statsmodels(seed):
    """statsmodels follows the same page of SAS's documentation."""
    survival = pytest.importorskip("statsmodels.duration.survfunc")
    data = trial(seed, n=8 + seed)
    table = sc.kaplan_meier("Surv(AVAL, CNSR == 0) ~ 1", data).table().query("events > 0")
    columns = [table[name].to_numpy() for name in ("at", "estimate", "lower", "upper")]
    for q in (0.25, 0.5, 0.75):
        with np.errstate(all="ignore"):
            limits = survival.SurvfuncRight(data["AVAL"], data["CNSR"] == 0).quantile_ci(q)

        assert_allclose(
            lifetest_quantile(q, *columns)[1:], np.where(np.isinf(limits), np.nan, limits)
        )
