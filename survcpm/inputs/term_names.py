"""The coefficients that a user's name stands for."""

from survcpm.errors import DataError
from survcpm.inputs.encoder import Encoder
from survcpm.inputs.messages import name_values, suggest


def columns_by_name(encoder: Encoder) -> dict[str, list[int]]:
    """By term, coefficient and variable. A variable stands for its main effects: rcs(age, 4)."""
    known: dict[str, list[int]] = {}
    for term in encoder.terms:
        if len(term.variables) == 1 and term.kind != "interaction":
            known.setdefault(term.variables[0], []).extend(term.columns)
    known |= {name: [j] for j, name in enumerate(encoder.names)}
    return known | {term.name: list(term.columns) for term in encoder.terms}


def find_columns(encoder: Encoder, name: str) -> list[int]:
    known = columns_by_name(encoder)
    if not isinstance(name, str) or name not in known:
        raise DataError(
            f"The model has no term or coefficient {name!r}.{suggest(str(name), known)} "
            f"Its terms are {name_values([term.name for term in encoder.terms], 12)}."
        )
    return known[name]
