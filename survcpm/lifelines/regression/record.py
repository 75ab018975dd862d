"""What a regression fitter keeps of its fit."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from survcpm.inference.estimate import Estimate
from survcpm.lifelines.regression.data import Observed
from survcpm.lifelines.regression.terms import Terms, native_name
from survcpm.results.fitted import Fitted


@dataclass(frozen=True, eq=False)
class Record:
    """One fit. `names` are lifelines' for the native coefficients at the places `order`."""

    fitted: Fitted
    observed: Observed
    terms: Terms
    names: list[Any]
    order: list[int]
    run_at: datetime

    @property
    def estimate(self) -> Estimate:
        return self.fitted.estimate

    def central_row(self, rows: Any = slice(None)) -> dict[Any, Any]:
        """Medians, cut to whole numbers in columns of them, and the commonest levels."""
        row: dict[Any, Any] = {}
        for label in self.terms.labels:
            values, kind = (
                self._data[native_name(label)][rows],
                self.terms.dtypes[label].kind,
            )
            if kind in "iu":
                row[label] = int(np.median(np.rint(values.astype(float))))
            elif kind == "f":
                row[label] = float(np.median(values.astype(float)))
            else:  # Numbers have been standardised and back, which leaves rounding to take away.
                codes, levels = pd.factorize(
                    values.round(9) if values.dtype.kind == "f" else values
                )
                row[label] = levels[np.bincount(codes).argmax()]
        return row

    @cached_property
    def _data(self) -> dict[str, Any]:
        return self.fitted.data()
