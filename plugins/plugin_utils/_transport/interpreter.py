"""Finds a Python on a node that can run the modules.

Ansible's own discovery may pick one that is too old.
"""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Callable, Sequence

PORTABLE = "/opt/nodemend/python/bin/python3"
CANDIDATES: tuple[str, ...] = (
    "/usr/bin/python3",
    "python3",
    *(f"python3.{minor}" for minor in range(15, 8, -1)),
    PORTABLE,
    "/opt/bin/python",
)
REMEDY = (
    "Install Python 3.9 or later on the node, or point ansible_python_interpreter at one. "
    "Where there is no package for it, "
    "run ansible-playbook nodemend.k8s.python with nodemend_python_archive and its checksum."
)

PLACEHOLDER = "/nodemend-chooses/python"  # stands for the interpreter in Ansible's command
NONE_USABLE = "no_python"  # the outcome of a command that has found none

_TEST = "import sys; sys.version_info < (3, 9) and sys.exit(1); import zlib, _json"


def _attempts(candidates: Sequence[str], report: str) -> str:
    return " || ".join(
        f"{candidate} -I -S -c '{_TEST}; print({report})' </dev/null 2>/dev/null"
        for candidate in candidates
    )


def find(run_on_node: Callable[[str], str], candidates: Sequence[str] = CANDIDATES) -> str | None:
    """Its path."""
    output = run_on_node(_attempts(candidates, '"usable", sys.executable'))
    found = re.search(r"usable (/\S+)", output)
    return found[1] if found else None


def choosing(command: str, candidates: Sequence[str], has_input: bool) -> str:
    """The command with the first usable Python for its placeholder, which spares a round trip."""
    # Without the braces, the login shell of `sudo -i` would expand it.
    chosen = command.replace(PLACEHOLDER, '"${nodemend_python}"')
    refusal = f"echo {shlex.quote(json.dumps({'failed': True, 'outcome': NONE_USABLE}))}"
    if has_input:  # Ansible takes a node that does not read it for unreachable
        refusal = f"cat >/dev/null; {refusal}"
    choice = f"nodemend_python=$({_attempts(candidates, 'sys.executable')})"
    return f"if {choice}; then {chosen}; else {refusal}; fi"
