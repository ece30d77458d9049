"""JSON requests over connections that the host made. For probes and actions only."""

from __future__ import annotations

import contextlib
import json
import socket
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from typing import TYPE_CHECKING, Any

from .._errors import CannotTell, TimedOut
from .base import MIB, Host

if TYPE_CHECKING:
    import ssl

MAX_RESPONSE_SIZE = 64 * MIB
_TIMEOUTS = (socket.timeout, TimeoutError)  # two classes before Python 3.10


@dataclass(frozen=True)
class Request:
    path: str
    method: str = "GET"
    body: Any = None
    timeout: float = 5
    headers: Mapping[str, str] | None = None
    object_hook: Callable[[dict[str, Any]], Any] | None = None


class Connection:
    """Connects at its first request, and again whenever the server has hung up."""

    def __init__(
        self, host: Host, address: str | tuple[str, int], tls: ssl.SSLContext | None
    ) -> None:
        self._host, self._address, self._tls = host, address, tls
        self._name, port = ("localhost", 80) if isinstance(address, str) else address
        self._where = address if isinstance(address, str) else f"{self._name}:{port}"
        self._client = HTTPConnection(self._name, port)

    def ask(self, request: Request) -> tuple[int, Any]:
        """The status, and the answer if it is JSON. Without one: CannotTell, or its TimedOut."""
        try:
            status, content = self._exchange_or_reconnect(request)
        except (OSError, HTTPException) as error:
            self.close()
            kind = TimedOut if isinstance(error, _TIMEOUTS) else CannotTell
            reason = getattr(error, "strerror", None) or error
            raise kind(f"{self._where} does not answer: {reason}") from None
        try:
            return status, json.loads(content, object_hook=request.object_hook)
        except ValueError:
            return status, None

    def close(self) -> None:
        self._client.close()

    def _exchange_or_reconnect(self, request: Request) -> tuple[int, bytes]:
        if self._client.sock and request.method == "GET":  # any other is not safe to send twice
            try:
                return self._exchange(request)
            except _TIMEOUTS:
                raise
            except (OSError, HTTPException):
                pass
        self.close()
        self._client.sock = self._host.connect(self._address, request.timeout)
        if self._tls:
            self._client.sock = self._tls.wrap_socket(self._client.sock, server_hostname=self._name)
        return self._exchange(request)

    def _exchange(self, request: Request) -> tuple[int, bytes]:
        self._client.sock.settimeout(request.timeout)
        body = None if request.body is None else json.dumps(request.body)
        headers = {"Content-Type": "application/json", **(request.headers or {})}
        self._client.request(request.method, request.path, body, headers)
        response = self._client.getresponse()
        return response.status, response.read(MAX_RESPONSE_SIZE)


def request(
    host: Host,
    address: str | tuple[str, int],
    path: str,
    method: str = "GET",
    body: Any = None,
    tls: ssl.SSLContext | None = None,
    timeout: float = 5,
    headers: Mapping[str, str] | None = None,
) -> tuple[int, Any]:
    """One request, over a connection of its own."""
    with contextlib.closing(Connection(host, address, tls)) as connection:
        return connection.ask(Request(path, method, body, timeout, headers))
