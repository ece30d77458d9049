"""Requests to the API server, with a kubeconfig's certificate or token, and no proxy."""

from __future__ import annotations

import re
import ssl
from collections.abc import Callable
from typing import Any, NamedTuple

from ..._errors import CannotTell
from ..._formats.credentials import Kubeconfig, Membership
from ..._formats.text import dig
from ..._host import http
from ..._host.base import Host
from ..._host.memory_file import memory_file
from .tls import client_context

TIMEOUT = 3


class NoCredential(CannotTell):
    """The kubeconfig has none that we can use, as when a program supplies it."""


class _Pems(NamedTuple):
    authority: bytes | None
    certificate: bytes | None
    key: bytes | None


def _pems(host: Host, config: Kubeconfig) -> _Pems:
    keys = ("certificate-authority", "client-certificate", "client-key")
    return _Pems(*(config.pem(host, key) for key in keys))


def _context(config: Kubeconfig, pems: _Pems) -> ssl.SSLContext:
    authority, certificate, key = pems
    if not (authority and ((certificate and key) or config.user.get("token"))):
        problem = "holds no server, CA and client certificate to ask the API with"
        raise NoCredential(f"{config.path} {problem}", config.path)
    context = client_context()
    try:
        context.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
        if certificate and key:
            with memory_file(certificate + b"\n" + key) as pair:
                context.load_cert_chain(pair, password="")
    except (OSError, ValueError):
        message = f"the certificates of {config.path} cannot be loaded"
        raise NoCredential(message, config.path) from None
    return context


def request(
    host: Host,
    config: Kubeconfig,
    path: str,
    method: str = "GET",
    body: Any = None,
    timeout: float = TIMEOUT,
    object_hook: Callable[[dict[str, Any]], Any] | None = None,
) -> tuple[int, Any]:
    """The status and the answer. Requests with one credential share a connection."""
    if config.server is None:
        raise NoCredential(f"{config.path} names no server", config.path)
    address = (config.server.host, config.server.port)
    pems = _pems(host, config)
    token = str(config.user.get("token") or "").strip()
    headers = {"Authorization": f"Bearer {token}"} if re.fullmatch(r"[!-~]+", token) else {}
    if method == "PATCH":
        headers["Content-Type"] = "application/merge-patch+json"
    identity = (address, pems, token)
    connection: http.Connection | None = host.idle_connections.pop(identity, None)
    if connection is None:
        connection = http.Connection(host, address, _context(config, pems))
    answer = connection.ask(http.Request(path, method, body, timeout, headers, object_hook))
    host.idle_connections[identity] = connection
    return answer


def ask(
    host: Host,
    member: Membership,
    path: str,
    method: str = "GET",
    body: Any = None,
    expected: tuple[int, ...] = (),
    timeout: float = TIMEOUT,
) -> tuple[int, Any]:
    """As the kubelet. Raises CannotTell on a failure whose status is not `expected`."""
    if member.config is None:
        raise CannotTell("the node has joined no cluster")
    status, answer = request(host, member.config, path, method, body, timeout)
    if status >= 300 and status not in expected:
        reason = dig(answer, "message", default="no message")
        raise CannotTell(f"the API answers {method} {path} with {status}: {reason}")
    return status, answer
