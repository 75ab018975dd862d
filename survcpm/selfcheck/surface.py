"""The public functions and methods, and why some of them have no check."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

_MODULES = {
    "survcpm": "",
    "survcpm.lifelines": "lifelines.",
    "survcpm.lifelines.statistics": "lifelines.statistics.",
    "survcpm.lifelines.utils": "lifelines.utils.",
    "survcpm.sklearn": "sklearn.",
}
# Results whose every member is listed. The adapters' classes are listed whole.
_RESULTS = {
    "Fit": "survcpm.results.fit",
    "Distributions": "survcpm.results.distributions",
    "ClassicalTest": "survcpm.results.classical",
    "PenaltyPath": "survcpm.results.penalty_path",
    "PenaltyChoice": "survcpm.results.penalty_path",
    "Bootstrap": "survcpm.results.bootstrap",
    "Calibration": "survcpm.results.validation",
    "Posterior": "survcpm.results.posterior",
    "TrialReport": "survcpm.report",
}
_UNCHECKED = {
    "It draws, prints or writes numbers that come from other methods.": (
        "*.plot *.plot_* *.summary TrialReport.to_html TrialReport.save Posterior.to_arviz"
    ),
    "A label or a container: it computes nothing.": (
        "Fit.formula Fit.link Fit.method Distributions.groups ClassicalTest.name "
        "ClassicalTest.symbol PenaltyChoice.path PenaltyChoice.folds "
        "Calibration.event Posterior.benefit Posterior.prior *.seed "
        "lifelines.statistics.StatisticalResult sklearn.StepFunction"
    ),
    "It describes one run's random draws, which no other software can repeat.": (
        "*.failures Bootstrap.n_failed Calibration.mean_error Calibration.error_90 "
        "Posterior.diagnostics Posterior.divergences"
    ),
    "An exception or a warning.": "*Error *Warning",
    "The data that the checks use.": "datasets",
    "Not offered: it raises an error that names what to use.": (
        "lifelines.AalenAdditiveFitter lifelines.BreslowFlemingHarringtonFitter "
        "lifelines.*SplineFitter lifelines.GeneralizedGamma* lifelines.MixtureCureFitter "
        "lifelines.PiecewiseExponential* lifelines.utils.find_best_parametric_model"
    ),
}


@cache
def _result_classes() -> dict[str, type]:
    return {name: getattr(import_module(module), name) for name, module in _RESULTS.items()}


def public_names() -> list[str]:
    names = []
    for module, prefix in _MODULES.items():
        try:
            exported = import_module(module).__all__
        except ImportError:  # scikit-learn is optional.
            continue
        names += [prefix + name for name in exported if name[0] != "_" and name not in _RESULTS]
        if not prefix:
            for owner, result in _result_classes().items():
                members = {*dir(result), *getattr(result, "__dataclass_fields__", ())}
                names += [f"{owner}.{name}" for name in sorted(members) if name[0] != "_"]
    return names


def public_names_read(reads: Iterable[tuple[Any, str]]) -> set[str]:
    """Name the attributes that a check read, as `public_names` does."""
    names = set()
    for owner, name in reads:
        if isinstance(owner, ModuleType) and owner.__name__ in _MODULES:
            names.add(_MODULES[owner.__name__] + name)
        names |= {f"{k}.{name}" for k, kind in _result_classes().items() if isinstance(owner, kind)}
    return names


def reason_unchecked(name: str) -> str:
    for reason, patterns in _UNCHECKED.items():
        if any(fnmatchcase(name, pattern) for pattern in patterns.split()):
            return reason
    return ""
