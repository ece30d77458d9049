"""Packs the collection's node code and the bundled libraries, for the carrier to import."""

from __future__ import annotations

import base64
import fnmatch
import gc
import importlib.util
import marshal
import os
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...module_utils._formats.libraries import BUNDLED, Library
from .._run.workspace import kept, once

PLUGINS = Path(__file__).parents[2]
PACKAGE = "nodemend_payload"  # what the carrier calls `plugins`
_MARSHAL_VERSION = 2  # all Pythons share it, and its bytes depend on the values alone
_LEFT_OUT = (
    f"{PACKAGE}/modules/_carrier.py",
    "yaml/cyaml.py",  # it would bind to whatever C extension the node has
    "yaml/emitter.py",
    "yaml/representer.py",
    "yaml/serializer.py",
    "ecdsa/test_*.py",
)
_NAMESPACES = (PACKAGE, f"{PACKAGE}/modules", f"{PACKAGE}/module_utils")
_NO_DUMPERS = b"BaseDumper = SafeDumper = Dumper = None"  # a node edits YAML as text
_DOCUMENTATION = ("DOCUMENTATION", "EXAMPLES", "RETURN")
_USUAL_LOSS = "the checks and repairs that need it cannot run"
_LOSSES = {
    "hpack": "a container runtime's errors are shown without their text",
    "tomli": "nodes with Python before 3.11 cannot read TOML",
}

Files = dict[str, bytes]  # by the file's name


def payload() -> str:
    return once("payload", _kept_payload)


def _kept_payload() -> str:
    sources = _sources()
    packers = dict(_python_files(Path(__file__).parent, "packers"))
    inputs = marshal.dumps((sources, packers), _MARSHAL_VERSION)
    gc.disable()  # it would search the syntax trees again and again
    try:
        return kept("payload", inputs, lambda: _pack(sources))
    finally:
        gc.enable()


def _python_files(folder: Path, package: str) -> Iterator[tuple[str, bytes]]:
    """Each run reads hundreds, for which pathlib is slow."""
    for directory, _, names in sorted(os.walk(folder)):
        inside = directory.removeprefix(str(folder))
        for name in sorted(fnmatch.filter(names, "*.py")):
            with open(f"{directory}/{name}", "rb") as file:
                yield f"{package}{inside}/{name}", file.read()


def _sources() -> Files:
    files = {f"{package}/__init__.py": b"" for package in _NAMESPACES}
    for part in ("modules", "module_utils"):
        files.update(_python_files(PLUGINS / part, f"{PACKAGE}/{part}"))
    for name in BUNDLED:
        files.update(_library_sources(name))
    for pattern in _LEFT_OUT:
        for file_name in fnmatch.filter(files, pattern):
            del files[file_name]
    files["yaml/dumper.py"] = _NO_DUMPERS
    return files


def _library_sources(name: str) -> Files:
    """Its Python files, which also a wheel that mypyc has compiled holds; none if it is missing."""
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        return {}
    origin = Path(spec.origin)
    if not spec.submodule_search_locations:  # six, once imported, has an empty list
        return {origin.name: origin.read_bytes()}
    return dict(_python_files(origin.parent, name))


def _module(file_name: str, content: bytes) -> tuple[Any, ...]:
    """The code that runs when it is imported, and the names that wait for their first use."""
    from .outline import outline  # most runs find the payload kept
    from .trimming import Source

    source = Source(importlib.util.decode_source(content))
    if not file_name.startswith(PACKAGE):
        return source.without_prose(), {}, {}
    imports, definitions = outline(source, file_name)
    code = {name: text for name, text in definitions.items() if name not in _DOCUMENTATION}
    return "", imports, code


def _pack(sources: Files) -> str:
    """Each package is compressed by itself, so that a node unpacks only those that it imports."""
    packages: dict[str, Files] = {}
    for file_name, content in sources.items():
        package = Path(Path(file_name).parts[0]).stem
        module = marshal.dumps(_module(file_name, content), _MARSHAL_VERSION)
        packages.setdefault(package, {})[file_name] = module
    compressed = {
        package: zlib.compress(marshal.dumps(members, _MARSHAL_VERSION))
        for package, members in packages.items()
    }
    return base64.b64encode(marshal.dumps(compressed, _MARSHAL_VERSION)).decode()


def missing_libraries() -> list[str]:
    """A message for each library that the controller lacks."""
    wanted = {**BUNDLED, "netaddr": Library("netaddr")}
    return [
        f"The controller lacks {name}, so {_LOSSES.get(name, _USUAL_LOSS)}. "
        f"Run: {sys.executable} -m pip install {library.pip_argument}"
        for name, library in wanted.items()
        if importlib.util.find_spec(name) is None
    ]
