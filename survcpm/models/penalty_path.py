"""`penalty_path` and `choose_penalty`: a model under many strengths, and the choice among them."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survcpm.arrays import Bools, Floats, Ints
from survcpm.errors import ConvergenceError, DataError
from survcpm.estimation.path import Path
from survcpm.estimation.problem import solve
from survcpm.inference.cross_validation import held_out_gains, total_gain
from survcpm.inference.path_trace import PathTrace
from survcpm.inputs.folds import event_rows, named_folds, random_folds
from survcpm.inputs.groups import Groups
from survcpm.inputs.messages import name_values
from survcpm.inputs.rows import Rows, Scaling, arrange_rows
from survcpm.inputs.sample import Sample, regression_sample
from survcpm.models.penalties import STRONGEST, ElasticNet, Factors, Names, checked_number
from survcpm.models.problems import pose_problem
from survcpm.models.regression import choose_model, fit_sample, warn_of_infinite
from survcpm.results.fit import Fit
from survcpm.results.fitted import Model
from survcpm.results.penalty_path import PenaltyChoice, PenaltyPath

# No ridge is strong enough to give zeros, so its path starts where this mix would.
_LEAST_L1_RATIO = 1e-3
_MOST_LAMS = 10_000


def penalty_path(
    formula: str,
    data: Any,
    *,
    model: str = "cox",
    l1_ratio: float = 1.0,
    exempt: Names = (),
    factors: Factors = (),
    lams: ArrayLike = 100,
    min_ratio: float | None = None,
    link: str | None = None,
    baseline: Any = None,
    method: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    robust: bool | None = None,
    missing: str = "drop",
) -> PenaltyPath:
    """Fit a model with ``ElasticNet(lam, l1_ratio)`` for many values of `lam`.

    Parameters
    ----------
    model : {"cox", "cpm", "aft"}
        The function that the arguments from `link` on belong to. Its defaults hold.
    l1_ratio, exempt, factors
        As in `ElasticNet`. The default is the lasso, and ``l1_ratio=0`` is ridge.
    lams
        A list of strengths, or how many to take. They are then evenly spaced in the log, from
        the least that makes every penalised coefficient 0 down to `min_ratio` times that.
    min_ratio
        By default `l1_ratio` (at least 0.001) times 1e-4, or times 0.01 if there are no more
        events than coefficients.
    """
    penalty = ElasticNet(1.0, l1_ratio, exempt=exempt, factors=factors)
    sample = regression_sample(formula, data, weights=weights, cluster=cluster, missing=missing)
    chosen = choose_model(model, sample, link, baseline, method, penalty)
    return _trace(_Refit(sample, chosen, robust), lams, min_ratio)[0]


def choose_penalty(
    formula: str,
    data: Any,
    *,
    folds: int | str = 10,
    seed: int = 0,
    rule: str = "best",
    model: str = "cox",
    l1_ratio: float = 1.0,
    exempt: Names = (),
    factors: Factors = (),
    lams: ArrayLike = 100,
    min_ratio: float | None = None,
    link: str | None = None,
    baseline: Any = None,
    method: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    robust: bool | None = None,
    missing: str = "drop",
) -> PenaltyChoice:
    """Choose `lam` by the cross-validated log-likelihood, and fit the model with it.

    Parameters
    ----------
    folds
        How many to deal at random, each with its share of the events; or the column that holds
        each row's fold.
    seed
        The same seed deals the same folds.
    rule : {"best", "one_se"}
        Which penalty the result's `fit` has.
    cluster
        Rows with one value stay in one fold. Rows with an entry time need it, or a column of
        folds, since several of them may be one patient's.

    The other arguments are those of `penalty_path`.
    """
    if rule not in ("best", "one_se"):
        raise ValueError(f"rule={rule!r} is not 'best' or 'one_se'.")
    penalty = ElasticNet(1.0, l1_ratio, exempt=exempt, factors=factors)
    sample = regression_sample(formula, data, weights=weights, cluster=cluster, missing=missing)
    groups = (
        named_folds(sample, data, folds)
        if isinstance(folds, str)
        else random_folds(sample, folds, seed)
    )
    refit = _Refit(sample, choose_model(model, sample, link, baseline, method, penalty), robust)
    result, path, names = _trace(refit, lams, min_ratio)
    index = result.params.index
    strengths = index.to_numpy()
    gain, se = _cross_validate(path, strengths, groups, event_rows(sample), names)
    peak = int(np.argmax(gain))
    best = replace(penalty, lam=strengths[peak])
    one_se = replace(penalty, lam=strengths[np.argmax(gain >= gain[peak] - se[peak])])
    return PenaltyChoice(
        best,
        one_se,
        result.fit((best if rule == "best" else one_se).lam),
        result,
        pd.DataFrame({"gain": gain, "se": se}, index),
        pd.Series(pd.Index(groups.labels).take(groups.codes), sample.labels, name="fold"),
    )


@dataclass(frozen=True, eq=False)
class _Refit:
    sample: Sample
    model: Model
    robust: bool | None
    arranged: tuple[Rows, Scaling] | None = None

    def __call__(self, lam: float) -> Fit:
        model = replace(self.model, penalty=replace(self.model.penalty, lam=lam))
        return fit_sample(self.sample, model, self.robust, self.arranged)


def _trace(
    refit: _Refit, lams: ArrayLike, min_ratio: float | None
) -> tuple[PenaltyPath, Path, pd.Index]:
    """The result, the path that was followed, and the names of that path's columns."""
    sample, model = refit.sample, refit.model
    if sample.random is not None:
        raise DataError(
            f"A penalty's path and its cross-validation are not offered with (1 | "
            f"{sample.random.name}). Drop the term and pass cluster=, or fit one strength."
        )
    arranged = arrange_rows(sample, model.sign)
    problem, scaling = pose_problem(sample, model, arranged)
    if problem.penalty is None:
        raise DataError("No coefficient is penalised: add terms to the formula, or exempt fewer.")
    names, units = pd.Index(sample.design.encoder.names), model.sign / scaling.scales
    path, limits, kept = Path(problem), np.zeros(len(names)), np.arange(len(names))
    if path.top.separation is not None:
        # Exempt slopes are infinite at every strength, so follow the limiting problem.
        limit = solve(replace(problem, penalty=path.unit.scaled(STRONGEST)))
        assert limit.separation is not None
        limits, kept = limit.separation.limits, limit.columns
        path = Path(replace(limit.solved, penalty=path.unit.with_columns(kept)))
        warn_of_infinite(names[limits != 0].tolist())
    few_events = int(event_rows(sample).sum()) <= len(names)
    strengths = _strengths(path, model.penalty.l1_ratio, lams, min_ratio, few_events)
    trace, slopes = PathTrace(path, strengths), np.tile(limits, (len(strengths), 1))
    slopes[:, kept if len(kept) < len(names) else slice(None)] += trace.slopes
    index, counts = pd.Index(strengths, name="lam"), np.count_nonzero(slopes, axis=1)
    slopes *= units
    slopes += 0.0
    result = PenaltyPath(
        pd.DataFrame(slopes, index, names, copy=False),
        partial(_table, trace, index, counts, len(names) - len(kept)),
        scaling.scales,
        replace(refit, sample=_own_copy(sample), arranged=arranged),
    )
    return result, path, names[kept]


