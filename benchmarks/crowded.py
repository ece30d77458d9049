"""What an audit costs a worker that runs 250 pods. Needs root, and 8 GB of memory."""

from __future__ import annotations

from lab.shell import wait_for

from .on_node import module_cost
from .one_worker import Bench, one_worker

PODS = 250


def _fill(bench: Bench) -> None:
    bench.worker.sh(
        f"echo 'maxPods: {PODS}' >> /var/lib/kubelet/config.yaml; systemctl restart kubelet"
    )
    for number in range(PODS):
        bench.cluster.start_pod(f"pod-{number}", bench.worker)

    def all_run() -> bool:
        running = bench.cluster.get("pods?fieldSelector=status.phase=Running,spec.nodeName=w1")
        return len(running["items"]) == PODS

    wait_for(f"{PODS} pods to run", all_run, timeout=1200, pause=10)


def main() -> None:
    with one_worker() as bench:
        _fill(bench)
        cost = module_cost(bench.inventory, bench.worker, "nodemend.k8s.audit_info")
        print(f"audit_info with {PODS} pods: {cost}")


if __name__ == "__main__":
    main()
