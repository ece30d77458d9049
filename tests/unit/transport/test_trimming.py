"""Trimmed source is the same program on the same lines, for every file that travels."""

import ast

import pytest

from plugins.plugin_utils._transport import payload
from plugins.plugin_utils._transport.trimming import Source


def meaning(text, has_types):
    """The tree without docstrings, and the line of each statement."""
    tree = ast.parse(text)
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value = ast.Constant("")
        if has_types:
            continue
        if isinstance(node, ast.arg):
            node.annotation = None
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        if isinstance(node, ast.AnnAssign):
            node.annotation = ast.Constant("ClassVar" in ast.unparse(node.annotation))
    lines = [node.lineno for node in ast.walk(tree) if isinstance(node, ast.stmt)]
    return ast.dump(tree), lines


def test_every_file_keeps_its_meaning():
    changed = []
    for name, content in payload._sources().items():
        text, is_library = content.decode(), not name.startswith(payload.PACKAGE)
        source = Source(text)
        trimmed = source.without_prose() if is_library else source.without_prose_and_types()
        if meaning(trimmed, is_library) != meaning(text, is_library):
            changed.append(name)
    assert changed == []


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("a = '#' # it's a comment\nb = \"\\\"#\"", 'a = \'#\' \nb = "\\"#"'),
        ('a = """x "" # y\n""" # z', 'a = """x "" # y\n""" '),
        ('def f(é: "a:b" = 1) -> "é:": """Doc."""', 'def f(é = 1) : ""'),
        (
            "class A:\n a: list[int]\n b: ClassVar[int] = 1",
            "class A:\n a: object\n b: ClassVar = 1",
        ),
    ],
    ids=["comment", "long string", "signature", "fields"],
)
def test_what_is_sent(written, sent):
    assert Source(written).without_prose_and_types() == sent
