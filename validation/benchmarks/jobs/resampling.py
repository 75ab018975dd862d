"""Resampling, against rms. The resamples differ, so only apparent indexes are compared."""

from functools import partial

import survcpm as sc
from validation.benchmarks.cases import RIGHT, SURVIVAL, cases
from validation.benchmarks.data import covariates, right_side, survival_data
from validation.benchmarks.harness import Job, RPeer, Scaling
from validation.benchmarks.jobs.methods import timed_only

FORMULA = f"Surv(time, event) ~ {right_side(8)}"
RMS = RPeer(
    "rms::validate",
    "rms",
    f"v <- validate(cph({FORMULA}, d, x = TRUE, y = TRUE), B = 200); v[c('Dxy', 'R2'), 1]",
)


def ours(data, method):
    apparent = sc.cox(FORMULA, data, method=method).validate(200)["apparent"]
    return [2 * apparent["concordance"] - 1, apparent["r2"]]


# Our fit, and the call of rms that makes its own.
FITS = {
    "Cox": (
        partial(sc.cox, SURVIVAL, method="efron"),
        f"cph({SURVIVAL}, surv = TRUE, time.inc = 1",
    ),
    "Weibull": (partial(sc.aft, SURVIVAL, link="loglog", baseline="log"), f"psm({SURVIVAL}"),
    "binary cpm": (partial(sc.cpm, f"good ~ {RIGHT}"), f"lrm(good ~ {RIGHT}"),
    "5-level cpm": (partial(sc.cpm, f"grade ~ {RIGHT}"), f"orm(grade ~ {RIGHT}"),
    "continuous cpm": (partial(sc.cpm, f"y ~ {RIGHT}"), f"orm(y ~ {RIGHT}"),
}


def resampled(model, name, ours, code, **options):
    fit, theirs = FITS[model]
    peer = RPeer("R rms", "rms", code, prepare=f"f <- {theirs}, data = d, x = TRUE, y = TRUE)")
    name = f"{model} fit: {name}, 20 resamples"
    # With an intercept for each row, rms needs memory for the square of their number.
    sizes = (2_000,) if model == "continuous cpm" else (2_000, 20_000)
    return cases(name, ours, peer, renew=fit, sizes=sizes, **options)


def bootstrap(fit):
    found = fit.bootstrap(20)
    timed_only([found.params, found.bse, found.conf_int(), found.cov_params()])


def bootstrap_prediction(fit):
    fit.bootstrap(20).predict(dict.fromkeys(covariates(5), (0.0, 1.0))).exceedance(2)


def apparent_dxy(fit):
    return 2 * fit.validate(20).loc["concordance", "apparent"] - 1


def calibrate(at):
    return lambda fit: timed_only(fit.calibrate(at, 20).curve)


BOOTCOV = "bootcov(f, B = 20); NULL"
# Every refit of bootcov fails for this model, so the loop is written out.
SURVREG = f"""for (b in 1:20) survival::survreg({SURVIVAL}, d[sample(nrow(d), replace = TRUE), ])"""
PREDICT = "predict(bootcov(f, B = 20), d[1:2, ], kint = 2, se.fit = TRUE); NULL"
DXY = "validate(f, B = 20)['Dxy', 1]"

JOBS = [
    *(
        job
        for model in FITS
        for job in resampled(
            model, "bootstrap", bootstrap, SURVREG if model == "Weibull" else BOOTCOV
        )
    ),
    *(
        job
        for model in FITS
        for job in resampled(model, "validate", apparent_dxy, DXY, tolerance=0.01)
    ),
    *resampled("5-level cpm", "bootstrap and predict", bootstrap_prediction, PREDICT),
    *resampled("binary cpm", "calibrate", calibrate(1), "calibrate(f, B = 20); NULL"),
    *resampled("Cox", "calibrate", calibrate(1), "calibrate(f, u = 1, B = 20); NULL"),
    *(
        Job(
            f"validate, cox by method={method!r}, 1,000 × 8, 200 resamples",
            partial(survival_data, 1000, 8),
            partial(ours, method=method),
            [RMS],
            least=20,
            # cph stops at eps = 1e-4; the full likelihood is close to its own, but not the same.
            tolerance=1e-3 if method == "efron" else 0.01,
        )
        for method in ("efron", "full")
    ),
    Scaling(
        "validate, 200 resamples",
        partial(survival_data, p=8),
        partial(ours, method="efron"),
        (2_000, 20_000),
    ),
]
