"""Versions are asked for beside the first checks."""

import threading
import time

from tests.support.engine import ScriptedHost, audit

KUBELET = {
    "/etc/kubernetes/kubelet.conf": "clusters: []\n",
    "/etc/systemd/system/kubelet.service": "[Service]\nExecStart=/usr/bin/kubelet --kubeconfig=/etc/kubernetes/kubelet.conf\n",
}


def test_a_check_waits_for_the_answer_that_is_under_way(tree):
    def slow(argv):
        time.sleep(0.3)
        return "Kubernetes v1.34.3"

    host = ScriptedHost(tree(KUBELET), {"/usr/bin/kubelet --version": slow})
    assert audit(host, checks="kubelet.known_bug")["findings"] == []
    assert host.ran.count("/usr/bin/kubelet --version") == 1


def test_a_node_that_can_start_no_thread_is_audited(tree, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    host = ScriptedHost(tree(KUBELET), {"/usr/bin/kubelet --version": "Kubernetes v1.34.3"})
    assert audit(host, checks="kubelet.known_bug")["findings"] == []
    assert "/usr/bin/kubelet --version" in host.ran
