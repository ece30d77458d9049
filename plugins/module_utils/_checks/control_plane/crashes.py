"""Causes that a crashing static pod of the control plane or etcd names in its log."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from ..._errors import CannotEdit
from ..._formats import flags, yaml_doc
from ..._formats.text import as_list, dig
from ..._node.kubernetes.membership import node_name
from ..._node.kubernetes.static_pods import CONTROL_PLANE, StaticPod, static_pod
from ..._node.node import Node
from ..._node.platforms.description import Duty
from ..._node.platforms.recognition import platform
from ..._node.system.logs import end_of_container_log
from ..._node.system.processes import named
from ..._options.rolling import Rolling
from ..._repair.actions.static_pods import RestartStaticPods
from ..._repair.changes import Fix, WriteFile
from ..check import Finding, check

_UNKNOWN_FLAG = re.compile(r"(?:unknown flag: --|flag provided but not defined: -)([\w-]+)")
# They had no effect from 1.20, and are gone from 1.24.
_INSECURE_SERVING = ("insecure-port", "insecure-bind-address", "port", "address")
_DAMAGE = (
    "invalid database",
    "failed to recover v3 backend from snapshot",
    "recovering backend from snapshot error",
    "walpb: crc mismatch",
    "freepages: failed to get all reachable pages",
)


def _last_words(node: Node, pod: StaticPod) -> str:
    """Empty for a component that runs, whose earlier runs no longer count."""
    if named(node, pod.name):
        return ""
    namespace = str(dig(pod.content, "metadata", "namespace") or "default")
    container = str(pod.container.get("name"))
    end = end_of_container_log(node, namespace, f"{pod.name}-{node_name(node)}", container)
    return end.words if end else ""


def _without_flag(node: Node, pod: StaticPod, flag: str) -> Fix:
    if platform(node).sees_to(Duty.CONTROL_PLANE_PODS):
        raise CannotEdit(f"{platform(node).name} writes the manifest from its own settings")
    if pod.name not in CONTROL_PLANE or flag not in _INSECURE_SERVING:
        raise CannotEdit("the flag may be misspelt, or have a successor")
    text = node.host.text(pod.path) or ""
    for key in ("command", "args"):
        words = list(enumerate(as_list(pod.container.get(key))))
        for index, word in reversed(words):
            if word == f"--{flag}":
                raise CannotEdit("its value is a word of its own")
            if flag in flags.parse([str(word)]):
                text = yaml_doc.remove_entry(text, pod.path, ("spec", "containers", 0, key, index))
    if any(other in pod.flags for other in _INSECURE_SERVING if other != flag):
        return Fix([WriteFile(pod.path, text)])  # it may end on that one next, so nothing waits
    seconds = Rolling.parse(node.settings.options).gate_timeout
    return Fix([WriteFile(pod.path, text), RestartStaticPods([pod.name], seconds)])


@check(
    "control_plane.unknown_flag",
    "A manifest of the control plane or etcd has a flag that its release rejects",
    "consent for the flags of insecure serving; else manual",
    explains=(
        "unknown flag: --",
        "flag provided but not defined: -",
    ),
)
def unknown_flag(node: Node) -> Iterator[Finding]:
    for name in ("etcd", *CONTROL_PLANE):
        pod = static_pod(node, name)
        rejected = _UNKNOWN_FLAG.search(_last_words(node, pod)) if pod else None
        if pod is None or rejected is None or rejected[1] not in pod.flags:
            continue
        yield Finding(
            f"{name} does not know --{rejected[1]}, so it does not start.",
            f"Remove or correct --{rejected[1]} in {pod.path}, and in the settings from which "
            "that is made, such as kubeadm's extraArgs. Keep no copy in that directory.",
            pod.path,
            evidence=[f"It logged: {rejected.string}"],
            fix=functools.partial(_without_flag, node, pod, rejected[1]),
            consent=True,
        )


@check(
    "control_plane.etcd_damaged",
    "etcd cannot start from its data",
    "manual",
    explains=_DAMAGE,
)
def etcd_damaged(node: Node) -> Iterator[Finding]:
    pod = static_pod(node, "etcd")
    words = _last_words(node, pod) if pod else ""
    if pod is None or not any(sign in words for sign in _DAMAGE):
        return
    directory = flags.last(pod.flags, "data-dir")
    yield Finding(
        f"etcd's data on this node is damaged: {words}",
        f"Copy {directory or 'its data directory'} to a safe place. If the other members have a "
        "quorum, remove this member and add it anew with no data. If not, restore a snapshot.",
        directory,
    )
