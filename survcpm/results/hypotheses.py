"""The members of `Fit` that test hypotheses and give limits for coefficients."""

import pandas as pd

from survcpm.inference.wald import critical_value
from survcpm.results.fitted import Fitted


class HypothesisMethods:
    _fitted: Fitted

    def conf_int(self, alpha: float = 0.05, method: str = "wald") -> pd.DataFrame:
        """Limits for the coefficients, as `lower` and `upper`."""
        if method != "wald":
            raise ValueError(f"method={method!r} is not 'wald'.")
        fitted = self._fitted
        margin = critical_value(alpha) * fitted.errors
        limits = {"lower": fitted.coefficients - margin, "upper": fitted.coefficients + margin}
        return pd.DataFrame(limits, fitted.names.view())
