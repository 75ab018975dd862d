"""Cox's partial likelihood. A row's risk is exp(-η), so that a positive slope means larger Y."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inputs.rows import Rows
from survcpm.kernels.nested import NestedRows
from survcpm.kernels.threads import gram_cost, in_pieces
from survcpm.likelihoods.hazard_baseline import HazardBaseline
from survcpm.likelihoods.hazards import Hazards
from survcpm.likelihoods.information import DenseBlock, Information, solve_positive
from survcpm.likelihoods.protocol import Evaluation
from survcpm.likelihoods.risk_sums import PLAIN_LOG_RISK, EventTimes
from survcpm.likelihoods.rivals import ordered_pairs


@dataclass(frozen=True)
class Partial:
    """The family of partial likelihoods, with Efron's or else Breslow's treatment of ties."""

    efron: bool

    def __call__(self, rows: Rows) -> "PartialLikelihood":
        return PartialLikelihood(rows, self.efron)


class PartialLikelihood:
    """For exact and right-censored rows, with or without entry times."""

    n_baseline = 0

    def __init__(self, rows: Rows, efron: bool) -> None:
        self.rows, self.efron = rows, efron
        self.times = EventTimes(rows.timeline, rows.weights)
        self._no_baseline = _NoBaseline(rows.n_columns)
        self.nested = _nested_rows(rows, self.times, efron)

    def start(self) -> Floats:
        return np.zeros(self.rows.n_columns)

    def start_near(self, other: "PartialLikelihood", theta: Floats) -> Floats:
        return theta

    def hazards(self, theta: Floats) -> Hazards:
        return Hazards(self.times.risk_sums(-self.rows.linear_predictor(theta)), self.efron)

    def evaluate(self, theta: Floats, workspace: Floats | None = None) -> Evaluation:
        if self.nested is not None:
            if workspace is None:
                workspace = np.empty(self.nested.workspace_size)
            if (evaluation := self._sweep(self.nested, theta, workspace)) is not None:
                return evaluation
        x, observed = self.rows.x, self.times.observed
        log_risk = -self.rows.linear_predictor(theta)
        hazards = Hazards(self.times.risk_sums(log_risk), self.efron)
        return Evaluation(
            float(np.einsum("i,i", observed, log_risk)) - hazards.log_total,
            np.einsum("pi,i", x, hazards.expected - observed),
            Information(self._no_baseline, hazards.information(x)),
            PartialScores(self, theta),
        )

    def _sweep(self, nested: NestedRows, theta: Floats, workspace: Floats) -> Evaluation | None:
        """The same in two passes over the columns; None if the risks are too large or small."""
        n, p = self.rows.n_rows, self.rows.n_columns
        cost, theta = 8 + gram_cost(p), np.ascontiguousarray(theta)

        def first_pass(start: int, stop: int) -> tuple[int, float, bool, Floats]:
            sums = np.empty(p)
            return start, *nested.fill_risks(theta, start, stop, workspace, sums), sums

        # Each piece starts from the sums of the later pieces' rows in its last stratum.
        carries: dict[int, Floats | None] = {}
        value, carried = 0.0, None
        for start, own, spans_strata, sums in reversed(in_pieces(first_pass, n, cost)):
            value += own
            carries[start] = carried
            carried = sums if carried is None or spans_strata else sums + carried
        if math.isnan(value):
            return None
        value -= nested.fill_hazards(workspace)

        def second_pass(start: int, stop: int) -> Floats:
            sums = np.empty((p + 1, p))
            nested.fill_derivatives(workspace, carries[start], start, stop, sums)
            return sums

        first, *others = in_pieces(second_pass, n, cost)
        sums = sum(others, first)
        information = Information(self._no_baseline, sums[:p])
        return Evaluation(value, sums[p], information, PartialScores(self, theta), workspace)

    def advance(self, theta: Floats, step: Floats, length: float) -> Floats | None:
        return theta + length * step

    def rivals(self, score: Floats) -> tuple[Ints, Ints]:
        return ordered_pairs(self.rows.timeline, score, ties=True)

    def baseline(self, theta: Floats, evaluation: Evaluation) -> HazardBaseline:
        return HazardBaseline.of(self.rows, self.hazards(theta), evaluation.information.corner)


def _nested_rows(rows: Rows, times: EventTimes, efron: bool) -> NestedRows | None:
    """The faster kernel, if no row enters after an event, so that each risk set holds the next."""
    timeline, weights = rows.timeline, rows.weights
    if timeline.entry is not None and (times.first != times.starts[timeline.row_strata()]).any():
        return None
    room = PLAIN_LOG_RISK
    if weights is not None:
        room -= max(math.log(weights.max()), -math.log(weights.min()))
    return NestedRows(
        rows.x,
        weights,
        rows.offset,
        timeline.exact.view(np.uint8),
        times.stop,
        timeline.row_starts,
        times.counts,
        times.weights,
        efron and times.has_ties,
        room,
    )


class _NoBaseline(DenseBlock):
    """An empty block. Skipping its algebra saves a quarter of a small fit."""

    def __init__(self, p: int) -> None:
        super().__init__(np.empty((0, 0)), np.empty((0, p)), np.empty((0, 0)))
        self.explained = np.zeros((p, p))

    def reduce(self, target: Floats) -> Floats:
        return np.zeros((len(self.explained), *target.shape[1:]))

    def expand(self, target: Floats, slopes: Floats) -> Floats:
        return target

    def solve_at_once(self, corner: Floats, target: Floats) -> Floats:
        return solve_positive(corner, target)


@dataclass(frozen=True, eq=False)
class PartialScores:
    """The weighted score residuals (Lin and Wei, 1989), found when first needed."""

    likelihood: PartialLikelihood
    theta: Floats

    @cached_property
    def _residuals(self) -> Floats:
        return self.likelihood.hazards(self.theta).score_residuals(self.likelihood.rows.x)

    def along(self, directions: Floats) -> Floats:
        return -directions @ self._residuals

    def by_predictor(self) -> Floats:
        return self.likelihood.hazards(self.theta).expected - self.likelihood.times.observed
