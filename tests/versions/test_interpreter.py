"""The node's Python is chosen in the command that runs the module."""

import json
import sys

import pytest

from tests.support.proxy import worker


@pytest.fixture
def audit_with(controller, tree, tmp_path):
    controller.use_snapshots(node=tree(worker()))

    def audit(python, *arguments, **keywords):
        task = {"nodemend.k8s.audit_info": {"checks": "proxy"}, "ignore_errors": True, **keywords}
        variables = {
            "ansible_python_interpreter": str(python),
            "ansible_async_dir": str(tmp_path / "async"),
            "ansible_remote_tmp": str(tmp_path / "tmp"),
        }
        return controller.tasks([task], "-e", json.dumps(variables), *arguments).output

    return audit


@pytest.fixture
def python(tmp_path):
    link = tmp_path / "python"
    link.symlink_to(sys.executable)
    return link


def test_one_command_chooses_the_python_and_runs_the_module(audit_with, python):
    output = audit_with(python, "-vvv", "-e", "ansible_pipelining=true")

    assert "ok: [node]" in output
    assert output.count(" EXEC ") == 1


@pytest.mark.parametrize("pipelining", ["true", "false"])
def test_a_missing_python_is_named(audit_with, tmp_path, pipelining):
    output = audit_with(tmp_path / "absent", "-e", f"ansible_pipelining={pipelining}")

    assert f"No usable Python: {tmp_path}/absent is missing or older than 3.9" in output


def test_a_module_in_the_background_gets_the_python_too(audit_with, python):
    assert "ASYNC OK on node" in audit_with(python, **{"async": 60, "poll": 1})
