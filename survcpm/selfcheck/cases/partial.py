"""Cox's model by partial likelihood, with its curves, residuals and tests."""

from survcpm.selfcheck.declaration import LIFELINES, NUMERICAL, RESIDUALS, SURVIVAL, Case, Check


def _cox(title: str, data: str, formula: str, method: str = "efron", **options: str) -> Case:
    ours = "".join(f", {name}={column!r}" for name, column in options.items())
    theirs = "".join(f", {name} = {column}" for name, column in options.items())
    return Case(
        title=f"Cox, {title}",
        data=data,
        source=SURVIVAL,
        ours="d['w'] = 0.5 + d.index % 4 / 3\n" * ("weights" in options)
        + f"fit = sc.cox({formula!r}, d, method={method!r}{ours})",
        theirs="d$w <- 0.5 + (seq_len(nrow(d)) - 1) %% 4 / 3\n" * ("weights" in options)
        + f"fit <- coxph({formula}, d, ties = {method!r}{theirs}, eps = 1e-11, model = TRUE)",
        checks=[
            Check("Log hazard ratios", "fit.params", "coef(fit)"),
            Check(
                "Their errors and covariance",
                "fit.bse, fit.cov_params()",
                "list(sqrt(diag(vcov(fit))), vcov(fit))",
            ),
            Check(
                "Log-likelihoods, and the counts of rows and events",
                "fit.llnull, fit.llf, fit.nobs, fit.n_events",
                "c(fit$loglik, fit$n, fit$nevent)",
            ),
            Check(
                "A patient's survival, with its error and limits",
                "fit.predict(d.head(1)).survival([30, 45])[BAND]",
                "with(summary(survfit(fit, d[1, ], conf.type = 'log-log'), c(30, 45)), "
                "cbind(surv, std.err, lower, upper))",
            ),
            Check(
                "Martingale residuals",
                "fit.residuals('martingale')[:40]",
                "resid(fit)[1:40]",
                RESIDUALS,
            ),
            Check(
                "The test of proportional hazards",
                "fit.check_parallelism(robust=False)",
                "cox.zph(fit)$table",
                difference="cox.zph has no sandwich; by default ours follows the fit."
                * bool(options),
            ),
            Check(
                "Concordance and its error",
                "fit.concordance().estimate, fit.concordance().se",
                "with(concordance(fit), c(concordance, sqrt(var)))",
            ),
        ],
    )


