"""The starter project under ansible-runner, which is how AWX runs a job, with the collection installed from its tarball."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.awx import ASSETS, STARTER
from tests.support.network import KUBELET, tables
from tests.support.playbooks import ANSIBLE_BIN, PROJECT
from tests.support.trees import contents, write_tree

UNROUTED = {**KUBELET, **tables("192.168.40.0/24 eth0")}
HEALTHY = {**KUBELET, **tables("192.168.40.0/24 eth0", "0.0.0.0/0 eth0 192.168.40.1")}
# As a survey gives them: all text, and empty where there was no answer.
ANSWERS = {
    "nodemend_checks": "network.service_route, proxy",
    "nodemend_allow": "",
    "nodemend_symptom": "",
    "nodemend_restart": "never",
    "nodemend_serial": "50%, 2",
}


def run(*argv, cwd, stdin=b"", **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "MOLECULE_"))}
    own = {"PATH": os.pathsep.join([str(ANSIBLE_BIN), str(Path(sys.executable).parent), os.environ["PATH"]]), "ANSIBLE_HOME": str(cwd / "home")}
    done = subprocess.run(list(map(str, argv)), cwd=cwd, env={**inherited, **own, **environment}, input=stdin, capture_output=True, timeout=600, check=False)
    return done.returncode, done.stdout, done.stderr


def succeed(*argv, **options):
    status, stdout, stderr = run(*argv, **options)
    assert status == 0, (stdout + stderr).decode()[-3000:]
    return stdout


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A directory with the built tarball, and the collection installed from it."""
    directory = tmp_path_factory.mktemp("release")
    succeed("ansible-galaxy", "collection", "build", PROJECT, cwd=directory)
    [tarball] = directory.glob("*.tar.gz")
    succeed("ansible-galaxy", "collection", "install", "--offline", "-p", "collections", tarball, cwd=directory)
    return directory


class Awx:
    """Launches the templates of awx.yml, each job in a directory of its own."""

    def __init__(self, directory, release, **nodes):
        self.directory, self.release = directory, release
        self.roots = {name: write_tree(directory / name, files) for name, files in nodes.items()}

    def launch(self, name, variables, hosts=None, mesh=False):
        """Returns the job's status, its artifacts and its output. With `mesh`, it travels as it does to an execution node."""
        [template] = [template for template in ASSETS["job_templates"] if template["name"] == name]
        job = Path(tempfile.mkdtemp(dir=self.directory))
        shutil.copytree(STARTER, job / "project")
        inventory = {host: {"nodemend_root": str(self.roots[host]), "ansible_connection": "local"} for host in hosts or self.roots}
        files = {
            "inventory/hosts.json": {"all": {"hosts": inventory, "vars": {"nodemend_service_cidrs": "10.43.0.0/16"}}},
            "env/extravars": variables,
            "env/envvars": {"ANSIBLE_COLLECTIONS_PATH": str(self.release / "collections"), "ANSIBLE_NOCOLOR": "1"},
            "env/cmdline": " ".join(["--check"] * (template["job_type"] == "check") + ["--diff"] * template["diff_mode"]),
        }
        write_tree(job, files)
        if mesh:
            sent = succeed("ansible-runner", "transmit", job, "-p", template["playbook"], "--ident", "job", cwd=job)
            _, returned, _ = run("ansible-runner", "worker", "--private-data-dir", job / "worker", "--delete", cwd=job, stdin=sent)
            _, output, _ = run("ansible-runner", "process", job, "--ident", "job", cwd=job, stdin=returned)
        else:
            _, output, _ = run("ansible-runner", "run", job, "-p", template["playbook"], "--ident", "job", cwd=job)
        events = [json.loads(path.read_text()) for path in job.glob("artifacts/job/job_events/*.json")]
        [stats] = [event["event_data"] for event in events if event["event"] == "playbook_on_stats"] or pytest.fail(output.decode())
        return (job / "artifacts/job/status").read_text(), stats["artifact_data"], output.decode()

    def routed(self):
        return [name for name, root in self.roots.items() if (root / "etc/nodemend/keep-route.sh").exists()]


