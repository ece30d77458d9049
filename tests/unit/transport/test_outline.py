"""A module that a node defines name by name behaves as it does when Python imports it."""

import subprocess
import sys

import pytest

from plugins.plugin_utils._transport.outline import outline
from plugins.plugin_utils._transport.trimming import Source
from tests.unit.transport.bare_python import on_a_bare_python

SAMPLE = '''\
"""A module with "quotes" and a # sign."""
from __future__ import annotations
import dataclasses
import os.path
import socket as sockets
from typing import TYPE_CHECKING, ClassVar, NamedTuple
from . import other
from .other import SIZE as DEFAULT

if TYPE_CHECKING:
    import missing

FIRST, SECOND = 1, 2  # a comment
calls: list[str] = []

def filter(text: missing.Type) -> str:
    return f"our own {text} # not a comment"

def function(a, /, b: int = 2, *rest: int, key: dict[
    str, int] = 3, **more) -> tuple[
        int]:
    """It keeps its arguments,
    and its lines."""
    text = """x
    y"""
    yield a, b, rest, key, more, text, filter("é"), [SECOND for _ in "a"]

class Pair(NamedTuple):
    left: int
    right: str = os.path.basename("/a/b")

@dataclasses.dataclass(frozen=True)
class Base:
    kind: ClassVar[str]
    LIMIT: ClassVar[int] = DEFAULT
    items: tuple = ()
    secret: str = dataclasses.field(default="Hush", repr=False)
    noted: list = dataclasses.field(default_factory=list, compare=False)

    def fail(self):
        return FIRST / 0

    def size(self, size=LIMIT):
        return size

@dataclasses.dataclass(frozen=True)
class Child(Base):
    name: str = "child"

    def size(self):
        return super().size() + other.SIZE

@dataclasses.dataclass
class Open:
    kind: str

@dataclasses.dataclass(frozen=True, eq=False)
class Unique:
    value: int = 0

def slow():
    import time
    time.sleep(0.05)
    return object()

SHARED = slow()
'''
FILES = {
    "nodemend_payload/__init__.py": "",
    "nodemend_payload/sample.py": SAMPLE,
    "nodemend_payload/other.py": "SIZE = 4\n",
}
HEAD = """
import dataclasses, threading
import nodemend_payload.sample as m
def error(work):
    try:
        work()
    except Exception as raised:
        return raised
"""


def carried(script, files=FILES):
    return on_a_bare_python(script, {name: text.encode() for name, text in files.items()})


@pytest.mark.parametrize(
    "expression",
    [
        "list(m.function(1, 5, 6, z=7))",
        "m.Pair(1), m.sockets.__name__, m.FIRST, m.calls is m.calls",
        "m.Child(), m.Child().size(), [item.name for item in dataclasses.fields(m.Child)]",
        "m.Base(noted=[1]) == m.Base(), m.Base((1,)) == m.Base(), m.Base() == m.Child()",
        "len({m.Base(noted=[1]), m.Base(), m.Base(secret='')}), error(lambda: hash(m.Open('a')))",
        "m.Unique() == m.Unique(), len({m.Unique(), m.Unique()})",
        "dataclasses.replace(m.Open(kind='file'), kind='link'), dataclasses.asdict(m.Child())",
        "error(m.Base().fail).__traceback__.tb_next.tb_lineno",
        "hasattr(m, 'missing'), hasattr(m, 'len'), error(lambda: m.nothing)",
    ],
    ids=["function", "names", "class", "equality", "hash", "identity", "replace", "line", "absent"],
)
def test_it_gives_what_a_plain_import_gives(tree, expression):
    script = f"{HEAD}print(ascii(({expression})))"
    folder = tree({f"/{name}": text for name, text in FILES.items()})
    plain = subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True)

    assert carried(script) == plain.strip()


def test_only_what_is_used_is_run():
    broken = {**FILES, "nodemend_payload/other.py": "import absent\nSIZE = 4\nUNUSED = 1 / 0\n"}
    assert carried(f"{HEAD}print(m.Child().size())", broken) == "8"


def test_threads_that_ask_at_once_get_one_value():
    script = """
seen = set()
threads = [threading.Thread(target=lambda: seen.add(m.SHARED)) for _ in range(4)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
print(len(seen))
"""
    assert carried(HEAD + script) == "1"


@pytest.mark.parametrize(
    "second",
    [
        "TABLE.update(a=1)",
        "TABLE = {}",
        "TABLE['a'] = 1",
        "TABLE |= {}",
        "from . import TABLE",
        "if TABLE: OTHER = 1",
        "import os.path as paths",
    ],
)
def test_a_statement_that_depends_on_its_place_is_refused(second):
    with pytest.raises(ValueError, match=r"^sample\.py, line 2: "):
        outline(Source(f"TABLE = {{}}\n{second}\n"), "sample.py")
