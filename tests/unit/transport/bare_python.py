"""Runs a script beside the carrier's importer, on a Python without packages."""

import subprocess
import sys

from plugins.plugin_utils._transport import payload

CARRY = """
import runpy, sys
carrier = runpy.run_path(sys.argv[1])
sys.meta_path.insert(0, carrier["Importer"](sys.stdin.read()))
carrier["share_dataclass_methods"]()
"""


def on_a_bare_python(script, files):
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", CARRY + script, payload.PLUGINS / "modules/_carrier.py"],
        input=payload._pack(files),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stderr == ""
    return done.stdout.strip()
