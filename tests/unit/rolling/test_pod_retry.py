"""Which pods the kubelet is asked to try again, and when."""

import pytest

from plugins.module_utils._engine import verdict
from plugins.module_utils._errors import CannotTell, Undone
from plugins.module_utils._node.node import fresh
from plugins.module_utils._probes.clients import kube_api
from plugins.module_utils._repair.rollout.pod_retry import ANNOTATION, retry_stuck_pods
from tests.support.member import Member, crashing, pod, waiting

NO_PLUGIN = 'failed to setup network for sandbox: failed to find plugin "bridge"'


@pytest.fixture
def member(tmp_path, monkeypatch):
    member = Member(tmp_path, monkeypatch)
    member.patches, member.patch_status = [], 200
    read = kube_api.request

    def request(host, config, path, method="GET", body=None, *more, **keywords):
        if method == "GET":
            return read(host, config, path, method, body, *more, **keywords)
        member.patches.append((method, path, body["metadata"]))
        return member.patch_status, {}

    monkeypatch.setattr(kube_api, "request", request)
    return member


def test_a_stuck_pod_gets_the_annotation_and_loses_it_again(member):
    member.stick(NO_PLUGIN, age=2)

    retry_stuck_pods(fresh(member))

    given, taken = member.patches
    assert given[:2] == taken[:2] == ("PATCH", "/api/v1/namespaces/shop/pods/web-1/status")
    assert given[2]["annotations"][ANNOTATION]
    assert taken[2] == {"uid": member.pods[1]["metadata"]["uid"], "annotations": {ANNOTATION: None}}


def test_pods_that_a_repair_cannot_help_are_left_alone(member):
    member.add_with_sandbox(pod("own-fault", crashing()))
    member.add_with_sandbox(pod("slow-pull", waiting(), age=100))
    member.pods += [pod("mirror", waiting(), owner="Node"), pod("not-taken-up")]

    retry_stuck_pods(fresh(member))

    assert member.patches == []


@pytest.mark.parametrize(("status", "requests"), [(403, 1), (404, 4)], ids=["refused", "deleted"])
def test_a_refusal_ends_the_asking_and_a_lost_pod_does_not(member, status, requests):
    member.stick(NO_PLUGIN, count=2)
    member.patch_status = status

    retry_stuck_pods(fresh(member))

    assert len(member.patches) == requests


def test_a_silent_api_server_is_no_error(member):
    member.stick(NO_PLUGIN)
    member.api_failure = CannotTell("timed out")

    retry_stuck_pods(fresh(member))

    assert member.patches == []


@pytest.fixture
def retries(world, monkeypatch):
    """What containerd had loaded at each."""
    seen = []
    monkeypatch.setattr(verdict, "retry_stuck_pods", lambda _: seen.append(world.loaded))
    return seen


def test_it_follows_a_write(world, retries):
    world.repair()
    assert retries == ["old"]


def test_it_follows_a_restart_and_again_its_verdict(world, retries):
    world.needs_restart = True
    world.repair()
    assert retries == ["new", "new"]


def test_it_is_not_repeated_on_a_node_that_got_worse(world, retries):
    world.needs_restart, world.starts_with = True, {"old"}
    with pytest.raises(Undone):
        world.repair()
    assert retries == ["new"]


def test_it_can_be_turned_off_and_no_rollback_does_it(world, retries):
    world.repair(retry_pods=False)
    world.roll_back()
    assert retries == []
