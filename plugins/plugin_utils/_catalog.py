"""What the controller needs to know of the checks, from a file that `make docs` writes.

Ansible keeps no bytecode of a collection, so importing them all would slow each run.
"""

from __future__ import annotations

import functools
import json
from pathlib import Path

from ..module_utils._checks.check import Check

DECLARATIONS = Path(__file__).with_suffix(".json")


@functools.cache
def declared_checks() -> list[Check]:
    """Every check, without its function."""
    rows = json.loads(DECLARATIONS.read_bytes())
    return [
        Check(name, title, repair, tuple(explains), tuple(caused_by), lambda node: ())
        for name, title, repair, explains, caused_by in rows
    ]
