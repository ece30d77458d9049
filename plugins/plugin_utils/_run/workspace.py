"""A private directory on the controller that the forks of one ansible-playbook run share.

Ansible removes it at the end.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from ansible import constants

from ...module_utils._options.settings import new_run_id


def directory() -> Path:
    path = Path(constants.DEFAULT_LOCAL_TMP, "nodemend")
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def key(text: str) -> str:
    """Any text as part of a file's name."""
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()[:24]


def write_atomically(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def once(name: str, make: Callable[[], str]) -> str:
    """The same text for every fork: the first to ask makes it, and the others wait."""
    path = directory() / name
    if not path.exists():
        with path.with_name(f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                write_atomically(path, make())
    return path.read_text(encoding="utf-8")


def kept(name: str, inputs: bytes, make: Callable[[], str]) -> str:
    """Text that is slow to make, kept in Ansible's home for later runs until its inputs change."""
    path = Path(constants.ANSIBLE_HOME, "nodemend", name)
    digest = hashlib.sha256(inputs).hexdigest()
    with contextlib.suppress(OSError):
        kept_digest, _, text = path.read_text(encoding="utf-8").partition("\n")
        if kept_digest == digest:
            return text
    text = make()
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, f"{digest}\n{text}")
    return text


def run_id() -> str:
    return once("run_id", new_run_id)
