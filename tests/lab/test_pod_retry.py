"""The API server lets a node's credential set and remove the annotation that hurries a pod."""

import json

from plugins.module_utils._repair.rollout.pod_retry import ANNOTATION

STALE = {"cniVersion": "1.0.0", "name": "old", "plugins": [{"type": "gone"}]}
RUNTIME_CLASS = {
    "apiVersion": "node.k8s.io/v1",
    "kind": "RuntimeClass",
    "metadata": {"name": "unserved"},
    "handler": "unserved",
}


def test_a_stuck_pod_is_annotated_for_a_moment(cluster, new_worker, ansible):
    cluster.kubectl("apply -f -", stdin=json.dumps(RUNTIME_CLASS))
    worker = new_worker("hurried")
    worker.write("/etc/cni/net.d/00-old.conflist", json.dumps(STALE))
    cluster.start_pod("hurried", worker, runtimeClassName="unserved")  # it stays stuck
    cluster.wait_for_event("hurried", 'no runtime for "unserved"')
    version = cluster.get("namespaces/default/pods/hurried")["metadata"]["resourceVersion"]
    ansible.use(worker)

    assert ansible.module("cni_config", "hurried", allow="all")["changed"]

    query = f"watch=1&timeoutSeconds=1&resourceVersion={version}"
    watch = f"/api/v1/namespaces/default/pods?{query}&fieldSelector=metadata.name=hurried"
    events = map(json.loads, cluster.kubectl(f"get --raw '{watch}'").splitlines())
    marked = [ANNOTATION in event["object"]["metadata"].get("annotations", {}) for event in events]
    assert any(marked)
    assert not marked[-1]
