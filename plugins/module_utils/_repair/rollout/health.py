"""The conditions of a healthy node. Each is a function that says what is wrong, or returns None.

Their names are stored on nodes, in health.json and turn.json.
"""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..._errors import CannotTell, TimedOut
from ..._formats.text import as_list, dig
from ..._host import http
from ..._node.kubernetes.kubelet import kubelet
from ..._node.kubernetes.membership import membership, node_name
from ..._node.kubernetes.static_pods import StaticPod, static_pod, static_pods
from ..._node.node import Node
from ..._node.platforms.recognition import known_services
from ..._node.runtimes import cri
from ..._node.systemd import services
from ..._probes.api import seconds
from ..._probes.clients.tls import unverified_context
from ..._probes.cri import Sandbox
from . import quorum
from .own_objects import ask, node_path
from .restart_policy import config_problem

STABLE_SECONDS = 5  # a service that ends on a bad setting has done so by then
LEASE_SECONDS = 40
TIMEOUT = 10
PROBE = "probe"  # it changes the node, so the baseline and the gate call it themselves


@dataclass(frozen=True)
class Problem:
    text: str
    unanswered: bool = False  # the program was not reached, so the condition may hold after all


def service_condition(service: str) -> str:
    return f"service:{service}"


def static_condition(pod: str) -> str:
    return f"static:{pod}"


def service_of(name: str) -> str | None:
    kind, _, service = name.partition(":")
    return service if kind == "service" else None


def is_config(name: str) -> bool:
    return name.startswith("config:")


def uptime(node: Node, service: str) -> float:
    return time.monotonic() - services.status(node, service).started / 1e6


def _service(node: Node, name: str) -> str | None:
    status = services.status(node, name)
    if status.running and uptime(node, name) >= STABLE_SECONDS:
        return None
    return f"{name} does not stay up ({status.state}, {status.sub_state})"


def kubelet_is_down(node: Node) -> bool:
    found = kubelet(node)
    if found is None:
        return True
    return bool(found.service and _service(node, found.service))


def _config(node: Node, service: str) -> str | None:
    try:
        cause = config_problem(node, service)
    except TimedOut:
        raise
    except CannotTell as error:
        cause = str(error)
    return cause and f"the configuration of {service} no longer loads: {cause}"


def _runtime(node: Node) -> str | None:
    cri.sandboxes(node)
    cause = cri.conditions(node).get("RuntimeReady")
    return cause and f"the runtime is not ready: {cause}"


def _network(node: Node) -> str | None:
    cause = cri.conditions(node).get("NetworkReady")
    return cause and f"the runtime's network is not ready: {cause}"


def _etcd(node: Node) -> str | None:
    return None if quorum.is_serving(node) else "etcd is not healthy"


def _ready(node: Node) -> str | None:
    _, own = ask(node, node_path(node))
    for condition in as_list(dig(own, "status", "conditions")):
        if dig(condition, "type") != "Ready":
            continue
        if condition.get("status") == "True":
            return None
        return f"the node is not Ready: {condition.get('message')}"
    return "the node is not Ready: it has no such condition"


def _heartbeat(node: Node) -> str | None:
    """Ready stays true for a while after a kubelet has lost the API. Its lease does not last."""
    _, lease = ask(node, membership(node).lease_path)
    renewed = seconds(dig(lease, "spec", "renewTime"))
    longest_gap: float = LEASE_SECONDS
    found = kubelet(node)
    if found and found.service:  # a renewal by the kubelet's former process proves nothing
        longest_gap = min(longest_gap, uptime(node, found.service) + 1)
    if time.time() - renewed <= longest_gap:
        return None
    return "the kubelet does not renew its lease"


def static_sandbox(node: Node, name: str) -> Sandbox | None:
    pod = f"{name}-{node_name(node)}"
    ready = [sandbox for sandbox in cri.sandboxes(node) if sandbox.ready and sandbox.name == pod]
    return max(ready, key=lambda sandbox: sandbox.created, default=None)


def _answers_its_probe(node: Node, pod: StaticPod) -> bool:
    readiness: Any = dig(pod.container, "readinessProbe", "httpGet")
    request = readiness or dig(pod.container, "livenessProbe", "httpGet")
    if not (dig(request, "host") and dig(pod.content, "spec", "hostNetwork")):
        return True
    ports = as_list(pod.container.get("ports"))
    named = {dig(port, "name"): dig(port, "containerPort") for port in ports}
    address = (request["host"], int(named.get(request["port"]) or request["port"]))
    tls = unverified_context() if request.get("scheme") == "HTTPS" else None  # as the kubelet
    status, _ = http.request(node.host, address, request.get("path", "/"), tls=tls, timeout=TIMEOUT)
    return status < 400


def _runs_a_container(node: Node, sandbox: Sandbox) -> bool:
    own = [container for container in cri.containers(node) if container.sandbox == sandbox.id]
    return any(container.state == "running" for container in own)


def _static_pod(node: Node, name: str) -> str | None:
    pod = static_pod(node, name)
    sandbox = static_sandbox(node, name)
    if not (pod and sandbox and _runs_a_container(node, sandbox)):
        return f"the static pod {name} does not run"
    if not _answers_its_probe(node, pod):
        return f"the static pod {name} is not ready"
    return None


def manifest_digests(node: Node) -> dict[str, str]:
    """By meaning, as the kubelet tells whether a pod has changed."""
    digests = {}
    for listed in static_pods(node):
        if pod := static_pod(node, listed.name):
            meaning = json.dumps(pod.content, sort_keys=True, default=str)
            digests[pod.name] = hashlib.sha256(meaning.encode()).hexdigest()
    return digests


_OF_A_SUBJECT: dict[str, Callable[[Node, str], str | None]] = {
    "config": _config,
    "service": _service,
    "static": _static_pod,
}
_OF_THE_NODE: dict[str, Callable[[Node], str | None]] = {
    "runtime": _runtime,
    "network": _network,
    "etcd": _etcd,
    "ready": _ready,
    "heartbeat": _heartbeat,
}


def names(node: Node) -> list[str]:
    """The conditions that apply to this node, causes before their effects."""
    running = [name for name in known_services(node) if services.status(node, name).running]
    try:
        static = list(manifest_digests(node))
    except CannotTell:
        static = []
    return [
        *(f"config:{service}" for service in running),
        *map(service_condition, running),
        "runtime",
        "network",
        "etcd",
        *map(static_condition, static),
        "ready",
        "heartbeat",
    ]


def problem(node: Node, name: str) -> Problem | None:
    kind, _, subject = name.partition(":")
    try:
        text = _OF_A_SUBJECT[kind](node, subject) if subject else _OF_THE_NODE[kind](node)
    except CannotTell as error:
        return Problem(str(error), unanswered=True)
    except (KeyError, TypeError, ValueError):  # a manifest or an answer of another shape
        return Problem(f"the state of {subject or kind} cannot be read", unanswered=True)
    return Problem(text) if text else None
