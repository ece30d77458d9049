#!/usr/bin/python
# Copyright (c) The nodemend.k8s authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _carrier
short_description: Private. Run one of the collection's modules from the payload
version_added: 0.1.0
description:
  - Private to the collection's action plugin; it may change in any release.
  - For an ordinary module, Ansible packs its own code and all of the collection's,
    and the node compiles both at each call. This one is a plain script. It gets the collection's
    code as an argument, and compiles only what the call uses.
author: The nodemend.k8s authors (@nodemend)
"""

EXAMPLES = r"""
- name: Audit the node
  nodemend.k8s.audit_info:
"""

RETURN = r""" # """

import sys

# A script on standard input would import from the working directory.
sys.path[:] = filter(None, sys.path)

import binascii
import builtins
import dataclasses
import functools
import gc
import importlib
import json
import marshal
import os
import threading
import zlib
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Optional, cast

# Ansible puts the arguments here, as JSON, which never holds three quotes in a row.
REQUEST = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""

_defining = threading.RLock()


def run(source: str, file_name: str, module: ModuleType) -> None:
    exec(compile(source, file_name, "exec", dont_inherit=True, optimize=2), vars(module))


class Names(dict[str, Any]):
    """A module's builtins. Python asks them for any name that the module does not have yet."""

    def __init__(
        self, module: ModuleType, imports: dict[str, Any], definitions: dict[str, str]
    ) -> None:
        super().__init__(vars(builtins))
        for shadowed in self.keys() & {*imports, *definitions}:
            del self[shadowed]
        self._module, self._imports, self._definitions = module, imports, definitions

    def __missing__(self, name: str) -> Any:
        known = vars(self._module)
        with _defining:
            if name in known:  # another thread came first
                return known[name]
            if name in self._imports:
                known[name] = self._imported(*self._imports[name])
            else:
                run(self._definitions[name], known["__spec__"].origin, self._module)
        return known[name]

    def _imported(self, source: str, level: int, member: Optional[str]) -> Any:
        if member is None:
            return __import__(source)
        return getattr(__import__(source, vars(self._module), None, [member], level), member)

    def attribute(self, name: str) -> Any:
        if name not in self._imports and name not in self._definitions:
            raise AttributeError(f"module {self._module.__name__!r} has no attribute {name!r}")
        return self[name]


class Importer:
    """Imports from memory. A package is unpacked when it is first imported."""

    def __init__(self, payload: str) -> None:
        self._packages: dict[str, bytes] = marshal.loads(binascii.a2b_base64(payload))
        self._files: dict[str, bytes] = {}
        self._file_names: dict[str, str] = {}  # by module

    def _unpack(self, package: str) -> None:
        files = marshal.loads(zlib.decompress(self._packages[package]))
        self._files.update(files)
        for file_name in files:
            stem = file_name.rpartition(".")[0].removesuffix("/__init__")
            self._file_names[stem.replace("/", ".")] = file_name

    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> Optional[ModuleSpec]:
        if name in self._packages and name not in self._file_names:
            self._unpack(name)
        file_name = self._file_names.get(name)
        if file_name is None:
            return None
        is_package = "/__init__." in file_name
        return ModuleSpec(name, cast(Any, self), origin=file_name, is_package=is_package)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        file_name = self._file_names[module.__name__]
        body, imports, definitions = marshal.loads(self._files[file_name])
        if body:
            run(body, file_name, module)
        if imports or definitions:
            names = Names(module, imports, definitions)
            vars(module).update(__builtins__=names, __getattr__=names.attribute)


def compared(value: Any) -> tuple[Any, ...]:
    return tuple([getattr(value, item.name) for item in dataclasses.fields(value) if item.compare])


def equals(value: Any, other: Any) -> Any:
    return compared(value) == compared(other) if type(other) is type(value) else NotImplemented


def shown(value: Any) -> str:
    names = [item.name for item in dataclasses.fields(value) if item.repr]
    fields = ", ".join(f"{name}={getattr(value, name)!r}" for name in names)
    return f"{type(value).__qualname__}({fields})"


def share_dataclass_methods() -> None:
    """Python compiles six methods for each dataclass. Ours need only an `__init__` of their own.

    That no code assigns to a frozen one is left to mypy and the tests.
    """
    process = dataclasses.dataclass

    def dataclass(kind: Any = None, **options: Any) -> Any:
        if kind is None:
            return functools.partial(dataclass, **options)
        if not kind.__module__.startswith("nodemend_payload."):
            return process(kind, **options)
        kind.__doc__ = kind.__name__  # otherwise one is made from its signature, slowly
        kind.__repr__ = shown
        if options.get("eq", True):
            kind.__eq__ = equals
            kind.__hash__ = (lambda value: hash(compared(value))) if options.get("frozen") else None
        return process(kind, **{**options, "repr": False, "eq": False, "frozen": False})

    dataclasses.dataclass = dataclass


def carry() -> None:
    gc.set_threshold(100_000)  # most new objects are code, which is never garbage
    request = json.loads(REQUEST)
    # First, so that the bundled libraries win over any copies on the node.
    sys.meta_path.insert(0, Importer(request.pop("payload")))
    share_dataclass_methods()
    module = importlib.import_module(f"nodemend_payload.modules.{request['module']}")
    engine = importlib.import_module("nodemend_payload.module_utils._engine.module")
    result = engine.run_from_payload(module.operation, request)
    print(f"\n{json.dumps(result)}", flush=True)
    status = 1 if result.get("failed") else 0
    os._exit(status)  # an orderly end would spend its time freeing the code


if __name__ == "__main__":
    carry()
