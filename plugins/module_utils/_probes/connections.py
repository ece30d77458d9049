"""Whether servers answer from this node. No connection goes through a proxy."""

from __future__ import annotations

import socket
import ssl
from collections.abc import Sequence

from .._errors import CannotTell, TimedOut
from .._formats.addresses import Endpoint
from .._host import http
from .._host.base import Host
from .._host.threads import at_once
from .clients import tls
from .clients.tls import Handshake, unverified_context
from .probe import map_of, probe

TIMEOUT = 3


@probe("connection.tcp", "a direct connection to {}")
def connection_error(host: Host, endpoint: Endpoint) -> str | None:
    try:
        host.connect((endpoint.host, endpoint.port), TIMEOUT).close()
    except OSError as error:
        return error.strerror or str(error)
    return None


def _shake_hands(context: ssl.SSLContext, connection: socket.socket, endpoint: Endpoint) -> None:
    """A server that is only busy looks like one that hangs, so that is no verdict."""
    try:
        context.wrap_socket(connection, server_hostname=endpoint.host).close()
    except (socket.timeout, TimeoutError):  # two classes before Python 3.10
        message = f"{endpoint} takes the connection, but gives no answer within {TIMEOUT} s"
        raise TimedOut(message, remedy="Find out whether the API server is overloaded.") from None


def _attempt(host: Host, endpoint: Endpoint) -> str | None:
    """The handshake matters because a load balancer with no back end accepts connections too.

    Nothing is sent over it.
    """
    context = unverified_context()
    try:
        with host.connect((endpoint.host, endpoint.port), TIMEOUT) as connection:
            if endpoint.scheme == "https":
                _shake_hands(context, connection, endpoint)
    except (ssl.SSLEOFError, ssl.SSLZeroReturnError, ConnectionResetError, BrokenPipeError):
        return "the connection is closed before the TLS handshake"
    except ssl.SSLError as error:  # an alert is an answer
        return None if "ALERT" in str(error.reason) else f"the TLS handshake fails ({error.reason})"
    except OSError as error:
        return error.strerror or "timed out"
    return None


@probe("connection.api_server", "a direct connection to the API server {}")
def api_server_error(host: Host, endpoint: Endpoint) -> str | None:
    return _attempt(host, endpoint) and _attempt(host, endpoint)  # one lost attempt proves nothing


@probe("connection.etcd", "a direct connection to etcd at {} with {}", map_of(Handshake))
def etcd_handshakes(
    host: Host,
    where: str,
    with_files: str,
    *,
    endpoints: Sequence[Endpoint],
    ca: str,
    pair: Sequence[str],
) -> dict[str, Handshake]:
    """By endpoint. `ca` and `pair` are paths, and may be empty."""
    tls.require_ssl()
    authority = host.read(ca) if ca else None
    credential = b"\n".join(host.read(path) or b"" for path in pair) if pair else None
    answers = dict.fromkeys(map(str, endpoints), Handshake("unreachable", "timed out"))

    def ask(endpoint: Endpoint) -> None:
        try:
            answer = tls.handshake(host, endpoint.host, endpoint.port, authority, credential)
        except ValueError:
            answer = Handshake("broken", "its name or its certificate is malformed")
        answers[str(endpoint)] = answer

    at_once(ask, endpoints, tls.TIMEOUT * 4)
    return dict(answers)


@probe("connection.kubelet_hangs", "whether the kubelet answers at {}")
def kubelet_hangs(host: Host, port: int) -> bool:
    """By its health endpoint. A refusal tells nothing: that may be switched off."""
    try:
        http.request(host, ("127.0.0.1", port), "/healthz", timeout=TIMEOUT)
    except CannotTell as error:
        return isinstance(error, TimedOut)
    return False
