"""What the node's programs say of themselves and of their settings."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable

from .._errors import CannotTell
from .._formats.flags import without
from .._formats.text import dig
from .._host.base import Host
from .clients import docker_engine
from .probe import probe
from .processes import process_arguments, process_executable
from .systemd import ServiceStatus

# A third of the cost of a large Go program's start is the collection of its garbage.
_QUICK_START = {"GOGC": "off", "GOMAXPROCS": "1"}


def _version(host: Host, program: str, reported: Callable[[], str]) -> str:
    """The program is slow to start, so what a running process of it has reported comes first."""
    return reported() or host.run([program, "--version"], env=_QUICK_START).stdout[:200]


@probe("programs.containerd_version", "containerd's version")
def containerd_version(host: Host, *, program: str, reported: Callable[[], str]) -> str:
    return _version(host, program, reported)


@probe("programs.kubelet_version", "the kubelet's version")
def kubelet_version(
    host: Host, *, program: str | None, container: str | None, reported: Callable[[], str]
) -> str:
    """A text that holds it: what the program says, or the tag of a Docker container's image."""
    if container:
        details = docker_engine.request(host, f"/containers/{container}/json")
        return str(dig(details, "Config", "Image", default="")).rpartition(":")[2]
    return _version(host, program, reported) if program else ""


@probe("programs.staged_update", "whether an update of the system waits for a reboot")
def has_staged_update(host: Host) -> bool:
    status = host.output_of(["update_engine_client", "-status"])
    return "UPDATE_STATUS_UPDATED_NEED_REBOOT" in status


def _has_settled_with(host: Host, status: ServiceStatus, words: list[str]) -> bool:
    """A process that took these arguments proves them good, unless its binary is newer."""
    if not status.running or process_arguments(host, status.pid)[1:] != words:
        return False
    uptime = float((host.text("/proc/uptime") or "0").split()[0])
    if uptime - status.started / 1e6 <= 3:
        return False
    return not process_executable(host, status.pid).endswith(" (deleted)")


@probe("programs.kubelet_rejected_flags", "the flags that the kubelet rejects")
def kubelet_rejected_flags(host: Host, *, argv: list[str], status: ServiceStatus) -> list[str]:
    """With --help the kubelet parses its flags and starts nothing. It names one at a time."""
    program, *words = argv
    with contextlib.suppress(CannotTell):
        if _has_settled_with(host, status, words):
            return []
    rejected: list[str] = []
    while True:
        output = host.run([program, "--help", *words])
        unknown = re.search(r"unknown flag: --([\w.-]+)", output.stderr + output.stdout)
        name = unknown[1].replace("_", "-") if unknown else None
        if name is None or name in rejected:
            return rejected
        rejected.append(name)
        words = without(words, name)
