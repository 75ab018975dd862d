"""Kaplan–Meier, the ECDF, Turnbull's estimate and event rates."""

from survcpm.selfcheck.declaration import (
    EXACT,
    LIFELINES,
    STATS,
    SURVIVAL,
    Case,
    Check,
    Tolerance,
)

_EM = Tolerance(1e-6, "The reference is the limit of a slow iteration.", floor=0.01)


def _kaplan_meier(title: str, data: str, formula: str, ci: str, times: tuple[int, int]) -> Case:
    scale, tau = ci.replace("loglog", "log-log"), times[-1]
    return Case(
        title=f"Kaplan–Meier, {title}",
        data=data,
        source=SURVIVAL,
        tolerance=EXACT,
        ours=f"fit = sc.kaplan_meier({formula!r}, d, ci={ci!r})\nt = {list(times)}",
        theirs=f"fit <- survfit({formula}, d, conf.type = {scale!r})\ns <- summary(fit, c{times})",
        checks=[
            Check(
                "Survival, with Greenwood's error and limits",
                "fit.survival(t)[BAND]",
                "with(s, cbind(surv, std.err, lower, upper))",
            ),
            Check(
                "The distribution function and its limits",
                "fit.cdf(t)[LIMITS]",
                "1 - with(s, cbind(surv, upper, lower))",
            ),
            Check("Numbers at risk", "fit.at_risk(t).estimate", "s$n.risk"),
            Check(
                "Nelson–Aalen's cumulative hazard and its error",
                "fit.cumulative_hazard(t)[['estimate', 'se']]",
                "cbind(s$cumhaz, s$std.chaz)",
            ),
            Check(
                "The lower quartile and its limits",
                "fit.quantile(0.25)[LIMITS].T",
                "quantile(fit, 0.25)",
            ),
            Check(
                "The median and its limits, or that they are not reached",
                "fit.median()[LIMITS].T",
                "quantile(fit, 0.5)",
            ),
            Check(
                "The restricted mean and its error",
                f"fit.rmst({tau})[['estimate', 'se']]",
                f"rbind(summary(fit, rmean = {tau})$table)[, c('rmean', 'se(rmean)')]",
            ),
        ],
    )


