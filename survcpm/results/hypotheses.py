"""The members of `Fit` that test hypotheses, give limits, and measure discrimination."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError, warn
from survcpm.inference import linear_tests
from survcpm.inference.concordance import Concordance, fitted_concordance
from survcpm.inference.criteria import chi_square_p
from survcpm.inference.profile import profile_limits
from survcpm.inference.wald import critical_value, wald_limits, wald_p
from survcpm.inputs.messages import name_values
from survcpm.inputs.settings import settings_contrast
from survcpm.inputs.term_hypotheses import term_hypotheses
from survcpm.results.fit_plots import PlotMethods
from survcpm.results.fitted import Fitted
from survcpm.results.frames import frame_of, index_of

_TESTS = {
    "lr": ("likelihood-ratio test", linear_tests.likelihood_ratio),
    "wald": ("Wald test", linear_tests.wald_statistic),
    "score": ("score test", linear_tests.score_statistic),
}
_SANDWICH = "With sandwich errors a likelihood ratio is not χ²"
_SHRUNK = "The penalty shrinks this fit away from the likelihood's maximum"


class HypothesisMethods(PlotMethods):
    _fitted: Fitted

    def anova(self, test: str | None = None) -> pd.DataFrame:
        """Test each term, its interactions, its nonlinear part, and the `total`.

        A term's row pools it with every interaction that contains it, as R's rms does.

        Parameters
        ----------
        test : {"lr", "wald", "score"}
            The default is the likelihood-ratio test; but Wald's with sandwich errors, when "lr"
            gives Wald's too, with a warning, and with a ridge penalty.

        Returns
        -------
        DataFrame
            `statistic` (a χ²), `df` and `p`. The name of the columns' axis and `attrs["test"]`
            say which test ran, and `attrs["reason"]` why.
        """
        fitted = self._fitted
        test, reason = _choose_test(fitted, test)
        title, statistic_of = _TESTS[test]
        hypotheses = term_hypotheses(fitted.encoder)
        # Rows often repeat one hypothesis, and each may cost a fit.
        distinct = {rows.tobytes(): rows for rows in hypotheses.values()}
        found = {
            key: statistic_of(fitted.estimate, rows * fitted.units) if len(rows) else 0.0
            for key, rows in distinct.items()
        }
        statistic = np.array([found[rows.tobytes()] for rows in hypotheses.values()])
        df = np.array([len(rows) for rows in hypotheses.values()])
        if fitted.estimate.robust:
            title = f"sandwich {title}"
        elif fitted.estimate.solution.problem.is_penalised:
            title = f"penalised {title}"
        frame = tests_by_term(tuple(hypotheses), statistic, df, title)
        frame.attrs |= {"test": test, "reason": reason}
        if np.isnan(statistic).any():
            _warn_of_missing_tests(fitted, test, frame.index[np.isnan(statistic)].tolist())
        return frame

    def contrast(
        self, a: Mapping[str, Any], b: Mapping[str, Any], *, alpha: float = 0.05
    ) -> pd.DataFrame:
        """Setting `a` minus setting `b`, on the scale of `params`, with Wald's limits.

        Each maps the same data columns to one value, as in ``{"arm": "Drug", "age": 70}``.
        Columns that are not named cancel, unless they interact with one that differs. An
        offset is left out. The one row has `estimate`, `se`, `lower`, `upper` and `p`.
        """
        fitted, z = self._fitted, critical_value(alpha)
        value, se = fitted.combine(settings_contrast(fitted.encoder, a, b)[None, :])
        found = np.array([value + 0.0, se, value - z * se, value + z * se, wald_p(value, se)])
        return frame_of(index_of(("estimate", "se", "lower", "upper", "p")), [found])

    def conf_int(self, alpha: float = 0.05, method: str = "wald") -> pd.DataFrame:
        """Limits for the coefficients, as `lower` and `upper`.

        Parameters
        ----------
        method : {"wald", "profile"}
            "profile" inverts the likelihood-ratio test, penalised under `Firth`. It suits small
            samples, and gives an infinite estimate one finite limit. With sandwich errors it
            gives Wald's limits, with a warning.
        """
        if method not in ("wald", "profile"):
            raise ValueError(f"method={method!r} is not 'wald' or 'profile'.")
        fitted, z = self._fitted, critical_value(alpha)
        if method == "profile" and fitted.estimate.solution.problem.penalty is not None:
            raise DataError(f"{_SHRUNK}, so it has no profile limits. Use method='wald'.")
        if method == "profile" and not fitted.estimate.robust:
            limits = profile_limits(fitted.estimate.solution, z) * fitted.units[:, None]
            lower, upper = np.sort(limits).T
        else:
            if method == "profile":
                warn(f"{_SANDWICH}, so these are Wald's limits.", UserWarning)
            lower, upper = wald_limits(fitted.coefficients, fitted.errors, alpha)
        return frame_of(
            index_of(("lower", "upper")), [np.array([lower, upper])], fitted.names.view()
        )

    def concordance(self) -> Concordance:
        """Harrell's C of the linear predictor in the fitted rows: `.estimate` and `.se`.

        It is the share of comparable pairs, within strata, that the model orders rightly. A
        censoring tied with an event outlives it. The error is the infinitesimal jackknife's,
        by cluster if the fit has clusters; it treats the coefficients as known.
        """
        fitted = self._fitted
        if fitted.estimate.solution.problem.rows.timeline.high is not None:
            raise DataError(
                f"concordance() is not defined for {fitted.description.outcome_text}, which has "
                "left- or interval-censored rows. Judge the model by anova() or aic."
            )
        return fitted_concordance(fitted.estimate)


def tests_by_term(terms: tuple[str, ...], statistic: Floats, df: Ints, title: str) -> pd.DataFrame:
    """A χ² test for each term."""
    parts = [statistic.copy(), df.astype(int), chi_square_p(statistic, df)]
    return frame_of(index_of(("statistic", "df", "p"), title), parts, index_of(terms, "term"))


def _choose_test(fitted: Fitted, asked: str | None) -> tuple[str, str]:
    """The test to run, and why."""
    if asked not in (None, *_TESTS):
        raise ValueError(f"test={asked!r} is not 'lr', 'wald' or 'score'.")
    problem = fitted.estimate.solution.problem
    if problem.penalty is not None:
        if getattr(fitted.model.penalty, "l1_ratio", 0):
            raise DataError(
                "anova() has no valid test after a lasso or elastic net has chosen the terms. "
                "Fit without the penalty, or with sc.Ridge."
            )
        if asked not in (None, "wald"):
            raise DataError(f"{_SHRUNK}, so it has no {_TESTS[asked][0]}. Use test='wald'.")
        return "wald", f"{_SHRUNK}, so this is Wald's test, which is approximate."
    if problem.firth and asked == "score":
        raise DataError("A fit with Firth's penalty has no score test. Use test='lr' or 'wald'.")
    if fitted.model.random is not None and asked == "score" and not fitted.estimate.robust:
        raise DataError(
            "With a random intercept the score test is not offered: it overstates the evidence for "
            "a term that differs between clusters. Use test='lr' or 'wald'."
        )
    if fitted.estimate.robust and asked in (None, "lr"):
        reason = f"{_SANDWICH}, so this is Wald's test."
        if asked:
            warn(reason, UserWarning)
        return "wald", reason
    return (asked, "It was asked for.") if asked else ("lr", "It is the default.")


def _warn_of_missing_tests(fitted: Fitted, test: str, names: list[str]) -> None:
    estimate, causes = fitted.estimate, []
    if test == "wald" and estimate.solution.separation is not None:
        other = "score" if estimate.robust else "lr"
        causes.append(f"an estimate is infinite (use test={other!r})")
    if estimate.robust:
        causes.append("the sandwich is singular (it needs more clusters for so many coefficients)")
    if test == "score":
        other = "wald" if estimate.robust else "lr"
        causes.append(f"the likelihood is not concave at the hypothesis (use test={other!r})")
    warn(
        f"The {_TESTS[test][0]} is nan for {name_values(names, 12)}: {', or '.join(causes)}.",
        UserWarning,
    )
