"""scikit-learn estimators: `CPMRegressor` for an observed outcome, `CPMSurvival` for times."""

from typing import Any, Self

import numpy as np
import pandas as pd

try:
    from sklearn.base import BaseEstimator, RegressorMixin  # type: ignore[import-untyped]
    from sklearn.utils import validation  # type: ignore[import-untyped]
except ImportError as error:
    raise ImportError(
        "survcpm.sklearn needs scikit-learn 1.6 or later: pip install 'survcpm[sklearn]'."
    ) from error

from survcpm.arrays import Bools, Floats, Ints
from survcpm.errors import DataError
from survcpm.inference.held_out import held_out_concordance, predictor
from survcpm.inference.step_functions import StepFunction, step_functions, step_table
from survcpm.inputs.aliasing import independent_columns, varying_columns
from survcpm.inputs.messages import name_rows
from survcpm.inputs.outcome import Outcome
from survcpm.inputs.timeline import make_timeline
from survcpm.models.penalties import ElasticNet, checked_number
from survcpm.models.regression import aft, cox, cpm
from survcpm.results.distributions import Distributions
from survcpm.results.fit import Fit

__all__ = ["CPMRegressor", "CPMSurvival", "StepFunction"]


class _Estimator(BaseEstimator):  # type: ignore[misc]
    alpha: float
    l1_ratio: float
    native_: Fit

    def _fit(
        self,
        model: Any,
        left: str,
        outcome: dict[str, Any],
        x: Floats,
        weights: Any,
        **options: Any,
    ) -> None:
        """`left` is the formula's left side, with a {field} for each column of `outcome`."""
        penalised = checked_number("alpha", self.alpha) > 0
        weights = _checked_weights(weights, len(x))
        # A fold of a cross-validation often lacks a rare level, so this is no reason to stop.
        choose = varying_columns if penalised else independent_columns
        used = choose(x if weights is None else x[weights > 0])
        given = getattr(self, "feature_names_in_", [f"x{j}" for j in range(x.shape[1])])
        names = [given[j].replace("`", "'") for j in used]
        data = dict(zip(names, x.T[used], strict=True))
        own = {role: _unused_name(role, data) for role in (*outcome, "weight")}
        data |= {own[role]: values for role, values in outcome.items()}
        if weights is not None:
            data[own["weight"]] = weights
        self.native_ = model(
            f"{left.format(**own)} ~ {' + '.join(f'`{name}`' for name in names) or 1}",
            data,
            weights=None if weights is None else own["weight"],
            penalty=ElasticNet(self.alpha, self.l1_ratio) if penalised else None,
            **options,
        )
        self.used_features_: Ints = used
        fitted = self.native_._fitted
        self.coef_ = np.zeros(x.shape[1])
        self.coef_[used] = fitted.coefficients

    def _used(self, X: Any) -> Floats:
        validation.check_is_fitted(self, "native_")
        x = validation.validate_data(self, X, dtype=np.float64, reset=False)
        return x if len(self.used_features_) == x.shape[1] else x[:, self.used_features_]

    def _table(self, X: Any) -> dict[str, Floats]:
        x = self._used(X)
        names = self.native_._fitted.encoder.names
        return dict(zip(names, x.T, strict=True)) or {"row": np.zeros(len(x))}

    def predict_distribution(self, X: Any) -> Distributions:
        """The native prediction for each row, whose readouts come with confidence limits."""
        table = self._table(X)
        return self.native_.predict(table)

    def predict_quantile(self, X: Any, q: Any = 0.5) -> Floats:
        """Quantiles of the outcome: (rows,) for one q, else (rows, len(q)). NaN if not reached."""
        found = self.predict_distribution(X).quantile(q, intervals=False)["estimate"]
        table = found.to_numpy(copy=True).reshape(-1, np.size(q))
        return table[:, np.argsort(np.argsort(q))] if np.ndim(q) else table[:, 0]


class CPMRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """The cumulative probability model P(Y ≥ y | x) = F(α_y + xβ) for a numeric outcome.

    Parameters
    ----------
    link, baseline
        As in `survcpm.cpm`.
    alpha, l1_ratio
        The penalty ``ElasticNet(alpha, l1_ratio)``, which standardises the features itself.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        β: positive means a larger outcome. It is 0 for a feature that is not used.
    used_features_
        The positions of the features in the model. Constant ones are left out, and without a
        penalty so are those that earlier ones determine.
    native_ : Fit
    """

    def __init__(
        self,
        link: str = "logit",
        *,
        baseline: Any = "free",
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
    ) -> None:
        self.link, self.baseline, self.alpha, self.l1_ratio = link, baseline, alpha, l1_ratio

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A whole weight equals that many copies of the row."""
        x, y = validation.validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2
        )
        outcome = {"y": y.astype(float)}
        self._fit(cpm, "{y}", outcome, x, sample_weight, link=self.link, baseline=self.baseline)
        return self

    def predict(self, X: Any) -> Floats:
        """The mean of each row's fitted distribution."""
        return self.predict_distribution(X).mean(intervals=False)["estimate"].to_numpy(copy=True)


