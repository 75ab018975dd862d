"""A normal random intercept."""

from survcpm.selfcheck.declaration import NLME, ORDINAL, Case, Check, Tolerance

_CLMM = Tolerance(2e-4, "clmm differentiates its quadrature numerically.", floor=0.5)
_LME = Tolerance(1e-5, "lme stops when the likelihood is level, a little short of the maximum.")


def _clmm(link: str, *more: Check, setup: str = "") -> Case:
    return Case(
        title=f"Grades by judge, {link} link",
        data="wine",
        source=ORDINAL,
        tolerance=_CLMM,
        ours=f"fit = sc.cpm('y ~ x1 + x2 + (1 | id)', d, link={link!r})",
        theirs=f"""
            d$y <- factor(d$y); d$id <- factor(d$id)
            fit <- clmm(y ~ x1 + x2 + (1 | id), data = d, link = {link!r}, nAGQ = 25){setup}
        """,
        checks=[
            Check(
                "Coefficients, errors and thresholds",
                "fit.params, fit.bse, fit.thresholds",
                "c(fit$beta, sqrt(diag(vcov(fit)))[5:6], fit$alpha)",
            ),
            Check("The judges' standard deviation", "fit.random_sd", "fit$ST[[1]]"),
            Check(
                "The log-likelihood",
                "fit.llf",
                "logLik(fit)",
                Tolerance(1e-7, "Each side has its own quadrature."),
            ),
            *more,
        ],
    )


CASES = [
    _clmm(
        "logit",
        Check(
            "The likelihood-ratio statistic for the random intercept",
            "fit.random_intercept().statistic",
            "2 * (logLik(fit) - logLik(clm(y ~ x1 + x2, data = d)))",
        ),
        Check(
            "Each judge's predicted intercept",
            "fit.random_effects().estimate",
            "sapply(split(d, d$id), function(j) over(function(u) u * like(u, "
            "j)) / over(function(u) like(u, j)))",
            difference="ranef gives the mode, and we the mean.",
        ),
        Check(
            "Probabilities averaged over judges",
            "fit.predict({'x1': [0], 'x2': [0]}, marginal=True).cdf([1, 2, 3]).estimate",
            "sapply(fit$alpha[1:3], function(a) over(function(u) plogis(a - u)))",
        ),
        setup="""
            over <- function(f) {
              density <- function(u) sapply(u, f) * dnorm(u, 0, c(fit$ST[[1]]))
              integrate(density, -10, 10, rel.tol = 1e-9, abs.tol = 0)$value
            }
            like <- function(u, j) {
              eta <- u + cbind(j$x1, j$x2) %*% fit$beta; y <- as.integer(j$y)
              prod(plogis(c(fit$alpha, Inf)[y] - eta) - plogis(c(-Inf, fit$alpha)[y] - eta))
            }""",
    ),
    _clmm("probit"),
    Case(
        title="The linear mixed model",
        data="sleep",
        source=NLME,
        tolerance=_LME,
        ours="fit = sc.cpm('y ~ drug + (1 | id)', d, link='probit', baseline='linear')",
        theirs="fit <- lme(y ~ drug, d, ~ 1 | id, method = 'ML')",
        checks=[
            Check(
                "Fixed effects and their errors",
                "fit.location_scale()[:2].T",
                "c(fixef(fit), sqrt(diag(vcov(fit))))",
            ),
            Check(
                "The patients' standard deviation",
                "fit.random_sd",
                "sqrt(getVarCov(fit)[1]) / fit$sigma",
                difference="Ours is in units of the residual standard deviation.",
            ),
            Check("The log-likelihood and AIC", "fit.llf, fit.aic", "c(logLik(fit), AIC(fit))"),
        ],
    ),
]
