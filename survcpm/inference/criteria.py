"""Comparisons of fits by their log-likelihoods, and the p-value of any χ² test."""

import math
from typing import Any

import numpy as np

from survcpm.deferred import special


def aic(log_likelihood: float, n_parameters: float) -> float:
    """Akaike (1974)."""
    return 2 * (n_parameters - log_likelihood)


def bic(log_likelihood: float, n_parameters: float, n_rows: int) -> float:
    """Schwarz (1978)."""
    return n_parameters * math.log(n_rows) - 2 * log_likelihood


def ratio_test(log_likelihood: float, nested: float, df: int) -> tuple[float, float]:
    """The likelihood-ratio χ² against a model with `df` fewer parameters, and its p-value."""
    statistic = max(2 * (log_likelihood - nested), 0.0) if df else 0.0
    return statistic, float(chi_square_p(statistic, df))


def chi_square_p(statistic: Any, df: Any) -> Any:
    """The upper tail; NaN with no degrees of freedom, where there is no test."""
    known = np.where(df, df, np.nan) if isinstance(df, np.ndarray) else df or np.nan
    return special.chdtrc(known, statistic)