class CPMSurvival(_Estimator):
    """The same model for right-censored times, with the conventions of scikit-survival.

    Parameters
    ----------
    link, baseline
        As in `survcpm.aft`. The defaults give proportional hazards.
    method : {"full", "efron", "breslow"}
        As in `survcpm.cox`. "breslow" reproduces scikit-survival's ``CoxPHSurvivalAnalysis``.
    alpha, l1_ratio
        The penalty ``ElasticNet(alpha, l1_ratio)``, which standardises the features itself.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        -β: positive means higher risk. Under the loglog link these are log hazard ratios.
    unique_times_
        The distinct training times, at which curves are given.
    used_features_, native_
        As in `CPMRegressor`.
    """

    def __init__(
        self,
        link: str = "loglog",
        *,
        baseline: Any = "free",
        method: str = "full",
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
    ) -> None:
        self.link, self.baseline, self.method = link, baseline, method
        self.alpha, self.l1_ratio = alpha, l1_ratio

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`y` is a structured array: a boolean event indicator first, and the time second."""
        is_cox = self.link == "loglog" and self.baseline == "free"
        if self.method != "full" and not is_cox:
            raise ValueError(f"method={self.method!r} needs link='loglog' and baseline='free'.")
        x = validation.validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        event, time = _read_structured(y, len(x))
        left, outcome = "Surv({time}, {event})", {"time": time, "event": event}
        if is_cox:
            self._fit(cox, left, outcome, x, sample_weight, method=self.method)
        else:
            self._fit(aft, left, outcome, x, sample_weight, link=self.link, baseline=self.baseline)
            self.coef_ = 0.0 - self.coef_
        self.unique_times_ = (
            self.native_._fitted.estimate.solution.problem.rows.timeline.values.copy()
        )
        return self

    def predict(self, X: Any) -> Floats:
        """The risk score `X @ coef_`: higher means an earlier event."""
        if self._is_plain(X):
            with np.errstate(all="ignore"):
                # Any NaN or infinity in X shows in the sum, which spares scikit-learn's checks.
                if np.isfinite((score := X @ self.coef_).sum()):
                    return score
        x = self._used(X)
        fitted = self.native_._fitted
        return 0.0 - predictor(fitted.estimate, (x / fitted.scaling.scales).T)

    def _is_plain(self, X: Any) -> bool:
        """Whether X is an array of floats with some rows, like the one that was fitted."""
        return (
            type(X) is np.ndarray
            and X.dtype == np.float64
            and hasattr(self, "coef_")
            and not hasattr(self, "feature_names_in_")
            and X.shape[1:] == self.coef_.shape
            and len(X) > 0
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance; a pair counts for the product of its weights."""
        x = self._used(X)
        event, time = _read_structured(y, len(x))
        fitted = self.native_._fitted
        timeline = make_timeline(Outcome("survival", "y", "time", time, event))
        columns, weights = (x / fitted.scaling.scales).T, _checked_weights(sample_weight, len(x))
        return held_out_concordance(fitted.estimate, timeline, columns, weights)

    def predict_survival_function(self, X: Any, return_array: bool = False) -> Any:
        """A `StepFunction` for each row, or the array `(rows, len(unique_times_))`."""
        return self._curves(X, return_array, hazard=False)

    def predict_cumulative_hazard_function(self, X: Any, return_array: bool = False) -> Any:
        """-log of the survival function, in the same forms."""
        return self._curves(X, return_array, hazard=True)

    def _curves(self, X: Any, return_array: bool, *, hazard: bool) -> Any:
        table = self._table(X)
        form = step_table if return_array else step_functions
        return form(self.native_._fitted.curves(table), self.unique_times_, hazard=hazard)


def _read_structured(y: Any, n_rows: int) -> tuple[Bools, Floats]:
    if y is None:
        raise ValueError("CPMSurvival requires y to be passed, but the target y is None.")
    y = np.asarray(y)
    fields = list(y.dtype.names or ())
    if len(fields) != 2 or y.dtype[0].kind != "b" or y.dtype[1].kind not in "iuf":
        raise DataError(
            "y must be a structured array with a boolean event indicator as its first field and "
            "the time as its second, such as np.rec.fromarrays([event == 1, time])."
        )
    if y.shape != (n_rows,):
        raise DataError(f"X has {n_rows:,} rows, but y has the shape {y.shape}.")
    time = y[fields[1]].astype(float)
    if (unusable := ~np.isfinite(time)).any():
        raise DataError(
            f"The time is missing or infinite in {name_rows(pd.RangeIndex(n_rows), unusable)}. "
            "Correct or drop these rows."
        )
    return y[fields[0]].copy(), time


def _checked_weights(weights: Any, n_rows: int) -> Floats | None:
    if weights is None:
        return None
    values = np.array(weights, dtype=float)
    if values.shape not in ((), (n_rows,)):
        raise DataError(f"X has {n_rows:,} rows, but sample_weight has the shape {values.shape}.")
    if not (np.isfinite(values).all() and values.min() >= 0 and values.any()):
        raise DataError("Each sample_weight must be finite and 0 or more, and not all can be zero.")
    return np.full(n_rows, values)


def _unused_name(name: str, taken: dict[str, Any]) -> str:
    return _unused_name(name + "_", taken) if name in taken else name
