"""The members of `Fit` that check the model against the fitted rows."""

from survcpm.results.fitted import Fitted


class DiagnosticMethods:
    _fitted: Fitted
