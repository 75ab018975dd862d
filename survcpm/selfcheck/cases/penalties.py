"""Ridge, the elastic net, their paths, and Firth's penalty."""

from survcpm.selfcheck.declaration import (
    LIFELINES,
    NUMERICAL,
    SURVIVAL,
    WRITTEN_OUT,
    Case,
    Check,
    Tolerance,
)

_SMOOTHED = Tolerance(
    1e-4, "lifelines smooths the lasso's corner, so its zeros are not exact.", floor=1
)

CASES = [
    Case(
        title="Ridge and its path",
        data="veteran",
        source=SURVIVAL,
        ours="""
            formula, d['fold'] = 'Surv(time, event) ~ karno + age', d.index % 4
            fit = sc.cox(formula, d, method='efron', penalty=sc.Ridge(10))
            options = {'method': 'efron', 'l1_ratio': 0, 'lams': [100, 10, 1]}
            path = sc.penalty_path(formula, d, **options)
            choice = sc.choose_penalty(formula, d, folds='fold', **options)
        """,
        theirs="""
            lams <- c(100, 10, 1); X <- cbind(d$karno, d$age); s <- apply(X, 2, sd)
            Z <- sweep(X, 2, s, '/'); y <- Surv(d$time, d$event); fold <- (0:136) %% 4
            fit <- coxph(y ~ ridge(karno, age, theta = 10), d, eps = 1e-11)
            shrunk <- function(lam, i = rep(TRUE, 137)) {
              coef(coxph(y[i] ~ ridge(Z[i, ], theta = lam * mean(i), scale = FALSE), eps = 1e-11))
            }
            llf <- function(b, i = TRUE) coxph(y[i] ~ offset(Z[i, ] %*% b))$loglik
            held <- function(b, i) llf(b) - llf(b, i)
            gains <- sapply(lams, function(lam) sapply(0:3, function(k) {
              held(shrunk(lam, fold != k), fold != k) - held(c(0, 0), fold != k)
            }))
            gain <- colSums(gains); best <- which.max(gain)
        """,
        checks=[
            Check(
                "Coefficients and errors",
                "fit.params, fit.bse",
                "c(coef(fit), sqrt(diag(fit$var)))",
            ),
            Check("Coefficients along the path", "path.params.T", "sapply(lams, shrunk) / s"),
            Check(
                "Log-likelihoods along the path",
                "path.table.llf",
                "sapply(lams, function(lam) llf(shrunk(lam)))",
            ),
            Check("A fit between the path's points", "path.fit(30).params", "shrunk(30) / s"),
            Check("The cross-validated gain in log-likelihood", "choice.table.gain", "gain"),
            Check(
                "The best strength, and its fit",
                "choice.best.lam, choice.fit.params",
                "c(lams[best], shrunk(lams[best]) / s)",
            ),
            Check(
                "The strongest within one standard error",
                "choice.one_se.lam",
                "max(lams[gain >= gain[best] - 2 * sd(gains[, best])])",
            ),
        ],
    ),
    Case(
        title="Penalties, against lifelines",
        data="rossi",
        source=LIFELINES,
        difference="lifelines' penalizer is our lam divided by the number of rows.",
        ours="""
            def fit(penalty, wexp='wexp'):
                formula = f'Surv(week, arrest) ~ fin + age + race + {wexp} + mar + paro + prio'
                return sc.cox(formula, d, method='efron', penalty=penalty)
            ridge = fit(sc.Ridge(0.1 * 432))
        """,
        theirs="""
            from lifelines import CoxPHFitter
            def fit(penalizer, l1_ratio=0.0, **options):
                fitter = CoxPHFitter(penalizer=penalizer, l1_ratio=l1_ratio)
                return fitter.fit(d, 'week', 'arrest', **options)
            tight = {'precision': 1e-12, 'r_precision': 1e-14}
            ridge = fit(0.1, fit_options=tight)
        """,
        checks=[
            Check(
                "Ridge coefficients and covariance",
                "ridge.params, ridge.cov_params()",
                "ridge.params_, ridge.variance_matrix_",
            ),
            Check(
                "Ridge with strata",
                "fit(sc.Ridge(0.1 * 432), 'strata(wexp)').params",
                "fit(0.1, strata='wexp', fit_options=tight).params_",
            ),
            Check(
                "A strength for each coefficient",
                "fit(sc.Ridge(432, factors=dict(fin=0, age=0.1, prio=2))).params",
                "fit(np.array([0, 0.1, 1, 1, 1, 1, 2]), fit_options=tight).params_",
            ),
            Check(
                "The elastic net",
                "fit(sc.ElasticNet(0.05 * 432, 0.5)).params",
                "fit(0.05, 0.5).params_",
                _SMOOTHED,
            ),
            Check(
                "The lasso",
                "fit(sc.ElasticNet(0.05 * 432, 1)).params",
                "fit(0.05, 1.0).params_",
                _SMOOTHED,
            ),
        ],
    ),
    Case(
        title="Firth's penalty",
        data="wine",
        source=WRITTEN_OUT,
        tolerance=NUMERICAL,
        difference="No reference package has it, so the penalised likelihood is written out.",
        ours="d['top'], d['event'] = d.y == 5, 1",
        theirs="""
            X <- cbind(1, d$x1, d$x2)
            logistic <- function(b) {
              p <- drop(plogis(X %*% b))
              sum(dbinom(d$y == 5, 1, p, TRUE)) + log(det(crossprod(X, p * (1 - p) * X))) / 2
            }
            partial <- function(b) {
              f <- coxph(Surv(y) ~ x1 + x2, d, init = b, iter.max = 0)
              f$loglik[2] - log(det(f$var)) / 2
            }
        """,
        checks=[
            Check(
                "Logistic regression under separation",
                "sc.cpm('top ~ x1 + x2', d, penalty=sc.Firth()).params",
                "maximise(logistic, c(-3, 1, 1))[-1]",
            ),
            Check(
                "Without it, one estimate is infinite and the other takes its limit",
                "sc.cpm('top ~ x1 + x2', d).params",
                "c(Inf, coef(glm(y == 5 ~ x2, binomial, d[d$x1 == 1, ], epsilon = 1e-14))[2])",
                difference="glm stops at a large finite number. "
                "The limit is the fit to the warm wines alone.",
            ),
            Check(
                "Cox's model",
                "sc.cox('Surv(y, event) ~ x1 + x2', d, method='efron', penalty=sc.Firth()).params",
                "maximise(partial, coef(coxph(Surv(y) ~ x1 + x2, d)))",
            ),
        ],
    ),
]