CASES = [
    _kaplan_meier("log-log limits", "veteran", "Surv(time, event) ~ arm", "loglog", (30, 180)),
    _kaplan_meier("log limits", "lung", "Surv(time, status == 2) ~ sex", "log", (180, 365)),
    _kaplan_meier(
        "plain limits", "colon_adtte", "Surv(AVAL, CNSR == 0) ~ TRTP", "plain", (365, 1826)
    ),
    _kaplan_meier("late entry", "heart", "Surv(start, stop, event) ~ 1", "loglog", (30, 365)),
    Case(
        title="Kaplan–Meier, comparisons and conditions",
        data="colon_adtte",
        source=SURVIVAL,
        tolerance=EXACT,
        ours="fit = sc.kaplan_meier('Surv(AVAL, CNSR == 0) ~ TRTP', d)",
        theirs="""
            fit <- survfit(Surv(AVAL, CNSR == 0) ~ TRTP, d, conf.type = 'log-log')
            s <- summary(fit, 1826, rmean = 1826)
            gap <- function(x, se) {
              b <- x[1] - x[2]; se <- sqrt(sum(se^2))
              c(wald(b, se), 2 * pnorm(-abs(b / se)))
            }
            later <- summary(update(fit, start.time = 365.5), 1826)
        """,
        checks=[
            Check(
                "A difference in survival, with limits and p",
                "fit.survival(1826, versus='Obs')[[*LIMITS, 'p']]",
                "gap(s$surv, s$std.err)",
            ),
            Check(
                "A difference in restricted mean",
                "fit.rmst(1826, versus='Obs')[[*LIMITS, 'p']]",
                "gap(s$table[, 'rmean'], s$table[, 'se(rmean)'])",
            ),
            Check(
                "A ratio of survival",
                "fit.survival(1826, versus='Obs', scale='ratio')[LIMITS]",
                "exp(gap(log(s$surv), s$std.err / s$surv)[1:3])",
            ),
            Check(
                "Survival given an earlier time",
                "fit.survival(1826, given=365.5)[BAND]",
                "with(later, cbind(surv, std.err, lower, upper))",
            ),
            Check("The life table", "fit.table()[['at', 'estimate']]", "cbind(fit$time, fit$surv)"),
            Check(
                "The log-likelihood",
                "fit.llf",
                "with(fit, sum(dbinom(n.event, n.risk, n.event / n.risk, TRUE) - lchoose(n.risk, "
                "n.event)))",
            ),
        ],
    ),
    Case(
        title="Kaplan–Meier, weights and missing values",
        data="lung",
        source=SURVIVAL,
        tolerance=EXACT,
        ours="""
            d['w'] = d.age / 60.5
            weighted = sc.kaplan_meier('Surv(time, status == 2) ~ 1', d, weights='w')
            partly = sc.kaplan_meier('Surv(time, status == 2) ~ I(weight_loss > 5)', d)
        """,
        theirs="""
            weighted <- survfit(Surv(time, status) ~ 1, d, age / 60.5, conf.type = 'log-log')
            partly <- survfit(Surv(time, status) ~ I(weight_loss > 5), d)
        """,
        checks=[
            Check(
                "Fractional weights give robust errors",
                "weighted.survival([180, 365])[BAND]",
                "with(summary(weighted, c(180, 365)), cbind(surv, std.err, lower, upper))",
            ),
            Check(
                "Rows with a missing value are left out",
                "partly.nobs, partly.dropped, partly.survival(365).estimate",
                "c(sum(partly$n), partly$na.action - 1, summary(partly, 365)$surv)",
            ),
        ],
    ),
    Case(
        title="Kaplan–Meier and Nelson–Aalen, whole weights",
        data="veteran",
        source=LIFELINES,
        tolerance=EXACT,
        ours="""
            d['w'], t = d.index % 3 + 1, np.unique(d.time)[:-1]
            fit = sc.kaplan_meier('Surv(time, event) ~ 1', d, weights='w')
        """,
        theirs="""
            from lifelines import KaplanMeierFitter, NelsonAalenFitter
            d['w'], t = d.index % 3 + 1, np.unique(d.time)[:-1]
            fit = KaplanMeierFitter().fit(d.time, d.event, weights=d.w)
            hazard = NelsonAalenFitter(nelson_aalen_smoothing=False)
            hazard.fit(d.time, d.event, weights=d.w)
        """,
        checks=[
            Check("The whole curve", "fit.survival(t).estimate", "fit.predict(t)"),
            Check(
                "Its band",
                "fit.survival(t)[['lower', 'upper']]",
                "fit.confidence_interval_.asof(t)",
            ),
            Check("The median", "fit.median().estimate", "fit.median_survival_time_"),
            Check(
                "The cumulative hazard", "fit.cumulative_hazard(t).estimate", "hazard.predict(t)"
            ),
        ],
    ),
    Case(
        title="The empirical distribution",
        data="ozone",
        source=STATS,
        tolerance=EXACT,
        ours="fit = sc.ecdf('y ~ 1', d)",
        theirs="y <- d$y; n <- length(y)",
        checks=[
            Check(
                "P(Y ≤ y), with the binomial error",
                "fit.cdf(23)[['estimate', 'se']]",
                "{p <- ecdf(y)(23); c(p, sqrt(p * (1 - p) / n))}",
            ),
            Check("P(Y ≥ y) counts the ties at y", "fit.exceedance(23).estimate", "mean(y >= 23)"),
            Check("P(Y = y) at every value", "fit.probability().estimate", "table(y) / n"),
            Check(
                "Quantiles",
                "fit.quantile([0.1, 0.25, 0.5, 0.9]).estimate",
                "quantile(y, c(0.1, 0.25, 0.5, 0.9), type = 2)",
            ),
            Check(
                "The mean and its error",
                "fit.mean()[['estimate', 'se']]",
                "c(mean(y), sd(y) * sqrt(n - 1) / n)",
                difference="Our variance divides by n, and R's sd by n − 1.",
            ),
            Check(
                "The pseudomedian", "fit.pseudomedian().estimate", "median(outer(y, y, '+')) / 2"
            ),
        ],
    ),
    Case(
        title="Turnbull's estimate",
        data="diabetes",
        source=STATS,
        tolerance=_EM,
        difference="lifelines closes both ends of an interval, and survfit stops early. "
        "So the reference is Turnbull's self-consistency iteration, written out.",
        ours="fit = sc.turnbull('Interval(low, high) ~ 1', d)",
        theirs="""
            t <- sort(unique(d$high))
            inside <- (outer(d$low, t, '<') & outer(d$high, t, '>=')) | outer(d$high, t, '==')
            p <- rep(1 / length(t), length(t))
            for (i in 1:5000) p <- p * drop(crossprod(inside, 1 / (inside %*% p))) / nrow(d)
        """,
        checks=[
            Check("The curve", "fit.cdf(np.unique(d.high)).estimate", "cumsum(p)"),
            Check("The maximum of the likelihood", "fit.llf", "sum(log(inside %*% p))"),
            Check(
                "The median and the mean",
                "fit.median().estimate, fit.mean().estimate",
                "c(t[cumsum(p) >= 0.5][1], sum(t * p))",
            ),
        ],
    ),
    Case(
        title="Turnbull's estimate, where it has a closed form",
        data="ozone",
        source=SURVIVAL,
        ours="""
            limit = np.where(d.group == 'early', 20, 10)
            d['reading'] = d.y.astype(str).mask(d.y < limit, [f'<{v}' for v in limit])
            d['low'], d['high'] = d.x2.where(d.y <= 50), d.x2.where(d.y > 50)
        """,
        theirs="""
            limit <- ifelse(d$group == 'early', 20, 10)
            reversed <- survfit(Surv(200 - pmax(y, limit), y >= limit) ~ 1, d)
            o <- order(d$x2, d$y <= 50)
            isotonic <- stepfun(d$x2[o], c(0, isoreg(d$y[o] > 50)$yf))
        """,
        checks=[
            Check(
                "With two detection limits, it is Kaplan–Meier in reverse",
                "sc.turnbull('Assay(reading) ~ 1', d).cdf([15, 30, 60]).estimate[::-1]",
                "summary(reversed, 200 - c(60.5, 30.5, 15.5))$surv",
            ),
            Check(
                "With current-status data, it is the isotonic regression",
                "sc.turnbull('Interval(low, high) ~ 1', d).cdf([80, 84, 86, 90]).estimate",
                "isotonic(c(80, 84, 86, 90))",
            ),
        ],
    ),
    Case(
        title="Turnbull's estimate, with late entry",
        data="heart",
        source=SURVIVAL,
        theirs="fit <- survfit(Surv(start, stop, event) ~ 1, d)",
        checks=[
            Check(
                "With exact times, it is Kaplan–Meier",
                "sc.turnbull('Surv(start, stop, event) ~ 1', "
                "d).survival(np.unique(d.stop)).estimate",
                "fit$surv",
            )
        ],
    ),
    Case(
        title="Event rates",
        data="veteran",
        source=STATS,
        tolerance=EXACT,
        theirs="events <- tapply(d$event, d$arm, sum); days <- tapply(d$time, d$arm, sum)",
        checks=[
            Check(
                "Rates with exact limits",
                "sc.event_rates('Surv(time, event) ~ arm', d, per=365)[LIMITS]",
                "Map(function(x, t) poisson.test(x, t / 365)[c('estimate', 'conf.int')], events, "
                "days)",
            ),
            Check(
                "A rate ratio with exact limits",
                "sc.event_rates('Surv(time, event) ~ arm', d, versus='standard')[LIMITS]",
                "poisson.test(rev(events), rev(days))[c('estimate', 'conf.int')]",
            ),
        ],
    ),
]
