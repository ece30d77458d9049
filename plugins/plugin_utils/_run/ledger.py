"""What happened to each host in one run of one of our roles, from its audit to its report.

The roles' module calls add to it, and the rollout and the report read it. It is kept in files,
not in host variables: that costs no task, and a node's text never meets the templar.
"""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...module_utils._engine.causes import is_effect
from ...module_utils._engine.result import INTERNAL, NOT_SEEN
from ...module_utils._options.specs import RESTART_MODULES
from .workspace import directory, key, write_atomically

Finding = dict[str, Any]
READ_ONLY_MODULES = ("audit_info", "_collect", "_coreos_info", "_platform_info")

MAX_ROUNDS = 3  # of repairs on one node in one run

_AUDITED = (
    *("node", "plan", "planned_changes", "runs", "cordoned", "unjudged", "fleet_waivers"),
    *("verdict", "pods", "proof"),
)


@dataclass
class Record:
    host: str
    node: dict[str, Any] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    messages: list[dict[str, Any]] = field(default_factory=list)
    fleet_waivers: list[dict[str, Any]] = field(default_factory=list)
    waivers: list[dict[str, Any]] = field(default_factory=list)
    titles: dict[str, str] = field(default_factory=dict)  # of the site's own checks
    verdict: str = NOT_SEEN
    pods: dict[str, Any] | None = None
    pod: dict[str, Any] = field(default_factory=dict)  # the one that the user asks about
    awaited: list[str] = field(default_factory=list)  # the pods that a repair should get to run
    proof: dict[str, Any] | None = None  # what became of those
    rounds: list[str] = field(default_factory=list)  # the plans that the repair has applied
    plan: str = ""
    planned_changes: list[str] = field(default_factory=list)
    runs: list[dict[str, Any]] = field(default_factory=list)
    cordoned: bool = False  # by a repair that did not get to uncordon it
    unjudged: str | None = None  # an earlier run, whose changes the gate has not judged
    turn: str | None = None  # open while this run holds the node; predicted in check mode
    awaiting_verdict: list[Finding] = field(default_factory=list)  # repaired in the open turn
    repaired: list[Finding] = field(default_factory=list)
    is_changed: bool = False  # by a repair or an installer, and the change stands
    undid_earlier_run: bool = False
    changes: list[str] = field(default_factory=list)
    installer_steps: list[str] = field(default_factory=list)  # made, or due in check mode
    restarts: list[str] = field(default_factory=list)
    restarted: list[str] = field(default_factory=list)
    held: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # from the health gate
    run_id: str | None = None
    run_to_undo: str | None = None  # the fleet's latest, when a rollback names none
    rolled_back: bool = False
    queued: bool = False  # the rollout meant to visit it
    visited: bool = False  # a module that writes was called
    failure: str | None = None  # unreachable, bad_input, refused, undone or error
    error: str | None = None
    reported: bool = False

    def add_result(self, module: str, result: Mapping[str, Any], check_mode: bool) -> None:
        internal = result.get(INTERNAL, {})
        self.notes = _unique([*self.notes, *result.get("notes", ())])
        self.changes += [diff["prepared"] for diff in result.get("diff", ())]
        if step := result.get("installer_step"):
            self.installer_steps.append(step)
        if internal.get("undid_earlier_run") and not check_mode:
            self.undid_earlier_run = True
        self._add_restarts(result, check_mode)
        if module in RESTART_MODULES:
            self._add_turn(result)
        if result.get("unreachable"):
            self.fail("unreachable", str(result.get("msg", "")))
        elif result.get("failed"):
            self.fail(result.get("outcome", "error"), str(result.get("msg", "")))
        elif module in READ_ONLY_MODULES:
            self._add_findings(result)
            self._add_audit(result)
        else:
            self._add_repair(module, result, check_mode)

    def _add_restarts(self, result: Mapping[str, Any], check_mode: bool) -> None:
        self.restarted += result.get("restarted", ())
        self.held = result.get("held", self.held)
        pending = result.get("restarts", self.restarts)
        ends_turn = "restarted" in result
        if check_mode and not ends_turn:  # the earlier ones stand in no journal
            pending = [*self.restarts, *pending]
        self.restarts = _unique(pending)

    def _add_turn(self, result: Mapping[str, Any]) -> None:
        """A repair counts once the gate has passed it."""
        has_answered = INTERNAL in result or "outcome" in result
        if not has_answered:
            return
        internal = result.get(INTERNAL, {})
        self.turn = internal.get("turn")
        if internal.get("judged") and self.awaiting_verdict:
            self.repaired += self.awaiting_verdict
            self.is_changed = True
        self.awaiting_verdict = []
        if internal.get("failed_the_gate") and self.failure:
            self.failure = "undone"

    def _add_findings(self, result: Mapping[str, Any]) -> None:
        if "findings" not in result:
            return
        ran = {*result["checked"], *(finding["id"] for finding in result["findings"])}
        others = [finding for finding in self.findings if finding["id"] not in ran]
        self.findings = [*result["findings"], *others]
        self.checked = _unique([*self.checked, *result["checked"]])

    def _add_audit(self, result: Mapping[str, Any]) -> None:
        for name in _AUDITED:
            setattr(self, name, result.get(name, getattr(self, name)))
        self.pod = result.get("pod") or {}
        self.awaited = _unique([*self.awaited, *self._pods_to_await()])
        internal = result.get(INTERNAL, {})
        self.waivers = internal.get("waivers", self.waivers)
        self.titles = internal.get("titles", self.titles)
        # The audit after a repair would call the cured cause ruled out.
        if not (self.visited and self.messages):
            self.messages = result.get("messages", [])

    def _pods_to_await(self) -> list[str]:
        """Not those whose trouble may be the workload's, unless a finding explains it."""
        effects = [finding for finding in self.findings if is_effect(finding["id"])]
        is_at_fault = any(item["status"] == "fail" or "caused_by" in item for item in effects)
        stuck = self.pods["stuck"] if self.pods and is_at_fault else []
        asked = self.pod.get("found", ())
        return [*stuck, *(pod["pod"] for pod in asked if pod["state"] in ("stuck", "starting"))]

    def _add_prediction(self, result: Mapping[str, Any], repaired: list[Finding]) -> None:
        """In check mode they all still stand. An effect would end with its cause."""
        cured = {finding["id"] for finding in repaired}
        passing = [
            finding
            for finding in self.findings
            if is_effect(finding["id"]) and finding.get("caused_by") in cured
        ]
        ended = {finding["id"] for finding in passing}
        self._add_findings(result)
        left = [finding for finding in self.findings if finding["id"] not in ended]
        planned = [*repaired, *(finding for finding in passing if finding not in repaired)]
        self.findings = [*({**finding, "planned": True} for finding in planned), *left]

    def _add_repair(self, module: str, result: Mapping[str, Any], check_mode: bool) -> None:
        # The audit's findings carry the evidence from the logs.
        audited = {_identity(finding): finding for finding in self.findings}
        repaired = [audited.get(_identity(item), item) for item in result.get("repaired", ())]
        if check_mode:
            self._add_prediction(result, repaired)
        else:
            self._add_findings(result)
        if module == "repair":
            self.rounds.append(result.get("plan", ""))
        if not (result.get("changed") and result.get("run_id")):
            return
        self.run_id = result["run_id"]
        self.rolled_back = module == "rollback"
        if check_mode:
            return
        if self.turn:
            self.awaiting_verdict += repaired
            return
        self.repaired += repaired
        is_installer = "repaired" not in result
        if repaired or is_installer:
            self.is_changed = True

    def fail(self, failure: str, message: str) -> None:
        """The first failure is the cause; later ones follow from it."""
        if self.failure is None:
            self.failure = failure
            self.verdict = NOT_SEEN
            self.error = " ".join(message.split())

    @property
    def is_interrupted(self) -> bool:
        """Whether a transaction on the node was cut short."""
        return any(run["state"] in ("applying", "undoing") for run in self.runs)

    @property
    def unfinished(self) -> bool:
        """Whether a repair has left work on the node."""
        if self.is_interrupted:
            return True
        if self.node.get("snapshot"):
            return False
        return bool(self.restarts or self.cordoned or self.unjudged or self.turn == "open")

    @property
    def needs_another_round(self) -> bool:
        """Whether the repair has uncovered a fault that it may also repair."""
        is_new = bool(self.plan) and self.plan not in self.rounds
        return is_new and 0 < len(self.rounds) < MAX_ROUNDS and not self.failure

    @property
    def stops_rollout(self) -> bool:
        if self.failure == "bad_input":
            return True
        return self.visited and self.failure in ("unreachable", "undone", "error")


