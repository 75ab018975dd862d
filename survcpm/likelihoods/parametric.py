"""The cumulative probability model with α(y) = γ·basis(y), for every kind of censoring.

An exact row has the density F'(α(y) + η) (-α'(y)). Each stratum has its own γ, unless all its
rows are censored on the same side: its α is then infinite, and it adds nothing.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.inputs.rows import Rows
from survcpm.kernels import linear
from survcpm.kernels.threads import gram_cost, in_pieces
from survcpm.likelihoods.bases import Basis
from survcpm.likelihoods.information import DenseBlock, Information
from survcpm.likelihoods.links import Link
from survcpm.likelihoods.protocol import Evaluation
from survcpm.likelihoods.smooth_baseline import SmoothBaseline

# A spline's α must fall by more than this over a standard deviation of log y.
_LEVEL = 1e-4
# Up to this many entries, sets of terms are summed in one call and on one thread.
_SMALL = 50_000


@dataclass(frozen=True)
class Parametric:
    """The family of likelihoods with this link and basis. `falling` keeps a spline from rising."""

    link: Link
    basis: Basis
    falling: bool = False

    def __call__(self, rows: Rows) -> "ParametricLikelihood":
        kind = FallingLikelihood if self.falling else ParametricLikelihood
        return kind(rows, self.link, self.basis)


@dataclass(frozen=True, eq=False)
class Terms:
    """Terms of one kind from one stratum, as `kernels.linear.fill_sums` takes them.

    `places` gives the parameter of each column of `z`, and `rows` the row of each term.
    """

    kind: int
    rows: Ints
    places: Ints
    z: Floats
    spans: int
    weights: Floats | None
    offset: Floats | None

    def sums(self, link: Link, full: Floats, slopes: Floats | None = None) -> tuple[float, Floats]:
        (q, n), theta = self.z.shape, full[self.places]
        fixed = link.code, self.kind, self.z, self.spans, self.weights, self.offset, theta

        def piece(start: int, stop: int) -> tuple[float, Floats]:
            sums = np.empty((q + 1, q))
            return linear.fill_sums(*fixed, start, stop, sums.ravel(), slopes), sums

        (value, sums), *others = in_pieces(piece, n, 4 + gram_cost(q))
        for other_value, other_sums in others:
            value, sums = value + other_value, sums + other_sums
        return value, sums


class ParametricLikelihood:
    """The `full` parameters are every γ and then the slopes; theta leaves out those held fixed."""

    def __init__(self, rows: Rows, link: Link, basis: Basis) -> None:
        self.rows, self.link, self.basis = rows, link, basis
        timeline = rows.timeline
        t = basis.to_t(timeline.values)
        self._reach = np.abs(t).max(initial=1.0, where=np.isfinite(t))
        self._low = t[timeline.low]
        if timeline.high is None:
            self._high, self._has_high = self._low, timeline.exact
        else:
            self._high = t[timeline.high]
            self._has_high = self._high < np.inf
        self._entry = None if timeline.entry is None else t[timeline.entry]
        self._has_low = self._low > (-np.inf if self._entry is None else self._entry)

        firsts = timeline.row_starts[:-1]
        occupied = timeline.row_starts[1:] > firsts
        self._ever_ends, self._ever_lasts = np.zeros((2, timeline.n_strata), dtype=bool)
        self._ever_ends[occupied] = np.logical_or.reduceat(self._has_high, firsts[occupied])
        self._ever_lasts[occupied] = np.logical_or.reduceat(self._has_low, firsts[occupied])
        self.strata = (self._ever_ends & self._ever_lasts).nonzero()[0]

        self._n_gamma = basis.size * len(self.strata)
        self._full = np.zeros(self._n_gamma + rows.n_columns)
        self._falls = np.arange(1, self._n_gamma, basis.size)
        self.free = np.arange(len(self._full))
        if basis.unit_scale:
            self._full[self._falls] = -basis.scale
            self.free = np.delete(self.free, self._falls)
        self.n_baseline = len(self.free) - rows.n_columns
        self.terms: list[Terms] = []
        self.constant = 0.0
        for place, stratum in enumerate(self.strata):
            self._add_terms(place, slice(*timeline.row_starts[stratum : stratum + 2].tolist()))
        self._small = [terms for terms in self.terms if terms.z.size <= _SMALL]
        self._large = [terms for terms in self.terms if terms.z.size > _SMALL]
        self._metric = rows.total_weight * np.eye(self.n_baseline)

    def _add_terms(self, place: int, where: slice) -> None:
        rows, basis = self.rows, self.basis
        gamma = np.arange(place * basis.size, (place + 1) * basis.size)
        places = np.concatenate([gamma, np.arange(self._n_gamma, len(self._full))])

        def add(kind: int, chosen: Bools, t: Floats, sign: float = 1.0) -> None:
            members = chosen.nonzero()[0] + where.start
            if not len(members):
                return
            spans = basis.size - 1 if kind == linear.BETWEEN else 0
            z = np.empty((len(places) + spans, len(members)))
            z[: basis.size] = basis.values(t[members])

            def gather(start: int, stop: int) -> None:
                out = z[basis.size + start : basis.size + stop]
                rows.x[start:stop].take(members, axis=1, out=out, mode="clip")

            in_pieces(gather, rows.n_columns, 2 * len(members))
            if spans:
                z[-spans:] = (z[: basis.size] - basis.values(self._high[members]))[1:]
            weights, offset = (
                None if v is None else v[members] for v in (rows.weights, rows.offset)
            )
            if sign != 1:
                weights = np.full(len(members), sign) if weights is None else sign * weights
            own = np.concatenate([places, gamma[1 : 1 + spans]]) if spans else places
            self.terms.append(Terms(kind, members, own, z, spans, weights, offset))
            if kind == linear.DENSITY:
                self._add_jacobian(members, gamma, weights)

        exact, has_low, has_high = (
            flags[where] for flags in (rows.timeline.exact, self._has_low, self._has_high)
        )
        add(linear.DENSITY, exact, self._low)
        add(linear.ABOVE, has_low & ~has_high, self._low)
        if rows.timeline.high is None and self._entry is None:
            return
        # A row that is bounded below only by its entry still has that bound.
        bounded = self._low[where] > -np.inf
        add(linear.BETWEEN, bounded & has_high & ~exact, self._low)
        add(linear.BELOW, ~bounded & has_high, self._high)
        if self._entry is not None:
            entered = (self._entry[where] > -np.inf) & (has_low | has_high)
            add(linear.ABOVE, entered, self._entry, -1.0)

    def _add_jacobian(self, members: Ints, gamma: Ints, weights: Floats | None) -> None:
        """The terms log(-α'(y)) of the exact rows."""
        basis, t = self.basis, self._low[members]
        z = -basis.slopes(t)[1:] if basis.size > 2 else np.full((1, len(t)), -1.0)
        self.terms.append(Terms(linear.POSITIVE, members, gamma[1:], z, 0, weights, None))
        count = len(t) if weights is None else weights.sum()
        self.constant -= count * np.log(basis.scale)
        if basis.logarithmic:
            total = t.sum() if weights is None else (t * weights).sum()
            self.constant -= count * basis.centre + basis.scale * total

    def filled(self, theta: Floats) -> Floats:
        if not self.basis.unit_scale:
            return theta.copy()
        full = self._full.copy()
        full[self.free] = theta
        return full

    def start(self) -> Floats:
        full = self._full.copy()
        ended = 0.5 * np.count_nonzero(self._has_high) / self.rows.n_rows
        full[self._falls - 1] = self.link.quantile(np.array(1 - ended), np.array(ended))
        # A far outlier under a steep α would start the log-log links near overflow.
        full[self._falls] = -min(self.link.spread, 8 / self._reach)
        return full[self.free]

    def start_near(self, other: "ParametricLikelihood", theta: Floats) -> Floats:
        # A spline fitted to fewer rows may rise at one of these; so may a far outlier overflow.
        if np.array_equal(other.strata, self.strata) and (
            self.basis.size == 2 or np.isfinite(self.evaluate(theta).value)
        ):
            return theta
        return self.start()

    def evaluate(self, theta: Floats, workspace: Floats | None = None) -> Evaluation:
        full, size = self.filled(theta), len(self._full)
        sums, widest = np.zeros((size + 1, size)), 2 * self.basis.size + self.rows.n_columns
        room = np.empty(widest * (widest + 2))
        value = self.constant + linear.add_sums(self.link.code, self._small, full, room, sums)
        for terms in self._large:
            own_value, own_sums = terms.sums(self.link, full)
            value += own_value
            np.add.at(sums, (np.append(terms.places, size)[:, None], terms.places), own_sums)
        gradient, information, k = sums[size], sums[:size], self.n_baseline
        if self.basis.unit_scale:
            gradient, information = gradient[self.free], information[self.free][:, self.free]
        block = DenseBlock(information[:k, :k], information[:k, k:], self._metric)
        return Evaluation(
            float(value), gradient, Information(block, information[k:, k:]), _Scores(self, full)
        )

    def advance(self, theta: Floats, step: Floats, length: float) -> Floats | None:
        moved = theta + length * step
        return moved if (self.falls(moved) > 0).all() else None

    def falls(self, theta: Floats) -> Floats:
        """For each of `strata`, how far α falls for a unit of t, from end knot to end knot."""
        return -self.filled(theta)[self._falls]

    def rivals(self, score: Floats) -> tuple[Ints, Ints]:
        """Only the level of α can run off with the slopes, so each stratum has a single cut."""
        lower, higher = [np.zeros(0, dtype=np.intp)], [np.zeros(0, dtype=np.intp)]
        for stratum in self.strata:
            first, stop = self.rows.timeline.row_starts[stratum : stratum + 2]
            ended = first + np.flatnonzero(self._has_high[first:stop])
            lasted = first + np.flatnonzero(self._has_low[first:stop])
            lower += [np.full(len(lasted), ended[score[ended].argmax()]), ended]
            higher += [lasted, np.full(len(ended), lasted[score[lasted].argmin()])]
        return np.concatenate(lower), np.concatenate(higher)

    def baseline(self, theta: Floats, evaluation: Evaluation) -> SmoothBaseline:
        places = np.full(self.rows.timeline.n_strata, -1)
        places[self.strata] = np.arange(len(self.strata))
        gamma = self.filled(theta)[: self._n_gamma].reshape(-1, self.basis.size)
        values = self.rows.timeline.values
        seen = (values > (0.0 if self.basis.logarithmic else -np.inf)) & (values < np.inf)
        span = values.min(where=seen, initial=np.inf), values.max(where=seen, initial=-np.inf)
        return SmoothBaseline(
            self.link,
            evaluation.information,
            self.rows,
            self.basis,
            gamma,
            places,
            self._ever_ends,
            span,
        )


class FallingLikelihood(ParametricLikelihood):
    """Only exact rows keep a spline from rising, and only at their own values."""

    @cached_property
    def constraints(self) -> Floats:
        return np.asarray(np.kron(np.eye(len(self.strata)), -self.basis.slope_bounds.T))

    def advance(self, theta: Floats, step: Floats, length: float) -> Floats | None:
        moved = theta + length * step
        # A spline that is level throughout is no distribution, so it must not pass for a maximum.
        sloped = (self.falls(moved) > _LEVEL).all()
        return moved if sloped and (self.constraints @ moved[: self.n_baseline] > 0).all() else None

    def start_near(self, other: ParametricLikelihood, theta: Floats) -> Floats:
        near = super().start_near(other, theta)
        return self.start() if self.advance(near, near, 0.0) is None else near


class _Scores:
    """Worked out when they are first wanted: most evaluations never need them."""

    def __init__(self, likelihood: ParametricLikelihood, full: Floats) -> None:
        self._likelihood, self._full = likelihood, full

    @cached_property
    def _term_slopes(self) -> list[tuple[Terms, Floats]]:
        found = [(terms, np.empty((2, len(terms.rows)))) for terms in self._likelihood.terms]
        for terms, slopes in found:
            terms.sums(self._likelihood.link, self._full, slopes)
        return found

    def along(self, directions: Floats) -> Floats:
        likelihood = self._likelihood
        full = np.zeros((len(directions), len(self._full)))
        full[:, likelihood.free] = directions
        scores = np.zeros((len(directions), likelihood.rows.n_rows))
        for terms, slopes in self._term_slopes:
            own, m = full[:, terms.places], len(terms.places) - terms.spans
            shares = (own[:, :m] @ terms.z[:m]) * slopes[0]
            if terms.spans:
                shares += (own[:, m:] @ terms.z[m:]) * slopes[1]
            for row, share in zip(scores, shares, strict=True):
                row[terms.rows] += share
        return scores

    def by_predictor(self) -> Floats:
        result = np.zeros(self._likelihood.rows.n_rows)
        for terms, slopes in self._term_slopes:
            if terms.kind != linear.POSITIVE:
                result[terms.rows] += slopes[0]
        return result
