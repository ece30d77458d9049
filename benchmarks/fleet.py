"""An audit and a repair of a healthy 8-node lab cluster, side by side with gathering facts.

Needs root.
"""

from __future__ import annotations

import json
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from lab.cluster import Cluster
from lab.network import Lab
from lab.node import Node

from .on_node import module_cost
from .timing import measure

NODES = 8
ROUNDS = 11


def _only(module: str, directory: Path) -> str:
    """A playbook of one task."""
    play = {"hosts": "all", "gather_facts": False, "tasks": [{f"ansible.builtin.{module}": None}]}
    (directory / f"{module}.yml").write_text(json.dumps([play]))
    return f"{module}.yml"


def _plays(directory: Path, inventory: Path) -> None:
    plays = {
        "ping": _only("ping", directory),
        "setup": _only("setup", directory),
        "audit": "nodemend.k8s.audit",
        "first audit": "nodemend.k8s.audit",
        "repair": "nodemend.k8s.repair",
    }
    home = directory / "home"
    times: dict[str, list[float]] = {name: [] for name in plays}
    for _ in range(1 + ROUNDS):  # the first round opens the SSH connections
        for name, play in plays.items():
            if name == "first audit":  # as in a new container, which has kept nothing
                shutil.rmtree(home / "nodemend")
            argv = [
                "ansible-playbook",
                "-i",
                str(inventory),
                play,
                "-e",
                "nodemend_fail_on=unknown",
            ]
            times[name].append(measure(argv, directory, {"ANSIBLE_HOME": str(home)}).seconds)
    median = {name: statistics.median(seconds[1:]) for name, seconds in times.items()}
    for name, seconds in median.items():
        print(f"{name}: {seconds:.2f} s, {seconds / median['setup']:.2f} x setup")
    print(f"repair: {median['repair'] / median['audit']:.2f} x audit")


def _on_node(inventory: Path, node: Node) -> None:
    for module in ("ansible.builtin.ping", "ansible.builtin.setup", "nodemend.k8s.audit_info"):
        print(f"{module} on a worker: {module_cost(inventory, node, module)}")


def main() -> None:
    lab = Lab("bench")
    try:
        lab.up()
        cluster = Cluster.of(lab)
        workers = [
            cluster.join(node) for node in lab.add_all(f"w{number}" for number in range(1, NODES))
        ]
        print(
            f"{NODES} nodes with {workers[0].sh('python3 -V')}; the controller has Python "
            f"{sys.version.split()[0]}"
        )
        with tempfile.TemporaryDirectory() as name:
            inventory = lab.inventory(lab.nodes.values(), Path(name, "inventory.json"))
            _plays(Path(name), inventory)
            _on_node(inventory, workers[0])
    finally:
        lab.down()


if __name__ == "__main__":
    main()
