"""What every fitter has: a level, a label and a one-line description."""

from functools import cached_property
from typing import Any

import numpy as np

from survcpm.lifelines.checks import check_alpha


class BaseFitter:
    """The base of all fitters. A fit sets `weights` and `event_observed`, which `repr` counts."""

    weights: Any
    event_observed: Any
    _censoring = "right"

    def __init__(self, alpha: float = 0.05, label: str | None = None) -> None:
        self.alpha = check_alpha(alpha)
        self._label = label

    @property
    def label(self) -> str | None:
        """The name of the estimate in tables and legends."""
        return self._label

    def _forget(self, *others: str) -> None:
        """Drop the tables of the last fit, and these other attributes."""
        for name in list(vars(self)):
            if name in others or isinstance(getattr(type(self), name, None), cached_property):
                del vars(self)[name]

    def __repr__(self) -> str:
        name = f"lifelines.{type(self).__name__}"
        if not hasattr(self, "event_observed"):
            return f"<{name}>"
        named = f'{name}:"{self._label}",' if self._label else f"{name}:"
        weights = np.asarray(self.weights)
        censored = weights[np.asarray(self.event_observed) == 0].sum()
        return (
            f"<{named} fitted with {weights.sum():g} total observations, "
            f"{censored:g} {self._censoring}-censored observations>"
        )
