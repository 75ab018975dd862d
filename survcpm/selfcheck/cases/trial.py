"""The numbers in the tables of `trial_report`."""

from survcpm.selfcheck.declaration import SURVIVAL, Case, Check


def _report(convention: str, ties: str, scale: str) -> Case:
    return Case(
        title=f"The {convention.upper()} convention",
        data="colon_adtte",
        source=SURVIVAL,
        ours=f"""
            results = sc.trial_report(
                d, arm='TRTP', reference='Obs', strata='STRAT1', covariates='AGE', subgroups='SEX',
                landmarks=[365], tau=1826, convention={convention!r}).results
            def read(analysis, statistics=LIMITS, arm='Lev+5FU'):
                rows = results[(results.analysis == analysis) & (results.arm == arm)]
                return rows.value[rows.statistic.isin(statistics)]
        """,
        theirs=f"""
            d$y <- Surv(d$AVAL, d$CNSR == 0); d$treated <- d$TRTP != 'Obs'
            cox <- function(f, rows = d) coxph(f, rows, ties = {ties!r}, eps = 1e-11, model = TRUE)
            ratio <- function(...) summary(cox(...))$conf.int[1, -2]
            s <- summary(survfit(y ~ 1, d[d$treated, ], conf.type = {scale!r}), 365, rmean = 1826)
        """,
        checks=[
            Check("Survival at a landmark", "read('event-free')", "s[c('surv', 'lower', 'upper')]"),
            Check(
                "The restricted mean",
                "read('restricted mean', ['estimate', 'se'])",
                "s$table[c('rmean', 'se(rmean)')]",
            ),
            Check(
                "Median follow-up",
                "read('median follow-up', ['estimate'])",
                "median(survfit(Surv(AVAL, CNSR) ~ 1, d[d$treated, ]))",
            ),
            Check(
                "The stratified log-rank test",
                "read('log-rank, stratified', ['chi_square', 'p'])",
                "survdiff(y ~ treated + strata(STRAT1), d)[c('chisq', 'pvalue')]",
            ),
            Check(
                "The stratified and adjusted hazard ratio",
                "read('hazard ratio, stratified and adjusted')",
                "ratio(y ~ treated + AGE + strata(STRAT1))",
            ),
            Check(
                "Hazard ratios overall and by sex",
                "read('hazard ratio')",
                "lapply(c(list(d), split(d, d$SEX)), function(rows) ratio(y ~ treated, rows))",
            ),
            Check(
                "The test of interaction",
                "read('interaction', ['p'])",
                "anova(cox(y ~ treated + SEX), cox(y ~ treated * SEX))[2, 4]",
            ),
        ],
    )


CASES = [_report("r", "efron", "log"), _report("sas", "breslow", "log-log")]
