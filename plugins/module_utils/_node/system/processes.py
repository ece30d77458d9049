"""The node's running processes."""

from __future__ import annotations

from ..._probes.processes import (
    Process,
    process_arguments,
    process_executable,
    process_start,
    running_processes,
)
from ..node import Node, fact

# The processes that watch over one container or one pod, by the starts of their names.
# conmon-rs runs as conmonrs.
_SUPERVISORS = ("containerd-shim", "docker-containe", "conmon")


@fact
def processes(node: Node) -> list[Process]:
    return running_processes(node.host)


def named(node: Node, *names: str) -> list[Process]:
    short = {name[:15] for name in names}
    return [process for process in processes(node) if process.name in short]


def containers(node: Node) -> list[Process]:
    """The first process of each running container."""
    everything = processes(node)
    supervisors = {process.pid for process in everything if process.name.startswith(_SUPERVISORS)}
    children = [process for process in everything if process.parent in supervisors]
    return [process for process in children if process.pid not in supervisors]


def arguments(node: Node, pid: int) -> list[str]:
    return process_arguments(node.host, pid)


def runs(node: Node, pid: int, program: str) -> bool:
    """Whether the process was started from the file that is at this path now."""
    return process_executable(node.host, pid) == node.host.resolve(program)


def start_time(node: Node, pid: int) -> float:
    """In seconds since the epoch; 0 if it has ended."""
    return process_start(node.host, pid)
