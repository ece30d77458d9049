"""Has the kubelet try its stuck pods now. By itself it does so only every 10 to 15 s.

The kubelet syncs a pod whose annotations change. A node may not change a pod, but may change its
annotations along with its status.
"""

from __future__ import annotations

import contextlib
import time

from ..._errors import CannotTell
from ..._formats.pod_errors import WORKLOAD
from ..._node.kubernetes.membership import membership
from ..._node.kubernetes.pods import StuckPod, failing_pods
from ..._node.node import Node
from ..._probes.clients import kube_api
from ..._probes.pods import Pod

ANNOTATION = "nodemend.k8s/retry"
MAX_SECONDS = 5  # the gate waits meanwhile
_GONE = (404, 409, 422)  # the last two: another pod has taken its name


def retry_stuck_pods(node: Node) -> None:
    """It only saves time, so an API server that refuses or is silent is no error."""
    with contextlib.suppress(CannotTell):
        stuck_pods = [stuck.pod for stuck in failing_pods(node) if _may_start_now(stuck)]
        deadline = time.monotonic() + MAX_SECONDS
        for pod in stuck_pods:
            if time.monotonic() > deadline:
                return
            _annotate(node, pod, str(time.time()))
            _annotate(node, pod, None)


def _may_start_now(stuck: StuckPod) -> bool:
    return stuck.blame != WORKLOAD and stuck.stage != "admission"


def _annotate(node: Node, pod: Pod, value: str | None) -> None:
    """None removes the annotation."""
    path = f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}/status"
    patch = {"metadata": {"uid": pod.uid, "annotations": {ANNOTATION: value}}}
    kube_api.ask(node.host, membership(node), path, "PATCH", patch, expected=_GONE)
