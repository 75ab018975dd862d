"""The classical tests of an observed outcome, each with the model that it is a case of."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats, Ints
from survcpm.deferred import special
from survcpm.errors import DataError, FormulaError
from survcpm.inference import one_way
from survcpm.inference.criteria import chi_square_p
from survcpm.inference.one_way import OneWay
from survcpm.inputs.formula import parse_formula
from survcpm.inputs.left_side import check_informative
from survcpm.inputs.messages import name_values
from survcpm.inputs.pairs import complete_pairs
from survcpm.inputs.sample import Groups, Sample, grouped_sample
from survcpm.likelihoods.links import named_link
from survcpm.models.group_model import compared_groups, group_frame, postpone_fit
from survcpm.results.classical import ClassicalTest
from survcpm.results.description import Description
from survcpm.results.fit import Fit
from survcpm.results.fitted import Model

MAX_TABLE_CELLS = 10_000_000

_PROPORTIONAL_ODDS = Model("cpm", named_link("logit"))
_LINEAR = Model("cpm", named_link("probit"), "linear")


def wilcoxon(
    formula: str, data: Any, *, weights: str | None = None, missing: str = "drop"
) -> ClassicalTest:
    """The Wilcoxon–Mann–Whitney test of two groups, as in ``"y ~ arm"``.

    The statistic is a χ², corrected for ties and with no continuity correction. `.fit` is the
    proportional odds model. `weights` names a column of whole-number counts.
    """
    sample, groups = _read("wilcoxon", formula, data, weights, missing)
    _need_two(groups, "kruskal_wallis")
    test, levels, codes, counts = _rank_test("Wilcoxon rank-sum test", sample, groups)
    effects = partial(_rank_effects, (levels, codes, counts), test.pvalue)
    note = (
        f"The probabilistic index is the chance that a value under {groups.labels[1]} exceeds one "
        f"under {groups.labels[0]}, with ties counted half."
    )
    return replace(test, _effects=effects, _notes=[note])


def kruskal_wallis(
    formula: str, data: Any, *, weights: str | None = None, missing: str = "drop"
) -> ClassicalTest:
    """`wilcoxon` for any number of groups."""
    sample, groups = _read("kruskal_wallis", formula, data, weights, missing)
    return _rank_test("Kruskal-Wallis test", sample, groups)[0]


def rank_difference(formula: str, data: Any, *, pair: str, missing: str = "drop") -> ClassicalTest:
    """Kornbrot's test for pairs: the signed-rank test on the differences of pooled midranks.

    Unlike the signed-rank test of the values, it does not depend on their scale. Zero differences
    are dropped, and the statistic is a χ². `pair` names the subjects, and `.fit` is the
    proportional odds model with a random intercept for them.
    """
    sample, groups, rows = _read_pairs("rank_difference", formula, data, pair, missing)
    first, second = one_way.midranks(sample.outcome.low)[rows]
    if (first == second).all():
        raise DataError(f"{sample.outcome.name!r} is the same within every pair: nothing differs.")
    statistic = one_way.signed_rank_statistic(second - first)
    table = {"n": len(first), "mean rank": [first.mean(), second.mean()]}
    return _chi_square_test("Rank difference test", statistic, 1, sample, groups, table)


def t_test(
    formula: str,
    data: Any,
    *,
    pair: str | None = None,
    weights: str | None = None,
    missing: str = "drop",
) -> ClassicalTest:
    """Student's test of the second group's mean minus the first's, with equal variances.

    `pair` names the subjects of a paired test. `.fit` is the linear model, with a random
    intercept for pairs. `weights` names a column of whole-number counts.
    """
    if pair is None:
        sample, groups = _read("t_test", formula, data, weights, missing)
        _need_two(groups, "anova")
        found = _sums_of_squares(sample, groups)
        name, sizes, means, df = "Two-sample t-test", found.sizes, found.means, found.df[1]
        difference, error = found.differences()
    else:
        if weights is not None:
            raise ValueError("A paired test takes no weights: give each pair its own rows.")
        sample, groups, rows = _read_pairs("t_test", formula, data, pair, missing)
        values = _numbers(sample)[rows]
        found = OneWay.of(values[1] - values[0], np.zeros(rows.shape[1], dtype=np.intp), 1, None)
        _need_spread(found, np.abs(values).max(), f"differences in {sample.outcome.name!r}")
        name, sizes, means, df = "Paired t-test", found.sizes[0], values.mean(axis=1), found.df[1]
        difference, error = found.means, found.unit * np.sqrt(found.within / df / found.sizes)
    t = float(difference[0] / error[0])
    return ClassicalTest(
        name,
        t,
        df,
        float(2 * special.stdtr(df, -abs(t))),
        Description.of(sample),
        partial(group_frame, groups, {"n": sizes, "mean": means}),
        postpone_fit(sample, _LINEAR),
        symbol="t",
        _effects=partial(_mean_differences, groups, difference, error, df),
    )


def anova(
    formula: str, data: Any, *, weights: str | None = None, missing: str = "drop"
) -> ClassicalTest:
    """One-way analysis of variance, with equal variances. `.fit` is the linear model.

    ``"y ~ a:b"`` forms one group for each combination. For several terms, use `Fit.anova`.
    """
    parsed = parse_formula(formula)
    if len(parsed.terms) > 1 and max(map(len, parsed.terms)) < len(set().union(*parsed.terms)):
        raise FormulaError(
            f"anova is one-way, and {formula!r} adds several terms. To test each, adjusted for the "
            "rest, use cpm(formula, data, link='probit', baseline='linear').anova(). To compare "
            "the combinations as groups, join the names with ':'."
        )
    sample, groups = _read("anova", formula, data, weights, missing)
    found = _sums_of_squares(sample, groups)
    statistic = (found.between / found.df[0]) / (found.within / found.df[1])
    return ClassicalTest(
        "One-way analysis of variance",
        statistic,
        found.df,
        float(special.fdtrc(*found.df, statistic)),
        Description.of(sample),
        partial(group_frame, groups, {"n": found.sizes, "mean": found.means}),
        postpone_fit(sample, _LINEAR),
        symbol="F",
        _effects=partial(_mean_differences, groups, *found.differences(), found.df[1]),
    )


def chi_square(
    formula: str, data: Any, *, weights: str | None = None, missing: str = "drop"
) -> ClassicalTest:
    """Pearson's test that the outcome's levels are equally common in each group.

    There is no continuity correction. For a binary outcome it equals the score test of `.fit`,
    the logistic model. More levels need no order, but `.fit` does. `weights` names a column of
    whole-number counts.
    """
    sample, groups = _read("chi_square", formula, data, weights, missing, nominal=True)
    outcome = sample.outcome
    codes, values = pd.factorize(outcome.low, sort=True)
    if len(values) * len(groups.labels) > MAX_TABLE_CELLS:
        raise DataError(
            f"{outcome.name!r} by {groups.name!r} makes a table past the limit of "
            f"{MAX_TABLE_CELLS:,} cells. For a measurement, use kruskal_wallis."
        )
    table = one_way.cross_table(codes, groups.codes, sample.weights)
    names = Description.of(sample).from_axis(np.asarray(values))
    notes = []
    if table.sum(axis=0).min() * table.sum(axis=1).min() < 5 * table.sum():
        notes.append("Some expected counts are under 5, so the p-value is only approximate.")
    if len(values) > 2 and outcome.ordered:
        notes.append("The model uses the order of the outcome's levels; Pearson's test does not.")
    df, statistic = (len(table) - 1) * (len(values) - 1), one_way.pearson_statistic(table)
    columns = dict(zip(names.tolist(), table.T, strict=True))
    test = _chi_square_test("Pearson's chi-square test", statistic, df, sample, groups, columns)
    if not outcome.ordered:
        test = replace(test, _fit_model=partial(_refuse_fit, outcome.name))
    return replace(test, _notes=notes)


def _read(
    name: str,
    formula: str,
    data: Any,
    weights: str | None,
    missing: str,
    pair: str | None = None,
    *,
    nominal: bool = False,
) -> tuple[Sample, Groups]:
    sample = grouped_sample(
        formula, data, weights=weights, cluster=pair, missing=missing, nominal=nominal
    )
    if sample.outcome.kind != "observed":
        raise FormulaError(
            f"{name} needs a fully observed outcome, not {sample.outcome.text!r}. Use logrank, or "
            "cpm(...).anova()."
        )
    if sample.strata is not None:
        raise FormulaError(f"{name} takes no strata(): adjust with cpm(...).anova().")
    if not sample.whole_weights:
        raise DataError(
            f"Column {weights!r} has weights that are not whole numbers, for which {name} is not "
            "valid. Use cpm(...).anova(), whose errors are then robust."
        )
    groups = compared_groups(sample)
    check_informative(sample.outcome, parse_formula(formula).left)
    if name in ("t_test", "anova") and sample.outcome.levels == (False, True):
        sample = replace(sample, outcome=replace(sample.outcome, levels=None))
    return sample, groups


def _read_pairs(
    name: str, formula: str, data: Any, pair: str, missing: str
) -> tuple[Sample, Groups, Ints]:
    if pair is None:
        raise ValueError(f"{name} needs pair=, the column that names the subjects.")
    sample, groups = _read(name, formula, data, None, missing, pair)
    _need_two(groups, f"cpm with (1 | {pair})")
    sample, rows = complete_pairs(sample, missing)
    return replace(sample, clusters=None, random=sample.clusters), groups, rows


def _need_two(groups: Groups, otherwise: str) -> None:
    if len(groups.labels) > 2:
        raise DataError(
            f"{groups.name!r} has {len(groups.labels):,} groups ({name_values(groups.labels)}), "
            f"and this test compares two. Select two of them, or use {otherwise}."
        )


def _numbers(sample: Sample) -> Floats:
    if sample.outcome.levels is not None:
        raise DataError(
            f"Column {sample.outcome.name!r} holds levels, which have no mean. Use wilcoxon, "
            "kruskal_wallis or chi_square."
        )
    return sample.outcome.low


def _sums_of_squares(sample: Sample, groups: Groups) -> OneWay:
    found = OneWay.of(_numbers(sample), groups.codes, len(groups.labels), sample.weights)
    _need_spread(found, np.abs(found.means).max(), f"values of {sample.outcome.name!r} in a group")
    return found


def _need_spread(found: OneWay, size: float, subject: str) -> None:
    if found.unit * np.sqrt(found.within / max(found.df[1], 1)) <= 1e-15 * size:
        raise DataError(f"The {subject} do not vary, so there is no error to test against.")


def _rank_test(
    name: str, sample: Sample, groups: Groups
) -> tuple[ClassicalTest, Ints, Ints, Floats | None]:
    """The test, and each sorted row's level, group and count."""
    order, levels, ranks = one_way.sorted_midranks(sample.outcome.low, sample.weights)
    codes, counts = groups.codes[order], None if sample.weights is None else sample.weights[order]
    found = OneWay.of(ranks, codes, len(groups.labels), counts)
    table = {"n": found.sizes, "mean rank": found.means}
    test = _chi_square_test(name, found.rank_statistic(), found.df[0], sample, groups, table)
    return test, levels, codes, counts


