"""`Prior`: what is believed before the data, and its form on the standardised slopes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from survcpm.arrays import Floats
from survcpm.errors import DataError, FormulaError
from survcpm.inputs.encoder import Encoder
from survcpm.inputs.messages import name_values, suggest
from survcpm.inputs.settings import settings_contrast

Setting = Mapping[str, Any]


@dataclass(frozen=True)
class Prior:
    """The prior of `Fit.sample`. Means and standard deviations are on the scale of `params`.

    Parameters
    ----------
    coefficients
        Normal priors by name: ``{"arm[T.Drug]": (mean, sd)}``.
    contrasts
        Normal priors on setting a minus setting b, as in `Fit.contrast`: ``[(a, b, mean, sd)]``.
    scale
        For all that those leave open. One standard deviation of any column, or of any
        combination of columns, has a normal effect with mean 0 and this many times the spread of
        the link's distribution as its standard deviation.
    concentration
        The total of the Dirichlet prior on the outcome's cells at the mean covariates, in each
        stratum. It weighs as much as this many patients.
    """

    coefficients: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    contrasts: Sequence[tuple[Setting, Setting, float, float]] = ()
    scale: float = 2.5
    concentration: float = 3.0

    def __post_init__(self) -> None:
        for name in ("scale", "concentration"):
            if not _is_number(value := getattr(self, name)) or value <= 0:
                raise ValueError(f"{name}={value!r} is not a positive, finite number.")
        if not isinstance(self.coefficients, Mapping):
            raise TypeError("coefficients= takes a dict, such as {'arm[T.Drug]': (0, 0.5)}.")
        if not all(isinstance(c, tuple | list) and len(c) == 4 for c in self.contrasts):
            raise TypeError(
                "contrasts= takes a list of (a, b, mean, sd), such as "
                "[({'age': 70}, {'age': 50}, 0, 0.5)]."
            )
        normals = {name: _normal(name, pair) for name, pair in self.coefficients.items()}
        contrasts = [(a, b, *_normal(f"{a} - {b}", pair)) for a, b, *pair in self.contrasts]
        object.__setattr__(self, "coefficients", normals)
        object.__setattr__(self, "contrasts", tuple(contrasts))

    def stated(self) -> list[tuple[str, float, float]]:
        """The subject, mean and standard deviation of each normal prior that was given."""
        named = [(name, *pair) for name, pair in self.coefficients.items()]
        return named + [(f"{a} - {b}", mean, sd) for a, b, mean, sd in self.contrasts]

    def on_slopes(
        self, encoder: Encoder, units: Floats, moments: Floats, spread: float
    ) -> tuple[Floats, Floats]:
        """The precision of slopes, which times `units` are coefficients, and precision @ mean.

        `moments` is the covariance of the slopes' columns. What was stated has exactly its stated
        prior, and the rest has the default given that.
        """
        precision = moments / (self.scale * spread) ** 2
        if not (stated := self.stated()):
            return precision, np.zeros(len(units))
        rows = self._rows(encoder) * units
        sizes = np.linalg.norm(rows, axis=1)
        for count, (subject, *_) in enumerate(stated, 1):
            if not sizes[count - 1] or (
                np.linalg.matrix_rank(rows[:count] / sizes[:count, None], 1e-9) < count
            ):
                raise DataError(
                    f"The prior on {subject} has nothing left to describe: that quantity is 0, or "
                    "follows from those with a prior before it. Remove one of them."
                )
        means, sds = np.array([normal for _, *normal in stated]).T / sizes
        rows /= sizes[:, None]
        implied = rows @ np.linalg.solve(precision, rows.T)
        change = np.diag(sds**-2) - np.linalg.inv(implied)
        return precision + rows.T @ change @ rows, rows.T @ (means / sds**2)

    def _rows(self, encoder: Encoder) -> Floats:
        names = encoder.names
        for name in self.coefficients:
            if name not in names:
                raise FormulaError(
                    f"The prior names {name!r}, which is no coefficient of the model."
                    f"{suggest(str(name), names)} Those are: {name_values(names, 12) or 'none'}."
                )
        rows = [np.eye(len(names))[names.index(name)] for name in self.coefficients]
        return np.array(rows + [settings_contrast(encoder, a, b) for a, b, *_ in self.contrasts])


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _normal(subject: str, pair: Any) -> tuple[float, float]:
    if np.shape(pair) != (2,) or not all(map(_is_number, pair)) or pair[1] <= 0:
        raise ValueError(
            f"The prior on {subject} is {pair!r}: give (mean, sd), both finite and sd above 0."
        )
    return float(pair[0]), float(pair[1])
