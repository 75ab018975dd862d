"""Which columns each term gets, so that with the intercepts they span the model and no more."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, product
from math import prod

import numpy as np

from survcpm.errors import DataError
from survcpm.inputs.encoder import Component, Encoder, Recipe, Term
from survcpm.inputs.formula import MAX_COLUMNS, Formula
from survcpm.inputs.syntax import parse_expression

# One block of columns: the factors that take part, and whether each keeps its reference level.
_Block = dict[int, bool]
_MOST_CROSSED_FACTORS = MAX_COLUMNS.bit_length() - 1


@lru_cache(maxsize=256)
def lay_out(formula: Formula, components: tuple[Component, ...]) -> Encoder:
    """Name and describe the columns, in the formula's order. Strata are left to the caller."""
    # arm and C(arm) are one component when arm holds text.
    first: dict[Component, int] = {}
    same = [first.setdefault(component, place) for place, component in enumerate(components)]
    written: dict[frozenset[int], tuple[int, ...]] = {}
    for term in formula.terms:
        places = tuple(dict.fromkeys(same[place] for place in term))
        written.setdefault(frozenset(places), places)

    stratifying = {part.text for part in formula.strata}
    absorbed = {place for place, c in enumerate(components) if c.expression in stratifying}
    covered: set[frozenset[int]] = {frozenset()}
    parts: dict[tuple[int, ...], list[list[tuple[int, int, str]]]] = {}
    n_columns = 0
    for places in sorted(written.values(), key=len):
        parts[places] = []
        for column in _term_columns(components, places, covered, absorbed):
            parts[places].append(column)
            if (n_columns := n_columns + 1) > MAX_COLUMNS:
                raise _too_many_columns(components, places)

    names: list[str] = []
    recipes: list[Recipe] = []
    terms = []
    for places in written.values():
        start = len(names)
        for column in parts[places]:
            names.append(":".join(name for _, _, name in column))
            recipes.append(tuple((place, index) for place, index, _ in column))
        if len(names) > start:
            terms.append(_describe(components, places, recipes, start))
    if len(set(names)) < len(names):
        twice = next(name for place, name in enumerate(names) if name in names[:place])
        raise DataError(f"Two coefficients would be named {twice!r}. Rename or drop one of them.")
    variables = tuple(dict.fromkeys(name for part in formula.right for name in part.columns))
    offsets = tuple(part.text for part in formula.offsets)
    return Encoder(tuple(names), tuple(terms), variables, components, tuple(recipes), offsets)


def _too_many_columns(components: Sequence[Component], places: tuple[int, ...]) -> DataError:
    name = ":".join(components[place].name for place in places)
    size = prod(len(components[place].labels) or 1 for place in places)
    return DataError(
        f"The term {name}, with up to {size:,} columns, takes the model past the limit of "
        f"{MAX_COLUMNS:,}. Use fewer terms or levels, or move a factor into strata()."
    )


def _term_columns(
    components: Sequence[Component],
    places: tuple[int, ...],
    covered: set[frozenset[int]],
    absorbed: set[int],
) -> Iterator[list[tuple[int, int, str]]]:
    """Yield each column as its parts: component, level or basis function, and name.

    A term spans one piece for each subset of its factors. It gets the pieces that no lower term
    has `covered`, and that the strata have not `absorbed`.
    """
    factors = [place for place in places if components[place].kind == "factor"]
    numbers = frozenset(places) - set(factors)
    if len(factors) > _MOST_CROSSED_FACTORS:
        raise _too_many_columns(components, places)
    pieces = []
    for size in range(len(factors) + 1):
        for subset in combinations(factors, size):
            piece = numbers.union(subset)
            in_strata = not numbers and piece <= absorbed and size < len(factors)
            in_spline = size < len(factors) and any(
                piece - {line} | {spline} in covered
                for line, spline in _lines_in_splines(components, numbers)
            )
            if piece not in covered and not in_strata and not in_spline:
                pieces.append(subset)
            covered.add(piece)
    # A crossing with none of its margins: each cell against the cell of the references.
    by_cell = len(factors) > 1 and not numbers and len(pieces) == 2 ** len(factors) - 1
    for block in [dict.fromkeys(factors, True)] if by_cell else _merge(pieces, factors):
        choices = [
            _parts(place, components[place], block.get(place, True))
            for place in places
            if place in numbers or place in block
        ]
        for backwards in product(*reversed(choices)):  # The first part changes fastest, as in R.
            if not (by_cell and all(i == components[place].reference for place, i, _ in backwards)):
                yield list(reversed(backwards))


def _lines_in_splines(
    components: Sequence[Component], numbers: frozenset[int]
) -> Iterator[tuple[int, int]]:
    """Pair each plain x with the splines of x, which span it: rcs(x, 4) + arm + x:arm is valid."""
    for line in numbers:
        for spline, other in enumerate(components if components[line].kind == "numeric" else ()):
            if other.knots and other.expression == components[line].expression:
                yield line, spline


def _merge(pieces: list[tuple[int, ...]], factors: list[int]) -> list[_Block]:
    """Join a piece without a factor and the piece with its contrasts into one with all levels."""
    blocks = [frozenset((factor, False) for factor in piece) for piece in pieces]
    for factor in factors:
        present = set(blocks)
        paired = {
            b for b in blocks if (factor, False) not in b and b | {(factor, False)} in present
        }
        joined = {block | {(factor, False)}: block | {(factor, True)} for block in paired}
        blocks = [joined.get(block, block) for block in blocks if block not in paired]
    return [dict(block) for block in blocks]


def _parts(place: int, component: Component, all_levels: bool) -> list[tuple[int, int, str]]:
    if component.kind == "numeric":
        return [(place, 0, component.name)]
    return [
        (place, index, f"{component.name}[{'' if all_levels else 'T.'}{label}]")
        for index, label in enumerate(component.labels)
        if all_levels or index != component.reference
    ]


def _describe(
    components: Sequence[Component], places: tuple[int, ...], recipes: list[Recipe], start: int
) -> Term:
    own = [components[place] for place in places]
    factors = tuple(component.name for component in own)
    columns = tuple(range(start, len(recipes)))
    read = (name for c in own for name in parse_expression(c.expression).columns)
    common = (":".join(factors), columns, tuple(dict.fromkeys(read)), factors)
    nonlinear = tuple(
        column
        for column in columns
        if any(components[place].kind == "rcs" and index > 0 for place, index in recipes[column])
    )
    if len(own) > 1:
        return Term(*common, "interaction", nonlinear)
    if own[0].quartiles is None:
        return Term(*common, "factor" if own[0].kind == "factor" else "numeric")
    contrast = tuple(float(b[1] - b[0]) for b in own[0].basis(np.array(own[0].quartiles)))
    return Term(*common, "spline", nonlinear, own[0].quartiles, contrast)
