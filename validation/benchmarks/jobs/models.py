"""Regressions of other kinds: binary, ordinal, tobit, splines, weights, and their comparison."""

import numpy as np

import survcpm as sc
from validation.benchmarks.cases import RIGHT, SURVIVAL, cases, cohort
from validation.benchmarks.data import covariates
from validation.benchmarks.harness import Peer, RPeer
from validation.benchmarks.jobs.methods import rust
from validation.benchmarks.peers import estimates, rust_coxph

X = covariates(5)
LINKS = ("logit", "probit", "loglog", "cloglog", "cauchit")
LIMIT = -1.0


def statsmodels_binary(model):
    def call(data):
        import statsmodels.api as sm

        x = np.column_stack([np.ones(len(data)), data[X]])
        fit = getattr(sm, model)(data["good"].to_numpy(), x).fit(disp=False)
        return [fit.params[1:], fit.bse[1:]]

    return Peer(f"statsmodels {model}", "statsmodels.api", call)


def scikit_learn_logistic(data):
    """It has no standard errors, so it is timed only."""
    from sklearn.linear_model import LogisticRegression

    LogisticRegression(C=np.inf).fit(data[X].to_numpy(), data["good"].to_numpy())


def nextstat_logistic(data):
    from nextstat.glm import logistic

    fit = logistic.fit(data[X].to_numpy().tolist(), data["good"].tolist())
    return [fit.coef[1:], fit.standard_errors[1:]]


def assays(n):
    """`seen` is `y` as a laboratory reports it. The peers get numbers and flags."""
    data = cohort(n).round({"y": 2})
    return data.assign(value=data["y"].clip(LIMIT), detected=(data["y"] >= LIMIT).astype(int))


def as_reported(data):
    return data.assign(seen=np.where(data["detected"], data["value"].astype(str), f"<{LIMIT}"))


def survreg(formula, dist):
    def call(r, data):
        fit = r.survreg(formula, data, dist=dist)
        return [r.coef(fit)[1:6], np.sqrt(np.diag(r.vcov(fit)))[1:6]]

    return rust(call)


def slopes(fit):
    return fit.location_scale().to_numpy()[1:-1].T


def tobit(left):
    return lambda data: slopes(sc.cpm(f"{left} ~ {RIGHT}", data, link="probit", baseline="linear"))


def efron(formula, **options):
    return lambda data: sc.cox(formula, data, method="efron", **options)


def rust_weighted(r, data):
    fit = r.coxph(SURVIVAL, data, weights=data["w"].to_numpy())
    return [r.coef(fit), np.sqrt(np.diag(r.vcov(fit)))]


def lifelines_spline(data):
    """Its knots are others, so it is timed only."""
    from lifelines import CoxPHFitter

    fitter = CoxPHFitter(baseline_estimation_method="spline", n_baseline_knots=4)
    fitter.fit(data[[*X, "time", "event"]], "time", "event")


def nested(fit):
    return lambda data: [fit(formula, data) for formula in ("Surv(time, event) ~ x1", SURVIVAL)]


def rust_nested(r, data):
    return nested(r.coxph)(data)


def by_period(r, data):
    """Its own coefficients are each period's contrasts with the first, so it is timed only."""
    split = r.survSplit(SURVIVAL, data, cut=[0.5], episode="period", start="start")
    split["late"] = (np.array(split["period"]) == 2) * np.array(split["x1"])
    r.vcov(r.coxph(f"Surv(start, time, event) ~ {RIGHT} + late", split))


def elastic_net(data):
    penalty = sc.ElasticNet(0.01 * len(data), 0.5)
    return sc.cox(SURVIVAL, data, method="breslow", penalty=penalty).params


def coxnet(data):
    """It does not scale the columns, and takes its strength for each row."""
    from sksurv.linear_model import CoxnetSurvivalAnalysis
    from sksurv.util import Surv

    x = data[X].to_numpy()
    scales = x.std(axis=0, ddof=1)
    model = CoxnetSurvivalAnalysis(l1_ratio=0.5, alphas=[0.01], tol=1e-13)
    return model.fit(x / scales, Surv.from_dataframe("event", "time", data)).coef_[:, 0] / scales