CASES = [
    _cox("Efron's ties", "veteran", "Surv(time, event) ~ karno + age + site"),
    _cox("Breslow's ties", "rossi", "Surv(week, arrest) ~ fin + age + prio", "breslow"),
    _cox("strata and missing values", "lung", "Surv(time, status == 2) ~ age + ecog + strata(sex)"),
    _cox(
        "start-stop rows, clustered",
        "heart",
        "Surv(start, stop, event) ~ age + transplant",
        cluster="id",
    ),
    _cox("sampling weights", "veteran", "Surv(time, event) ~ karno + age", weights="w"),
    Case(
        title="Cox, inference and diagnostics",
        data="lung",
        source=SURVIVAL,
        ours="""
            fit = sc.cox('Surv(time, status == 2) ~ age + sex', d, method='efron')
            less = sc.cox('Surv(time, status == 2) ~ age', d, method='efron')
            new = {'age': [60], 'sex': ['male']}
        """,
        theirs="""
            fit <- coxph(Surv(time, status) ~ age + sex, d, eps = 1e-11, model = TRUE)
            less <- update(fit, . ~ age)
            curve <- survfit(fit, data.frame(age = 60, sex = 'male'), conf.type = 'log-log')
            back <- order(order(d$time[d$status == 2]))
            profile <- function(b) {
              coxph(Surv(time, status) ~ age + offset(b * (sex == 'male')), d)$loglik[2] -
                fit$loglik[2] + qchisq(0.95, 1) / 2
            }
            cut <- survSplit(Surv(time, status == 2) ~ age + sex, d, cut = 270, episode = 'period')
        """,
        checks=[
            Check(
                "Wald's limits and p",
                "fit.conf_int(), fit.pvalues",
                "list(confint(fit), coef(summary(fit))[, 5])",
            ),
            Check(
                "Hazard ratios and their limits",
                "fit.effects()[LIMITS]",
                "summary(fit)$conf.int[, -2]",
            ),
            Check(
                "A hazard ratio for ten years",
                "fit.effects(per={'age': 10})[LIMITS].iloc[0]",
                "summary(fit)$conf.int[1, -2]^10",
            ),
            Check(
                "Profile limits",
                "fit.conf_int(method='profile').iloc[1]",
                "c(root(profile, c(0, 0.5)), root(profile, c(0.5, 2)))",
                NUMERICAL,
            ),
            Check("AIC", "fit.aic", "AIC(fit)"),
            Check(
                "Likelihood-ratio, Wald and score tests",
                "[fit.anova(test).statistic['total'] for test in ('lr', 'wald', 'score')]",
                "c(2 * diff(fit$loglik), fit$wald.test, fit$score)",
            ),
            Check(
                "Each term, given the others",
                "fit.anova().statistic[:2]",
                "drop1(fit, test = 'Chisq')$LRT[-1]",
            ),
            Check(
                "Nested models",
                "sc.compare(less, fit)[['statistic', 'df', 'p']].iloc[1]",
                "anova(less, fit)[2, 2:4]",
            ),
            Check(
                "A patient's cumulative hazard",
                "fit.predict(new).cumulative_hazard(365)[['estimate', 'se']]",
                "summary(curve, 365)[c('cumhaz', 'std.chaz')]",
            ),
            Check(
                "A patient's median and its limits",
                "fit.predict(new).median()[LIMITS]",
                "quantile(curve, 0.5)",
            ),
            Check(
                "A patient's restricted mean",
                "fit.predict(new).rmst(500).estimate",
                "summary(curve, rmean = 500)$table['rmean']",
            ),
            Check(
                "Adjusted survival is the mean of the patients' curves",
                "fit.standardize('sex').survival(365).estimate",
                "sapply(c('female', 'male'), function(s) mean(summary(survfit(fit, transform(d, "
                "sex = s)), 365)$surv))",
            ),
            *(
                Check(
                    f"{kind.capitalize()} residuals",
                    f"fit.residuals({kind!r})[:40]",
                    f"head(resid(fit, {kind!r}), 40)",
                    RESIDUALS,
                )
                for kind in ("deviance", "score", "dfbeta")
            ),
            Check(
                "Schoenfeld residuals",
                "fit.residuals('schoenfeld')[:40]",
                "resid(fit, 'schoenfeld')[back[1:40], ]",
                RESIDUALS,
                "R lists them by time, and we in the data's order.",
            ),
            Check(
                "Scaled Schoenfeld residuals",
                "fit.residuals('scaled_schoenfeld')[:40]",
                "resid(fit, 'scaledsch')[back[1:40], ]",
                RESIDUALS,
            ),
            *(
                Check(
                    f"Proportional hazards, against {scale} time",
                    f"fit.check_parallelism({scale!r})",
                    f"cox.zph(fit, {scale!r})$table",
                )
                for scale in ("rank", "log")
            ),
            Check(
                "Hazard ratios by period",
                "fit.effects_by_period([270], 'sex')[LIMITS]",
                "summary(coxph(Surv(tstart, time, "
                "event) ~ age + I(1 * (sex == 'male')):factor(period), cut))$conf.int[-1, -2]",
            ),
            Check(
                "The rows left out for a missing value",
                "sc.cox('Surv(time, status == 2) ~ weight_loss', d).dropped",
                "which(is.na(d$weight_loss)) - 1",
            ),
            Check(
                "A B-spline",
                "sc.cox('Surv(time, status == 2) ~ bs(age, 4)', d, method='efron').llf",
                "update(fit, . ~ splines::bs(age, 4))$loglik[2]",
            ),
            Check(
                "An offset",
                "sc.cox('Surv(time, status == 2) ~ sex + offset(age / 50)', d, "
                "method='efron').params",
                "coef(update(fit, . ~ sex + offset(age / 50)))",
            ),
        ],
    ),
    Case(
        title="Cox, against lifelines",
        data="rossi",
        source=LIFELINES,
        ours="""
            formula = 'Surv(week, arrest) ~ fin + age + race + mar + paro + prio'
            fit = sc.cox(formula + ' + wexp', d, method='efron')
            layered = sc.cox(formula + ' + strata(wexp)', d)
        """,
        theirs="""
            from lifelines import CoxPHFitter
            d['wexp'], tight = d.pop('wexp'), {'precision': 1e-12, 'r_precision': 1e-14}
            fit = CoxPHFitter().fit(d, 'week', 'arrest', fit_options=tight)
            layered = CoxPHFitter().fit(d, 'week', 'arrest', strata='wexp', fit_options=tight)
        """,
        checks=[
            Check(
                "Coefficients and errors",
                "fit.params, fit.bse",
                "fit.params_, fit.standard_errors_",
            ),
            Check(
                "The log-likelihood and AIC",
                "fit.llf, fit.aic",
                "fit.log_likelihood_, fit.AIC_partial_",
            ),
            Check("Concordance", "fit.concordance().estimate", "fit.concordance_index_"),
            Check(
                "With strata",
                "layered.params, layered.bse",
                "layered.params_, layered.standard_errors_",
            ),
        ],
    ),
]
