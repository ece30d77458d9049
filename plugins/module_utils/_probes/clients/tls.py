"""TLS handshakes, with an optional client certificate."""

from __future__ import annotations

import contextlib
import importlib
import re
import ssl
from collections.abc import Sequence
from dataclasses import dataclass

from ..._errors import CannotTell
from ..._formats import x509
from ..._host.base import Host
from ..._host.memory_file import memory_file

TIMEOUT = 3
_PARTIAL_CHAIN = 0x80000  # as in Go, any certificate of the CA file ends a chain
_VERIFY_CODES = {9: "server_not_yet_valid", 10: "server_expired", 26: "server_usage"}


def require_ssl() -> None:
    """A Python may be built without it."""
    try:
        importlib.import_module("ssl")
    except ImportError:
        remedy = "Install one with the role nodemend.k8s.python."
        raise CannotTell("this node's Python has no ssl module", remedy=remedy) from None


def client_context() -> ssl.SSLContext:
    require_ssl()
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def unverified_context() -> ssl.SSLContext:
    """Only to learn whether anyone answers. No credential may go over it."""
    context = client_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _context(authority: bytes | None, pair: bytes | None) -> ssl.SSLContext:
    context = client_context()
    context.check_hostname = False  # compared below, so that the answer can list the names
    context.verify_flags |= _PARTIAL_CHAIN
    with contextlib.suppress(ssl.SSLError):  # Go accepts the short keys of old clusters
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
    if authority is None:
        context.load_default_certs()
        with contextlib.suppress(OSError):  # a portable Python does not know where they are
            context.load_verify_locations("/etc/ssl/certs/ca-certificates.crt")
    else:
        context.load_verify_locations(
            cadata=b"".join(certificate.raw for certificate in x509.certificates(authority))
        )
    if pair:
        with memory_file(pair) as path:
            context.load_cert_chain(path, password="")
    return context


@dataclass(frozen=True)
class Handshake:
    outcome: str  # ok, or what failed
    detail: str = ""
    names: Sequence[str] = ()  # for wrong_name: those of the server's certificate
    common_name: str = ""


def _broken_off(error: OSError, has_pair: bool) -> Handshake:
    words = getattr(error, "reason", None) or error.strerror or "timed out"
    reason = str(words).lower().replace("_", " ")
    if "alert" in reason and re.search("certificate|unknown ca|decrypt|access denied", reason):
        return Handshake("client_refused", reason)
    if "handshake failure" in reason and not has_pair:
        return Handshake("client_refused", reason)
    if re.search("wrong version number|record layer|unknown protocol|packet length|eof", reason):
        return Handshake("no_tls", reason)
    return Handshake("broken", reason)


def handshake(
    host: Host, name: str, port: int, authority: bytes | None, pair: bytes | None
) -> Handshake:
    try:
        context = _context(authority, pair)
    except (OSError, ValueError) as error:
        return Handshake("unloadable", str(getattr(error, "reason", None) or "not valid PEM"))
    try:
        plain = host.connect((name, port), TIMEOUT)
    except OSError as error:
        return Handshake("unreachable", error.strerror or str(error))
    try:
        with plain, context.wrap_socket(plain, server_hostname=name) as connection:
            server = x509.parse(connection.getpeercert(binary_form=True) or b"")
            # Under TLS 1.3 the verdict on a client certificate comes only with the first read.
            with contextlib.suppress(OSError):
                connection.sendall(b"GET /version HTTP/1.0\r\n\r\n")
            connection.recv(1)
    except ssl.SSLCertVerificationError as error:
        outcome = _VERIFY_CODES.get(error.verify_code, "server_untrusted")
        return Handshake(outcome, error.verify_message)
    except OSError as error:
        return _broken_off(error, has_pair=bool(pair))
    if server.covers(name):
        return Handshake("ok")
    return Handshake("wrong_name", names=list(server.alt_names), common_name=server.name)
