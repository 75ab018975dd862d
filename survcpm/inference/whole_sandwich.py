"""The sandwich's parts for every parameter of a baseline at once, in linear time.

A cluster's influence on them is its own, which it would have at known slopes, less T⁻¹B times
its influence on the slopes.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from survcpm.arrays import Floats, Ints


class WholeSandwich(ABC):
    """`slope_influence` has the shape (p, clusters)."""

    def __init__(self, solved_border: Floats, slope_influence: Floats) -> None:
        self._solved_border, self.slope_influence = solved_border, slope_influence

    @abstractmethod
    def own_with_slopes(self) -> Floats:
        """The sum over clusters of own influence × influence on the slopes: (k, p)."""

    @abstractmethod
    def own_variances(self) -> Floats:
        """The sum over clusters of the squared own influence."""

    @cached_property
    def with_slopes(self) -> Floats:
        """The covariance of each parameter with each slope."""
        return self.own_with_slopes() - self._through_slopes()

    @cached_property
    def variances(self) -> Floats:
        """They are not finite where this way fails, as when an influence's factors overflow."""
        cross = 2 * self.with_slopes + self._through_slopes()
        return self.own_variances() - np.einsum("kp,kp->k", self._solved_border, cross)

    def _through_slopes(self) -> Floats:
        return self._solved_border @ (self.slope_influence @ self.slope_influence.T)


@dataclass(frozen=True, eq=False)
class SplitInfluence:
    """An influence on k parameters that is a sum of terms, each of which changes form once.

    Term i belongs to the cluster units[i]. At the parameter j of its own run, it is
    early[:, i]·since[:, j] if places[i] <= j, and otherwise late[:, i]·until[:, j]. The runs begin
    at `starts`. Sums over the clusters then change only at the terms' places.
    """

    starts: Ints
    units: Ints
    places: Ints
    early: Floats
    late: Floats
    since: Floats
    until: Floats

    def weighted_sums(self, weights: Floats) -> Floats:
        """The sum over clusters of their weight times their influence."""
        own = weights[self.units]
        passed = (self._up_to(self.places, own * terms) for terms in self.early)
        coming = (self._past(self.places, own * terms) for terms in self.late)
        sums = np.array([*passed, *coming])
        return np.einsum("rk,rk->k", sums, np.vstack([self.since, self.until]))

    def squares(self) -> Floats:
        """The sum over clusters of their squared influence."""
        runs = np.searchsorted(self.starts, self.places, side="right") - 1
        keys = runs * (int(self.units.max(initial=0)) + 1) + self.units
        order = np.argsort(keys * self.starts[-1] + self.places)
        keys, places = keys[order], self.places[order]
        # Each term, the sum of its cluster's earlier or later terms, and its factor.
        passed = [
            (terms, _sums_before(terms, keys), factor)
            for terms, factor in zip(self.early[:, order], self.since, strict=True)
        ]
        coming = [
            (terms, _sums_before(terms[::-1], keys[::-1])[::-1], factor)
            for terms, factor in zip(self.late[:, order], self.until, strict=True)
        ]
        total = np.zeros(self.starts[-1])
        for side, gather in ((passed, self._up_to), (coming, self._past)):
            for (a, a_others, u), (b, b_others, v) in product(side, side):
                total += u * v * gather(places, a * (b_others + b) + a_others * b)
        for (a, before, u), (b, after, v) in product(passed, coming):
            total += 2 * u * v * self._up_to(places, a * after - before * b)
        return total

    def _up_to(self, places: Ints, terms: Floats) -> Floats:
        sums = np.bincount(places, terms, self.starts[-1]).astype(float, copy=False)
        for first, stop in pairwise(self.starts.tolist()):
            sums[first:stop] = sums[first:stop].cumsum()
        return sums

    def _past(self, places: Ints, terms: Floats) -> Floats:
        at_places, sums = np.bincount(places, terms, self.starts[-1]), np.zeros(self.starts[-1])
        for first, stop in pairwise(self.starts.tolist()):
            sums[first:stop][:-1] = at_places[first:stop][:0:-1].cumsum()[::-1]
        return sums


def _sums_before(terms: Floats, keys: Ints) -> Floats:
    """The sum of the earlier terms with the same key, for sorted keys.

    By doubling: differences of one running total would lose small clusters beside large ones.
    """
    sums, reach = np.zeros(len(terms)), 1
    sums[1:] = terms[:-1] * (keys[1:] == keys[:-1])
    while (same := keys[reach:] == keys[:-reach]).any():
        sums[reach:] += sums[:-reach] * same
        reach *= 2
    return sums
