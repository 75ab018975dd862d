"""Cumulative incidence, Gray's test and the Fine–Gray model."""

from survcpm.selfcheck.declaration import CMPRSK, EXACT, SURVIVAL, Case, Check

CASES = [
    Case(
        title="Aalen–Johansen",
        data="mgus2",
        source=SURVIVAL,
        tolerance=EXACT,
        ours="fit = sc.cumulative_incidence('Surv(time, cause) ~ arm', d)",
        theirs="""
            fit <- survfit(Surv(time, factor(cause)) ~ arm, d, conf.type = 'log-log')
            s <- summary(fit, c(60, 180))
            band <- function(k) with(s, cbind(pstate[, k], std.err[, k], lower[, k], upper[, k]))
        """,
        checks=[
            Check(
                "Incidence of malignancy, with error and limits",
                "fit[1].cdf([60, 180])[BAND]",
                "band(2)",
            ),
            Check(
                "Incidence of death, with error and limits",
                "fit[2].cdf([60, 180])[BAND]",
                "band(3)",
            ),
            Check(
                "The cause-specific cumulative hazard",
                "fit[1].cumulative_hazard([60, 180]).estimate",
                "s$cumhaz[, 1]",
            ),
            Check(
                "The time lost to a cause",
                "180 - fit[1].rmst(180).estimate",
                "summary(fit, rmean = 180)$table[3:4, 'rmean']",
            ),
        ],
    ),
    Case(
        title="Gray's test",
        data="mgus2",
        source=CMPRSK,
        tolerance=EXACT,
        ours="""
            d['old'] = d.age > 70
            def gray(right, **options):
                test = sc.gray_test('Surv(time, cause) ~ ' + right, d, **options)
                return test.statistic, test.pvalue, test.df
        """,
        theirs="gray <- function(...) cuminc(d$time, d$cause, d$arm, ...)$Tests",
        checks=[
            Check("Malignancy", "gray('arm', cause=1)", "gray()[1, ]"),
            Check("Death", "gray('arm', cause=2)", "gray()[2, ]"),
            Check(
                "With strata and rho = 1",
                "gray('arm + strata(old)', cause=1, rho=1)",
                "gray(d$age > 70, rho = 1)[1, ]",
            ),
        ],
    ),
    Case(
        title="Fine–Gray",
        data="mgus2",
        source=CMPRSK,
        ours="fit = sc.fine_gray('Surv(time, cause) ~ arm + age', d, cause=1)",
        theirs="""
            fit <- crr(d$time, d$cause, cbind(d$arm == 'm', d$age), gtol = 1e-12, maxiter = 50)
            curve <- predict(fit, c(1, 70))
        """,
        checks=[
            Check("Coefficients", "fit.params", "fit$coef"),
            Check("Their covariance", "fit.cov_params()", "fit$var"),
            Check(
                "Pseudo-log-likelihoods", "fit.llnull, fit.llf", "c(fit$loglik.null, fit$loglik)"
            ),
            Check(
                "Subdistribution hazard ratios and limits",
                "fit.effects()[LIMITS]",
                "summary(fit)$conf.int[, -2]",
            ),
            Check(
                "A patient's incidence",
                "fit.predict({'arm': ['m'], 'age': [70]}).cdf([60, 180]).estimate",
                "curve[findInterval(c(60, 180), curve[, 1]), 2]",
            ),
        ],
    ),
]
