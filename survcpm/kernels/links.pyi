from survcpm.arrays import Floats

NAMES: tuple[str, ...]

def fill_interval_terms(
    link: int, upper: Floats, lower: Floats, width: Floats, terms_out: Floats
) -> None: ...
