"""The text of an expression to a tree of the few operations that we allow. Nothing is run."""

import ast
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from survcpm.errors import FormulaError
from survcpm.inputs.functions import FUNCTIONS, SUBSTITUTES
from survcpm.inputs.messages import shorten, suggest

MAX_LENGTH = 100_000
MAX_DEPTH = 100

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in", "not in")
QUOTED = r"""`[^`]*`|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""

_FORMULA_WORDS = ("Surv", "Interval", "Assay", "C", "rcs", "bs", "offset", "strata")
_NAME = r"[^\W\d][\w.]*"
_TOKEN = re.compile(
    rf"(?P<quoted>{QUOTED})|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
    rf"|(?P<name>{_NAME})(?P<after>\s*(?:\(|=(?!=)))?"
    r"|(?P<sign>%in%|&&?|\|\|?|\^|!(?!=)|\s+)|(?P<stray>[^-+*/%<>=!(),\[\]])",
    re.DOTALL,
)
_SIGNS = {"%in%": " in ", "&": " and ", "&&": " and ", "|": " or ", "||": " or ", "!": " not "}
_WORDS = {word: word for word in ("and", "or", "not", "in", "True", "False")}
_WORDS |= {"TRUE": "True", "FALSE": "False"}
_OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.Mod: "%",
    ast.FloorDiv: "//", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">",
    ast.GtE: ">=", ast.In: "in", ast.NotIn: "not in", ast.And: "and", ast.Or: "or",
}  # fmt: skip


@dataclass(frozen=True, eq=False, slots=True)
class Expression:
    """A node of the tree.

    Attributes
    ----------
    operation
        "column", "constant", "list", "call", "negate", "not", or an operator such as "+" or "and".
    text
        A standard spelling, which parses to the same tree.
    value
        The name of the column or function, or the constant, or the tuple of a list's constants.
    """

    operation: str
    text: str
    value: Any = None
    arguments: tuple["Expression", ...] = ()
    keywords: dict[str, "Expression"] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """What to call it in a result: a column's name has no backticks."""
        return self.value if self.operation == "column" else self.text

    @property
    def subject(self) -> str:
        """What to call it at the start of a message."""
        return f"Column {self.value!r}" if self.operation == "column" else shorten(self.text, 200)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads, in order of appearance."""
        if self.operation == "column":
            return (self.value,)
        parts = (*self.arguments, *self.keywords.values())
        return tuple(dict.fromkeys(name for part in parts for name in part.columns))

    def calls(self, *functions: str) -> bool:
        """Whether this is a call of one of the functions."""
        return self.operation == "call" and self.value in functions


def column_expression(name: str) -> Expression:
    """The expression that reads one column."""
    plain = re.fullmatch(_NAME, name) and name not in _WORDS
    return Expression("column", name if plain else f"`{name}`", name)


def check_length(text: object) -> None:
    """Refuse what is not text, or is past the limit."""
    if not isinstance(text, str):
        raise FormulaError(
            "A formula is text, such as 'Surv(time, event) ~ arm', and comes before the data; "
            f"got {type(text).__name__}."
        )
    if len(text) > MAX_LENGTH:
        raise FormulaError(
            f"The formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}."
        )


@lru_cache(maxsize=1024)
def parse_expression(text: str) -> Expression:
    """Parse one expression. `check_computable` says whether its calls can be evaluated."""
    check_length(text)
    reader = _Reader(text)
    try:
        tree = ast.parse(_TOKEN.sub(reader.translate, text).strip(), mode="eval")
    except SyntaxError as error:
        if "too many nested" in error.msg:
            raise reader.too_deep() from None
        raise reader.unreadable(
            "Check its brackets and commas. Compare with ==, and put a name that has spaces or "
            "signs in `backticks`."
        ) from None
    except (RecursionError, MemoryError):
        raise reader.too_deep() from None
    return reader.convert(tree.body, 0)


def check_computable(expression: Expression) -> Expression:
    """Refuse any call but those of `FUNCTIONS`, and a list anywhere but after ``in``."""
    name, parts = expression.value, expression.arguments
    if expression.operation == "list":
        raise FormulaError(f"The list {shorten(expression.text)} can only follow 'in'.")
    if expression.operation == "call":
        if name in _FORMULA_WORDS:
            raise FormulaError(
                f"{name}() cannot stand there. Surv(), Interval() or Assay() is the whole left "
                "side; C(), rcs(), bs(), offset() and strata() are whole terms on the right."
            )
        if name in SUBSTITUTES:
            raise FormulaError(f"The function {name!r} is not offered. Write {SUBSTITUTES[name]}.")
        if name not in FUNCTIONS:
            known = (*FUNCTIONS, *_FORMULA_WORDS)
            raise FormulaError(
                f"Unknown function {name!r}.{suggest(name, known)} "
                f"A formula may use {', '.join(known)}."
            )
        if len(parts) != FUNCTIONS[name] or expression.keywords:
            count = ("one argument", "two arguments", "three arguments")[FUNCTIONS[name] - 1]
            raise FormulaError(f"{name}() takes {count}, unnamed: see {shorten(expression.text)}.")
    for part in parts[:1] if expression.operation in ("in", "not in") else parts:
        check_computable(part)
    return expression


class _Reader:
    """Rewrites a formula's spellings as Python's for `ast`, and reads the tree back.

    Names and texts are swapped for placeholders, so Python's keywords, escapes and Unicode
    folding never touch them. & and | become ``and`` and ``or``, which bind as they do in R.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.leaves: list[Expression] = []

    def unreadable(self, reason: str) -> FormulaError:
        return FormulaError(f"Cannot read {shorten(self.text.strip(), 200)!r}. {reason}")

    def too_deep(self) -> FormulaError:
        return self.unreadable(f"It nests more than {MAX_DEPTH} operations, which is the limit.")

    def translate(self, match: re.Match[str]) -> str:
        token = match[0]
        if match["stray"]:
            raise self.unreadable(
                f"The character {token!r} is out of place. Text needs a pair of plain quotes, and "
                "a name that has spaces or signs a pair of `backticks`."
            )
        if match["sign"]:
            return "**" if token == "^" else _SIGNS.get(token, " ")
        if match["number"]:
            number = int(token) if token.isdigit() and len(token) < 19 else float(token)
            return self._hold(Expression("constant", token, number))
        if name := match["name"]:
            after = match["after"] or ""
            if name in _WORDS:
                return f" {_WORDS[name]} {after.strip()}"
            return self._hold(column_expression(name)) + after.strip()
        if token[0] == "`":
            return self._hold(column_expression(token[1:-1]))
        return self._hold(Expression("constant", token, re.sub(r"\\(['\"\\])", r"\1", token[1:-1])))

    def _hold(self, leaf: Expression) -> str:
        self.leaves.append(leaf)
        return f" _{len(self.leaves) - 1}_ "

    def _leaf(self, placeholder: str) -> Expression:
        return self.leaves[int(placeholder.strip("_"))]

    def _spell(self, node: ast.AST) -> str:
        python = ast.unparse(node).replace(" ** ", "^")
        return re.sub(r"_\d+_", lambda match: self._leaf(match[0]).text, python)

    def convert(self, node: ast.expr, depth: int) -> Expression:
        if depth > MAX_DEPTH:
            raise self.too_deep()

        def build(operation: str, *parts: ast.expr) -> Expression:
            arguments = tuple(self.convert(part, depth + 1) for part in parts)
            return Expression(operation, self._spell(node), None, arguments)

        match node:
            case ast.Name(id=placeholder):
                return self._leaf(placeholder)
            case ast.Constant(value=bool(truth)):
                return Expression("constant", str(truth), truth)
            case ast.UnaryOp(op=ast.UAdd()):
                return self.convert(node.operand, depth + 1)
            case ast.UnaryOp(op=ast.Not()):
                return build("not", node.operand)
            case ast.UnaryOp(op=ast.USub()):
                negated = build("negate", node.operand)
                inner = negated.arguments[0]
                if inner.operation == "constant" and not isinstance(inner.value, str):
                    return Expression("constant", negated.text, -inner.value)
                return negated
            case ast.BinOp() if type(node.op) in _OPERATORS:
                return build(_OPERATORS[type(node.op)], node.left, node.right)
            case ast.BoolOp():
                return build(_OPERATORS[type(node.op)], *node.values)
            case ast.Compare(ops=[operator]):
                comparison = build(_OPERATORS[type(operator)], node.left, node.comparators[0])
                wants_list = comparison.operation in ("in", "not in")
                if wants_list and comparison.arguments[1].operation not in ("list", "constant"):
                    raise self.unreadable("'in' takes a list of values, such as [1, 2].")
                return comparison
            case ast.Compare():  # 18 <= age < 65
                shared = (inner for side in node.comparators[:-1] for inner in ast.walk(side))
                if any(isinstance(inner, ast.Compare) for inner in shared):
                    raise self.unreadable("Join these comparisons with 'and'.")
                sides = [node.left, *node.comparators]
                links = zip(sides, node.ops, node.comparators, strict=False)
                return build("and", *(ast.Compare(a, [sign], [b]) for a, sign, b in links))
            case ast.List() | ast.Tuple():
                return self._as_list(build("list", *node.elts))
            case ast.Call(func=ast.Name(id=placeholder)):
                return self._call(node, str(self._leaf(placeholder).value), depth)
        raise self.unreadable("Only arithmetic, comparisons and the listed functions are allowed.")

    def _as_list(self, items: Expression) -> Expression:
        if not items.arguments or any(item.operation != "constant" for item in items.arguments):
            raise self.unreadable("A list holds one or more numbers or quoted texts.")
        return Expression("list", items.text, tuple(item.value for item in items.arguments))

    def _call(self, node: ast.Call, function: str, depth: int) -> Expression:
        arguments = tuple(self.convert(part, depth + 1) for part in node.args)
        keywords = {
            str(self._leaf(keyword.arg).value): self.convert(keyword.value, depth + 1)
            for keyword in node.keywords
            if keyword.arg
        }
        if len(keywords) < len(node.keywords):
            raise self.unreadable("Each keyword can be given once, as name=value.")
        function = function.removeprefix("np.").removeprefix("numpy.")
        call = Expression("call", self._spell(node), function, arguments, keywords)
        return self._as_list(call) if function == "c" and not keywords else call
