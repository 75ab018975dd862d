"""More that is asked of a fit. Fitting is not timed, and each of our runs gets a new fit."""

import pickle
import tempfile
from pathlib import Path

import numpy as np

import survcpm as sc
from validation.benchmarks.cases import RIGHT, SURVIVAL, TIMES, cases, cohort
from validation.benchmarks.harness import Peer, RPeer, Scaling
from validation.benchmarks.jobs.methods import rust, timed_only

ARMS = f"{SURVIVAL} + arm"
SPLINE = "Surv(time, event) ~ rcs(x1, 4) + x2"
PATIENTS = cohort(100)
RMS = "dd <<- datadist(d[c('x1', 'x2')]); options(datadist = 'dd');"


def cox(formula):
    return lambda data: sc.cox(formula, data, method="efron")


def of_cox(name, ours, theirs, formula=SURVIVAL, **options):
    """`theirs` gets the Rust package, its fit and the data."""
    peer = rust(lambda r, made: theirs(r, *made), lambda r, data: (r.coxph(formula, data), data))
    return cases(f"Cox fit: {name}", ours, peer, renew=cox(formula), **options)


def of_cph(name, ours, code):
    peer = RPeer("R rms", "rms", code, prepare=f"{RMS} f <- cph({SPLINE}, d, eps = 1e-8)")
    return cases(f"Cox fit: {name}", ours, peer, renew=cox(SPLINE), tolerance=1e-4)


def of_cpm(name, ours, code, outcome="y", **options):
    formula = f"{outcome} ~ {RIGHT}"
    prepare = f"f <- orm({formula}, data = d, x = TRUE, y = TRUE)"
    peer = RPeer("R orm", "rms", code, prepare=prepare)

    def renew(data):
        return sc.cpm(formula, data), data

    return cases(f"cpm fit: {name}", lambda made: ours(*made), peer, renew=renew, **options)


def of_weibull(name, ours, theirs):
    def renew(data):
        return sc.aft(SURVIVAL, data, link="loglog", baseline="log"), data

    peer = rust(lambda r, made: theirs(r, *made), lambda r, data: (r.survreg(SURVIVAL, data), data))
    return cases(f"Weibull fit: {name}", lambda made: ours(*made), peer, renew=renew)


def rust_standardized(r, fit, data):
    """It averages a curve for each row, and gives no errors."""
    curves = [
        r.aggregate_survfit(r.survfit(fit, newdata=data.assign(arm=arm), se_fit=False))
        for arm in (0, 1)
    ]
    return [np.ravel(r.summary_survfit(curve, TIMES).surv) for curve in curves]


def limits_and_tests(fit):
    return [*fit.conf_int()["lower"], *fit.cov_params().iloc[0], *fit.pvalues]


def rust_limits_and_tests(r, fit):
    tests = (row["p"] for row in r.model_summary(fit)["coefficients"])
    return [*(row["lower"] for row in r.confint(fit)), *r.vcov(fit)[0], *tests]


def saved_and_loaded(save, load):
    def call(fit):
        with tempfile.TemporaryDirectory() as folder:
            save(fit, path := Path(folder) / "fit")
            return load(path)

    return call


def lifelines_fit(data):
    from lifelines import CoxPHFitter

    return CoxPHFitter().fit(data, "time", "event", formula=RIGHT)


PICKLED = saved_and_loaded(
    lambda fit, path: path.write_bytes(pickle.dumps(fit)),
    lambda path: pickle.loads(path.read_bytes()).params_,
)


def table_over_strata(data):
    sc.cox(f"{ARMS} + strata(site)", data).standardize("arm").table()


