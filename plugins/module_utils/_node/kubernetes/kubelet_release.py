"""Which release the kubelet is."""

from __future__ import annotations

import contextlib
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..._errors import CannotTell
from ..._probes.api import kubelet_report
from ..._probes.programs import kubelet_version
from ..._probes.systemd import service_age
from ..doubts import noting_doubts
from ..node import Node, fact
from ..platforms.recognition import platform
from ..system.operating_system import boot_id
from ..system.packages import package_version
from ..system.processes import runs
from ..systemd import services
from ..systemd.environment import command_line, variables
from .kubelet import kubelet
from .membership import membership

_VERSION = re.compile(r"(?<![\d.])(1)\.(\d+)\.(\d+)(?:-(?:alpha|beta|rc)\.\d+)?")
_VARIABLES = ("KUBELET_VERSION", "KUBELET_IMAGE_TAG", "K8S_VER")


@dataclass(frozen=True)
class Release:
    numbers: tuple[int, ...]
    text: str  # without a vendor's suffix: 1.2.0-beta.1
    source: str


def binary(node: Node) -> str | None:
    """The program of kubelet.service, if that is the kubelet itself and no wrapper."""
    found = kubelet(node)
    argv = command_line(node, "kubelet") if found and found.service == "kubelet" else []
    return argv[0] if argv and posixpath.basename(argv[0]) == "kubelet" else None


def _reported(node: Node) -> str:
    """The version in the Node, where a process of the unit's present binary has put it there."""
    with contextlib.suppress(CannotTell), noting_doubts():  # then the binary is asked
        program = binary(node)
        status = services.status(node, "kubelet")
        if not (program and status.running and runs(node, status.pid, program)):
            return ""
        report = kubelet_report(node.host, member=membership(node))
        started = node.host.now() - service_age.read(node.host, "kubelet", status=status)
        is_since_start = report.time >= int(started)  # the API keeps whole seconds
        if is_since_start and report.boot_id == boot_id(node):
            return report.version
    return ""


def _ask(node: Node, service: str | None) -> str:
    program = next(iter(command_line(node, service)), "") if service else ""
    is_known = posixpath.basename(program) in ("kubelet", platform(node).name)
    return kubelet_version(
        node.host,
        program=program if is_known else None,
        container=None if service else platform(node).kubelet_container,
        reported=lambda: _reported(node),
    )


def _statements(node: Node, service: str | None) -> Iterator[tuple[str, str]]:
    """Texts that may hold the release, the surest first.

    A manifest's image is none: the control plane is upgraded before the kubelet.
    """
    with contextlib.suppress(CannotTell):
        yield _ask(node, service), "the kubelet itself"
    if service != "kubelet":
        return
    for name in _VARIABLES:
        yield variables(node, service).get(name, ""), f"{name} of kubelet.service"
    command = " ".join(command_line(node, service))
    for tag in re.findall(r"(?:hyperkube|kubelet)[\w-]*:(v\S+)", command):
        yield tag, "the image that kubelet.service runs"
    yield package_version(node, "kubelet") or "", "the package kubelet"


@fact
def release(node: Node) -> Release | None:
    found = kubelet(node)
    for text, source in _statements(node, found.service) if found else ():
        if version := _VERSION.search(text):
            return Release(tuple(map(int, version.groups())), version[0], source)
    return None


def is_before(node: Node, *numbers: int) -> bool:
    """False where the release is not known."""
    found = release(node)
    return found is not None and found.numbers < numbers


def known_release(node: Node) -> Release:
    """For a check that can tell nothing without it."""
    if found := release(node):
        return found
    _ask(node, platform(node).service)  # which may raise the reason
    raise CannotTell("the kubelet does not tell its release, and no file does")
