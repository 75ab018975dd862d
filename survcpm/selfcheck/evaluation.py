"""Run the Python side of a declaration. Only the package's own text is ever run."""

import ast
import warnings
from functools import cache
from importlib.resources import files
from io import StringIO
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from survcpm.selfcheck.declaration import PYTHON_PRELUDE, Case

Values = NDArray[np.float64]


@cache
def data_text(name: str) -> str:
    return (files("survcpm.datasets") / f"{name}.csv").read_text("utf-8")


def flatten(result: Any) -> Values:
    if isinstance(result, tuple | list):
        return np.concatenate([np.empty(0), *map(flatten, result)])
    return np.asarray(result, dtype=np.float64).ravel()


class _NoteAttributes(ast.NodeTransformer):
    """Turn ``a.b`` into ``_read(a, "b")``."""

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            return node
        return ast.Call(ast.Name("_read", ast.Load()), [node.value, ast.Constant(node.attr)], [])


class Session:
    """One side's variables for one case. `reads` lists the attributes that its text has read."""

    def __init__(self, case: Case, statements: str, **names: Any) -> None:
        self.reads: list[tuple[Any, str]] = []
        self._names = {"d": pd.read_csv(StringIO(data_text(case.data))), "_read": self._read}
        self._names |= names
        self._run(PYTHON_PRELUDE + statements, "exec")

    def values(self, expression: str) -> Values:
        return flatten(self._run(expression, "eval"))

    def _read(self, owner: Any, name: str) -> Any:
        self.reads.append((owner, name))
        return getattr(owner, name)

    def _run(self, text: str, mode: str) -> Any:
        tree = ast.fix_missing_locations(_NoteAttributes().visit(ast.parse(text, mode=mode)))
        # Some cases drop rows on purpose, and the references' own warnings are not the user's.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return eval(compile(tree, "<check>", mode), self._names)
