"""Requests to the API server share a connection, where that cannot change an answer."""

import base64
import json
import socket
import sys
import threading

import pytest

from plugins.module_utils._errors import CannotTell
from plugins.module_utils._formats.credentials import Kubeconfig
from plugins.module_utils._host.live import LiveHost
from plugins.module_utils._probes.clients import kube_api
from tests.support import pki
from tests.support.engine import ScriptedHost
from tests.support.registries import SITE_ADDRESS, Registry, Site


class Api(Registry):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.heard.append((self.command, self.client_address[1]))
        body = json.dumps({"as": self.headers["Authorization"]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = self.path == "/hang-up"

    def do_POST(self):
        if self.path == "/lost":
            self.server.heard.append((self.command, self.client_address[1]))
            self.close_connection = True
        else:
            self.do_GET()


@pytest.fixture
def api(tmp_path):
    authority = pki.issue("ca", is_ca=True)
    site = Site(ScriptedHost(tmp_path / "node"), [])
    server = site.serve(6443, pki.issue("api", authority, hosts=[SITE_ADDRESS]), handler=Api)
    cluster = {
        "server": f"https://{SITE_ADDRESS}:6443",
        "certificate-authority-data": base64.b64encode(authority.cert).decode(),
    }

    def ask(path="/", method="GET", token="a"):
        return kube_api.request(site, Kubeconfig("/k", cluster, {"token": token}), path, method)

    server.ask, server.site = ask, site
    yield server
    site.forget()
    site.close()


def connections(api):
    return len({port for _, port in api.heard})


def test_each_credential_has_one_connection(api):
    answers = [api.ask(token=token)[1]["as"] for token in "aaba"]

    assert answers == ["Bearer a", "Bearer a", "Bearer b", "Bearer a"]
    assert connections(api) == 2


def test_after_a_change_to_the_node_the_way_to_the_server_is_tried_anew(api):
    api.ask()
    api.site.ports.clear()
    api.site.forget()

    with pytest.raises(CannotTell, match="Connection refused"):
        api.ask()


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_server_that_has_hung_up_is_called_again(api, method):
    api.ask("/hang-up")

    assert api.ask(method=method)[0] == 200
    assert connections(api) == 2


def test_a_request_that_changes_something_is_never_sent_twice(api):
    api.ask()

    with pytest.raises(CannotTell, match="does not answer"):
        api.ask("/lost", "POST")
    assert [method for method, _ in api.heard] == ["GET", "POST"]


def test_a_node_that_can_start_no_thread_still_connects(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        with LiveHost().connect(address) as connection:
            assert connection.getpeername() == address


def test_a_python_without_ssl_is_named(api, monkeypatch):
    monkeypatch.setitem(sys.modules, "ssl", None)

    with pytest.raises(CannotTell, match="has no ssl module"):
        api.ask()