def test_the_workflow_repairs_only_what_its_sliced_audit_showed(tmp_path, release):
    awx = Awx(tmp_path, release, first=UNROUTED, second=UNROUTED, drifts=UNROUTED, breaks=HEALTHY)
    audit_node = ASSETS["workflow_job_templates"][0]["related"]["workflow_nodes"][0]
    artifacts = {}
    for hosts, mesh in ((["first", "drifts"], True), (["second", "breaks"], False)):
        status, own, output = awx.launch("nodemend audit", {**audit_node["extra_data"], **ANSWERS}, hosts, mesh)
        assert status == "successful", output
        assert "+ExecStart=/bin/sh /etc/nodemend/keep-route.sh 10.43.0.0/16 eth0" in output, "the approver must see the plan"
        artifacts.update(own)  # as AWX joins slices
    assert (awx.routed(), list(artifacts["nodemend_plan"])) == ([], ["second"])

    # While the approval waits, one node's plan changes and another node breaks.
    write_tree(awx.roots["drifts"], tables("192.168.40.0/24 eth1"))
    write_tree(awx.roots["breaks"], UNROUTED)
    status, outcome, output = awx.launch("nodemend repair (approved plan)", {**artifacts, **ANSWERS}, mesh=True)
    assert (status, awx.routed()) == ("failed", ["first", "second"]), output
    [summary] = outcome.values()
    assert sorted(summary["not_audited"]["first"]) == ["breaks", "drifts"]


def test_the_templates_alone(tmp_path, release):
    awx = Awx(tmp_path, release, node=UNROUTED)
    original = contents(awx.roots["node"])
    status, _, output = awx.launch("nodemend repair (approved plan)", ANSWERS)
    assert (status, awx.routed()) == ("failed", []), output

    status, outcome, output = awx.launch("nodemend repair", {**ANSWERS, "nodemend_fail_on": "warn"})
    assert (status, awx.routed()) == ("successful", ["node"]), output
    [summary] = outcome.values()

    _, _, output = awx.launch("nodemend rollback", {"nodemend_run_id": summary["run_id"], "nodemend_serial": "", "nodemend_restart": ""})
    assert contents(awx.roots["node"]) == original, output


def test_ansible_builder_accepts_the_definition_and_finds_our_libraries(tmp_path, release):
    project = shutil.copytree(STARTER, tmp_path / "project")
    shutil.copy(next(release.glob("*.tar.gz")), project / "nodemend-k8s.tar.gz")
    succeed("ansible-builder", "create", cwd=project)
    # The image's own steps, run here: install the collections, and then ask them what they need.
    context = project / "context/_build"
    succeed("ansible-galaxy", "collection", "install", "--offline", "-r", "requirements.yml", "-p", tmp_path / "image", cwd=context)
    succeed("ansible-builder", "introspect", tmp_path / "image", "--write-pip", tmp_path / "pip.txt", cwd=project)
    # It leaves out PyYAML, which comes with ansible-core.
    wanted = [line for line in (PROJECT / "requirements.txt").read_text().splitlines() if not line.startswith(("#", "PyYAML"))]
    assert [line.partition("#")[0].strip() for line in (tmp_path / "pip.txt").read_text().splitlines()] == wanted


def test_galaxy_accepts_the_tarball(tmp_path, release):
    config = tmp_path / "importer.cfg"
    config.write_text("[galaxy-importer]\nRUN_ANSIBLE_LINT = False\n")  # `make lint` runs it
    output = succeed(sys.executable, "-m", "galaxy_importer.main", next(release.glob("*.tar.gz")), cwd=tmp_path, GALAXY_IMPORTER_CONFIG=str(config)).decode()
    assert "Importer processing completed successfully" in output
    assert [line for line in output.splitlines() if line.startswith(("WARNING", "ERROR"))] == []
