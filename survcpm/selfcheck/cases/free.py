"""The cumulative probability model with one intercept for each value."""

from survcpm.selfcheck.declaration import (
    NUMERICAL,
    ORDINAL,
    RESIDUALS,
    RMS,
    STATS,
    Case,
    Check,
    Tolerance,
)

_CLM_LINKS = {"logit": "logit", "probit": "probit", "loglog": "cloglog", "cloglog": "loglog"}
_TIGHT = "eps = 1e-10, gradtol = 1e-8, maxit = 100"
_INTERPOLATED = Tolerance(2e-4, "clm interpolates between the points of its profile.", floor=1)


def _ordinal(link: str) -> Case:
    return Case(
        title=f"Five grades, {link} link",
        data="wine",
        source=ORDINAL,
        difference="clm names the link of P(Y ≤ y), which swaps loglog and cloglog."
        * (link != _CLM_LINKS[link]),
        ours=f"fit = sc.cpm('y ~ x1 + x2', d, link={link!r})",
        theirs=f"""
            d$y <- factor(d$y)
            fit <- clm(y ~ x1 + x2, data = d, link = {_CLM_LINKS[link]!r}, gradTol = 1e-10)
            p <- predict(fit, data.frame(x1 = 1, x2 = 0), se.fit = TRUE, interval = TRUE)
        """,
        checks=[
            Check(
                "Coefficients and errors",
                "fit.params, fit.bse",
                "coef(summary(fit))[5:6, 1:2] |> t()",
            ),
            Check("Thresholds", "fit.thresholds", "fit$alpha"),
            Check("The log-likelihood and AIC", "fit.llf, fit.aic", "c(logLik(fit), AIC(fit))"),
            Check(
                "Each grade's probability, error and limits",
                "fit.predict({'x1': [1], 'x2': [0]}).probability()[BAND].T",
                "p",
                NUMERICAL,
            ),
            Check(
                "Profile limits", "fit.conf_int(method='profile')", "confint(fit)", _INTERPOLATED
            ),
        ],
    )


def _orm(
    title: str,
    data: str,
    formula: str,
    theirs: str,
    link: str,
    prepare: tuple[str, str] = ("", ""),
    difference: str = "",
) -> Case:
    family = link.replace("logit", "logistic")
    return Case(
        title=f"{title}, {link} link",
        data=data,
        source=RMS,
        difference=difference,
        ours=f"{prepare[0]}\nfit = sc.cpm({formula!r}, d, link={link!r})",
        theirs=f"{prepare[1]}\nfit <- orm({theirs}, d, family = {family!r}, {_TIGHT})",
        checks=[
            Check("Coefficients", "fit.params", "coef(fit)[-seq_len(num.intercepts(fit))]"),
            Check("Their covariance", "fit.cov_params()", "vcov(fit, intercepts = 'none')"),
            Check("The log-likelihood", "fit.llf", "-tail(fit$deviance, 1) / 2"),
        ],
    )


