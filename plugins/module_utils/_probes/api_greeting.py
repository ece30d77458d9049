"""What one request tells of the API server: its release, its clock, and whom it trusts."""

from __future__ import annotations

import contextlib
import email.utils
import http.client
import json
import re
import socket
import ssl
from dataclasses import dataclass

from .._errors import CannotTell, TimedOut
from .._formats import x509
from .._formats.addresses import Endpoint
from .._formats.credentials import Kubeconfig
from .._formats.text import dig
from .._host.base import Host
from .._host.memory_file import memory_file
from .clients.tls import TIMEOUT, client_context, unverified_context
from .probe import probe, record

_PARTIAL_CHAIN = 0x80000  # as in Go, any certificate of the CA file ends a chain
_NO_CHECK_TIME = 0x200000  # the node's clock is one of the things in question
_UNKNOWN_AUTHORITY = (2, 7, 18, 19, 20, 21)  # OpenSSL's codes
_MAX_ANSWER = 65536


@dataclass(frozen=True)
class Greeting:
    status: int = 0  # of GET /version; 0 where the server is not trusted
    release: str = ""
    time: float | None = None  # by the server's clock
    clock_ahead: float | None = None  # seconds by which the node's clock is ahead of it
    sent_certificate: bool = False
    unknown_issuer: str | None = None  # of the server's certificate, where our CA is not that


def _load_credential(host: Host, config: Kubeconfig, context: ssl.SSLContext) -> bool:
    certificate = config.pem(host, "client-certificate")
    key = config.pem(host, "client-key")
    if not (certificate and key):
        return False
    with contextlib.suppress(OSError, ValueError), memory_file(certificate + b"\n" + key) as pair:
        context.load_cert_chain(pair, password="")
        return True
    return False


def _connect(
    host: Host, config: Kubeconfig, server: Endpoint, context: ssl.SSLContext
) -> ssl.SSLSocket:
    name = str(config.cluster.get("tls-server-name") or server.host)
    with host.connect((server.host, server.port), TIMEOUT) as plain:
        return context.wrap_socket(plain, server_hostname=name)


def _request(host: Host, connection: ssl.SSLSocket, server: Endpoint, is_known: bool) -> Greeting:
    client = http.client.HTTPConnection(server.host, server.port)
    client.sock = connection
    client.request("GET", "/version")
    response = client.getresponse()
    now = host.now()
    date = email.utils.parsedate_tz(response.getheader("Date") or "")
    time = email.utils.mktime_tz(date) if date else None
    version = ""
    with contextlib.suppress(ValueError):
        version = str(dig(json.loads(response.read(_MAX_ANSWER)), "gitVersion"))
    release = re.match(r"v(\d+\.\d+\.\d+)", version)
    return Greeting(
        status=response.status,
        release=release[1] if release else "",
        time=time,
        clock_ahead=None if time is None else round(now - time),
        sent_certificate=is_known,
    )


def _stranger(
    host: Host, config: Kubeconfig, server: Endpoint, authorities: list[x509.Certificate]
) -> Greeting:
    """Looks at the server's certificate, and sends nothing."""
    with _connect(host, config, server, unverified_context()) as connection:
        served = x509.parse(connection.getpeercert(binary_form=True) or b"")
    if any(x509.signed_by(served, authority) for authority in authorities):
        return Greeting()  # OpenSSL refuses a renewed CA by its key id, where Go does not
    return Greeting(unknown_issuer=served.issuer_name)


def _greet(host: Host, config: Kubeconfig, server: Endpoint) -> Greeting:
    authorities = x509.certificates(config.pem(host, "certificate-authority") or b"")
    if not authorities:
        return Greeting()
    context = client_context()
    context.check_hostname = False  # a wrong name is no sign of another cluster
    context.verify_flags |= _PARTIAL_CHAIN | _NO_CHECK_TIME
    context.load_verify_locations(cadata=b"".join(authority.raw for authority in authorities))
    has_credential = _load_credential(host, config, context)
    try:
        connection = _connect(host, config, server, context)
    except ssl.SSLCertVerificationError as error:
        if error.verify_code not in _UNKNOWN_AUTHORITY:
            raise
        return _stranger(host, config, server, authorities)
    with connection:
        return _request(host, connection, server, has_credential)


@probe("api.greeting", "the release and the clock of the API server {}", record(Greeting))
def api_greeting(host: Host, server: Endpoint, *, config: Kubeconfig) -> Greeting:
    try:
        return _greet(host, config, server)
    except socket.timeout:
        raise TimedOut(f"the API server {server} gave no answer within {TIMEOUT} s") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        reason = getattr(error, "strerror", None) or type(error).__name__
        raise CannotTell(f"the request to the API server {server} fails: {reason}") from None
