"""What a check is, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # the controller needs this file, and is spared the node's code
    from .._node.node import Node
    from .._repair.changes import Fix

CONTROLLER_AREAS = ("rke", "fleet")  # about the cluster, not about one node


def is_about_cluster(check_id: str) -> bool:
    return check_id.partition(".")[0] in CONTROLLER_AREAS and check_id != "rke.host_unready"


@dataclass(frozen=True)
class Finding:
    summary: str  # one sentence with the real values
    remedy: str
    path: str | None = None
    status: str = "fail"  # fail or warn; the engine sets unknown and waived
    evidence: Sequence[str] = ()
    # Without a fix the repair is manual. A function is called once, if a fix is wanted; it may
    # raise CannotEdit.
    fix: Fix | Callable[[], Fix] | None = None
    consent: bool = False  # whether the fix needs the user's `allow`
    managed_by: str | None = None  # what will write the file again
    # Of an effect: the program's own words, and what shows a person more.
    error: str | None = None
    command: str | None = None
    follows: tuple[str, ...] = ()  # checks whose failure explains this very finding
    id: str = ""  # the engine fills it in, and the next three
    needs_live_node: bool = False  # of an unknown: a snapshot lacks the answer
    is_unparsable: bool = False  # of an unknown: `path` is what kept the check from looking
    blocks: tuple[str, ...] = ()  # the checks that could not look because of this failure

    @property
    def repair(self) -> str:
        return "manual" if self.fix is None else "consent" if self.consent else "auto"

    @property
    def key(self) -> tuple[str, str | None, str, bool]:
        """Tells the findings of one audit apart."""
        return self.id, self.path, self.summary, self.consent

    def as_result(self) -> dict[str, Any]:
        result = {
            "id": self.id,
            "status": self.status,
            "summary": self.summary,
            "path": self.path,
            "evidence": list(self.evidence),
            "remedy": self.remedy,
            "repair": self.repair,
        }
        optional = {
            "managed_by": self.managed_by,
            "error": self.error,
            "command": self.command,
            "needs_live_node": self.needs_live_node,
        }
        return {**result, **{name: value for name, value in optional.items() if value}}


Inspection = Callable[["Node"], Iterable[Finding]]


@dataclass(frozen=True)
class Check:
    id: str
    title: str  # what it finds
    repair: str  # for the reference page: auto, consent or manual, and when
    explains: tuple[str, ...]  # fragments of the error messages that this fault causes
    caused_by: tuple[str, ...]  # checks whose fault can bring this one about
    inspect: Inspection
    needs_record: bool = True  # whether it is unknown on a snapshot collected without it

    @property
    def area(self) -> str:
        return self.id.partition(".")[0]


def check(
    check_id: str,
    title: str,
    repair: str,
    explains: Sequence[str] = (),
    caused_by: Sequence[str] = (),
    needs_record: bool = True,
) -> Callable[[Inspection], Check]:
    return lambda inspect: Check(
        check_id, title, repair, tuple(explains), tuple(caused_by), inspect, needs_record
    )
