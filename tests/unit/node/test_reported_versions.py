"""What a running program has said of its version counts only if it is of the present binary."""

import time

import pytest

from plugins.module_utils._errors import TimedOut
from plugins.module_utils._node.kubernetes.kubelet_release import binary, release
from plugins.module_utils._node.node import fresh
from plugins.module_utils._node.runtimes import containerd
from plugins.module_utils._probes.sockets import Server
from tests.support.member import Member, ago

BOOT_ID = "/proc/sys/kernel/random/boot_id"
REPORTED, OF_BINARY = "1.31.6", "1.32.0"


@pytest.fixture
def member(tmp_path, monkeypatch):
    member = Member(tmp_path, monkeypatch, {BOOT_ID: "this-boot\n"})
    program = binary(fresh(member))
    member.commands[f"{program} --version"] = f"Kubernetes v{OF_BINARY}"
    member.answers["processes.executable"] = program
    member.services["kubelet"] = {
        **member.services["kubelet"],
        "ExecMainStartTimestampMonotonic": int((time.monotonic() - 100) * 1e6),
    }
    member.status = {
        "nodeInfo": {"kubeletVersion": f"v{REPORTED}", "bootID": "this-boot"},
        "conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": ago(50)}],
    }
    monkeypatch.setattr(member, "_node", lambda: {"status": member.status})
    return member


def test_a_running_kubelet_is_not_started_again(member):
    assert release(fresh(member)).text == REPORTED
    assert not any("--version" in command for command in member.ran)


def upgrade(member):
    member.answers["processes.executable"] += " (deleted)"


def move_aside(member):
    member.answers["processes.executable"] += ".old"


def restart_unheard(member):
    member.status["conditions"][0]["lastHeartbeatTime"] = ago(150)


def share_the_name(member):
    member.status["nodeInfo"]["bootID"] = "another machine's"


def stop(member):
    member.run(["systemctl", "stop", "kubelet.service"])


def lose_the_api(member):
    member.api_failure = TimedOut("timed out")


@pytest.mark.parametrize(
    "change", [upgrade, move_aside, restart_unheard, share_the_name, stop, lose_the_api]
)
def test_otherwise_the_binary_is_asked(member, change):
    change(member)
    assert release(fresh(member)).text == OF_BINARY


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({}, (1, 7, 24)),
        ({"processes.executable": "/usr/bin/containerd (deleted)"}, (2, 1, 4)),
        ({"sockets.server": Server(50, "containerd", "containerd.service", False)}, (2, 1, 4)),
        ({"sockets.server": None}, (2, 1, 4)),
        ({"cri.version": TimedOut("timed out")}, (2, 1, 4)),
    ],
    ids=["running", "upgraded", "in a container", "stopped", "hung"],
)
def test_containerds_release(member, answers, expected):
    member.commands["/usr/bin/containerd --version"] = "containerd containerd.io v2.1.4"
    member.answers.update(
        {
            "sockets.server": Server(50, "containerd", "containerd.service", True),
            "processes.executable": "/usr/bin/containerd",
            "cri.version": "v1.7.24",
            **answers,
        }
    )
    assert containerd.release(fresh(member)) == expected
