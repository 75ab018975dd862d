"""The fitters' base classes, and lifelines' module for each fitter, such as `coxph_fitter`."""

import sys
from types import ModuleType

import survcpm.lifelines as package
from survcpm.lifelines.base import BaseFitter
from survcpm.lifelines.regression.fitter import RegressionFitter
from survcpm.lifelines.unavailable import ParametricRegressionFitter
from survcpm.lifelines.univariate.fitter import UnivariateFitter
from survcpm.lifelines.univariate.parametric import ParametricUnivariateFitter

__all__ = [
    "BaseFitter",
    "KnownModelParametricUnivariateFitter",
    "NonParametricUnivariateFitter",
    "ParametericAFTRegressionFitter",
    "ParametricRegressionFitter",
    "ParametricUnivariateFitter",
    "RegressionFitter",
    "UnivariateFitter",
]

KnownModelParametricUnivariateFitter = ParametricUnivariateFitter
NonParametricUnivariateFitter = UnivariateFitter
ParametericAFTRegressionFitter = ParametricRegressionFitter  # lifelines' spelling

_MODULES = {
    "aalen_additive_fitter": "AalenAdditiveFitter",
    "aalen_johansen_fitter": "AalenJohansenFitter",
    "breslow_fleming_harrington_fitter": "BreslowFlemingHarringtonFitter",
    "cox_time_varying_fitter": "CoxTimeVaryingFitter",
    "coxph_fitter": "CoxPHFitter",
    "crc_spline_fitter": "CRCSplineFitter",
    "exponential_fitter": "ExponentialFitter",
    "generalized_gamma_fitter": "GeneralizedGammaFitter",
    "generalized_gamma_regression_fitter": "GeneralizedGammaRegressionFitter",
    "kaplan_meier_fitter": "KaplanMeierFitter",
    "log_logistic_aft_fitter": "LogLogisticAFTFitter",
    "log_logistic_fitter": "LogLogisticFitter",
    "log_normal_aft_fitter": "LogNormalAFTFitter",
    "log_normal_fitter": "LogNormalFitter",
    "mixture_cure_fitter": "MixtureCureFitter",
    "nelson_aalen_fitter": "NelsonAalenFitter",
    "piecewise_exponential_fitter": "PiecewiseExponentialFitter",
    "piecewise_exponential_regression_fitter": "PiecewiseExponentialRegressionFitter",
    "spline_fitter": "SplineFitter",
    "weibull_aft_fitter": "WeibullAFTFitter",
    "weibull_fitter": "WeibullFitter",
}

# Each would be a file of one import, so they are registered from the table.
for _name, _fitter in _MODULES.items():
    _module = ModuleType(f"{__name__}.{_name}", f"The home of {_fitter} in lifelines.")
    setattr(_module, _fitter, getattr(package, _fitter))
    sys.modules[_module.__name__] = globals()[_name] = _module
