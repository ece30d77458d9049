"""The runtime's sandboxes, containers and images. A list is complete, or CannotTell is raised.

`socket` is where the runtime serves the CRI; None for Docker, which is asked over its Engine API.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from .._errors import CannotTell
from .._formats import cri_api
from .._formats.image_names import normalised
from .._formats.text import as_list, dig
from .._host.base import Host
from .clients import cri_client, docker_engine
from .probe import list_of, probe

_NANOSECONDS = 10**9
_DOCKER_STATES = {
    "created": "created",
    "running": "running",
    "paused": "running",
    "restarting": "running",
    "exited": "exited",
    "dead": "exited",
}


@dataclass(frozen=True)
class Sandbox:
    id: str
    namespace: str
    name: str
    uid: str  # the pod's
    ready: bool
    created: float  # seconds since the epoch


@dataclass(frozen=True)
class Container:
    id: str
    sandbox: str  # "" for a Docker container of no pod
    name: str
    attempt: int
    image: str
    image_ref: str  # the image's id or digest
    state: str  # created, running, exited or unknown
    created: float


def _docker_containers(host: Host) -> list[dict[str, Any]]:
    listed = docker_engine.request(host, "/containers/json?all=1")
    if not isinstance(listed, list):
        raise CannotTell("Docker's list of containers is damaged")
    return listed


def _label(item: dict[str, Any], name: str) -> str:
    return str(dig(item, "Labels", f"io.kubernetes.{name}", default=""))


def _is_sandbox(item: dict[str, Any]) -> bool:
    return _label(item, "docker.type") == "podsandbox" or _label(item, "container.name") == "POD"


def _docker_sandbox(item: dict[str, Any]) -> Sandbox:
    return Sandbox(
        id=item["Id"],
        namespace=_label(item, "pod.namespace"),
        name=_label(item, "pod.name"),
        uid=_label(item, "pod.uid"),
        ready=item.get("State") == "running",
        created=item["Created"],
    )


@probe("cri.sandboxes", "the pod sandboxes", list_of(Sandbox))
def pod_sandboxes(host: Host, *, socket: str | None) -> list[Sandbox]:
    """Stopped ones too. A sandbox that is still being set up may be missing."""
    if socket is None:
        return [_docker_sandbox(item) for item in _docker_containers(host) if _is_sandbox(item)]
    return [
        Sandbox(
            id=item.id,
            namespace=item.metadata.namespace,
            name=item.metadata.name,
            uid=item.metadata.uid,
            ready=item.state == cri_api.SANDBOX_READY,
            created=item.created_at // _NANOSECONDS,
        )
        for item in cri_client.ask(host, socket, cri_api.LIST_POD_SANDBOX).items
    ]


def _docker_container(item: dict[str, Any]) -> Container:
    name = str(dig(item, "Names", 0, default="")).lstrip("/")
    suffix = name.rpartition("_")[2]
    return Container(
        id=item["Id"],
        sandbox=_label(item, "sandbox.id"),
        name=_label(item, "container.name") or name,
        attempt=int(suffix) if name.startswith("k8s_") and suffix.isdecimal() else 0,
        image=item["Image"],
        image_ref=item.get("ImageID", ""),
        state=_DOCKER_STATES.get(item.get("State", ""), "unknown"),
        created=item["Created"],
    )


@probe("cri.containers", "the runtime's containers", list_of(Container))
def pod_containers(host: Host, *, socket: str | None) -> list[Container]:
    """In every state, without the sandboxes' own."""
    if socket is None:
        listed = _docker_containers(host)
        return [_docker_container(item) for item in listed if not _is_sandbox(item)]
    return [
        Container(
            id=item.id,
            sandbox=item.pod_sandbox_id,
            name=item.metadata.name,
            attempt=item.metadata.attempt,
            image=item.image.image,
            image_ref=item.image_ref,
            state=cri_api.CONTAINER_STATES.get(item.state, "unknown"),
            created=item.created_at // _NANOSECONDS,
        )
        for item in cri_client.ask(host, socket, cri_api.LIST_CONTAINERS).containers
    ]


def _problem(condition: cri_api.RuntimeCondition) -> str | None:
    if condition.status:
        return None
    return condition.message_text or condition.reason or "no reason given"


@probe("cri.version", "the version of the running runtime", is_recorded=False)
def runtime_version(host: Host, *, socket: str) -> str:
    """It waits only a moment, since the binary can tell too."""
    return cri_client.ask(host, socket, cri_api.VERSION, timeout=1).runtime_version


@probe("cri.conditions", "the runtime's conditions")
def runtime_conditions(host: Host, *, socket: str | None) -> dict[str, str | None]:
    """RuntimeReady and NetworkReady, each with its problem or None. Docker has no conditions."""
    if socket is None:
        return {}
    listed = cri_client.ask(host, socket, cri_api.STATUS).status.conditions
    return {condition.type: _problem(condition) for condition in listed}


def _ctr(host: Host, socket: str, *arguments: str) -> str:
    """containerd's own client answers with the CRI plugin off too."""
    options = ["--address", socket, "--connect-timeout", "2s", "--namespace", "k8s.io"]
    output = host.run(["ctr", *options, *arguments])
    if output.status:
        raise CannotTell(f"ctr {arguments[0]} failed: {output.stderr.strip()[-200:]}")
    return output.stdout


def _image_names(host: Host, socket: str | None, ctr_socket: str | None) -> list[str]:
    if socket is None:
        images = as_list(docker_engine.request(host, "/images/json"))
        lists = [dig(image, key) for image in images for key in ("RepoTags", "RepoDigests")]
        return [name for names in lists for name in as_list(names)]
    try:
        listed = cri_client.ask(host, socket, cri_api.LIST_IMAGES).images
    except CannotTell:
        if ctr_socket is None:
            raise
        return _ctr(host, ctr_socket, "images", "ls", "--quiet").split()
    return [name for image in listed for name in (*image.repo_tags, *image.repo_digests)]


@probe("cri.image_names", "the names of the runtime's images")
def image_names(host: Host, *, socket: str | None, ctr_socket: str | None) -> list[str]:
    """In full. `ctr_socket` is containerd's own, where that is the runtime."""
    names = _image_names(host, socket, ctr_socket)
    return sorted({normalised(name) for name in names if not name.startswith(("sha256:", "<"))})


@probe("cri.containerd_plugins", "the state of containerd's CRI plugin")
def containerd_plugins(host: Host, *, socket: str, ids: Collection[str]) -> dict[str, str]:
    """Those of the plugins that it has, each with the error that it failed with, or none."""
    found = {}
    for block in re.split(r"(?m)^Type:", _ctr(host, socket, "plugins", "ls", "--detailed"))[1:]:
        name = re.match(r"\s*(\S+)\s+ID:\s*(\S+)", block)
        if name and f"{name[1]}.{name[2]}" in ids:
            error = re.search(r"Message:[ \t]*(.*)", block)
            found[f"{name[1]}.{name[2]}"] = error[1].strip()[:300] if error else ""
    return found
