"""`compare` and `compare_links`: models of the same rows, side by side."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats, Ints
from survcpm.errors import ConvergenceError, DataError, warn
from survcpm.inference import nesting
from survcpm.inference.criteria import chi_square_p
from survcpm.inference.random_sd import boundary_p
from survcpm.inputs.rows import Rows
from survcpm.inputs.sample import regression_sample
from survcpm.likelihoods.links import LINKS
from survcpm.likelihoods.random_intercept import RandomIntercept
from survcpm.models.parametric_baseline import Spline
from survcpm.models.regression import fit_sample
from survcpm.results.fit import Fit
from survcpm.results.fitted import Fitted, Model
from survcpm.results.frames import column_of, frame_of, index_of

_COLUMNS = ("formula", "llf", "aic", "statistic", "df", "p", "note")
_BOUNDARY = "p allows for a variance of 0 on the boundary"
_SAME_ROWS = "Fit every model to one table, after dropping the rows that any of them leaves out."


def compare(*fits: Fit) -> pd.DataFrame:
    """Give each fit's AIC, and its likelihood-ratio test against the fit before it.

    Nesting is judged by the columns' span, not their names: ``age`` lies within ``bs(age, 5)``.
    A test that adds a random intercept allows for its variance being on the boundary.
    Either of two neighbours may be the larger. Likelihoods that cannot be compared are refused:
    other rows, weights or outcome, or a mix of free, parametric and partial.

    Returns
    -------
    DataFrame
        One row for each fit: `formula`, `llf`, `aic`, `statistic`, `df`, `p`, and a `note` that
        says why there is no test, where there is none.
    """
    if len(fits) < 2 or not all(isinstance(fit, Fit) for fit in fits):
        raise TypeError("compare() takes two or more fits, as in sc.compare(small, large).")
    if any(fit._fitted.description.cause is not None for fit in fits):
        raise DataError(
            "compare() is not offered for a Fine–Gray model, which has only a pseudo-likelihood. "
            "Test its terms with anova()."
        )
    tests = [(np.nan, np.nan, "")]
    for place in range(1, len(fits)):
        before, fitted = fits[place - 1]._fitted, fits[place]._fitted
        try:
            partners = _match(before, fitted)
        except DataError as error:
            raise DataError(f"Fits {place - 1} and {place} cannot be compared: {error}") from None
        tests.append(_test(before, fitted, partners))
    numbers = [
        (fit.llf, fit.aic, statistic, df, _p(statistic, df, note))
        for fit, (statistic, df, note) in zip(fits, tests, strict=True)
    ]
    formulas, notes = (
        column_of(index_of(tuple(texts))).copy()
        for texts in ([fit.formula for fit in fits], [test[2] for test in tests])
    )
    return frame_of(index_of(_COLUMNS), [formulas, np.array(numbers).T.copy(), notes])


def _p(statistic: float, df: float, note: str) -> float:
    if note == _BOUNDARY:
        return float(boundary_p(np.array(statistic), np.array(df)))
    return float(chi_square_p(statistic, df))


def compare_links(
    formula: str,
    data: Any,
    *,
    baseline: Any = "free",
    weights: str | None = None,
    missing: str = "drop",
) -> pd.DataFrame:
    """Fit `cpm` with each link, and give `deviance` (-2 llf) and `aic`. Lower is better.

    A link whose fit does not converge gets NaN, with a warning.
    """
    sample = regression_sample(formula, data, weights=weights, missing=missing)
    found = np.full((len(LINKS), 2), np.nan)
    for row, link in zip(found, LINKS.values(), strict=True):
        try:
            fit = fit_sample(sample, Model("cpm", link, baseline))
        except ConvergenceError as error:
            warn(f"The {link.name} link is left as nan. {error}", UserWarning)
        else:
            row[:] = -2 * fit.llf, fit.aic
    return pd.DataFrame(found, pd.Index(list(LINKS), name="link"), ["deviance", "aic"])


def _rows(fitted: Fitted) -> Rows:
    return fitted.estimate.solution.problem.rows


def _kind(model: Model) -> str:
    if model.is_partial:
        return f"{model.method.capitalize()}'s partial likelihood"
    return "a free baseline" if model.baseline == "free" else "a parametric baseline"


def _match(a: Fitted, b: Fitted) -> Ints | None:
    """The row of a's sample that is each row of b's. Raises unless the likelihoods compare.

    None stands for the usual case: the same rows in the same order and strata.
    """
    if _kind(a.model) != _kind(b.model):
        raise DataError(
            f"one has {_kind(a.model)} and the other {_kind(b.model)}, whose likelihoods are on "
            "different scales. Refit them with the same baseline= and method=."
        )
    first, second = a.description, b.description
    if first.nobs != second.nobs:
        raise DataError(f"they use other rows, {first.nobs:,} and {second.nobs:,}. {_SAME_ROWS}")
    same_order = first.labels.equals(second.labels)
    if same_order and nesting.same_observations(_rows(a), _rows(b)):
        return None
    same_labels = same_order or (
        first.labels.isin(second.labels).all() and second.labels.isin(first.labels).all()
    )
    if not same_labels and len(first.dropped) and _one_table(a, b):
        raise DataError(f"they leave out other rows for missing values. {_SAME_ROWS}")
    partners = _match_content(a, b, same_labels=bool(same_labels))
    if _kind(a.model) != "a parametric baseline" and not _same_strata(a, b, partners):
        raise DataError(
            "their strata differ, and so do the risk sets of their likelihoods. Give them the "
            "same strata(); check_parallelism() shows whether a term needs strata."
        )
    return partners


def _one_table(a: Fitted, b: Fitted) -> bool:
    first, second = (f.description.labels.append(f.description.dropped) for f in (a, b))
    return len(first) == len(second) and bool(first.isin(second).all())


def _match_content(a: Fitted, b: Fitted, *, same_labels: bool) -> Ints:
    """Labels can be reset or reused, so the outcomes and weights decide.

    Where the labels do not pair the rows, the variables that both models read must agree too.
    """
    outcomes = [nesting.observations(_rows(fitted)) for fitted in (a, b)]
    weights = [nesting.case_weights(_rows(fitted)) for fitted in (a, b)]
    shared = [name for name in a.encoder.variables if name in b.encoder.variables]
    variables = cache(lambda: [_ranked_variables(fitted, shared) for fitted in (a, b)])
    texts = a.description.outcome_text, b.description.outcome_text

    def candidates() -> Iterator[Ints]:
        labels = a.description.labels
        if same_labels and labels.is_unique and not labels.equals(b.description.labels):
            yield labels.get_indexer(b.description.labels)
        yield np.arange(len(labels))
        # In another order under new labels, equal tallies of the outcome alone prove little.
        if texts[0] == texts[1] and (shared or not (a.encoder.names and b.encoder.names)):
            first, second = (
                np.lexsort([*variables()[i], weights[i], *outcomes[i]]) for i in (0, 1)
            )
            yield first[np.argsort(second)]

    fault = (
        f"their outcomes, {' and '.join(dict.fromkeys(texts))}, differ in value: they have "
        f"another outcome, or other rows. {_SAME_ROWS}"
    )
    for tried, partners in enumerate(candidates()):
        if not nesting.agree(outcomes[0][:, partners], outcomes[1]):
            continue
        if not nesting.agree(weights[0][partners], weights[1]):
            fault = "their weights differ. Give them the same weights=."
        elif (same_labels and not tried) or (variables()[0][:, partners] == variables()[1]).all():
            return partners
        else:
            fault = f"their covariates show that they use other rows. {_SAME_ROWS}"
    raise DataError(fault)


def _ranked_variables(fitted: Fitted, names: list[str]) -> Floats:
    """Ranks serve for text as for numbers, and are free of the rounding of standardising."""
    rows, data = _rows(fitted), fitted.data()
    ranks = np.array([pd.factorize(data[name], sort=True)[0] for name in names], dtype=float)
    return nesting.in_sample_order(rows, ranks.reshape(len(names), rows.n_rows))


def _same_strata(a: Fitted, b: Fitted, partners: Ints) -> bool:
    first, second = (
        nesting.in_sample_order(r, r.timeline.row_strata()) for r in map(_rows, (a, b))
    )
    return nesting.same_partition(first[partners], second)


def _test(a: Fitted, b: Fitted, partners: Ints | None) -> tuple[float, float, str]:
    """The statistic and its degrees of freedom, or the reason why there is none."""
    if any(fitted.estimate.solution.problem.is_penalised for fitted in (a, b)):
        return np.nan, np.nan, "penalised"
    if a.estimate.robust or b.estimate.robust:
        return np.nan, np.nan, "sandwich errors: use anova()"
    if a.model.link.name != b.model.link.name:
        return np.nan, np.nan, "other link"
    if _size(a) > _size(b):
        a, b, partners = b, a, None if partners is None else np.argsort(partners)
    if not (_baseline_within(a.model.baseline, b.model.baseline) and _terms_within(a, b, partners)):
        return np.nan, np.nan, "not nested"
    if _size(a) == _size(b):
        return np.nan, np.nan, "same model"
    gain = b.estimate.solution.log_likelihood - a.estimate.solution.log_likelihood
    adds_variance = a.model.random is None and b.model.random is not None
    return max(2 * gain, 0.0), _size(b) - _size(a), _BOUNDARY if adds_variance else ""


def _terms_within(small: Fitted, large: Fitted, partners: Ints | None) -> bool:
    if partners is None:
        if small.model.random is None and nesting.has_columns(_rows(small), _rows(large)):
            return True
        partners = np.arange(_rows(small).n_rows)
    return (
        _same_strata(small, large, partners)
        and _random_within(small, large, partners)
        and nesting.lies_within(_rows(small), _rows(large), partners)
    )


def _random_within(small: Fitted, large: Fitted, partners: Ints) -> bool:
    first, second = (fitted.estimate.solution.problem.family for fitted in (small, large))
    if not isinstance(first, RandomIntercept):
        return True
    return isinstance(second, RandomIntercept) and nesting.same_partition(
        first.clusters[partners].astype(float), second.clusters.astype(float)
    )


def _size(fitted: Fitted) -> float:
    """Free intercepts are left out: under interval censoring, how many have mass is chance."""
    if fitted.model.baseline == "free":
        return float(len(fitted.encoder.names) + (fitted.model.random is not None))
    return float(fitted.estimate.n_parameters)


def _baseline_within(small: Any, large: Any) -> bool:
    """The exponential lies within "log", and that within every spline."""
    small, large = ("log" if isinstance(b, Spline) and b.df == 1 else b for b in (small, large))
    wider = large == "log" or isinstance(large, Spline)
    return small == large or (small in ("exponential", "log") and wider)
