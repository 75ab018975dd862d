"""Formulas as lifelines spells them, to the native spelling and back."""

import ast
import re

from survcpm.inputs.syntax import QUOTED, parse_expression


def _masked(text: str) -> str:
    return re.sub(QUOTED, lambda match: "_" * len(match[0]), text, flags=re.DOTALL)


def native_spelling(formula: str) -> str:
    """Respell Q("name") and {arithmetic}, and leave out a request for no intercept."""
    text = re.sub(r"""\bQ\(\s*(['"])(.*?)\1\s*\)""", r"`\2`", formula).strip().removeprefix("~")
    kept, depth, masked = list(text), 0, _masked(text)
    for match in re.finditer(r"[(\[{}\])]|(?:-\s*1|(?:^|\+)\s*0)\s*(?=$|[-+])", masked):
        if match[0] in "([{}])":
            depth += 1 if match[0] in "([{" else -1
            # The space before the bracket marks a call that was written with braces.
            kept[match.start()] = {"{": "I (", "}": ")"}.get(match[0], match[0])
        elif not depth:
            kept[match.start() : match.end()] = [""] * len(match[0])
    return "".join(kept).strip().removeprefix("+").strip() or "1"


def native_contrasts(written: str) -> str:
    return re.sub(r"\bcontr\.treatment\(\s*(base\s*=)?", "Treatment(", written)


def python_spelling(text: str) -> str:
    """formulaic names a term as Python would print it. The text is parsed, and never run."""
    braced = text.startswith("I (")
    quoted = list(dict.fromkeys(re.findall("`[^`]*`", text)))
    try:
        plain = re.sub("`[^`]*`", lambda match: f"_quoted_{quoted.index(match[0])}_", text)
        plain = ast.unparse(ast.parse(plain.strip(), mode="eval"))
        text = re.sub(r"_quoted_(\d+)_", lambda match: quoted[int(match[1])], plain)
    except (SyntaxError, IndexError):  # A spelling of R's, which lifelines does not read.
        text = parse_expression(text).text
    return text[2:-1] if braced else text


def factor_spellings(written: str) -> dict[str, str]:
    """The first C(...) around each expression, by the expression's native text."""
    masked, found = _masked(written), dict[str, str]()
    for match in re.finditer(r"(?<![\w.])C\s*\(", masked):
        end, depth = match.end(), 1
        while depth:
            depth += (masked[end] == "(") - (masked[end] == ")")
            end += 1
        call = parse_expression(written[match.start() : end])
        inside = call.arguments[0] if call.arguments else call.keywords["x"]
        found.setdefault(inside.text, python_spelling(written[match.start() : end]))
    return found
