"""The way to a registry, step by step as a runtime takes it. No login goes to the registry."""

from __future__ import annotations

import base64
import contextlib
import re
import socket
import ssl
import time
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from .._errors import CannotTell
from .._formats import addresses, der, x509
from .._formats.addresses import Endpoint
from .._host.base import Host
from .._host.threads import at_once
from .clients.tls import client_context, require_ssl, unverified_context
from .connections import TIMEOUT
from .names import lookup
from .probe import probe, record

# Go reads the first of these files that exists, and every file in the directories.
_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/pki/tls/cacert.pem",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_STORE_DIRS = ("/etc/ssl/certs", "/etc/pki/tls/certs")
_PARTIAL_CHAIN = 0x80000
_VERIFY_CODES = {9: "not_yet_valid", 10: "expired"}
_MAX_HEAD = 16384


@dataclass(frozen=True)
class Attempt:
    """`step` is "done", or the one that failed.

    Those are: proxy_name, proxy_connection, proxy_refusal, name, connection, plain_http,
    handshake, unknown_ca, expired, not_yet_valid, wrong_name and service.
    """

    step: str
    detail: str = ""


class _Stopped(Exception):
    def __init__(self, step: str, detail: str = "") -> None:
        super().__init__(step)
        self.attempt = Attempt(step, detail)


def _words(error: OSError) -> str:
    reason = getattr(error, "reason", None) or error.strerror or str(error)
    return "timed out" if "timed out" in reason else reason.lower().replace("_", " ")


def _connect(host: Host, endpoint: Endpoint, prefix: str = "") -> socket.socket:
    candidates = [endpoint.host]
    if addresses.address(endpoint.host) is None:
        found = lookup(host, endpoint.host)
        if not found.addresses:
            raise _Stopped(f"{prefix}name", found.error)
        candidates = list(found.addresses)
    first, *others = candidates
    others.sort(key=lambda other: (":" in other) == (":" in first))  # the other family first
    return _connect_to_either(host, [first, *others[:1]], endpoint.port, f"{prefix}connection")


def _connect_to_either(host: Host, tried: list[str], port: int, step: str) -> socket.socket:
    """At once, so that two dead addresses cost one wait."""
    opened: list[socket.socket] = []
    problems: dict[str, str] = {}

    def connect(address: str) -> None:
        try:
            opened.append(host.connect((address, port), TIMEOUT))
        except OSError as error:
            problems[address] = _words(error)

    at_once(connect, tried)
    if not opened:
        raise _Stopped(step, f"{Endpoint('', tried[0], port)}: {problems[tried[0]]}")
    for spare in opened[1:]:
        spare.close()
    return opened[0]


def _ask(connection: socket.socket, request: str, headers: Sequence[str]) -> tuple[str, str]:
    """The status, such as "200 OK", and the whole head of the response."""
    connection.sendall("\r\n".join([f"{request} HTTP/1.1", *headers, "", ""]).encode())
    head, deadline = b"", time.monotonic() + TIMEOUT
    while not re.search(rb"\n\r?\n", head) and len(head) < _MAX_HEAD:
        piece = connection.recv(4096) if time.monotonic() < deadline else b""
        if not piece:
            break
        head += piece
    text = head.decode("ascii", "replace")
    status = re.match(r"HTTP/[\d.]+ (\d{3}[ -~]{0,60})", text)
    if status is None:
        raise OSError("no HTTP response")
    return status[1].strip(), text


def _proxy_headers(login: str) -> list[str]:
    if not login:
        return []
    user, _, password = login.partition(":")
    token = base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode()
    return [f"Proxy-Authorization: Basic {token}"]


def _open(host: Host, target: Endpoint, proxy: Endpoint | None, login: str) -> socket.socket:
    if proxy is None:
        return _connect(host, target)
    connection = _connect(host, proxy, "proxy_")
    if proxy.scheme != "http":
        connection.close()
        raise CannotTell(f"the way through the {proxy.scheme} proxy {proxy} cannot be followed")
    if target.scheme == "http":
        return connection
    try:
        status, _ = _ask(
            connection, f"CONNECT {target}", [f"Host: {target}", *_proxy_headers(login)]
        )
    except OSError as error:
        status = _words(error)
    if not status.startswith("200"):
        connection.close()
        raise _Stopped("proxy_refusal", status)
    return connection


def _system_store(host: Host) -> list[str]:
    bundle = [path for path in _BUNDLES if host.is_file(path)][:1]
    singles = [f"{folder}/{name}" for folder in _STORE_DIRS for name in host.names(folder)]
    return [*bundle, *singles]


def _verifying_context(host: Host, ca_files: Sequence[str]) -> ssl.SSLContext:
    context = client_context()
    context.check_hostname = False  # compared by Go's rules, which ignore the common name
    context.verify_flags |= _PARTIAL_CHAIN
    blocks: set[bytes] = set()
    for path in (*_system_store(host), *ca_files):
        with contextlib.suppress(CannotTell):
            found = der.pem_blocks(host.read(path) or b"")
            blocks.update(text for label, text in found if label == "CERTIFICATE")
    for text in blocks:
        with contextlib.suppress(ValueError, ssl.SSLError):
            context.load_verify_locations(cadata=der.decode(text))
    return context