JOBS = [
    # The peer finds the covariance while it fits, and we when it is asked for: both fits count.
    *cases(
        "cox and its conf_int, cov_params and pvalues",
        lambda data: limits_and_tests(cox(SURVIVAL)(data)),
        rust(lambda r, data: rust_limits_and_tests(r, r.coxph(SURVIVAL, data))),
    ),
    *cases(
        "cox and its summary",
        lambda data: timed_only(str(cox(SURVIVAL)(data).summary())),
        rust(
            lambda r, data: timed_only(
                str(r.print_summary_coxph(r.model_summary(r.coxph(SURVIVAL, data))))
            )
        ),
    ),
    *of_cox(
        "score residuals",
        lambda fit: fit.residuals("score"),
        lambda r, fit, _: r.residuals(fit, type="score"),
    ),
    *of_cox(
        "median of 100 patients, with limits",
        lambda fit: fit.predict(PATIENTS).median().estimate,
        lambda r, fit, _: r.quantile(r.survfit(fit, newdata=PATIENTS), [0.5]).quantile,
    ),
    *of_cox(
        "rmst of 100 patients, with errors",
        lambda fit: fit.predict(PATIENTS).rmst(1.0).estimate,
        lambda r, fit, _: timed_only(
            r.summary_survfit(r.survfit(fit, newdata=PATIENTS), [1], rmean=1)
        ),
    ),
    *of_cox(
        "standardize",
        lambda fit: fit.standardize("arm").survival(TIMES).estimate,
        rust_standardized,
        ARMS,
        sizes=(2_000,),  # The peer needs rows × times of memory.
    ),
    *of_cph(
        "effects of a spline",
        lambda fit: fit.effects()["estimate"].iloc[0],
        "summary(f)[2, 'Effect']",
    ),
    *of_cph(
        "contrast",
        lambda fit: fit.contrast({"x1": 1}, {"x1": 0}).to_numpy()[0, :2],
        "k <- contrast(f, list(x1 = 1), list(x1 = 0)); c(k$Contrast, k$SE)",
    ),
    *of_cph(
        "partial_effect",
        lambda fit: timed_only(fit.partial_effect("x1")),
        f"{RMS} Predict(f, x1, ref.zero = TRUE); NULL",  # Both find the range of x1.
    ),
    *cases(
        "Cox fit: save and load",
        saved_and_loaded(lambda fit, path: fit.save(path), lambda p: sc.load(p).params),
        Peer("lifelines, by pickle", "lifelines", PICKLED, prepare=lifelines_fit),
        renew=cox(SURVIVAL),
        tolerance=1e-3,
    ),
    *cases(
        "cpm fit: profile limits, 5 levels",
        lambda fit: fit.conf_int(method="profile").T,
        RPeer(
            "R clm",
            "ordinal",
            "confint(f)",
            prepare=f"f <- clm(ordered(grade) ~ {RIGHT}, data = d)",
        ),
        renew=lambda data: sc.cpm(f"grade ~ {RIGHT}", data),
        tolerance=1e-3,  # clm interpolates its profile.
    ),
    *of_cpm(
        "probability residuals",
        lambda fit, _: fit.residuals("probability"),
        """a <- c(Inf, coef(f)[1:num.intercepts(f)], -Inf); k <- match(d$y, sort(unique(d$y)))
        eta <- f$x %*% tail(coef(f), 5); 1 - plogis(a[k] + eta) - plogis(a[k + 1] + eta)""",
        tolerance=1e-3,
    ),
    *of_cpm(
        "mean of 100 patients",
        lambda fit, data: fit.predict(data[:100]).mean(intervals=False).estimate,
        "Mean(f)(predict(f, d[1:100, ]))",
        tolerance=1e-3,
    ),
    *of_cpm(
        "quantile of 100 patients",
        lambda fit, data: timed_only(fit.predict(data[:100]).quantile(0.9, intervals=False)),
        "Quantile(f)(0.9, predict(f, d[1:100, ])); NULL",  # It interpolates.
    ),
    *of_cpm(
        "probability of each level, every row",
        lambda fit, data: fit.predict(data).probability(intervals=False).estimate,
        "t(predict(f, d, type = 'fitted.ind'))",
        "grade",
    ),
    *of_cpm(
        "exceedance, every row",
        lambda fit, data: fit.predict(data).exceedance(2, intervals=False).estimate,
        "plogis(predict(f, d, kint = 2))",
        "grade",
    ),
    *of_weibull(
        "median, every row, with errors",
        lambda fit, data: fit.predict(data).median().estimate,
        lambda r, fit, data: r.predict(fit, data, type="quantile", p=0.5, se_fit=True).fit,
    ),
    *of_weibull(
        "hazard, every row",
        lambda fit, data: fit.predict(data).hazard(1.0, intervals=False).estimate,
        lambda r, fit, data: (
            np.exp(-np.array(r.predict(fit, data, type="lp")) / fit.scale[0]) / fit.scale[0]
        ),
    ),
    Scaling(
        "standardize, a whole table over 20 strata",
        cohort,
        table_over_strata,
        (2_000, 20_000),
        most_time_ratio=14,
    ),
]
