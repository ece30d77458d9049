"""What the comparisons share."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

Overview = Mapping[str, Any]  # what `_node/overview.py` returns
Peers = Mapping[str, Overview]  # the nodes of one cluster, by host name
K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True)
class Clash:
    subject: str  # tells it from the check's other findings, and stays the same from run to run
    hosts: Sequence[str]  # those that need attention
    summary: str
    remedy: str
    status: str = "fail"
    evidence: Sequence[str] = ()


def by_value(peers: Peers, values: Callable[[Overview], Iterable[K | None]]) -> dict[K, list[str]]:
    """The hosts that have each value. None is no value."""
    groups: dict[K, list[str]] = {}
    for host, node in peers.items():
        for value in dict.fromkeys(values(node)):
            if value is not None:
                groups.setdefault(value, []).append(host)
    return groups
