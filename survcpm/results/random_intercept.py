"""The members of `Fit` that describe a random intercept, and what the summary says of it."""

import numpy as np
import pandas as pd

from survcpm.errors import DataError
from survcpm.inference.random_sd import RandomSd, boundary_p
from survcpm.inference.wald import critical_value
from survcpm.kernels.quadrature import MEAN, VARIANCE
from survcpm.results.fitted import Fitted
from survcpm.results.location_scale import straight_form
from survcpm.results.text import Table, number, p_value, percent


class RandomMethods:
    _fitted: Fitted

    @property
    def random_sd(self) -> float:
        """The standard deviation of the random intercept, on the scale of `params`. It may be 0."""
        return _sd_of(self._fitted).estimate

    def random_intercept(self, alpha: float = 0.05) -> pd.DataFrame:
        """`random_sd` with its profile limits, and the likelihood-ratio test that it is 0.

        The one row has `estimate`, `lower`, `upper`, `statistic` and `p`. Since 0 is on the
        boundary, `p` is half that of a χ² with one degree of freedom. An upper limit too far
        out to compute is NaN. Limits and test come from the likelihood, never from a sandwich.
        """
        return _sd_frame(self._fitted, alpha)

    def random_effects(self) -> pd.DataFrame:
        """Each cluster's predicted intercept, on the scale and with the sign of `params`.

        `estimate` and `se` are its mean and standard deviation given the cluster's rows, with the
        fitted parameters taken as known. The estimates are shrunk towards 0.
        """
        fitted = self._fitted
        sd = _sd_of(fitted)
        summaries = sd.posterior.summaries
        return pd.DataFrame(
            {
                "estimate": fitted.model.sign * sd.estimate * summaries[:, MEAN] + 0.0,
                "se": sd.estimate * np.sqrt(summaries[:, VARIANCE]),
            },
            pd.Index(fitted.random_labels or (), name=fitted.model.random),
        )


def _sd_of(fitted: Fitted) -> RandomSd:
    if fitted.random_sd is None:
        raise DataError("This model has no random intercept. Add (1 | id) to its formula.")
    return fitted.random_sd


def _sd_frame(fitted: Fitted, alpha: float) -> pd.DataFrame:
    sd = _sd_of(fitted)
    p = boundary_p(np.array(sd.statistic), np.array(1))
    return pd.DataFrame(
        [[sd.estimate, *sd.limits(critical_value(alpha)), sd.statistic, float(p)]],
        [fitted.model.random],
        ["estimate", "lower", "upper", "statistic", "p"],
    )


def random_fact(fitted: Fitted) -> tuple[str, str]:
    used = " to ".join(map(str, dict.fromkeys(_sd_of(fitted).node_range)))
    clusters = f"{len(fitted.random_labels or ()):,} clusters of {fitted.model.random}"
    return "Random", f"normal intercept, {clusters}; adaptive quadrature on {used} nodes"


def random_table(fitted: Fitted, alpha: float) -> Table:
    name, estimate, lower, upper, _, p = next(_sd_frame(fitted, alpha).itertuples())
    limits = f"{number(lower)} to {'NE' if np.isnan(upper) else number(upper)}"
    header = ["Random intercept", "SD", f"{percent(alpha)} profile CI", "p (SD = 0)"]
    return Table(header, [[str(name), number(estimate), limits, p_value(p)]])


def random_notes(fitted: Fitted) -> list[str]:
    name, sd = fitted.model.random, _sd_of(fitted).estimate
    scale = "log hazard" if fitted.model.call == "cox" else fitted.model.link.name
    own = ""
    if form := straight_form(fitted):
        y = "log " * form.baseline.basis.logarithmic + fitted.description.outcome_name
        own = f"; on that of {y} it is {number(sd * np.exp(form.log_scale()[0][0]))}"
    notes = [
        f"Effects are conditional: they compare rows with the same random intercept for {name}. "
        "predict() sets it to 0; predict(marginal=True) and standardize() average over it.",
        f"The SD is on the {scale} scale{own}. Its p-value allows for 0 being on the boundary.",
    ]
    if not sd:
        notes.append(
            f"The SD is estimated as 0: values of {name} differ no more than chance explains, and "
            "the coefficients are those of the model without the term."
        )
    if fitted.estimate.robust:
        notes.append("The SD's limits and p-value come from the likelihood, not the sandwich.")
    return notes
