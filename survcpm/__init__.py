"""Survival analysis and ordinal regression from one model: P(Y ≥ y | x) = F(α_y + xβ)."""

from survcpm import datasets
from survcpm.errors import (
    ConvergenceError,
    DataError,
    DroppedRowsWarning,
    FormulaError,
    InfiniteEstimateWarning,
)
from survcpm.models.nonparametric import ecdf, kaplan_meier
from survcpm.models.regression import aft, cox, cpm
from survcpm.results.distributions import Distributions
from survcpm.results.fit import Fit

__version__ = "0.1.0"

__all__ = [
    "ConvergenceError",
    "DataError",
    "Distributions",
    "DroppedRowsWarning",
    "Fit",
    "FormulaError",
    "InfiniteEstimateWarning",
    "aft",
    "cox",
    "cpm",
    "datasets",
    "ecdf",
    "kaplan_meier",
]
