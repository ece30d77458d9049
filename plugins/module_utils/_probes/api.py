"""What the API server has on this node."""

from __future__ import annotations

import datetime
import re
from dataclasses import dataclass, field
from typing import Any

from .._errors import CannotTell, TimedOut
from .._formats import log_lines, yaml_doc
from .._formats.credentials import Kubeconfig, Membership
from .._formats.text import as_list, dig
from .._host.base import Host
from .clients import kube_api
from .probe import map_of, probe, record


@dataclass(frozen=True)
class Registration:
    addresses: list[str]  # the internal ones
    pod_range: str | None


@dataclass(frozen=True)
class KubeadmRanges:
    pods: str | None = None
    services: str | None = None


@dataclass(frozen=True)
class Flannel:
    address: str | None = None  # of its VXLAN link, as announced to other nodes
    release: list[int] | None = None  # of the newest image on the node


@dataclass(frozen=True)
class KubeletReport:
    version: str
    boot_id: str
    time: float  # by the node's clock


@probe("api.node_answer", "this node's object in the API", is_recorded=False)
def _node_answer(host: Host, *, member: Membership) -> tuple[int, Any]:
    if member.config is None:
        raise CannotTell("the node has joined no cluster")
    return kube_api.request(host, member.config, member.node_path)


def _reason(status: int, answer: Any) -> str:
    return f"{status}: {dig(answer, 'message', default='no message')}"


def node_object(host: Host, *, member: Membership) -> Any:
    status, answer = _node_answer(host, member=member)
    if status >= 300:
        raise CannotTell(f"the API answers GET {member.node_path} with {_reason(status, answer)}")
    return answer


def seconds(stamp: Any) -> float:
    """A time of the API, in seconds since the epoch; 0 for none."""
    try:
        return datetime.datetime.fromisoformat(f"{str(stamp)[:19]}+00:00").timestamp()
    except ValueError:
        return 0


@dataclass(frozen=True)
class Condition:
    status: str  # True, False or Unknown
    message: str = ""
    since: float = 0


@dataclass(frozen=True)
class Contact:
    """What a request for the Node, with the kubelet's credential, brings."""

    error: str | None = None
    is_unregistered: bool = False
    created: float = 0
    conditions: dict[str, Condition] = field(default_factory=dict)
    lease_renewed: float | None = None  # None where the cluster has no leases
    asked: float = 0
    taints: list[str] = field(default_factory=list)  # the keys of those that keep pods away

    @classmethod
    def parse(cls, stored: dict[str, Any]) -> Contact:
        conditions = map_of(Condition)(stored.get("conditions", {}))
        return cls(**{**stored, "conditions": conditions})


def _conditions(own: Any) -> dict[str, Condition]:
    found = {}
    for item in as_list(dig(own, "status", "conditions")):
        message = log_lines.essence(item.get("message") or item.get("reason") or "")
        since = seconds(item.get("lastTransitionTime"))
        found[item["type"]] = Condition(item["status"], message, since)
    return found


def _taints(own: Any) -> list[str]:
    listed = as_list(dig(own, "spec", "taints"))
    return [taint["key"] for taint in listed if taint["effect"] != "PreferNoSchedule"]


@probe("api.contact", "what the API server says of this node", Contact.parse)
def api_contact(host: Host, *, member: Membership) -> Contact:
    """Raises CannotTell for a server that is slow or overloaded, which is no verdict."""
    try:
        status, own = _node_answer(host, member=member)
    except (TimedOut, kube_api.NoCredential):
        raise
    except CannotTell as error:
        return Contact(log_lines.essence(str(error)))
    if status == 429 or status >= 500:
        raise CannotTell(f"the API server answers {log_lines.essence(_reason(status, own))}")
    if status >= 300:
        refusal = log_lines.essence(f"the API server answers {_reason(status, own)}")
        return Contact(refusal, is_unregistered=status == 404)
    asked = host.now()
    _, lease = kube_api.ask(host, member, member.lease_path, expected=(403, 404))
    return Contact(
        created=seconds(dig(own, "metadata", "creationTimestamp")),
        conditions=_conditions(own),
        lease_renewed=seconds(dig(lease, "spec", "renewTime")) or None,
        asked=asked,
        taints=_taints(own),
    )


@probe(
    "api.registration",
    "the addresses and the pod range that the API server has for this node",
    record(Registration),
)
def registration(host: Host, *, member: Membership) -> Registration:
    own = node_object(host, member=member)
    listed = as_list(dig(own, "status", "addresses"))
    internal = [dig(item, "address") for item in listed if dig(item, "type") == "InternalIP"]
    return Registration(internal, dig(own, "spec", "podCIDR"))


@probe("api.kubelet_report", "what the kubelet last told the API server", is_recorded=False)
def kubelet_report(host: Host, *, member: Membership) -> KubeletReport:
    status = dig(node_object(host, member=member), "status")
    conditions = {dig(item, "type"): item for item in as_list(dig(status, "conditions"))}
    return KubeletReport(
        version=str(dig(status, "nodeInfo", "kubeletVersion", default="")),
        boot_id=str(dig(status, "nodeInfo", "bootID", default="")),
        time=seconds(dig(conditions, "Ready", "lastHeartbeatTime")),
    )


@probe("api.disk_pressure", "whether the kubelet reports DiskPressure")
def reports_disk_pressure(host: Host, *, member: Membership) -> bool:
    conditions = as_list(dig(node_object(host, member=member), "status", "conditions"))
    statuses = {dig(item, "type"): dig(item, "status") for item in conditions}
    return bool(statuses.get("DiskPressure") == "True")


@probe("api.flannel", "what the API knows of this node's flannel", record(Flannel))
def flannel_in_api(host: Host, *, member: Membership) -> Flannel:
    own = node_object(host, member=member)
    backend = dig(own, "metadata", "annotations", "flannel.alpha.coreos.com/backend-data")
    announced = re.search(r'"VtepMAC":\s*"([^"]+)"', str(backend))
    tags = re.findall(r"flannel:v(\d+)\.(\d+)\.(\d+)", str(dig(own, "status", "images")))
    releases = [list(map(int, tag)) for tag in tags]
    return Flannel(announced[1].lower() if announced else None, max(releases, default=None))


@probe("api.kubeadm_ranges", "kubeadm's ranges", record(KubeadmRanges))
def kubeadm_ranges(host: Host, *, config: Kubeconfig | None) -> KubeadmRanges:
    """kubeadm lets every node read its configuration, which is how a worker learns the ranges."""
    if config is None:
        return KubeadmRanges()
    path = "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"
    _, answer = kube_api.request(host, config, path)
    text = dig(answer, "data", "ClusterConfiguration", default="")
    networking = dig(yaml_doc.load(text, "the ConfigMap kubeadm-config"), "networking")
    return KubeadmRanges(dig(networking, "podSubnet"), dig(networking, "serviceSubnet"))


@probe("api.kubelet_config", "kubeadm's configuration for the kubelets", is_recorded=False)
def kubeadm_kubelet_config(host: Host, *, config: Kubeconfig) -> str:
    """It may hold the headers for staticPodURL, which can be secrets."""
    path = "/api/v1/namespaces/kube-system/configmaps/kubelet-config"
    status, answer = kube_api.request(host, config, path)
    if status >= 300:
        raise CannotTell(f"the API answers GET {path} with {_reason(status, answer)}")
    return str(dig(answer, "data", "kubelet", default=""))