def _certificate(connection: ssl.SSLSocket) -> x509.Certificate:
    try:
        return x509.parse(connection.getpeercert(binary_form=True) or b"")
    except ValueError:
        raise CannotTell("the registry's certificate cannot be read") from None


def _secure(plain: socket.socket, context: ssl.SSLContext, name: str) -> ssl.SSLSocket:
    try:
        return context.wrap_socket(plain, server_hostname=name)
    except ssl.SSLCertVerificationError as error:
        raise _Stopped(_VERIFY_CODES.get(error.verify_code, "unknown_ca")) from None
    except OSError as error:
        words = _words(error)
        is_plain = re.search("wrong version number|record layer|unknown protocol|too long", words)
        raise _Stopped("plain_http" if is_plain else "handshake", words) from None


def _greet(connection: socket.socket, target: Endpoint, proxy_login: str | None) -> None:
    """Any status below 500 is a registry's answer. A login, even an empty one, is for a proxy."""
    is_proxied = proxy_login is not None
    path = f"http://{target}/v2/" if is_proxied else "/v2/"
    authority = re.sub(r":443$" if target.scheme == "https" else r":80$", "", str(target))
    headers = [f"Host: {authority}", "Connection: close", *_proxy_headers(proxy_login or "")]
    try:
        status, head = _ask(connection, f"GET {path}", headers)
    except OSError as error:
        if "alert" in _words(error):  # it wants a client certificate, which the runtime may have
            return
        raise _Stopped("service", _words(error)) from None
    is_from_registry = "docker-distribution-api-version" in head.lower()
    if is_proxied and not is_from_registry and status.startswith(("403", "407", "5")):
        raise _Stopped("proxy_refusal", status)
    if status.startswith("5"):
        raise _Stopped("service", status)


def _walk(
    host: Host, target: Endpoint, proxy: Endpoint | None, login: str, ca_files: Sequence[str] | None
) -> None:
    with _open(host, target, proxy, login) as plain:
        if target.scheme == "http":
            _greet(plain, target, login if proxy else None)
            return
        context = unverified_context() if ca_files is None else _verifying_context(host, ca_files)
        with _secure(plain, context, target.host) as connection:
            certificate = None if ca_files is None else _certificate(connection)
            if certificate and not certificate.covers(target.host):
                raise _Stopped("wrong_name", ", ".join(certificate.alt_names[:5]))
            _greet(connection, target, None)


def _described(host: Host, step: str, target: Endpoint, proxy: Endpoint | None, login: str) -> str:
    """A handshake that fails shows no certificate, so a second one fetches it. Nothing is sent."""
    with contextlib.suppress(_Stopped, CannotTell):
        plain = _open(host, target, proxy, login)
        with plain, _secure(plain, unverified_context(), target.host) as connection:
            certificate = _certificate(connection)
        if step == "unknown_ca":
            return f"its issuer is {certificate.issuer_name!r}"
        if certificate.not_before <= host.now() <= certificate.not_after:
            return "a CA of its chain is out of date"
        start, end = x509.day(certificate.not_before), x509.day(certificate.not_after)
        return f"it is valid from {start} to {end}"
    return ""


@probe("registry.attempt", "the way to {} by {} with {}", record(Attempt))
def attempt(
    host: Host, url: str, way: str, trust: str, *, proxy_url: str, ca_files: Sequence[str] | None
) -> Attempt:
    """`way` and `trust` stand for the keyword arguments. `ca_files` is None where the runtime
    itself is set not to verify."""
    require_ssl()
    target, proxy = addresses.endpoint(url), addresses.endpoint(proxy_url, "http")
    if target is None:
        raise CannotTell(f"{url} is not a URL")
    login = re.sub(r"^\w+://", "", proxy_url).rpartition("@")[0]
    try:
        _walk(host, target, proxy, login, ca_files)
    except _Stopped as stopped:
        step = stopped.attempt.step
        if step in ("unknown_ca", *_VERIFY_CODES.values()):
            return Attempt(step, _described(host, step, target, proxy, login))
        return stopped.attempt
    return Attempt("done")


def _is_newer(host: Host, path: str, started: int) -> bool:
    uptime = (host.text("/proc/uptime") or "").split()
    info = host.info(path)
    if not uptime or info is None:
        return False
    start_time = host.now() - float(uptime[0]) + started / 1e6
    return start_time + 2 < info.mtime <= host.now()


@probe("registry.file_is_newer", "whether {} changed after its reader started")
def file_is_newer(host: Host, path: str, *, started: int) -> bool:
    """`started` is in microseconds after boot."""
    return _is_newer(host, path, started)


@probe("registry.newer_store", "whether the system's CAs changed after the runtime started")
def newer_store(host: Host, *, started: int) -> str | None:
    """A file of the store that did."""
    return next((path for path in _system_store(host) if _is_newer(host, path, started)), None)
