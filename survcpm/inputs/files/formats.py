"""Tell a file's format by how it starts, and say why it cannot be read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from survcpm.errors import DataError, FormulaError

# How each format starts, and what to call it.
_FORMATS = {
    "workbook": (rb"PK\x03\x04|\xd0\xcf\x11\xe0", "an Excel workbook"),
    "xport": (rb"HEADER RECORD\*{7}LIB", "a SAS transport file"),
    "sas7bdat": (rb"\0{12}\xc2\xea\x81\x60", "a SAS data set"),
    "dta": (rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", "a Stata file"),
    "sav": (rb"\$FL[23]", "an SPSS file"),
    "parquet": (rb"PAR1[\0-\x08\x15]", "a parquet file"),
}
_OTHER_FORMATS = {
    b"\x1f\x8b": "a compressed file. Unpack it first",
    b"%PDF-": "a PDF document. Save the table as CSV",
    b"**COMPRESSED**": "from SAS's PROC CPORT, which only SAS reads. Use LIBNAME XPORT",
}


def open_file(path: Path) -> tuple[bytes, str]:
    """The file's content, and its format: one of those above, or "text"."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read '{path}': {error.strerror}.") from None
    for signature, advice in _OTHER_FORMATS.items():
        if raw.startswith(signature):
            raise DataError(f"'{path}' is {advice}.")
    kinds = (kind for kind, (start, _) in _FORMATS.items() if re.match(start, raw))
    return raw, next(kinds, "text")


@contextmanager
def explaining_failure(path: Path, kind: str) -> Iterator[None]:
    """Say in the user's terms why a format's library failed."""
    called = _FORMATS[kind][1]
    try:
        yield
    except (DataError, FormulaError, MemoryError):
        raise
    except ImportError as error:
        raise DataError(
            f"'{path}' is {called}, which needs {error.name or 'another library'}: "
            "pip install 'survcpm[files]'."
        ) from None
    except BaseException as error:  # Damage brings errors of every type, and Rust's panics too.
        if isinstance(error, KeyboardInterrupt | SystemExit):
            raise
        detail = " ".join(str(error).split())[:200].rstrip(".")
        fix = "Copy or export it again"
        if kind == "workbook":
            fix += ", with no password. If it is a zip archive, unpack it first"
        elif re.search("encoding|codec", detail):
            fix = "Name its encoding with --encoding, or export it again"
        raise DataError(
            f"'{path}' starts as {called}, but cannot be read ({detail}). {fix}."
        ) from None
