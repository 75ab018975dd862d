"""The members of `Fit` that test hypotheses and give limits for coefficients."""

import numpy as np
import pandas as pd
from scipy import special

from survcpm.errors import warn
from survcpm.inference import linear_tests
from survcpm.inference.wald import critical_value
from survcpm.inputs.messages import name_values
from survcpm.inputs.term_hypotheses import term_hypotheses
from survcpm.results.fitted import Fitted

_TESTS = {
    "lr": ("likelihood-ratio test", linear_tests.likelihood_ratio),
    "wald": ("Wald test", linear_tests.wald_statistic),
    "score": ("score test", linear_tests.score_statistic),
}
_SANDWICH = "With sandwich errors a likelihood ratio is not χ²"


class HypothesisMethods:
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
        frame = pd.DataFrame(
            {
                "statistic": statistic,
                "df": df,
                "p": np.where(df > 0, special.chdtrc(np.maximum(df, 1), statistic), np.nan),
            },
            pd.Index(list(hypotheses), name="term"),
        )
        if fitted.estimate.robust:
            title = f"sandwich {title}"
        elif fitted.model.penalty is not None:
            title = f"penalised {title}"
        frame.columns.name = title
        frame.attrs |= {"test": test, "reason": reason}
        if np.isnan(statistic).any():
            _warn_of_missing_tests(fitted, test, frame.index[np.isnan(statistic)].tolist())
        return frame

    def conf_int(self, alpha: float = 0.05, method: str = "wald") -> pd.DataFrame:
        """Limits for the coefficients, as `lower` and `upper`."""
        if method != "wald":
            raise ValueError(f"method={method!r} is not 'wald'.")
        fitted = self._fitted
        margin = critical_value(alpha) * fitted.errors
        limits = {"lower": fitted.coefficients - margin, "upper": fitted.coefficients + margin}
        return pd.DataFrame(limits, fitted.names.view())


def _choose_test(fitted: Fitted, asked: str | None) -> tuple[str, str]:
    """The test to run, and why."""
    if asked not in (None, *_TESTS):
        raise ValueError(f"test={asked!r} is not 'lr', 'wald' or 'score'.")
    if fitted.estimate.robust and asked in (None, "lr"):
        reason = f"{_SANDWICH}, so this is Wald's test."
        if asked:
            warn(f"{reason} test='score' is valid too.", UserWarning)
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