CASES = [
    *map(_ordinal, _CLM_LINKS),
    *(
        _orm("A continuous outcome", "ozone", "y ~ x1 + x2", "y ~ x1 + x2", link)
        for link in ("probit", "cauchit")
    ),
    *(
        _orm(
            "Right-censored times",
            "veteran",
            "Surv(time, event) ~ karno + age",
            "Ocens(time, ifelse(event == 1, time, Inf)) ~ karno + age",
            link,
        )
        for link in (*_CLM_LINKS, "cauchit")
    ),
    _orm(
        "Detection limits",
        "ozone",
        "Assay(reading) ~ x1 + x2",
        "limited ~ x1 + x2",
        "logit",
        (
            "d['reading'] = d.y.astype(str).mask(d.y < 10, '<10').mask(d.y > 100, '>100')",
            "d$limited <- pmin(pmax(d$y, 9), 101)",
        ),
        "With one limit on each side, the values beyond it form one level.",
    ),
    Case(
        title="Splines, interactions and readouts",
        data="ozone",
        source=RMS,
        ours="""
            fit = sc.cpm('y ~ rcs(x2, 4) * side', d)
            day = fit.predict({'x2': [80], 'side': ['calm']})
            terms = ['rcs(x2, 4)', 'rcs(x2, 4): interactions', 'rcs(x2, 4): nonlinear', 'total']
        """,
        theirs=f"""
            fit <- orm(y ~ rcs(x2, 4) * side, d, x = TRUE, y = TRUE, {_TIGHT})
            day <- data.frame(x2 = 80, side = 'calm')
            k <- seq_len(num.intercepts(fit)); values <- sort(unique(d$y))
            X <- predict(fit, day, type = 'x'); V <- as.matrix(vcov(fit, intercepts = 'all'))
            above <- function(p) plogis(p[k] + sum(X * p[-k]))
            at <- function(x2) list(x2 = x2, side = 'calm')
            terms <- function(a) a[c(1:3, nrow(a)), 1:2]
        """,
        checks=[
            Check("Coefficients, with the knots and scaling of rms", "fit.params", "coef(fit)[-k]"),
            Check("Intercepts", "fit.intercepts", "coef(fit)[k]"),
            Check(
                "Wald's tests, pooled by term",
                "fit.anova('wald').loc[terms, ['statistic', 'df']]",
                "terms(anova(fit))",
            ),
            Check(
                "Likelihood-ratio tests, pooled by term",
                "fit.anova('lr').loc[terms, ['statistic', 'df']]",
                "terms(anova(fit, test = 'LR'))",
            ),
            Check(
                "A contrast",
                "fit.contrast({'x2': 85, 'side': 'calm'}, {'x2': 70, 'side': 'calm'})[BAND]",
                "contrast(fit, at(85), at(70))[c('Contrast', 'SE', 'Lower', 'Upper')]",
            ),
            Check(
                "A partial effect",
                "fit.partial_effect('x2', at={'x2': [65, 90]}, reference=70)[LIMITS]",
                "exp(with(contrast(fit, at(c(65, 90)), at(70)), cbind(Contrast, Lower, Upper)))",
            ),
            Check(
                "P(Y ≥ y) and its error",
                "day.exceedance([20, 40])[['estimate', 'se']]",
                "delta(above, coef(fit), V)[match(c(20, 40), values[-1]), ]",
                NUMERICAL,
            ),
            Check("The mean", "day.mean().estimate", "predict(fit, day, type = 'mean')"),
            Check(
                "The mean's error",
                "day.mean().se",
                "delta(function(p) sum(diff(values) * above(p)), coef(fit), V)[2]",
                NUMERICAL,
            ),
            Check(
                "The median",
                "day.median().estimate",
                "values[which(above(coef(fit)) <= 0.5)[1]]",
                difference="rms interpolates between values, and we read the step function.",
            ),
            Check(
                "Probability-scale residuals",
                "fit.residuals('probability')",
                "{P <- cbind(1, predict(fit, d, type = 'fitted'), 0); i <- seq_len(nrow(d)); "
                "j <- match(d$y, values); 1 - P[cbind(i, j)] - P[cbind(i, j + 1)]}",
                RESIDUALS,
            ),
        ],
    ),
    Case(
        title="Links, sandwich errors and overrides",
        data="wine",
        source=RMS,
        ours="""
            def ranked(d):
                d = d.assign(spoilt=d.index % 9 == 0)
                return d.assign(y=sc.with_overrides(d, 'y', {'spoilt': 'spoilt'}, worse='high'))
        """,
        theirs=f"fit <- lrm(y ~ x1 + x2, d, x = TRUE, y = TRUE, {_TIGHT})",
        checks=[
            Check(
                "The deviance of each link",
                "sc.compare_links('y ~ x1 + x2', d).deviance[['logit', 'probit', 'loglog', "
                "'cloglog', 'cauchit']]",
                "sapply(c('logistic', 'probit', 'loglog', 'cloglog', 'cauchit'), "
                f"function(f) orm(y ~ x1 + x2, d, family = f, {_TIGHT})$deviance[2])",
            ),
            Check(
                "Sandwich errors by judge",
                "sc.cpm('y ~ x1 + x2', d, cluster='id').cov_params()",
                "vcov(robcov(fit, d$id))[5:6, 5:6]",
            ),
            Check(
                "Whole weights equal repeated rows",
                "sc.cpm('y ~ x1 + x2', d, weights='id').bse",
                "sqrt(diag(vcov(update(fit, data = d[rep(1:72, d$id), ]))))[5:6]",
            ),
            Check(
                "An override ranks beyond every value",
                "sc.cpm('y ~ x1 + x2', ranked(d)).params",
                "tail(coef(update(fit, data = transform(d, y = ifelse(0:71 %% 9 == 0, 99, y)))), "
                "2)",
            ),
            Check(
                "Logistic regression",
                "sc.cpm('bitter ~ x1 + x2', d.assign(bitter=d.y > 2)).effects()[LIMITS]",
                "{f <- glm(y > 2 ~ x1 + x2, binomial, d, epsilon = 1e-14); exp(cbind(coef(f), "
                "confint.default(f))[-1, ])}",
            ),
        ],
    ),
    Case(
        title="Interval-censored times",
        data="diabetes",
        source=STATS,
        tolerance=NUMERICAL,
        difference="No reference package has this model on (low, high], "
        "so the likelihood is written out. Bounds are widened to multiples of five years, "
        "to keep it small.",
        ours="""
            d['high'] = np.ceil(d.high / 5) * 5
            d['low'] = np.minimum(d.low // 5 * 5, d.high - 5)
            fit = sc.cox('Interval(low, high) ~ male', d)
        """,
        theirs="""
            high <- ceiling(d$high / 5); low <- pmin(d$low %/% 5, high - 1); k <- max(high)
            llf <- function(p) {
              H <- c(0, cumsum(exp(p[-1])), Inf); risk <- exp(p[1] * d$male)
              sum(log(exp(-H[low + 1] * risk) - exp(-H[high + 1] * risk)))
            }
            p <- maximise(llf, c(0, rep(-1, k - 1)))
        """,
        checks=[
            Check("The log hazard ratio", "fit.params", "p[1]"),
            Check("Its error", "fit.bse", "sqrt(solve(-numDeriv::hessian(llf, p))[1, 1])"),
            Check("The log-likelihood", "fit.llf", "llf(p)"),
            Check(
                "Survival",
                "fit.predict({'male': [0]}).survival([10, 15, 20]).estimate",
                "exp(-cumsum(exp(p[-1])))[2:4]",
            ),
        ],
    ),
    Case(
        title="Cox by full likelihood, the default",
        data="lung",
        source=RMS,
        difference="This is not coxph's estimator. It is the loglog model, "
        "with the signs reversed.",
        ours="""
            fit = sc.cox('Surv(time, status == 2) ~ age + sex', d)
            patient, both = fit.predict({'age': [60], 'sex': 'male'}), ['estimate', 'se']
        """,
        theirs=f"""
            fit <- orm(Ocens(time, ifelse(status == 2, time, Inf)) ~ age + sex, d,
                       family = 'loglog', {_TIGHT})
            t <- sort(unique(d$time[d$status == 2])); k <- seq_along(t); year <- sum(t <= 365)
            S <- function(p, age = 60, male = 1, j = k) {{
              exp(-exp(-p[j] - p['age'] * age - p['sex=male'] * male))
            }}
            both <- function(g) delta(g, coef(fit), as.matrix(vcov(fit, intercepts = 'all')))
            gain <- function(p) S(p, d$age, 1, year) - S(p, d$age, 0, year)
        """,
        checks=[
            Check(
                "Log hazard ratios and their errors",
                "fit.params, fit.bse",
                "c(-coef(fit)[-k], sqrt(diag(vcov(fit, intercepts = 'none'))))",
            ),
            Check(
                "A patient's survival and its error",
                "patient.survival(365)[both]",
                "both(function(p) S(p)[year])",
                NUMERICAL,
            ),
            Check(
                "A patient's restricted mean and its error",
                "patient.rmst(365)[both]",
                "both(function(p) sum(diff(c(0, t[1:year], 365)) * c(1, S(p)[1:year])))",
                NUMERICAL,
            ),
            Check(
                "An adjusted difference in survival, and its error",
                "fit.standardize('sex').survival(365, versus='female')[both]",
                "{m <- both(function(p) mean(gain(p))); c(m[1], "
                "sqrt(m[2]^2 + mean((gain(coef(fit)) - m[1])^2) / nrow(d)))}",
                NUMERICAL,
            ),
        ],
    ),
    Case(
        title="Cox by full likelihood, on start-stop rows",
        data="heart",
        source=STATS,
        difference="This is not coxph's estimator. It is the binomial regression, "
        "with a cloglog link, of each row's fate at each event time (Prentice and Gloeckler, "
        "1978).",
        ours="fit = sc.cox('Surv(start, stop, event) ~ age + surgery + transplant', d)",
        theirs="""
            long <- merge(d, data.frame(t = unique(d$stop[d$event == 1])))
            long <- subset(long, start < t & t <= stop)
            fit <- glm(event & t == stop ~ 0 + age + surgery + transplant + factor(t),
                       binomial('cloglog'), long, epsilon = 1e-14, maxit = 100)
        """,
        checks=[
            Check("Log hazard ratios", "fit.params", "coef(fit)[1:3]"),
            Check("The log-likelihood and AIC", "fit.llf, fit.aic", "c(logLik(fit), AIC(fit))"),
            Check(
                "The baseline curve",
                "fit.predict({'age': [0], 'surgery': 0, "
                "'transplant': 0}).survival(np.unique(d.stop[d.event == 1])).estimate",
                "exp(-cumsum(exp(coef(fit)[-(1:3)])))",
            ),
        ],
    ),
]
