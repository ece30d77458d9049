"""control_plane.unknown_flag and control_plane.etcd_damaged"""

import pytest

from plugins.module_utils._checks.control_plane.crashes import unknown_flag
from plugins.module_utils._probes.logs import LogEnd
from plugins.module_utils._probes.processes import Process
from plugins.module_utils._repair.actions.static_pods import RestartStaticPods
from tests.support.engine import assert_contract, findings, node_of, only, verdict
from tests.support.recorded import recorded_worker
from tests.support.trees import text

FLAG, ETCD = "control_plane.unknown_flag", "control_plane.etcd_damaged"
API_SERVER = "kube-apiserver"


def manifest(name, *words):
    head = f"kind: Pod\nmetadata: {{name: {name}, namespace: kube-system}}\nspec:\n  containers:\n"
    command = "".join(f"    - {word}\n" for word in (name, *words))
    return f"{head}  - name: {name}\n    command:\n{command}"


def path_of(name):
    return f"/etc/kubernetes/manifests/{name}.yaml"


def crashing(root, name, words, logged, is_running=False):
    files = {"/etc/hostname": "cp1\n", path_of(name): manifest(name, *words)}
    answers = {
        f"logs.container:kube-system_{name}-cp1 {name}": LogEnd("0.log", [], logged),
        "processes.list": [Process(5, name, 1, 1)] * is_running,
    }
    return recorded_worker(root, files, answers)


def test_a_flag_of_insecure_serving_is_removed(tmp_path):
    words = ["--insecure-port=0", "--secure-port=6443"]
    root = crashing(tmp_path, API_SERVER, words, "unknown flag: --insecure-port")

    assert verdict(root, FLAG) == ("fail", "consent")
    assert_contract(root, checks=FLAG, allow=FLAG)
    assert text(root, path_of(API_SERVER)) == manifest(API_SERVER, "--secure-port=6443")


@pytest.mark.parametrize(
    ("more", "restarted"), [([], [[API_SERVER]]), (["--insecure-bind-address=::1"], [])]
)
def test_the_repair_waits_for_a_pod_that_has_lost_its_last_such_flag(tmp_path, more, restarted):
    words = ["--insecure-port=0", *more]
    root = crashing(tmp_path, API_SERVER, words, "unknown flag: --insecure-port")

    [finding] = unknown_flag.inspect(node_of(root))

    actions = [change for change in finding.fix().changes if isinstance(change, RestartStaticPods)]
    assert [action.names for action in actions] == restarted


@pytest.mark.parametrize(
    ("name", "words", "logged"),
    [
        (API_SERVER, ["--audit-polcy-file=/a"], "unknown flag: --audit-polcy-file"),
        (API_SERVER, ["--insecure-port", "'0'"], "unknown flag: --insecure-port"),
        ("etcd", ["--port=1"], "flag provided but not defined: -port"),
    ],
)
def test_another_flag_is_only_named(tmp_path, name, words, logged):
    assert verdict(crashing(tmp_path, name, words, logged), FLAG) == ("fail", "manual")


@pytest.mark.parametrize(("words", "is_running"), [([], False), (["--port=0"], True)])
def test_an_earlier_run_does_not_count(tmp_path, words, is_running):
    root = crashing(tmp_path, API_SERVER, words, "unknown flag: --port", is_running)

    assert findings(root, FLAG) == []


def test_etcds_damage_counts_while_it_is_down(tmp_path):
    words, logged = ["--data-dir=/srv/etcd"], "failed to open database: invalid database"

    assert only(crashing(tmp_path / "down", "etcd", words, logged), ETCD)["path"] == "/srv/etcd"
    assert findings(crashing(tmp_path / "restored", "etcd", words, logged, True), ETCD) == []
    assert findings(crashing(tmp_path / "other", "etcd", words, "address in use"), ETCD) == []
