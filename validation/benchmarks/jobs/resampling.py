"""A fit and its validation by 200 resamples, against rms. The apparent indexes must agree."""

from functools import partial

import survcpm as sc
from validation.benchmarks.data import right_side, survival_data
from validation.benchmarks.harness import Job, RPeer, Scaling

FORMULA = f"Surv(time, event) ~ {right_side(8)}"
RMS = RPeer(
    "rms::validate",
    "rms",
    f"v <- validate(cph({FORMULA}, d, x = TRUE, y = TRUE), B = 200); v[c('Dxy', 'R2'), 1]",
)


def ours(data, method):
    apparent = sc.cox(FORMULA, data, method=method).validate(200)["apparent"]
    return [2 * apparent["concordance"] - 1, apparent["r2"]]


JOBS = [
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
