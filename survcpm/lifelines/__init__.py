"""Run a lifelines script by changing its import to ``survcpm.lifelines``.

The names, arguments and tables are lifelines'; the numbers come from survcpm, and a fitter's
`native_` is survcpm's own result. docs/from-lifelines.md lists every difference.
"""

from importlib import import_module
from types import ModuleType

from survcpm.lifelines.regression.aft import (
    LogLogisticAFTFitter,
    LogNormalAFTFitter,
    WeibullAFTFitter,
)
from survcpm.lifelines.regression.cox import CoxPHFitter
from survcpm.lifelines.regression.cox_time_varying import CoxTimeVaryingFitter
from survcpm.lifelines.unavailable import (
    AalenAdditiveFitter,
    BreslowFlemingHarringtonFitter,
    CRCSplineFitter,
    GeneralizedGammaFitter,
    GeneralizedGammaRegressionFitter,
    MixtureCureFitter,
    PiecewiseExponentialFitter,
    PiecewiseExponentialRegressionFitter,
    SplineFitter,
)
from survcpm.lifelines.univariate.aalen_johansen import AalenJohansenFitter
from survcpm.lifelines.univariate.kaplan_meier import KaplanMeierFitter
from survcpm.lifelines.univariate.nelson_aalen import NelsonAalenFitter
from survcpm.lifelines.univariate.parametric import (
    ExponentialFitter,
    LogLogisticFitter,
    LogNormalFitter,
    WeibullFitter,
)

# Scripts test this to learn which interface they have.
__version__ = "0.30.3"

__all__ = [
    "AalenAdditiveFitter",
    "AalenJohansenFitter",
    "BreslowFlemingHarringtonFitter",
    "CRCSplineFitter",
    "CoxPHFitter",
    "CoxTimeVaryingFitter",
    "ExponentialFitter",
    "GeneralizedGammaFitter",
    "GeneralizedGammaRegressionFitter",
    "KaplanMeierFitter",
    "LogLogisticAFTFitter",
    "LogLogisticFitter",
    "LogNormalAFTFitter",
    "LogNormalFitter",
    "MixtureCureFitter",
    "NelsonAalenFitter",
    "PiecewiseExponentialFitter",
    "PiecewiseExponentialRegressionFitter",
    "SplineFitter",
    "WeibullAFTFitter",
    "WeibullFitter",
    "__version__",
]


def __getattr__(name: str) -> ModuleType:
    """Let ``lifelines.statistics.logrank_test`` follow a bare import, as it does in lifelines."""
    if name in ("calibration", "datasets", "fitters", "generate_datasets", "statistics", "utils"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
