"""Survival analysis and ordinal regression from one model: P(Y ≥ y | x) = F(α_y + xβ)."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from survcpm import datasets
    from survcpm.errors import (
        ConvergenceError,
        DataError,
        DroppedRowsWarning,
        FormulaError,
        InfiniteEstimateWarning,
        ResamplingWarning,
    )
    from survcpm.inputs.overrides import with_overrides
    from survcpm.inputs.prior import Prior
    from survcpm.models.classical import (
        anova,
        chi_square,
        kruskal_wallis,
        rank_difference,
        t_test,
        wilcoxon,
    )
    from survcpm.models.comparison import compare, compare_links
    from survcpm.models.competing import cumulative_incidence, gray_test
    from survcpm.models.fine_gray import fine_gray
    from survcpm.models.loading import load
    from survcpm.models.logrank import logrank
    from survcpm.models.nonparametric import ecdf, kaplan_meier
    from survcpm.models.parametric_baseline import Spline
    from survcpm.models.penalties import ElasticNet, Firth, Ridge
    from survcpm.models.penalty_path import choose_penalty, penalty_path
    from survcpm.models.rates import event_rates
    from survcpm.models.regression import aft, cox, cpm
    from survcpm.models.turnbull import turnbull
    from survcpm.report import TrialReport, trial_report
    from survcpm.results.bootstrap import Bootstrap
    from survcpm.results.classical import ClassicalTest
    from survcpm.results.distributions import Distributions
    from survcpm.results.fit import Fit
    from survcpm.results.posterior import Posterior
    from survcpm.results.validation import Calibration

__version__ = "0.1.0"

__all__ = [
    "Bootstrap",
    "Calibration",
    "ClassicalTest",
    "ConvergenceError",
    "DataError",
    "Distributions",
    "DroppedRowsWarning",
    "ElasticNet",
    "Firth",
    "Fit",
    "FormulaError",
    "InfiniteEstimateWarning",
    "Posterior",
    "Prior",
    "ResamplingWarning",
    "Ridge",
    "Spline",
    "TrialReport",
    "aft",
    "anova",
    "chi_square",
    "choose_penalty",
    "compare",
    "compare_links",
    "cox",
    "cpm",
    "cumulative_incidence",
    "datasets",
    "ecdf",
    "event_rates",
    "fine_gray",
    "gray_test",
    "kaplan_meier",
    "kruskal_wallis",
    "load",
    "logrank",
    "penalty_path",
    "rank_difference",
    "t_test",
    "trial_report",
    "turnbull",
    "wilcoxon",
    "with_overrides",
]


# Imported on first use: a script needs few of them, and `survcpm --help` none.
_LATER = {
    "errors": (
        "ConvergenceError",
        "DataError",
        "DroppedRowsWarning",
        "FormulaError",
        "InfiniteEstimateWarning",
        "ResamplingWarning",
    ),
    "inputs.overrides": ("with_overrides",),
    "inputs.prior": ("Prior",),
    "models.classical": (
        "anova",
        "chi_square",
        "kruskal_wallis",
        "rank_difference",
        "t_test",
        "wilcoxon",
    ),
    "models.comparison": ("compare", "compare_links"),
    "models.competing": ("cumulative_incidence", "gray_test"),
    "models.fine_gray": ("fine_gray",),
    "models.loading": ("load",),
    "models.logrank": ("logrank",),
    "models.nonparametric": ("ecdf", "kaplan_meier"),
    "models.parametric_baseline": ("Spline",),
    "models.penalties": ("ElasticNet", "Firth", "Ridge"),
    "models.penalty_path": ("choose_penalty", "penalty_path"),
    "models.rates": ("event_rates",),
    "models.regression": ("aft", "cox", "cpm"),
    "models.turnbull": ("turnbull",),
    "results.classical": ("ClassicalTest",),
    "report": ("TrialReport", "trial_report"),
    "results.bootstrap": ("Bootstrap",),
    "results.distributions": ("Distributions",),
    "results.fit": ("Fit",),
    "results.posterior": ("Posterior",),
    "results.validation": ("Calibration",),
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # A type checker would otherwise accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name == "datasets":
            return import_module("survcpm.datasets")
        for module, names in _LATER.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"survcpm.{module}"), name))
        raise AttributeError(f"module 'survcpm' has no attribute {name!r}")
