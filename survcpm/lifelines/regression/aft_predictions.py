"""The predictions of the accelerated failure time fitters."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.inference.location_scale import LocationScale
from survcpm.inference.log_location import LogLocation
from survcpm.lifelines.checks import not_offered
from survcpm.lifelines.regression.arguments import read_given, read_levels, read_times
from survcpm.lifelines.regression.fitter import RegressionFitter
from survcpm.results.location_scale import straight_form


def refuse_ancillary(ancillary: Any) -> None:
    if ancillary is not None and ancillary is not False:
        raise not_offered(
            "covariates on the shape (ancillary, model_ancillary)",
            "In survcpm.aft(..., baseline='log'), strata(group) gives each group its own shape.",
        )


class AFTPredictions(RegressionFitter):
    """With `conditional_after`, time counts from each row's value, which it has survived."""

    @property
    @abstractmethod
    def timeline(self) -> Floats: ...

    def predict_survival_function(
        self, df: Any, times: Any = None, conditional_after: Any = None, ancillary: Any = None
    ) -> pd.DataFrame:
        """Times by rows of `df`."""
        return self._curves("survival", df, ancillary, times, conditional_after)

    def predict_cumulative_hazard(
        self, df: Any, ancillary: Any = None, times: Any = None, conditional_after: Any = None
    ) -> pd.DataFrame:
        return self._curves("cumulative_hazard", df, ancillary, times, conditional_after)

    def predict_hazard(
        self, df: Any, ancillary: Any = None, times: Any = None, conditional_after: Any = None
    ) -> pd.DataFrame:
        return self._curves("hazard", df, ancillary, times, conditional_after)

    @np.errstate(all="ignore")
    def predict_percentile(
        self, df: Any, ancillary: Any = None, p: Any = 0.5, conditional_after: Any = None
    ) -> "pd.Series[float]":
        """The time at which survival falls to p, which may be one level for each row."""
        refuse_ancillary(ancillary)
        x, index = self._encode(df)
        model, given = self._model_of(x), read_given(conditional_after, len(index))
        return pd.Series(model.time_at(read_levels(p, len(index)), given), index, copy=False)

    def predict_median(
        self, df: Any, *, ancillary: Any = None, conditional_after: Any = None
    ) -> "pd.Series[float]":
        return self.predict_percentile(df, ancillary=ancillary, conditional_after=conditional_after)

    @np.errstate(all="ignore")
    def predict_expectation(self, df: Any, ancillary: Any = None) -> "pd.Series[float]":
        """The mean lifetime; infinite for a log-logistic tail that is too heavy to have one."""
        refuse_ancillary(ancillary)
        x, index = self._encode(df)
        return pd.Series(self._model_of(x).mean(), index, copy=False)

    @property
    @np.errstate(all="ignore")
    def median_survival_time_(self) -> float:
        """That of a row with the covariates' medians."""
        return self._central_model.time_at(np.array([0.5]))[0]

    @property
    @np.errstate(all="ignore")
    def mean_survival_time_(self) -> float:
        """That of a row with the covariates' medians."""
        return self._central_model.mean()[0]

    @cached_property
    def _central_model(self) -> LogLocation:
        return self._model_of(self._encode(pd.Series(self._record.central_row(), dtype=object))[0])

    @cached_property
    def _form(self) -> LocationScale:
        form = straight_form(self._record.fitted)
        assert form is not None
        return form

    def _model_of(self, x: Floats) -> LogLocation:
        return LogLocation.of(self._form, x)

    def _curves(self, kind: str, df: Any, ancillary: Any, times: Any, given: Any) -> pd.DataFrame:
        refuse_ancillary(ancillary)
        x, index = self._encode(df, named=True)
        model, given = self._model_of(x), read_given(given, len(index))
        times = read_times(self.timeline if times is None else times)
        return pd.DataFrame(model.table(kind, times, given).T, times, index, copy=False)