def _chi_square_test(
    name: str, statistic: float, df: int, sample: Sample, groups: Groups, table: dict[Any, Any]
) -> ClassicalTest:
    return ClassicalTest(
        name,
        statistic,
        df,
        float(chi_square_p(statistic, df)),
        Description.of(sample),
        partial(group_frame, groups, table),
        postpone_fit(sample, _PROPORTIONAL_ODDS),
    )


def _rank_effects(
    rows: tuple[Ints, Ints, Floats | None], p: float, fit: Callable[[], Fit], alpha: float
) -> pd.DataFrame:
    index = one_way.probabilistic_index(one_way.cross_table(*rows), alpha)
    frame = fit().effects(alpha=alpha)
    (comparison,) = frame.attrs["comparisons"].values()
    frame = pd.DataFrame(
        [frame.iloc[0].tolist(), [*index, p]],
        pd.Index(["odds ratio", "probabilistic index"], name="term"),
        frame.columns.rename("estimate"),
    )
    frame.attrs["comparisons"] = {name: f"{comparison}: {name}" for name in frame.index}
    return frame


def _refuse_fit(name: str) -> Fit:
    raise DataError(
        f"The levels of {name!r} have no order, which the model needs. If they have one, give it "
        "with pd.Categorical(values, [lowest, ..., highest], ordered=True)."
    )


def _mean_differences(
    groups: Groups, values: Floats, errors: Floats, df: int, _: object, alpha: float
) -> pd.DataFrame:
    first, *others = groups.labels
    comparisons = {f"{groups.name}[T.{label}]": f"{label} vs {first}" for label in others}
    index = pd.Index(list(comparisons), name="term")
    frame = pd.DataFrame(one_way.t_interval(values, errors, df, alpha), index)
    frame.columns.name, frame.attrs["comparisons"] = "difference in means", comparisons
    return frame
