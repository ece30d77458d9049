"""Has the cluster sign a certificate for a bootstrap token, as a joining kubelet does."""

from __future__ import annotations

import base64
import time
from dataclasses import dataclass, field
from typing import Any

from .._errors import CannotTell
from .._formats.addresses import Endpoint
from .._formats.text import as_list, dig
from .._host import http
from .._host.base import Host
from .._probes.clients.tls import client_context

POLL_SECONDS = 2
_REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"


@dataclass(frozen=True)
class Bootstrap:
    server: Endpoint
    authority: bytes  # the token goes only to a server that this CA has certified
    token: str = field(repr=False)


def _ask(host: Host, bootstrap: Bootstrap, path: str, method: str, body: Any = None) -> Any:
    context = client_context()
    try:
        context.load_verify_locations(cadata=bootstrap.authority.decode("ascii", "ignore"))
    except (OSError, ValueError):
        raise CannotTell("the cluster's CA cannot be loaded") from None
    address = (bootstrap.server.host, bootstrap.server.port)
    headers = {"Authorization": f"Bearer {bootstrap.token}"}
    status, answer = http.request(host, address, path, method, body, context, 10, headers)
    if status >= 300:
        reason = dig(answer, "message", default="no message")
        raise CannotTell(f"the API answers {method} {path} with {status}: {reason}")
    return answer


def _submit(host: Host, bootstrap: Bootstrap, request: bytes) -> str:
    spec = {
        "request": base64.b64encode(request).decode(),
        "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
        "usages": ["digital signature", "key encipherment", "client auth"],
    }
    body = {"metadata": {"generateName": "nodemend-"}, "spec": spec}
    return str(dig(_ask(host, bootstrap, _REQUESTS, "POST", body), "metadata", "name"))


def _refusal(status: Any) -> str | None:
    for condition in as_list(dig(status, "conditions")):
        if dig(condition, "type") in ("Denied", "Failed"):
            return f"{condition['type']}: {condition.get('message')}"
    return None


def signed(host: Host, bootstrap: Bootstrap, request: bytes, seconds: int) -> bytes:
    """The certificate. Errors are tried again, since an API server is slow to learn of a token."""
    deadline = time.monotonic() + seconds
    name = None
    while True:
        try:
            name = name or _submit(host, bootstrap, request)
            status = dig(_ask(host, bootstrap, f"{_REQUESTS}/{name}", "GET"), "status")
            problem = f"nothing approved and signed the request {name}"
        except CannotTell as error:
            status, problem = None, str(error)
        if certificate := dig(status, "certificate"):
            return base64.b64decode(certificate)
        if refusal := _refusal(status):
            raise CannotTell(f"the request {name} is {refusal}")
        if time.monotonic() > deadline:
            raise CannotTell(f"after {seconds} s, {problem}")
        time.sleep(POLL_SECONDS)
