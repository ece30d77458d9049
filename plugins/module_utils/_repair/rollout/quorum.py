"""The etcd member on this node, and whether its cluster can spare it."""

from __future__ import annotations

import ssl
from dataclasses import dataclass
from typing import Any

from ..._errors import CannotTell, Refused, TimedOut
from ..._formats import addresses, flags, yaml_doc
from ..._formats.text import as_list, dig
from ..._host import http
from ..._node.kubernetes import control_plane_pki as pki
from ..._node.kubernetes.etcd import by_flag_name
from ..._node.kubernetes.kubeadm_signing import obstacle
from ..._node.node import Node, fact
from ..._node.platforms.recognition import platform
from ..._node.system.processes import arguments, named, processes
from ..._options.settings import named_by
from ..._probes.clients.tls import client_context
from ..._probes.processes import is_on_host_network, process_environment

TIMEOUT = 10
_RENEWAL = "control_plane.cert_expiry"
_TRUE = ("1", "t", "true")  # as Go reads a boolean


@dataclass(frozen=True)
class Member:
    root: str  # where its paths start, since it may run in a container
    settings: dict[str, str]  # by flag

    @property
    def peer_pair(self) -> str:
        """How the flags begin that name the certificate and key for its calls to peers."""
        return "peer-client" if self.settings.get("peer-client-cert-file") else "peer"

    def urls(self, *names: str) -> list[str]:
        """A wildcard address stands for this host."""
        listed = [
            url.strip()
            for name in names
            for url in self.settings.get(name, "").split(",")
            if url.strip()
        ]
        return [
            url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
            for url in listed
        ]


def _from_file(node: Node, path: str) -> dict[str, str]:
    content = yaml_doc.load(node.host.text(path) or "", path)
    if not isinstance(content, dict):
        return {}
    found = {str(key): str(value) for key, value in content.items()}
    peer = content.get("peer-transport-security")
    if isinstance(peer, dict):
        found.update((f"peer-{key}", str(value)) for key, value in peer.items() if value)
    return found


def _of_process(node: Node, pid: int) -> Member | None:
    if not is_on_host_network(node.host, pid):
        return None  # an application's own etcd
    root, words = f"/proc/{pid}/root", arguments(node, pid)[1:]
    settings = by_flag_name(process_environment(node.host, pid), flags.parse(words))
    if words[:1] in (["gateway"], ["grpc-proxy"]) or settings.get("proxy", "off") != "off":
        return None
    if "config-file" in settings:
        settings = _from_file(node, root + settings["config-file"])
    return Member(root, settings)


@fact
def local_member(node: Node) -> Member | None:
    """None where no etcd runs."""
    for process in named(node, "etcd", "etcd2"):
        if member := _of_process(node, process.pid):
            return member
    own = platform(node)
    if not (own.etcd_config and node.host.is_file(own.etcd_config)):
        return None
    is_running = any(process.name.startswith(str(own.name)) for process in processes(node))
    return Member("", _from_file(node, own.etcd_config)) if is_running else None


def _peer_tls(member: Member) -> ssl.SSLContext:
    """What the member itself uses to call its peers."""
    settings = member.settings
    context = client_context()
    context.check_hostname = False  # a member's certificate need not name its loopback address
    has_own_pair = settings.get("peer-cert-file") or settings.get("peer-key-file")
    if settings.get("peer-auto-tls", "").lower() in _TRUE and not has_own_pair:
        # Each member signs its own certificate. None verifies a peer's, or asks for one.
        context.verify_mode = ssl.CERT_NONE
        return context
    pair = member.peer_pair
    try:
        context.load_verify_locations(member.root + settings.get("peer-trusted-ca-file", ""))
        context.load_cert_chain(
            member.root + settings.get(f"{pair}-cert-file", ""),
            member.root + settings.get(f"{pair}-key-file", ""),
            password="",
        )
    except (OSError, ValueError):
        raise CannotTell("etcd's peer certificate and CA cannot be loaded") from None
    return context


