"""Linear, log, exponential and spline baselines."""

from survcpm.selfcheck.declaration import (
    NUMERICAL,
    STATS,
    SURVIVAL,
    WRITTEN_OUT,
    Case,
    Check,
)

_DISTRIBUTIONS = {
    "weibull": ("loglog", "log"),
    "lognormal": ("probit", "log"),
    "loglogistic": ("logit", "log"),
    "exponential": ("loglog", "exponential"),
    "gaussian": ("probit", "linear"),
}


def _survreg(
    title: str, data: str, formula: str, dist: str, theirs: str = "", prepare: str = ""
) -> Case:
    link, baseline = _DISTRIBUTIONS[dist]
    shown = "[:-1]" * (dist == "exponential")
    return Case(
        title=f"{title}, {dist}",
        data=data,
        source=SURVIVAL,
        ours=f"{prepare}\nfit = sc.aft({formula!r}, d, link={link!r}, baseline={baseline!r})",
        theirs=f"fit <- survreg({theirs or formula}, d, dist = {dist!r}, rel.tolerance = 1e-13)",
        checks=[
            Check(
                "Location and scale, with their errors",
                f"fit.location_scale(){shown}",
                "summary(fit)$table[, 1:2]",
            ),
            Check(
                "Log-likelihoods and AIC", "fit.llnull, fit.llf, fit.aic", "c(fit$loglik, AIC(fit))"
            ),
            Check(
                "A row's quantiles and their errors",
                "fit.predict(d.head(1)).quantile([0.25, 0.5])[['estimate', 'se']].T",
                "predict(fit, d[1, ], 'quantile', p = c(0.25, 0.5), se.fit = TRUE)",
            ),
        ],
    )