R_LINKS = f"""sapply(c("logistic", "probit", "loglog", "cloglog", "cauchit"), function(link)
    deviance(orm(grade ~ {RIGHT}, data = d, family = link))[2])"""
R_PATH = """cv.glmnet(x, survival::Surv(d$time, d$event), family = "cox", nfolds = 5); NULL"""
LEFT_CENSORED = f"Surv(value, detected, type='left') ~ {RIGHT}"
RCS = "Surv(time, event) ~ rcs(x1, 4) + rcs(x2, 4)"
DELAYED = f"Surv(entry, time, event) ~ {RIGHT}"

JOBS = [
    *cases(
        "cpm, a binary outcome",
        lambda data: estimates(sc.cpm(f"good ~ {RIGHT}", data)),
        statsmodels_binary("Logit"),
        Peer("scikit-learn", "sklearn.linear_model", scikit_learn_logistic),
        Peer("nextstat", "nextstat", nextstat_logistic, tolerance=1e-3),
    ),
    *cases(
        "cpm, a binary outcome, probit",
        lambda data: estimates(sc.cpm(f"good ~ {RIGHT}", data, link="probit")),
        statsmodels_binary("Probit"),
    ),
    *cases(
        "cpm, tobit from an Assay of texts",
        tobit("Assay(seen)"),
        survreg(LEFT_CENSORED, "gaussian"),
        data=assays,
        prepare=as_reported,
    ),
    *cases(
        "aft, Weibull",
        lambda data: slopes(sc.aft(SURVIVAL, data, link="loglog", baseline="log")),
        survreg(SURVIVAL, "weibull"),
    ),
    *cases(
        "aft, log-logistic",
        lambda data: slopes(sc.aft(SURVIVAL, data, link="logit", baseline="log")),
        survreg(SURVIVAL, "loglogistic"),
    ),
    *cases(
        "aft, a Spline baseline",
        lambda data: estimates(sc.aft(SURVIVAL, data, link="loglog", baseline=sc.Spline(3))),
        Peer("lifelines", "lifelines", lifelines_spline),
    ),
    *cases(
        "cox, Efron, weights",
        lambda data: estimates(efron(SURVIVAL, weights="w")(data)),
        rust(rust_weighted),
    ),
    *cases(
        "cox, Efron, delayed entry",
        lambda data: estimates(efron(DELAYED)(data)),
        rust_coxph(DELAYED),
    ),
    *cases(
        "cox, Efron, two natural splines",
        lambda data: efron(RCS)(data).bse,
        RPeer("R cph", "rms", f"sqrt(diag(vcov(cph({RCS}, d, eps = 1e-8))))"),
    ),
    *cases(
        "cox, Efron, two B-splines",
        lambda data: efron("Surv(time, event) ~ bs(x1, 5) + bs(x2, 5)")(data).llf,
        RPeer(
            "R coxph",
            "survival",
            "coxph(Surv(time, event) ~ splines::bs(x1, 5) + splines::bs(x2, 5), d)$loglik[2]",
        ),
    ),
    *cases(
        "Cox fits: compare",
        lambda fits: sc.compare(*fits)["statistic"][1],
        rust(lambda r, fits: r.anova(*fits).rows[1].chisq, rust_nested),
        renew=nested(lambda formula, data: efron(formula)(data)),
    ),
    *cases(
        "compare_links, 5 levels",
        lambda data: sc.compare_links(f"grade ~ {RIGHT}", data)["deviance"][list(LINKS)],
        RPeer("R orm", "rms", R_LINKS),
    ),
    *cases(
        "cox and its effects_by_period",
        lambda data: efron(SURVIVAL)(data).effects_by_period([0.5], "x1")["estimate"],
        rust(by_period),
    ),
    *cases(
        "cox, one ElasticNet",
        elastic_net,
        Peer("scikit-survival Coxnet", "sksurv.linear_model", coxnet),
        tolerance=1e-4,
    ),
    *cases(
        "choose_penalty, lasso Cox, 5 folds",
        lambda data: sc.choose_penalty(SURVIVAL, data, folds=5, method="breslow").fit.params,
        RPeer("R cv.glmnet", "glmnet", R_PATH, prepare='x <- as.matrix(d[paste0("x", 1:5)])'),
        sizes=(2_000,),
    ),
]