def _get(node: Node, member: Member, url: str, path: str) -> Any:
    endpoint = addresses.endpoint(url)
    if endpoint is None:
        raise CannotTell(f"{url!r} is no URL")
    context = _peer_tls(member) if endpoint.scheme == "https" else None
    return http.request(
        node.host, (endpoint.host, endpoint.port), path, tls=context, timeout=TIMEOUT
    )[1]


def _is_healthy(node: Node, member: Member, client_urls: list[str], peer_urls: list[str]) -> bool:
    """By /health.

    Where the client port takes another CA or only gRPC, as under k3s, an answer on the peer port
    must do.
    """
    for path, key, urls in (
        ("/health", "health", client_urls),
        ("/version", "etcdserver", peer_urls),
    ):
        for url in urls:
            try:
                answer = dig(_get(node, member, url, path), key)
            except TimedOut:  # it hangs, whatever its other port says
                return False
            except CannotTell:
                continue
            if answer is not None:
                return path == "/version" or answer in ("true", True)
    return False


def _own_peer_urls(member: Member) -> list[str]:
    return member.urls("listen-peer-urls") or ["http://127.0.0.1:2380"]


def is_serving(node: Node) -> bool:
    member = local_member(node)
    return member is not None and _is_healthy(
        node,
        member,
        member.urls("listen-client-urls") or ["http://127.0.0.1:2379"],
        _own_peer_urls(member),
    )


def _voters(node: Node, member: Member) -> list[dict[str, Any]]:
    failure = CannotTell("etcd does not list its members")
    for url in _own_peer_urls(member):
        try:
            listed = _get(node, member, url, "/members")
        except CannotTell as error:
            failure = error
            continue
        if isinstance(listed, list) and listed:
            return [voter for voter in listed if not dig(voter, "isLearner")]
    raise failure


def _expired_peer_certificate(node: Node, member: Member) -> str | None:
    """Its path. No member answers to it, so their health cannot be asked."""
    path = member.settings.get(f"{member.peer_pair}-cert-file")
    found = pki.first_certificate(node.host.read(member.root + path)) if path else None
    return path if found and found.not_after < node.host.now() else None


def _require_renewal(node: Node, path: str) -> None:
    """The renewal does not restart etcd. Nor does another restart, unless it is forced."""
    problem = f"its peer certificate {path} has expired"
    if not any(leaf.path == path and not obstacle(node, leaf) for leaf in pki.leaves(node)):
        raise CannotTell(problem)
    settings = node.settings
    is_checked = named_by(_RENEWAL, settings.checks or ("all",))
    if not (settings.allows(_RENEWAL) and is_checked) or named_by(_RENEWAL, settings.skip):
        raise CannotTell(f"{problem}; a repair of {_RENEWAL}, with consent, renews it")
    if settings.restart == "always":
        raise CannotTell(f"{problem}; renew it with nodemend_restart=auto")


def require_spare(node: Node) -> None:
    """Refuses a member without which a cluster that has lost others would lose its quorum.

    A member that is down is needed by nobody.
    """
    try:
        member = local_member(node)
        if member is None:
            return
        if expired := _expired_peer_certificate(node, member):
            _require_renewal(node, expired)
            return
        voters = _voters(node, member)
    except CannotTell as error:
        raise Refused(
            f"etcd's quorum cannot be checked ({error}), so nothing was changed; "
            "nodemend_quorum_check=false goes ahead without"
        ) from None
    if len(voters) == 1 or not is_serving(node):
        return
    down = [
        voter
        for voter in voters
        if not _is_healthy(
            node, member, as_list(voter.get("clientURLs")), as_list(voter.get("peerURLs"))
        )
    ]
    if down and len(voters) - len(down) - 1 <= len(voters) // 2:
        names = ", ".join(str(voter.get("name") or dig(voter, "peerURLs", 0)) for voter in down)
        raise Refused(
            "etcd would lose its quorum without this node, so nothing was changed: of "
            f"{len(voters)} members, {names} must first be healthy again"
        )
