"""What a report leads with: the pod that was asked for, and each effect with its cause."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._engine import causes
from ...module_utils._formats import pod_errors
from .._run.ledger import Finding
from .digest import Group, grouped
from .document import Report

# What tells a reader most comes first.
_TELLING = (
    *("node.static_pod_down", "node.pods_stuck", "kubelet.down", "runtime.down"),
    *("node.agent_down", "node.api_refused", "node.not_ready"),
)
_SENTENCES = {
    "running": "{pod} runs on {node}.",
    "starting": "{pod} is starting on {node}, and has met no error.",
    "finished": "{pod} has ended on {node}. {error}",
    "deleted": "{pod} is being deleted on {node}.",
    "stuck": "{pod} does not start on {node}: {error}",
    "workload": "{pod} does not run on {node}. The cause is its own, not the node's: {error}",
    "unscheduled": "{pod} is not scheduled, so no node has tried to start it. {error}",
    "elsewhere": "{pod} is on the node {node}, which this run did not audit.",
}
_BLIND = "{pod} is on the node {node}, which cannot list its pods. See the findings of {host}."


@dataclass(frozen=True)
class Lead:
    """An effect, and the cause behind it if a check has found one."""

    effect: Group
    cause: Group | None
    others: list[Group]  # what else follows from the same

    @property
    def seen(self) -> Finding:
        return self.effect.first

    @property
    def sentence(self) -> str:
        """With the program's words, which a released summary may leave to the evidence."""
        summary, error = self.seen["summary"], self.seen.get("error")
        is_quoted = not error or any(part in summary for part in (error, error.partition(": ")[2]))
        return str(summary) if is_quoted else f"{summary} It logged: {error}"

    @property
    def actionable(self) -> Group:
        return self.cause or self.effect

    @property
    def is_unexplained(self) -> bool:
        """An effect with no error, such as a stopped service, is its own cause."""
        return self.cause is None and bool(self.seen.get("error"))

    def hosts_by_error(self, except_for: Sequence[str]) -> dict[str, list[str]]:
        """The first error of each kind stands for it."""
        first_of_kind: dict[str, str] = {}
        pairs = []
        for variant in self.actionable.variants:
            error = variant.finding.get("error") or ""
            error = first_of_kind.setdefault(pod_errors.kind(error), error)
            pairs += [(error, host) for host in variant.hosts if host not in except_for]
        return grouped(pairs)


def lead_of(root: Group) -> Lead | None:
    """None for a cause that shows no effect."""
    family = [root, *root.consequences]
    effects = [group for group in family if group.id in _TELLING and causes.is_fault(group.first)]
    if not effects:
        return None
    effect = min(effects, key=lambda group: (group.status != "fail", _TELLING.index(group.id)))
    others = [group for group in root.consequences if group is not effect]
    return Lead(effect, None if effect is root else root, others)


def _sentence(pod: dict[str, Any]) -> str:
    is_blind = pod["state"] == "elsewhere" and pod["host"]
    return (_BLIND if is_blind else _SENTENCES[pod["state"]]).format_map(pod).strip()


def pod_sentences(report: Report) -> list[str]:
    answer = report.get("pod")
    if not answer:
        return []
    if answer["found"]:
        return [_sentence(pod) for pod in answer["found"]]
    if answer["saw_cluster"]:
        return [f"No pod named {answer['asked']} exists in the cluster."]
    return [
        f"No audited node lists a pod named {answer['asked']}. It may be on another node, or not "
        "scheduled, or not exist; to learn which, audit a control-plane node too."
    ]
