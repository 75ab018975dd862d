"""From a file's bytes to lines of UTF-8."""

import codecs
import math
from pathlib import Path

from charset_normalizer import from_bytes

from survcpm.errors import DataError


def known_encoding(encoding: str | None) -> str | None:
    try:
        return codecs.lookup(encoding).name if encoding else None
    except LookupError:
        raise DataError(
            f"Unknown encoding '{encoding}'. Give --encoding a name such as utf-8 or cp1250."
        ) from None


def to_utf8(path: Path, raw: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Return the text as UTF-8, and the encoding it had."""
    candidates = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    # Any bytes pass for cp1252, so the order decides: best() can prefer it to valid UTF-8.
    matches = from_bytes(raw, cp_isolation=candidates, threshold=math.inf)
    match = max(matches, key=lambda match: match.encoding != "cp1252", default=None)
    if match is None:
        raise DataError(
            f"'{path}' is not text in {' or '.join(candidates)}. Save the table as CSV, or name "
            "its encoding with --encoding (utf-8 also reads a byte-order mark)."
        )
    return raw if match.encoding == "utf_8" else str(match).encode(), match.encoding


def plain_lines(path: Path, text: bytes) -> bytes:
    """End each line of a UTF-8 text in a line feed."""
    if not text.isascii():  # Files joined end to end have byte-order marks in the middle too.
        text = text.replace(codecs.BOM_UTF8, b"")
    if not text or text.isspace():
        raise DataError(f"'{path}' is empty. Export the table again.")
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if (position := text.find(b"\0")) >= 0:
        line = text.count(b"\n", 0, position) + 1
        raise DataError(
            f"'{path}' is not plain text: line {line} holds a NUL byte. Save the table as CSV, "
            "or name its encoding with --encoding (such as utf-16-le)."
        )
    return text if text.endswith(b"\n") else text + b"\n"
