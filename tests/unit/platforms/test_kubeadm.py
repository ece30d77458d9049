"""When an installer may run, and with what."""

import base64
import json

import pytest
from ansible import constants

from plugins.module_utils._errors import InputError, NodemendError, Refused
from plugins.module_utils._install.survey import fingerprint
from plugins.plugin_utils import _ledger, _rke_hosts
from plugins.plugin_utils._platforms import kubeadm_config, kubeadm_plan, rke_up, surveys
from plugins.plugin_utils._platforms.surveys import Survey
from plugins.plugin_utils._variables import Variables

BARE = {
    "kubeadm": True,
    "version": "v1.34.3",
    "member": False,
    "interfaces": [["eth0", "192.0.2.5", "192.0.2.0/24"], ["docker0", "172.17.0.1", "172.17.0.0/16"]],
}
RUNNING = {
    **BARE,
    "member": True,
    "control_plane": True,
    "cluster": "one",
    "endpoints": ["api.example.com:6443"],
    "pod_cidrs": ["10.60.0.0/16"],
    "service_cidrs": ["10.61.0.0/16"],
    "cgroup_driver": "cgroupfs",
}
INSTALL = {"install": "true", "kubeadm_init_host": "cp"}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    monkeypatch.setattr(constants, "ANSIBLE_HOME", str(tmp_path / "home"))


def variables(**given):
    return Variables({"groups": {"all": ["cp", "new", "other"]}, **{f"nodemend_{name}": value for name, value in given.items()}}, lambda value: value)


def plan(host, fleet, outside=(), **given):
    """`fleet` has each host's facts; none for one that is unreachable."""
    known = [Survey(name, {} if name in outside else kubeadm_plan.request(variables(**given)), facts) for name, facts in fleet.items()]
    for survey in known:
        surveys.save(survey)
    return kubeadm_plan.plan(surveys.load(host), variables(**given), lambda: known)


def test_only_the_named_host_is_initialised():
    fleet = {"new": BARE, "cp": BARE}
    assert [plan(host, fleet, **INSTALL)["task"]["verb"] for host in fleet] == ["join", "init"]
    assert [plan(host, fleet, kubeadm_init_host="cp")["task"]["verb"] for host in fleet] == [None, None]
    learned = plan("cp", fleet, **INSTALL)
    assert [learned[name] for name in ("service_cidrs", "node_cidrs", "node_ip", "cgroup_driver")] == [
        ["10.96.0.0/12"],
        ["192.0.2.0/24"],
        "192.0.2.5",
        "systemd",
    ]


@pytest.mark.parametrize(
    ("host", "fleet", "given", "error", "said"),
    [
        ("new", {"new": BARE}, {"install": True}, InputError, "needs nodemend_kubeadm_init_host"),
        ("new", {"new": BARE}, {"kubeadm_init_host": "typo"}, InputError, "'typo' is no host"),
        ("new", {"new": BARE}, {"install": "maybe"}, InputError, "neither true nor false"),
        ("new", {"new": BARE, "cp": {}}, INSTALL, Refused, "cp could not be asked"),
        ("new", {"new": BARE, "cp": BARE}, {**INSTALL, "outside": ["cp"]}, Refused, "cp has not been initialised"),
        ("new", {"new": BARE, "cp": {**RUNNING, "control_plane": False}}, INSTALL, InputError, "cp is a worker"),
        ("new", {"new": BARE, "cp": RUNNING, "other": {**RUNNING, "cluster": "two"}}, {"install": True}, InputError, "needs nodemend_kubeadm_init_host"),
        ("cp", {"cp": BARE, "other": RUNNING}, INSTALL, Refused, "would start a second one"),
        ("cp", {"cp": BARE, "other": {}}, INSTALL, Refused, "other could not be asked"),
        ("cp", {"cp": {**BARE, "embedded": "k3s"}}, INSTALL, Refused, "another installer runs it"),
        ("cp", {"cp": BARE, "other": BARE}, {**INSTALL, "kubeadm_role": "control_plane"}, InputError, "needs nodemend_kubeadm_endpoint"),
        ("cp", {"cp": {**BARE, "interfaces": [*BARE["interfaces"], ["eth1", "198.51.100.5", "198.51.100.0/24"]]}}, INSTALL, Refused, "nodemend_node_ip"),
    ],
)
def test_kubeadm_is_refused(host, fleet, given, error, said):
    with pytest.raises(error, match=said):
        plan(host, fleet, **given)


@pytest.mark.parametrize("given", [{"install": True}, {**INSTALL, "outside": ["cp"]}])
def test_a_new_node_takes_after_the_running_cluster(given):
    learned = plan("new", {"new": BARE, "cp": RUNNING}, **given)
    assert [learned[name] for name in ("pod_cidrs", "service_cidrs", "cgroup_driver")] == [["10.60.0.0/16"], ["10.61.0.0/16"], "cgroupfs"]
    assert [learned["task"][name] for name in ("verb", "issuer", "api_hosts")] == ["join", "cp", ["api.example.com"]]


def test_members_and_other_hosts_are_not_installed():
    assert plan("cp", {"cp": RUNNING}, **INSTALL)["task"]["verb"] is None
    assert plan("new", {"new": {**BARE, "kubeadm": False}, "cp": RUNNING}, **INSTALL) == {"task": {"left_out": True}}


