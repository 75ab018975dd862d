"""The cells of the outcome's axis in which mass can lie, for any censoring and delayed entry.

They are Turnbull's (1976) innermost intervals, cut at the entry times too (Frydman, 1994).
Place 2j is the value at position j of the timeline, and 2j + 1 is all between it and the next.
"""

from dataclasses import dataclass

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.inputs.timeline import TIE_TOLERANCE, Timeline
from survcpm.likelihoods.axis import Axis


@dataclass(frozen=True, eq=False)
class Cells:
    """A cut follows each cell that may hold an event and that some row is seen to outlast.

    A cell that no row is seen to outlast is a sink: whoever may end there can do so at no cost
    to the others, and so counts as right-censored. Each stratum's last cell is one. Any other
    is a gap in the risk set, across which α carries on unchanged.

    Attributes
    ----------
    spans, sinks : ndarray of shape (2, m)
        The first and last place of the cell before each cut, and of each sink.
    starts
        Stratum s has the cuts from starts[s] up to starts[s + 1].
    upper, lower, entry
        The cuts before and after each row, and before its entry; -1 where there is none.
    first
        For each row with a lower cut, the cut that follows its first cell.
    optional
        The cuts whose cell may be empty, because it is no row's only one.
    """

    timeline: Timeline
    spans: Ints
    sinks: Ints
    starts: Ints
    upper: Ints
    lower: Ints
    entry: Ints | None
    first: Ints
    optional: Bools

    @classmethod
    def of(cls, timeline: Timeline) -> "Cells":
        strata = timeline.row_strata()
        first, last, entry = _places(timeline, strata)
        spans = _innermost(2 * len(timeline.values), first, last, entry)
        passed = _count_before(spans[1], 2 * len(timeline.values))
        cell_starts, m = passed[2 * timeline.starts], spans.shape[1]
        begins, stops = passed[first], passed[last + 1]
        enters = cell_starts[strata] if entry is None else passed[entry]

        sink = ~_covered(enters, begins, m)
        sinks_before = _count_before(np.flatnonzero(sink), m)
        closed = sinks_before[stops] == sinks_before[begins]
        kept = np.flatnonzero(_covered(begins[closed], stops[closed], m))
        cuts_before = _count_before(kept, m)
        starts = cuts_before[cell_starts]

        def cut_before(cells: Ints) -> Ints:
            count = cuts_before[cells]
            return np.where(count > starts[strata], count - 1, -1)

        lower, own = np.where(closed, cuts_before[stops] - 1, -1), cuts_before[begins]
        optional = np.ones(len(kept), dtype=bool)
        optional[own[own == lower]] = False
        entered = None if entry is None else cut_before(enters)
        parts = spans.take(kept, axis=1), spans[:, sink], starts, cut_before(begins), lower
        return cls(timeline, *parts, entered, own[closed], optional)

    def axis(self, stratum: int, support: Ints, rough: bool) -> Axis:
        """The axis of a curve that falls at these cuts of the stratum, and in its last cell."""
        timeline = self.timeline
        bounds = 2 * timeline.starts[stratum : stratum + 2]
        sinks = self.sinks[:, slice(*self.sinks[1].searchsorted(bounds))]
        if not sinks.size:
            return Axis(np.zeros(0), -np.inf)
        lows, highs = self._ends(np.hstack([self.spans[:, support], sinks[:, -1:]]), bounds[1])
        last = np.inf
        if highs[-1] == np.inf:
            last, lows, highs = float(lows[-1]), lows[:-1], highs[:-1]
        strict = timeline.strict_high
        steps = np.where(lows < highs, _just_under(lows, highs), highs) if strict else highs
        gaps = self._gaps(stratum, sinks[:, :-1])
        return Axis(
            steps,
            last if gaps is None else float(gaps[0, 0]),
            None if timeline.high is None else lows,
            highs=highs if strict else None,
            gaps=gaps,
            last=last,
            rough=rough,
        )

    def is_rough(self, support: Ints) -> bool:
        """Whether most of the cells with mass hold no observed value."""
        timeline = self.timeline
        if timeline.high is None or timeline.strict_high:
            return False
        observed = np.count_nonzero(self.spans[0, support] % 2 == 0)
        return bool(2 * observed < len(support)) or not timeline.exact.any()

    def _ends(self, spans: Ints, stop: int) -> tuple[Floats, Floats]:
        values = self.timeline.values
        highs = values.take((spans[1] + 1) // 2, mode="clip")
        return values[spans[0] // 2], np.where(spans[1] + 1 < stop, highs, np.inf)

    def _gaps(self, stratum: int, sinks: Ints) -> Floats | None:
        """From the last value at which the curve is known, to the next entry."""
        timeline = self.timeline
        if timeline.entry is None or not sinks.size:
            return None
        entries = np.sort(timeline.entry[slice(*timeline.row_starts[stratum : stratum + 2])])
        resumed = entries.take(entries.searchsorted((sinks[1] + 1) // 2), mode="clip")
        lows = timeline.values[sinks[0] // 2]
        # Where all who are at risk have their event, the fall to 0 is itself not believed.
        known = np.where(sinks[0] % 2, lows, _just_under(timeline.values[sinks[0] // 2 - 1], lows))
        return np.column_stack([known, timeline.values[resumed]])


def _places(timeline: Timeline, strata: Ints) -> tuple[Ints, Ints, Ints | None]:
    """Each row's first and last possible place, and the first at which it is at risk."""
    exact, beyond = timeline.exact, 2 * timeline.starts[1:][strata] - 1
    first = 2 * timeline.low + ~exact
    if timeline.high is None:
        last = np.where(exact, first, beyond)
    else:
        last = np.maximum(2 * timeline.high - timeline.strict_high, first)
        last = np.where(timeline.values[timeline.high] == np.inf, beyond, last)
    entry = None if timeline.entry is None else np.minimum(2 * timeline.entry + 1, first)
    return first, last, entry


def _innermost(size: int, first: Ints, last: Ints, entry: Ints | None) -> Ints:
    """The runs of places from where some row begins to where one ends, with neither inside."""
    marks = np.zeros(size + 1, dtype=np.uint8)
    marks[last] = 2
    if entry is not None:
        marks[entry - 1] = 2
    marks[first] |= 1
    places = np.flatnonzero(marks[:size]).astype(np.int32)
    kinds = marks[places]
    single = kinds == 3
    ends = np.flatnonzero(single | ((kinds == 2) & np.append(False, kinds[:-1] == 1)))
    return np.array([places[ends - ~single[ends]], places[ends]])


def _count_before(members: Ints, size: int) -> Ints:
    """For each of 0, ..., size, how many of the increasing `members` lie under it."""
    lengths = np.diff(members, prepend=-1, append=size)
    return np.arange(len(members) + 1, dtype=np.int32).repeat(lengths)


def _covered(begins: Ints, stops: Ints, size: int) -> Bools:
    changes = np.bincount(begins, minlength=size + 1) - np.bincount(stops, minlength=size + 1)
    return changes[:size].cumsum() > 0


def _just_under(lows: Floats, highs: Floats) -> Floats:
    """Values under `highs` by just more than counts as a tie, and above any smaller `lows`."""
    with np.errstate(invalid="ignore"):
        room = np.where(lows < highs, (highs - lows) / 2, np.inf)
    return highs - np.minimum(np.maximum(2 * TIE_TOLERANCE * np.abs(highs), 1e-300), room)
