"""Asks the programs that are slow to start for their versions, while the first checks run."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterable, Iterator

from .._checks.check import Check
from .._node.kubernetes import kubelet_release
from .._node.kubernetes.purpose import is_node
from .._node.node import Node
from .._node.runtimes import containerd
from .._node.runtimes.runtime import runtimes


def _ask(node: Node, areas: set[str]) -> None:
    # The check that needs the answer meets the same error, and reports it.
    with contextlib.suppress(Exception):
        if not is_node(node):
            return
        if "kubelet" in areas:
            kubelet_release.release(node)
        if "cni" in areas and any(found.name == "containerd" for found in runtimes(node)):
            containerd.release(node)


@contextlib.contextmanager
def prefetching(node: Node, checks: Iterable[Check]) -> Iterator[None]:
    """It ends with the block, so that no answer from before a repair arrives after it."""
    thread = threading.Thread(
        target=_ask, args=(node, {check.id.partition(".")[0] for check in checks})
    )
    if node.host.live:
        with contextlib.suppress(RuntimeError):  # the node is out of process ids
            thread.start()
    try:
        yield
    finally:
        if thread.is_alive():
            thread.join()
