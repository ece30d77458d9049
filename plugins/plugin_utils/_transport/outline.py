"""Splits a module by the names that it defines, so that a node runs only those that it uses.

An audit of a healthy node uses a small part of the code, and importing is most of its cost.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from .trimming import Source

_NEVER_TRUE = ("TYPE_CHECKING", "__name__ == '__main__'")  # in an imported module

# The module, the dots before it, and the member; None for a plain `import`.
Import = tuple[str, int, "str | None"]


class Outline(NamedTuple):
    imports: dict[str, Import]
    definitions: dict[str, str]  # each a statement, after as many empty lines as stood before it


def outline(source: Source, file_name: str) -> Outline:
    """Raises ValueError for a module whose meaning depends on the order of its statements."""
    lines = source.without_prose_and_types().split("\n")
    found = Outline({}, {})
    for statement in filter(_has_effect, source.tree.body):
        imports = dict(_imports(statement))
        definitions = dict.fromkeys(_defined_names(statement), _text(statement, lines))
        names = {*imports, *definitions}
        is_redefined = any(name in found.imports or name in found.definitions for name in names)
        if is_redefined or not names:
            raise ValueError(
                f"{file_name}, line {statement.lineno}: "
                "at the top of a node's module, each statement must define new names"
            )
        found.imports.update(imports)
        found.definitions.update(definitions)
    return found


def _has_effect(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return not isinstance(statement.value, ast.Constant)
    if isinstance(statement, ast.If):
        return bool(statement.orelse) or ast.unparse(statement.test) not in _NEVER_TRUE
    return True


def _imports(statement: ast.stmt) -> Iterator[tuple[str, Import]]:
    if isinstance(statement, ast.ImportFrom):
        for alias in statement.names:
            yield alias.asname or alias.name, (statement.module or "", statement.level, alias.name)
    if isinstance(statement, ast.Import):
        for alias in statement.names:
            package, _, inner = alias.name.partition(".")
            if not (inner and alias.asname):
                yield alias.asname or package, (alias.name, 0, None)


def _defined_names(statement: ast.stmt) -> list[str]:
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return [statement.name]
    if isinstance(statement, ast.Assign):
        targets = statement.targets
    elif isinstance(statement, ast.AnnAssign):
        targets = [statement.target]
    else:
        return []
    parts = [part for target in targets for part in ast.walk(target)]
    names = [part for part in parts if isinstance(part, ast.Name)]
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _text(statement: ast.stmt, lines: list[str]) -> str:
    decorators = getattr(statement, "decorator_list", ())
    before = min(item.lineno for item in (statement, *decorators)) - 1
    return "\n" * before + "\n".join(lines[before : statement.end_lineno])
