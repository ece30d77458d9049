"""The time from the start of a repair until a stuck pod runs. Needs root.

Each argument is the collections path of another release, which is then measured in turn with this
one.
"""

from __future__ import annotations

import os
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from lab.shell import wait_for

from .one_worker import Bench, one_worker
from .timing import measure

ROUNDS = 5


class Fault(NamedTuple):
    name: str
    script: str
    error: str


class Recovery(NamedTuple):
    pod_seconds: float
    playbook_seconds: float


FAULTS = (
    Fault(
        "a stale CNI config, with no restart",
        """echo '{"cniVersion": "1.0.0", "name": "old", "plugins": [{"type": "gone"}]}' \
            > /etc/cni/net.d/00-old.conflist""",
        'failed to find plugin "gone"',
    ),
    Fault(
        "a missing pause image, with a restart of containerd",
        "sed -i 's|sandbox_image = .*|sandbox_image = \"localhost:1/pause:0.1\"|' "
        "/etc/containerd/config.toml; systemctl restart containerd",
        "failed to get sandbox image",
    ),
    Fault(
        "a missing resolver file, with a restart of the kubelet",
        "cd /var/lib/kubelet; sed -i /^resolvConf/d config.yaml; "
        "echo 'resolvConf: /run/systemd/resolve/resolv.conf' >> config.yaml; "
        "systemctl restart kubelet",
        "resolv.conf: no such file or directory",
    ),
)


def _recover(bench: Bench, fault: Fault, collections: str, pod: str, delay: float) -> Recovery:
    cluster, worker, inventory = bench
    worker.sh(fault.script)
    cluster.start_pod(pod, worker)
    cluster.wait_for_event(pod, fault.error)
    time.sleep(delay)
    repair = ["ansible-playbook", "-i", str(inventory), "nodemend.k8s.repair"]
    repair += ["-e", "nodemend_allow=all"]
    started = time.monotonic()
    with ThreadPoolExecutor() as pool:
        playbook = pool.submit(
            measure, repair, inventory.parent, {"ANSIBLE_COLLECTIONS_PATH": collections}
        )
        cluster.kubectl(f"wait --for=condition=Ready --timeout=180s pod/{pod}")
        pod_seconds = time.monotonic() - started
    cluster.kubectl(f"delete pod {pod}")
    wait_for("the sandbox to go", lambda: not worker.sh("ctr -n k8s.io tasks list -q"))
    return Recovery(pod_seconds, playbook.result().seconds)


def main() -> None:
    releases = [os.environ["ANSIBLE_COLLECTIONS_PATH"], *sys.argv[1:]]
    means: dict[str, list[float]] = {release: [] for release in releases}
    with one_worker() as bench:
        for fault_number, fault in enumerate(FAULTS):
            results: dict[str, list[Recovery]] = {release: [] for release in releases}
            for turn in range(ROUNDS):
                # The kubelet tries a pod again every 10 to 15 s, and looks at its containers every
                # second. The rounds sample both cycles.
                delay = 5 + turn * 12 / ROUNDS
                for number, release in enumerate(releases):
                    pod = f"stuck-{fault_number}-{turn}-{number}"
                    results[release].append(_recover(bench, fault, release, pod, delay))
            print(fault.name)
            for release, rounds in results.items():
                pod_seconds, playbook_seconds = map(statistics.mean, zip(*rounds))
                means[release].append(pod_seconds)
                print(
                    f"  the pod runs after {pod_seconds:.1f} s, and the playbook ends after "
                    f"{playbook_seconds:.1f} s: {release}"
                )
    for release, seconds in means.items():
        print(f"over all faults, the pod runs after {statistics.mean(seconds):.1f} s: {release}")


if __name__ == "__main__":
    main()
