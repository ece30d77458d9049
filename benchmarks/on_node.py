"""What one module call costs the node, without Ansible's controller."""

from __future__ import annotations

from pathlib import Path

from lab.node import Node

from .timing import measure

# Runs a kept module file several times; prints the median seconds and the peak megabytes.
_RUN_KEPT_MODULE = """
import glob, resource, statistics, subprocess, sys, time
[module], times = glob.glob("/run/kept/*/AnsiballZ_*"), []
for _ in range(7):
    started = time.monotonic()
    subprocess.run([sys.executable, module], check=True, stdout=subprocess.DEVNULL)
    times.append(time.monotonic() - started)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(f"{statistics.median(times):.2f} s, {peak / 1024:.0f} MB")
"""


def module_cost(inventory: Path, node: Node, module: str) -> str:
    node.sh("rm -rf /run/kept")
    keep = ["-e", "ansible_pipelining=false", "-e", "ansible_remote_tmp=/run/kept"]
    measure(
        ["ansible", "-i", inventory, node.name, "-m", module, *keep],
        inventory.parent,
        {"ANSIBLE_KEEP_REMOTE_FILES": "1"},
    )
    return node.sh("python3 -", stdin=_RUN_KEPT_MODULE)
