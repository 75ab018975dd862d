"""Harrell's C on a million rows with no ties, from unsorted arrays."""

from functools import partial

from survcpm.inference.concordance import concordance_of_scores
from validation.benchmarks.data import survival_data
from validation.benchmarks.harness import Job, Peer, RPeer, Scaling

ROWS = 1_000_000


def ours(data, error):
    found = concordance_of_scores(data["time"], data["x1"], data["event"], error=error)
    return [found.estimate, found.se][: 1 + error]


def rust(data, error):
    """Its lowest-level call, which is its fastest."""
    from survival import core

    outcome = core.SurvivalData(data["time"].to_numpy(), data["event"].to_numpy("int32"))
    scores = core.CovariateMatrix(data["x1"].to_numpy(), len(data), 1)
    found = core.concordancefit(outcome, scores, std_err=error, timefix=False)
    return [found.concordance[0], found.var[0][0] ** 0.5] if error else found.concordance


def lifelines(data):
    from lifelines.utils import concordance_index

    return [concordance_index(data["time"], data["x1"], data["event"])]


def peers(error):
    code = (
        f"f <- concordancefit(Surv(d$time, d$event), d$x1, std.err = {str(error).upper()}, "
        f"timefix = FALSE); c(f$concordance{', sqrt(f$var)' * error})"
    )
    return [
        Peer("survival (Rust)", "survival", partial(rust, error=error)),
        RPeer("R concordance", "survival", code),
        *([] if error else [Peer("lifelines", "lifelines", lifelines)]),
    ]


JOBS = [
    *(
        Job(
            f"concordance{' with its error' * error}, 1,000,000 rows",
            partial(survival_data, ROWS, 1),
            partial(ours, error=error),
            peers(error),
            least=2,
            floor=1e-6,
        )
        for error in (True, False)
    ),
    Scaling(
        "concordance with its error",
        partial(survival_data, p=1),
        partial(ours, error=True),
        (ROWS // 10, ROWS),
    ),
]