def _unique(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))


def _identity(finding: Finding) -> tuple[Any, ...]:
    return finding["id"], finding["path"], finding["summary"], finding["repair"]


def _path(host: str) -> Path:
    return directory() / f"host-{key(host)}.json"


def _halt_marker() -> Path:
    return directory() / "halted"


def covers(task_vars: Mapping[str, Any]) -> bool:
    """Whether a task belongs to a run of one of our roles, which a report ends."""
    return bool(task_vars.get("_nodemend_reported_later"))


def read(path: Path) -> Record:
    return Record(**json.loads(path.read_text(encoding="utf-8")))


def load(host: str) -> Record | None:
    path = _path(host)
    return read(path) if path.exists() else None


def current(host: str) -> Record:
    """The host's record to add to. After a report it starts afresh, for the next role's run."""
    record = load(host)
    if record is None or record.reported:
        return Record(host)
    return record


def save(record: Record) -> None:
    write_atomically(_path(record.host), json.dumps(vars(record)))
    if record.stops_rollout and not record.reported:
        _halt_marker().touch()


def open_records() -> list[Record]:
    """Those that no report has covered yet, by host name."""
    records = map(read, directory().glob("host-*.json"))
    unreported = [record for record in records if not record.reported]
    return sorted(unreported, key=lambda record: record.host)


def is_halted() -> bool:
    return _halt_marker().exists()


def close(records: Iterable[Record]) -> None:
    for record in records:
        if not record.reported:
            save(dataclasses.replace(record, reported=True))
    _halt_marker().unlink(missing_ok=True)
