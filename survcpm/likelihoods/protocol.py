"""What the estimation and inference layers know about a model.

A parameter vector theta holds the baseline's parameters and then the p slopes. Slopes are on the
rows' standardised scale, and under every likelihood a positive one means larger Y.
"""

from dataclasses import dataclass, field
from typing import Protocol, Self, runtime_checkable

from survcpm.arrays import Bools, Floats, Ints
from survcpm.inputs.rows import Rows
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.information import Information
from survcpm.likelihoods.links import Link
from survcpm.likelihoods.risk_table import RiskTable


class Scores(Protocol):
    """Each row's weighted share of the gradient, without an array of rows × parameters."""

    def along(self, directions: Floats) -> Floats:
        """Their products with m directions of theta: (m, len(theta)) to (m, n), in row order."""

    def by_predictor(self) -> Floats:
        """The slope of the log-likelihood in each row's linear predictor."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The log-likelihood at one theta, with its gradient and minus its Hessian.

    `workspace` is the memory behind them. Fresh pages for each step would cost a third of a fit.
    `slack` is how far a step up the gradient may lower a value that is only approximate.
    """

    value: float
    gradient: Floats
    information: Information
    scores: Scores
    workspace: Floats | None = None
    slack: float = field(default=0.0, kw_only=True)


class Baseline(Protocol):
    """The fitted α in P(Y > y | x) = F(α(y) + η), for each stratum."""

    @property
    def link(self) -> Link: ...

    @property
    def information(self) -> Information:
        """The information in the parameters that `jacobian` counts, and in the slopes."""

    @property
    def table(self) -> RiskTable | None:
        """Who was at risk in the fitted rows, where that is known."""

    def axis(self, stratum: int) -> Axis: ...

    def alpha(self, stratum: int, at: Floats) -> Floats:
        """+inf where all the mass lies above, and -inf where none does."""

    def crossing(self, stratum: int, alpha: Floats) -> Floats:
        """The least y with α(y) <= alpha; NaN if there is none."""

    def jacobian(self, stratum: int, at: Floats) -> tuple[Ints, Floats]:
        """The r parameters on which α(at) depends, and its derivatives: (*at.shape, r) each."""


class Likelihood(Protocol):
    @property
    def rows(self) -> Rows: ...

    @property
    def n_baseline(self) -> int:
        """The number of parameters before the slopes."""

    def start(self) -> Floats:
        """A theta with zero slopes, and a baseline that suits them."""

    def start_near(self, other: Self, theta: Floats) -> Floats:
        """A theta like the one fitted to other rows: fewer of these, or with other weights."""

    def evaluate(self, theta: Floats, workspace: Floats | None = None) -> Evaluation:
        """Where theta is impossible or overflows, the value is -inf or NaN.

        `workspace` is that of an earlier evaluation, which it may overwrite and so spoil.
        """

    def advance(self, theta: Floats, step: Floats, length: float) -> Floats | None:
        """theta + length * step, to first order in `length`; None if that is impossible."""

    def rivals(self, score: Floats) -> tuple[Ints, Ints]:
        """Pairs of rows (lower, higher), for finding infinite estimates.

        The likelihood never falls along slopes d just when score = x·d has
        score[lower] <= score[higher] in every pair. The pairs may depend on the score.
        """

    def baseline(self, theta: Floats, evaluation: Evaluation) -> Baseline: ...


@runtime_checkable
class Grouped(Protocol):
    """A likelihood whose rows are not independent."""

    def pilot_rows(self, stride: int) -> Ints:
        """About one row in `stride`, for a rough fit."""


class SlopePenalty(Protocol):
    """A convex function of the slopes, to be subtracted from the log-likelihood."""

    @property
    def exempt(self) -> Bools:
        """The slopes that it does not hold back."""

    def value(self, slopes: Floats) -> float: ...

    def rise(self, slopes: Floats, change: Floats) -> float:
        """value(slopes + change) - value(slopes), with a smooth part to first order only."""

    def best_change(self, slopes: Floats, gradient: Floats, information: Floats) -> Floats:
        """The d that maximises gradient·d - d' information d / 2 - value(slopes + d)."""

    def curvature(self, slopes: Floats) -> Floats:
        """What it adds to the diagonal of the information, for standard errors."""

    def with_columns(self, columns: Ints) -> "SlopePenalty": ...


class Family(Protocol):
    """A kind of likelihood, apart from any data. It can be pickled."""

    def __call__(self, rows: Rows, /) -> Likelihood: ...
