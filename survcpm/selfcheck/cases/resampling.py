"""The bootstrap, corrections for optimism, the posterior, and saved fits."""

from survcpm.selfcheck.declaration import (
    FITTED,
    RMS,
    STATS,
    SURVIVAL,
    Case,
    Check,
    Tolerance,
)


def _random(limit: float, *, absolute: bool = True) -> Tolerance:
    reason = "Random draws: this is about four Monte Carlo standard errors of the difference."
    return Tolerance(limit, reason, floor=float(absolute))


CASES = [
    Case(
        title="The bootstrap",
        data="veteran",
        source=SURVIVAL,
        difference="The reference resamples the rows in R, 10,000 times.",
        ours="""
            fit = sc.cox('Surv(time, event) ~ I(karno / 50) + trt', d, method='breslow')
            boot = fit.bootstrap(2000, seed=1)
        """,
        theirs="""
            set.seed(1); X <- cbind(d$karno / 50, d$trt); y <- Surv(d$time, d$event)
            draws <- t(replicate(10000, {
              i <- sample(137, replace = TRUE)
              b <- coxph.fit(X[i, ], y[i], NULL, NULL, NULL, coxph.control(), NULL, 'breslow',
                             NULL, resid = FALSE)$coefficients
              risk <- exp(X[i, ] %*% b); t <- d$time[i]
              H <- sum(1 / (outer(t[t <= 90 & d$event[i]], t, '<=') %*% risk))
              S <- function(karno, trt) mean(exp(-H * exp(b[1] * karno + b[2] * trt)))
              c(b, S(1.2, 1), S(X[i, 1], 2) - S(X[i, 1], 1))
            }))
            limits <- t(apply(draws, 2, quantile, c(0.025, 0.975)))
        """,
        checks=[
            Check(
                "The coefficients' mean",
                "boot.params.mean()",
                "colMeans(draws)[1:2]",
                _random(0.03),
            ),
            Check(
                "Their errors",
                "boot.bse, np.diag(boot.cov_params()) ** 0.5",
                "rep(apply(draws, 2, sd)[1:2], 2)",
                _random(0.08, absolute=False),
            ),
            Check("Their percentile limits", "boot.conf_int()", "limits[1:2, ]", _random(0.08)),
            Check(
                "Limits of a patient's survival",
                "boot.predict({'karno': [60], 'trt': 1}).survival(90)[['lower', 'upper']]",
                "limits[3, ]",
                _random(0.02),
            ),
            Check(
                "Limits of an adjusted difference",
                "boot.standardize('trt').survival(90, versus=1)[['lower', 'upper']]",
                "limits[4, ]",
                _random(0.02),
            ),
        ],
    ),
    Case(
        title="Optimism of a Cox model",
        data="veteran",
        source=RMS,
        ours="""
            fit = sc.cox('Surv(time, event) ~ karno + age + trt + site', d, method='efron')
            found = fit.validate(1000, at=90.5, seed=1)
        """,
        theirs="""
            set.seed(1); formula <- Surv(time, event) ~ karno + age + trt + site
            found <- validate(cph(formula, d, x = TRUE, y = TRUE, eps = 1e-11), B = 1000)
            S <- drop(summary(survfit(coxph(formula, d, eps = 1e-11), d), 90.5)$surv)
            G <- with(survfit(Surv(time - event / 2, 1 - event) ~ 1, d), stepfun(time, c(1, surv)))
            w <- ifelse(d$time > 90.5, 1 / G(90.5), d$event / G(d$time - 0.5))
        """,
        checks=[
            Check(
                "Apparent concordance and R²",
                "found.apparent[['concordance', 'r2']]",
                "c((found['Dxy', 1] + 1) / 2, found['R2', 1])",
                difference="rms gives Somers' D, which is 2C − 1.",
            ),
            Check(
                "The Brier score, weighted for censoring",
                "found.apparent['brier']",
                "mean(w * (S - (d$time > 90.5))^2)",
            ),
            Check(
                "Corrected concordance",
                "found.corrected['concordance']",
                "(found['Dxy', 5] + 1) / 2",
                _random(0.004),
            ),
            Check(
                "Corrected calibration slope",
                "found.corrected['slope']",
                "found['Slope', 5]",
                _random(0.025),
            ),
            Check("Corrected R²", "found.corrected['r2']", "found['R2', 5]", _random(0.012)),
        ],
    ),
    Case(
        title="Calibration of a logistic model",
        data="rossi",
        source=STATS,
        difference="rms smooths by lowess. The reference writes out the bootstrap of our "
        "smoother, here a straight line on the logit scale.",
        ours="""
            fit = sc.cpm('arrest ~ fin + age + race + wexp + mar + paro + prio', d)
            curve = fit.calibrate(1, 500, knots=2, seed=1).curve
        """,
        theirs="""
            set.seed(1); X <- cbind(1, as.matrix(d[3:9])); y <- d$arrest; at <- c(0.1, 0.25, 0.5)
            fit <- function(X, y) coef(glm.fit(X, y, family = binomial()))
            line <- function(eta, y) plogis(cbind(1, qlogis(at)) %*% fit(cbind(1, eta), y))[, 1]
            optimism <- replicate(2000, {
              i <- sample(432, replace = TRUE); eta <- X %*% fit(X[i, ], y[i])
              line(eta[i], y[i]) - line(eta, y)
            })
        """,
        checks=[
            Check(
                "The corrected curve",
                "np.interp([0.1, 0.25, 0.5], curve.predicted, curve.corrected)",
                "at - rowMeans(optimism)",
                _random(0.01),
            ),
        ],
    ),
    Case(
        title="The posterior",
        data="wine",
        source=STATS,
        needs="nutpie",
        difference="With two parameters, the reference is the exact posterior on a fine grid.",
        ours="""
            fit = sc.cpm('bitter ~ x1', d.assign(bitter=d.y > 2))
            prior = sc.Prior({'x1': (0, 1)}, concentration=2)
            posterior = fit.sample(4000, seed=1, prior=prior, progress=False)
        """,
        theirs="""
            g <- expand.grid(a = seq(-3, 4, 0.01), b = seq(-3, 6, 0.01))
            cold <- plogis(g$a - g$b / 2); warm <- plogis(g$a + g$b / 2)
            k <- tapply(d$y > 2, d$x1, sum)
            w <- dbinom(k[1], 36, cold) * dbinom(k[2], 36, warm) * dlogis(g$a) * dnorm(g$b)
            w <- w / sum(w); moments <- function(x) c(sum(w * x), sqrt(sum(w * x^2) - sum(w * x)^2))
            limits <- function(x) sort(x)[findInterval(c(0.025, 0.975), cumsum(w[order(x)]))]
        """,
        checks=[
            Check(
                "The coefficient's mean and standard deviation",
                "posterior.params.mean(), posterior.params.std()",
                "moments(g$b)",
                _random(0.02),
            ),
            Check(
                "Its credible limits",
                "posterior.coefficients()[['lower', 'upper']]",
                "limits(g$b)",
                _random(0.06),
            ),
            Check(
                "A contrast",
                "posterior.contrast({'x1': 0}, {'x1': 1})[['estimate', 'se']]",
                "moments(-g$b)",
                _random(0.02),
            ),
            Check(
                "A predicted probability's limits",
                "posterior.predict({'x1': [1]}).survival(0)[['lower', 'upper']]",
                "limits(warm)",
                _random(0.01),
            ),
            Check(
                "A difference in risk",
                "posterior.standardize('x1').survival(0, versus=0)[['estimate', 'se']]",
                "moments(warm - cold)",
                _random(0.005),
            ),
        ],
    ),
    Case(
        title="A fit that was saved and loaded",
        data="veteran",
        source=SURVIVAL,
        tolerance=FITTED,
        ours="""
            import tempfile
            fit = sc.cox('Surv(time, event) ~ karno + site', d, method='efron')
            with tempfile.TemporaryDirectory() as folder:
                fit.save(folder + '/bare')
                fit.save(folder + '/whole', rows=True)
                bare, whole = sc.load(folder + '/bare'), sc.load(folder + '/whole')
        """,
        theirs="""
            fit <- coxph(Surv(time, event) ~ karno + site, d, eps = 1e-11)
            s <- summary(survfit(fit, d[1, ], conf.type = 'log-log'), c(30, 180))
        """,
        checks=[
            Check(
                "Coefficients and their covariance",
                "bare.params, bare.cov_params()",
                "list(coef(fit), vcov(fit))",
            ),
            Check(
                "Predictions",
                "bare.predict(d[:1]).survival([30, 180], intervals=False).estimate",
                "s$surv",
            ),
            Check(
                "With its rows, their limits too",
                "whole.predict(d[:1]).survival([30, 180])[LIMITS]",
                "with(s, cbind(surv, lower, upper))",
            ),
        ],
    ),
]