def test_the_users_config_is_only_completed(tmp_path):
    path = tmp_path / "kubeadm.yaml"
    path.write_bytes(
        b"\xef\xbb\xbf---\r\napiVersion: kubeadm.k8s.io/v1beta3\r\nkind: InitConfiguration\r\nnodeRegistration: {name: one, criSocket: sock}\r\n"
        b"---\r\napiVersion: kubeadm.k8s.io/v1beta3\r\nkind: ClusterConfiguration\r\nnetworking: {podSubnet: 10.60.0.0/16, dnsDomain: ours}\r\n---\r\n"
    )
    given = variables(kubeadm_config=str(path), service_cidrs="10.61.0.0/16")
    own, cluster = kubeadm_config.for_init(kubeadm_config.load(given), kubeadm_config.cluster_settings(given), "v1.34.3", "192.0.2.5")
    assert (own["localAPIEndpoint"], own["nodeRegistration"]["name"]) == ({"advertiseAddress": "192.0.2.5"}, "one")
    assert cluster["networking"] == {"podSubnet": "10.60.0.0/16", "serviceSubnet": "10.61.0.0/16", "dnsDomain": "ours"}
    joined = {"apiVersion": "kubeadm.k8s.io/v1beta3", "kind": "JoinConfiguration", "nodeRegistration": {"criSocket": "sock"}}
    assert kubeadm_config.for_join(kubeadm_config.load(given), "v1.34.3", "192.0.2.6", None) == [joined]
    with pytest.raises(InputError, match="nodemend_pod_cidrs is 10.9.0.0/16, but nodemend_kubeadm_config says 10.60.0.0/16"):
        kubeadm_config.cluster_settings(variables(kubeadm_config=str(path), pod_cidrs="10.9.0.0/16"))


@pytest.mark.parametrize(("version", "api"), [("v1.21.14", "v1beta2"), ("v1.30.1", "v1beta3"), ("v1.31.0", "v1beta4")])
def test_without_a_file_the_api_follows_the_release(version, api):
    assert kubeadm_config.for_join({}, version, "192.0.2.6", None)[0]["apiVersion"] == f"kubeadm.k8s.io/{api}"


def authority(name):
    return f"-----BEGIN CERTIFICATE-----\n{base64.b64encode(name.encode()).decode()}\n-----END CERTIFICATE-----\n"


def state_with(name):
    return json.dumps({"currentState": {"certificatesBundle": {"kube-ca": {"certificatePEM": authority(name)}}}})


USED = {"rke": True, "rke_traces": ["/etc/kubernetes/ssl/kube-ca.pem"], "rke_ca": fingerprint(authority("ours").encode())}


@pytest.fixture
def check_rke(tmp_path):
    def check(facts, state=None, findings=(), names=("192.0.2.11",)):
        file = tmp_path / "prod.yml"
        file.write_text("nodes: [{address: 192.0.2.11, user: rke, role: [etcd]}]")
        if state is not None:
            (tmp_path / "prod.rkestate").write_text(state)
        _ledger.save(_ledger.Record("node"))
        return rke_up.check(str(file), rke_up.nodes_of(str(file), [Survey("node", {"install": True, "names": names}, facts)]), findings)

    return check


def test_rke_up_may_run_on_bare_nodes_and_with_the_clusters_state(check_rke):
    assert check_rke({"rke": True, "rke_traces": []})
    assert check_rke(USED, state_with("ours"))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"facts": USED}, "prod.rkestate is missing"),
        ({"facts": USED, "state": ""}, "holds no certificates"),
        ({"facts": USED, "state": state_with("theirs")}, "their CAs differ"),
        ({"facts": {}}, "could not be prepared"),
        ({"facts": {"member": True}}, "a cluster of kubeadm"),
        ({"facts": {"rke": True}, "names": ["elsewhere"]}, "not part of this run"),
        ({"facts": {"rke": True}, "findings": [{"id": "rke.range_conflict", "status": "fail"}]}, "rke.range_conflict"),
    ],
)
def test_rke_up_is_refused(check_rke, arguments, said):
    with pytest.raises(Refused, match=said):
        check_rke(**arguments)


def test_a_failure_of_rke_up_is_kept_without_its_passwords(tmp_path):
    program = tmp_path / "rke"
    program.write_text("#!/bin/sh\nprintf 'INFO using https://me:hunter2@proxy\\n\\033[31mFATA\\033[0m[0058] Failed to get job\\nbye\\n'; exit 1\n")
    program.chmod(0o755)
    with pytest.raises(NodemendError, match=r"status 1: FATA\[0058\] Failed to get job"):
        rke_up.run(str(tmp_path / "cluster.yml"), str(program), 60, tmp_path / "log")
    assert rke_up.failure() == "rke up: FATA[0058] Failed to get job"
    assert "hunter2" not in (tmp_path / "log").read_text()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("nodes: [{address: 192.0.2.11}]", "node 1 has no user"),
        ("nodes: [{address: two words, user: a}]", "node 1 has an invalid address"),
        ("nodes: [{address: a, user: a}, {address: A, user: a}]", "more than one node is a"),
        ("nodes: [{address: a, user: a, ssh_key_path: '{{ key }}'}]", "holds braces"),
        ("nodes: [{address: a, user: a}]\nbastion_host: {address: b}", "bastion_host has no user"),
        ("nodes: [", "not valid YAML"),
    ],
)
def test_a_bad_cluster_yml_is_no_inventory(tmp_path, text, said):
    (tmp_path / "cluster.yml").write_text(text)
    with pytest.raises(InputError, match=said):
        _rke_hosts.hosts(str(tmp_path / "cluster.yml"))
