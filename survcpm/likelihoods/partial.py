"""Cox's partial likelihood. A row's risk is exp(-η), so that a positive slope means larger Y."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inputs.rows import Rows
from survcpm.likelihoods.hazard_baseline import HazardBaseline
from survcpm.likelihoods.hazards import Hazards
from survcpm.likelihoods.information import DenseBlock, Information
from survcpm.likelihoods.protocol import Evaluation
from survcpm.likelihoods.risk_sums import EventTimes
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
        empty = np.zeros((0, 0))
        self._no_baseline = DenseBlock(empty, np.zeros((0, rows.n_columns)), empty)

    def start(self) -> Floats:
        return np.zeros(self.rows.n_columns)

    def start_near(self, other: "PartialLikelihood", theta: Floats) -> Floats:
        return theta

    def hazards(self, theta: Floats) -> Hazards:
        return Hazards(self.times.risk_sums(-self.rows.linear_predictor(theta)), self.efron)

    def evaluate(self, theta: Floats, workspace: Floats | None = None) -> Evaluation:
        x, observed = self.rows.x, self.times.observed
        log_risk = -self.rows.linear_predictor(theta)
        hazards = Hazards(self.times.risk_sums(log_risk), self.efron)
        return Evaluation(
            float(np.einsum("i,i", observed, log_risk)) - hazards.log_total,
            np.einsum("pi,i", x, hazards.expected - observed),
            Information(self._no_baseline, hazards.information(x)),
            PartialScores(self, theta),
        )

    def advance(self, theta: Floats, step: Floats, length: float) -> Floats | None:
        return theta + length * step

    def rivals(self, score: Floats) -> tuple[Ints, Ints]:
        return ordered_pairs(self.rows.timeline, score, ties=True)

    def baseline(self, theta: Floats, evaluation: Evaluation) -> HazardBaseline:
        return HazardBaseline.of(self.rows, self.hazards(theta), evaluation.information.corner)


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