CASES = [
    *(
        _survreg("Right-censored times", "lung", "Surv(time, status == 2) ~ age + sex", dist)
        for dist in ("weibull", "lognormal", "loglogistic", "exponential")
    ),
    *(
        _survreg(
            "Interval-censored times",
            "diabetes",
            "Interval(low, high) ~ male",
            dist,
            "Surv(ifelse(low > 0, low, NA), high, type = 'interval2') ~ male",
        )
        for dist in ("weibull", "lognormal", "loglogistic")
    ),
    _survreg(
        "A detection limit (tobit)",
        "ozone",
        "Assay(reading) ~ x1 + x2",
        "gaussian",
        "Surv(pmax(y, 15), y >= 15, type = 'left') ~ x1 + x2",
        "d['reading'] = d.y.astype(str).mask(d.y < 15, '<15')",
    ),
    Case(
        title="Weibull readouts",
        data="veteran",
        source=SURVIVAL,
        tolerance=NUMERICAL,
        ours="""
            options = {'link': 'loglog', 'baseline': 'log'}
            fit = sc.aft('Surv(time, event) ~ karno + trt', d, **options)
            patient, both = fit.predict({'karno': [60], 'trt': [1]}), ['estimate', 'se']
        """,
        theirs="""
            fit <- survreg(Surv(time, event) ~ karno + trt, d, rel.tolerance = 1e-13)
            S <- function(t, p, karno = 60, trt = 1) {
              pweibull(t, exp(-p[4]), exp(p[1] + p[2] * karno + p[3] * trt), lower.tail = FALSE)
            }
            p <- c(coef(fit), log(fit$scale)); both <- function(g) delta(g, p, vcov(fit))
            area <- function(p, tau) integrate(S, 0, tau, p = p, rel.tol = 1e-11)$value
            gain <- function(p) S(90, p, d$karno, 2) - S(90, p, d$karno, 1)
        """,
        checks=[
            Check(
                "Time ratios and their limits",
                "fit.effects()[LIMITS]",
                "exp(cbind(coef(fit), confint(fit))[-1, ])",
            ),
            Check(
                "Survival and its error",
                "patient.survival([30, 365])[both]",
                "both(function(p) S(c(30, 365), p))",
            ),
            Check(
                "Conditional survival and its error",
                "patient.survival(365, given=30)[both]",
                "both(function(p) S(365, p) / S(30, p))",
            ),
            Check(
                "The hazard and its error",
                "patient.hazard(90)[both]",
                "both(function(p) -log(S(90, p)) * exp(-p[4]) / 90)",
            ),
            Check(
                "The mean and its error",
                "patient.mean()[both]",
                "both(function(p) exp(sum(p[1:3] * c(1, 60, 1))) * gamma(1 + exp(p[4])))",
            ),
            Check(
                "The restricted mean and its error",
                "patient.rmst(365)[both]",
                "both(function(p) area(p, 365))",
            ),
            Check(
                "An adjusted difference in survival, and its error",
                "fit.standardize('trt').survival(90, versus=1)[both]",
                "{m <- both(function(p) mean(gain(p))); c(m[1], "
                "sqrt(m[2]^2 + mean((gain(p) - m[1])^2) / nrow(d)))}",
            ),
            Check(
                "Sandwich errors",
                "sc.aft('Surv(time, event) ~ karno + trt', d, robust=True, "
                "**options).location_scale().se",
                "sqrt(diag(vcov(update(fit, robust = TRUE))))",
            ),
        ],
    ),
    Case(
        title="The linear model",
        data="ozone",
        source=STATS,
        ours="fit = sc.cpm('y ~ x1 + x2', d, link='probit', baseline='linear')",
        theirs="fit <- lm(y ~ x1 + x2, d)",
        checks=[
            Check("Least-squares coefficients", "fit.location_scale().estimate[:3]", "coef(fit)"),
            Check(
                "Their errors",
                "fit.location_scale().se[:3]",
                "sqrt(diag(vcov(fit)) * 113 / 116)",
                difference="Maximum likelihood divides by n, and lm by n − p.",
            ),
            Check("The log-likelihood and AIC", "fit.llf, fit.aic", "c(logLik(fit), AIC(fit))"),
            Check(
                "The mean and the pseudomedian are the fitted value",
                "fit.predict(d.head(3)).mean().estimate, "
                "fit.predict(d.head(3)).pseudomedian().estimate",
                "rep(fitted(fit)[1:3], 2)",
            ),
        ],
    ),
    Case(
        title="Weibull, with late entry",
        data="heart",
        source=WRITTEN_OUT,
        tolerance=NUMERICAL,
        difference="survreg does not take late entry, so the likelihood is written out.",
        ours="fit = sc.aft('Surv(start, stop, event) ~ surgery', d, link='loglog', baseline='log')",
        theirs="""
            llf <- function(p) {
              at <- function(f, t, ...) f(t, exp(-p[3]), exp(p[1] + p[2] * d$surgery), ...)
              S <- function(t) at(pweibull, t, lower.tail = FALSE, log.p = TRUE)
              sum(ifelse(d$event == 1, at(dweibull, d$stop, TRUE), S(d$stop)) - S(d$start))
            }
            p <- maximise(llf, c(5, 1, 0.5))
        """,
        checks=[
            Check(
                "Location and scale, with their errors",
                "fit.location_scale()",
                "cbind(p, sqrt(diag(solve(-numDeriv::hessian(llf, p)))))",
            ),
            Check("The log-likelihood", "fit.llf", "llf(p)"),
        ],
    ),
    Case(
        title="Royston–Parmar spline, with late entry",
        data="heart",
        source=WRITTEN_OUT,
        tolerance=NUMERICAL,
        difference="No reference package has this model, "
        "so the likelihood is written out on R's natural splines.",
        ours="""
            formula = 'Surv(start, stop, event) ~ age + surgery'
            fit = sc.aft(formula, d, link='loglog', baseline=sc.Spline(2))
        """,
        theirs="""
            knots <- quantile(log(d$stop[d$event == 1]))[c(1, 3, 5)]
            B <- function(u) cbind(1, splines::ns(u, knots = knots[2], Boundary.knots = knots[-2]))
            u <- log(d$stop); X <- cbind(d$age, d$surgery)
            end <- cbind(B(u), X); entry <- cbind(B(log(d$start + (d$start == 0))), X)
            slope <- (B(u + 1e-4) - B(u - 1e-4)) / 2e-4
            llf <- function(p) {
              sum((end %*% p + log(slope %*% p[1:3]) - u)[d$event == 1]) -
                sum(exp(end %*% p)) + sum(exp(entry %*% p)[d$start > 0])
            }
            p <- maximise(llf, c(qr.solve(B(u), u / 2 - 3), 0, 0))
            V <- solve(-numDeriv::hessian(llf, p, method.args = list(d = 0.01)))
        """,
        checks=[
            Check(
                "Coefficients and errors", "-fit.params, fit.bse", "c(p[4:5], sqrt(diag(V))[4:5])"
            ),
            Check("The log-likelihood", "fit.llf", "llf(p)"),
            Check(
                "Survival and its error",
                "fit.predict({'age': [0], 'surgery': 0}).survival([30, 365])[['estimate', 'se']]",
                "delta(function(p) drop(exp(-exp(B(log(c(30, 365))) %*% p[1:3]))), p, V)",
            ),
        ],
    ),
]
