"""The members of `Fit` that refit the model to resamples of its rows."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from survcpm.results.fitted import Fitted

if TYPE_CHECKING:
    from survcpm.results.bootstrap import Bootstrap
    from survcpm.results.validation import Calibration


class ResamplingMethods:
    _fitted: Fitted

    def bootstrap(
        self, n: int = 1000, *, seed: int | None = 0, n_jobs: int | None = None
    ) -> "Bootstrap":
        """Refit to `n` resamples, for percentile limits of the coefficients and of any readout.

        A resample draws rows, or the clusters of a fit with `cluster=`.

        Parameters
        ----------
        seed
            The same seed gives the same result, for any `n_jobs`. None takes a new one.
        n_jobs
            The number of processes, or -1 for one on each core. By default it is that of an
            enclosing `joblib.parallel_config`, or else 1.
        """
        from survcpm.results.bootstrap import bootstrap

        return bootstrap(self._fitted, n, seed, n_jobs)

    def validate(
        self, n: int = 200, *, at: Any = None, seed: int | None = 0, n_jobs: int | None = None
    ) -> pd.DataFrame:
        """How well the model would do on new rows, by the bootstrap's estimate of optimism.

        Parameters
        ----------
        n, seed, n_jobs
            As in `bootstrap`.
        at
            The time or threshold of the Brier score; by default the median observed value.

        Returns
        -------
        DataFrame
            The rows are `concordance`, `slope` (of calibration), `r2` (Nagelkerke's) and `brier`
            (weighted for censoring), where the outcome defines them. `apparent` is the fit's own
            value. `training` and `test` are the refits' means in their resamples and in the
            original rows; `optimism` is their difference, and `corrected` is `apparent` less
            that. `n` counts the resamples used, and `attrs["failures"]` says why others were not.
        """
        from survcpm.results.validation import validate

        return validate(self._fitted, n, at, seed, n_jobs)

    def calibrate(
        self,
        at: Any = None,
        n: int = 200,
        *,
        knots: int | None = None,
        seed: int | None = 0,
        n_jobs: int | None = None,
    ) -> "Calibration":
        """A smooth curve of observed against predicted probabilities, corrected for optimism.

        Parameters
        ----------
        at
            For times, the probability is P(T > at); for other outcomes, P(Y ≥ at). The default
            is the median observed value.
        n, seed, n_jobs
            As in `bootstrap`.
        knots
            Those of the curve's spline: by default 4, or 3 with under 100 rows on one side of `at`.
        """
        from survcpm.results.validation import calibrate

        return calibrate(self._fitted, at, n, knots, seed, n_jobs)
