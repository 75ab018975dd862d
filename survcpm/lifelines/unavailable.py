"""The names that import, and raise with the native alternative when they are called."""

from collections.abc import Callable
from typing import Any, NoReturn

from survcpm.lifelines.checks import not_offered

BY_AIC = (
    'Fit survcpm.aft("Surv(time, event) ~ 1", data, baseline="log" or survcpm.Spline(df)) under '
    "each link, and choose by AIC with survcpm.compare."
)
_REGRESSION = (
    "Use survcpm.cox for right censoring, or survcpm.aft with baseline=survcpm.Spline(df) for a "
    "smooth baseline or other censoring."
)


def refusing_function(name: str, alternative: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: Any, **keywords: Any) -> NoReturn:
        raise not_offered(name, alternative)

    return refuse


class _NotOffered:
    """A class, so that a script may still subclass it or name it in isinstance."""

    _alternative = BY_AIC

    def __new__(cls, *arguments: Any, **keywords: Any) -> "_NotOffered":
        raise not_offered(cls.__name__, cls._alternative)


class GeneralizedGammaFitter(_NotOffered):
    """Not offered."""


class SplineFitter(_NotOffered):
    """Not offered."""


class PiecewiseExponentialFitter(_NotOffered):
    """Not offered."""


class MixtureCureFitter(_NotOffered):
    """Not offered."""


class ParametricRegressionFitter(_NotOffered):
    """Not offered: the base of custom regressions."""

    _alternative = _REGRESSION


class CRCSplineFitter(ParametricRegressionFitter):
    """Not offered."""


class PiecewiseExponentialRegressionFitter(ParametricRegressionFitter):
    """Not offered."""


class GeneralizedGammaRegressionFitter(ParametricRegressionFitter):
    """Not offered."""


class AalenAdditiveFitter(_NotOffered):
    """Not offered."""

    _alternative = 'For effects that change, use survcpm.cox("Surv(start, stop, event) ~ ...").'


class BreslowFlemingHarringtonFitter(_NotOffered):
    """Not offered."""

    _alternative = (
        "Take exp(-H) of the Nelson-Aalen survcpm.kaplan_meier(...).cumulative_hazard(t)."
    )