def _table(trace: PathTrace, index: pd.Index, counts: Ints, n_infinite: int) -> pd.DataFrame:
    columns = {"n_nonzero": counts, "df": trace.freedom + n_infinite, "llf": trace.log_likelihoods}
    return pd.DataFrame(columns, index.copy())


def _own_copy(sample: Sample) -> Sample:
    """Its arrays may be views of the user's data. A refit has the columns in the arranged rows."""
    outcome, weights = deepcopy((sample.outcome, sample.weights))
    design = replace(sample.design, columns=(), offset=None)
    return replace(sample, outcome=outcome, weights=weights, design=design)


def _strengths(
    path: Path, l1_ratio: float, lams: ArrayLike, min_ratio: float | None, few_events: bool
) -> Floats:
    given = np.asarray(lams)
    counted = given.ndim == 0 and given.dtype.kind in "iu" and 1 <= int(given) <= _MOST_LAMS
    if not counted:
        listed = given.ndim == 1 and given.dtype.kind in "iuf" and 1 <= len(given) <= _MOST_LAMS
        if not listed or not ((given > 0) & (given <= STRONGEST)).all():
            raise ValueError(
                f"lams= takes a list of strengths above 0, or how many to try: 1 to {_MOST_LAMS:,}."
            )
        if min_ratio is not None:
            raise ValueError("min_ratio= has no effect when lams= lists the strengths: drop one.")
        return np.unique(given.astype(float))[::-1]
    mix, unit = max(l1_ratio, _LEAST_L1_RATIO), path.unit
    if min_ratio is None:
        min_ratio = mix * (1e-2 if few_events else 1e-4)
    if checked_number("min_ratio", min_ratio, 1.0) in (0, 1):
        raise ValueError(f"min_ratio={min_ratio!r} must lie between 0 and 1, such as 0.01.")
    lasso = unit.lasso if mix == l1_ratio else mix * unit.ridge
    top = (np.abs(path.top_gradient[lasso > 0]) / lasso[lasso > 0]).max()
    # The margin keeps rounding from freeing a slope at the first point.
    top = top * (1 + 1e-6) if top > 1e-9 else 1.0
    return top * np.geomspace(1.0, min_ratio, int(given))


def _cross_validate(
    path: Path, strengths: Floats, folds: Groups, events: Bools, names: pd.Index
) -> tuple[Floats, Floats]:
    problem, gains = path.problem, []
    codes = folds.codes[problem.rows.timeline.order]
    for code, label in enumerate(folds.labels):
        if not events[folds.codes != code].any():
            raise DataError(
                f"Every event is in fold {label!r}, so nothing can be fitted without it. "
                "Cross-validation needs events in at least two folds."
            )
        rows = problem.rows.take(np.flatnonzero(codes != code))
        try:
            training = Path(replace(problem, rows=rows))
            if training.top.separation is not None:
                infinite = names[~np.isfinite(training.top_slopes())].tolist()
                raise DataError(
                    f"Without fold {label!r}, the exempt {name_values(infinite)} has no finite "
                    "estimate. Give it a small penalty with factors=, or merge sparse levels."
                )
            gains.append(held_out_gains(path, training, strengths))
        except ConvergenceError as error:
            raise ConvergenceError(
                f"The fit without fold {label!r} failed: more folds, larger strata or a higher "
                f"min_ratio may help. {error}"
            ) from error
    return total_gain(np.array(gains), np.bincount(codes, problem.rows.weights).astype(float))
