"""Takes from Python source what a node need not receive or compile. Line numbers stay."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_STRING = "|".join(
    rf"{q * 3}[^{q}\\]*(?:(?:\\.|{q}(?!{q * 2}))[^{q}\\]*)*{q * 3}|{q}[^{q}\\]*(?:\\.[^{q}\\]*)*{q}"
    for q in "\"'"
)
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|#[^\n]*", re.DOTALL)


class _Cut(NamedTuple):
    start: int
    end: int
    # What takes its place, on its first and on its last line.
    opening: bytes = b""
    closing: bytes = b""


class Source:
    def __init__(self, text: str) -> None:
        code = _STRING_OR_COMMENT.sub(lambda found: found[1] or "", text)
        self.tree = ast.parse(code)
        self._statements = list(_statements(self.tree))
        self._content = code.encode()  # the parser counts columns in bytes
        lengths = (len(line) + 1 for line in self._content.split(b"\n"))
        self._line_starts = [0, *itertools.accumulate(lengths)]

    def without_prose(self) -> str:
        """Without comments, and with empty docstrings."""
        return self._without(self._docstrings())

    def without_prose_and_types(self) -> str:
        return self._without([*self._docstrings(), *self._types()])

    def _without(self, cuts: Iterable[_Cut]) -> str:
        pieces, done = [], 0
        for cut in sorted(cuts):
            continued_lines = b"\\\n" * self._content.count(b"\n", cut.start, cut.end)
            pieces += [self._content[done : cut.start], cut.opening, continued_lines, cut.closing]
            done = cut.end
        return b"".join([*pieces, self._content[done:]]).decode()

    def _start(self, node: ast.expr | ast.arg) -> int:
        return self._line_starts[node.lineno - 1] + node.col_offset

    def _end(self, node: ast.expr | ast.arg) -> int:
        return self._line_starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)

    def _docstrings(self) -> Iterator[_Cut]:
        for statement in self._statements:
            if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
                yield _Cut(self._start(statement.value), self._end(statement.value), b'"', b'"')

    def _types(self) -> Iterator[_Cut]:
        for statement in self._statements:
            if isinstance(statement, ast.FunctionDef):
                yield from self._types_of_signature(statement)
            if isinstance(statement, ast.AnnAssign):  # it stays, since it may declare a field
                start, end = self._start(statement.annotation), self._end(statement.annotation)
                is_no_field = self._content.startswith(b"ClassVar", start)
                yield _Cut(start, end, closing=b"ClassVar" if is_no_field else b"object")

    def _types_of_signature(self, function: ast.FunctionDef) -> Iterator[_Cut]:
        for argument in ast.iter_child_nodes(function.args):
            if isinstance(argument, ast.arg):
                yield _Cut(self._start(argument) + len(argument.arg.encode()), self._end(argument))
        if function.returns:
            arrow = self._content.rindex(b"->", 0, self._start(function.returns))
            yield _Cut(arrow, self._content.index(b":", self._end(function.returns)))


def _statements(parent: ast.AST) -> Iterator[ast.AST]:
    """At every depth. It is much faster than a walk over the expressions too."""
    for block in ("body", "orelse", "finalbody", "handlers"):
        for statement in getattr(parent, block, ()):
            yield statement
            yield from _statements(statement)
