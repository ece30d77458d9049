"""Turns findings into one plan.

Each fix is staged before the next is worked out, so fixes to one file compose.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from .._checks.check import Check, Finding
from .._errors import CannotEdit, CannotTell
from .._host.disk import DiskHost
from .._host.staged import StagedHost
from .._node.node import Node
from .._options.settings import Settings
from .._repair import pending_restarts
from .._repair.changes import Action, Fix, preview
from .._repair.plan import FileStep, Plan
from .audit import as_manual, audit, inspect

MAX_FIXES = 500  # stops two checks that undo each other


@dataclass
class Outcome:
    node: Node  # as it is now
    findings: list[Finding]  # as it is now
    plan: Plan = field(default_factory=Plan)
    repaired: list[Finding] = field(default_factory=list)
    remaining: list[Finding] = field(default_factory=list)  # after the plan
    refused: dict[Any, str] = field(default_factory=dict)  # why a finding's fix cannot be used

    def with_refusals(self, findings: Sequence[Finding]) -> list[Finding]:
        return [
            as_manual(finding, self.refused[finding.key])
            if finding.key in self.refused
            else finding
            for finding in findings
        ]


def make_plan(host: DiskHost, settings: Settings, checks: Sequence[Check]) -> Outcome:
    node = Node(host, settings)
    outcome = Outcome(node, audit(node, checks))
    outcome.remaining = outcome.findings
    planner = _Planner(outcome)
    for _ in range(MAX_FIXES):
        due = {finding.id for finding in outcome.remaining if planner.is_due(finding)}
        if not due:
            break
        for check in checks:
            if check.id in due:
                planner.fix_all(check)
        outcome.remaining = audit(planner.node, checks)
    if outcome.repaired:
        outcome.plan = planner.plan()
    done = {finding.key for finding in outcome.repaired}
    outcome.findings = outcome.with_refusals(outcome.findings)
    outcome.remaining = outcome.with_refusals(
        [finding for finding in outcome.remaining if finding.key not in done]
    )
    return outcome


class _Planner:
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.node = outcome.node
        self.order: list[str | Action] = []  # paths and actions, as they came up
        self.restarts: list[str] = []
        self.tried: set[Any] = set()

    def is_due(self, finding: Finding) -> bool:
        permitted = finding.repair == "auto" or (
            finding.repair == "consent" and self.node.settings.allows(finding.id)
        )
        return (
            permitted
            and finding.status != "waived"
            and finding.key not in self.tried
            and len(self.tried) < MAX_FIXES
        )

    def fix_all(self, check: Check) -> None:
        findings = inspect(self.node, check)
        while finding := next(filter(self.is_due, findings), None):
            self.tried.add(finding.key)
            if isinstance(finding.fix, Fix):
                after = self._stage(check, finding, finding.fix)
                findings = findings if after is None else after

    def _stage(self, check: Check, finding: Finding, fix: Fix) -> list[Finding] | None:
        """The check's findings after the fix; None if the fix was not taken."""
        if not fix.changes and set(fix.restarts) <= set(pending_restarts.owed(self.outcome.node)):
            return None  # owed already; the finding stays until the restart
        staged = preview(self.node, (), fix.restarts)
        touched: list[str | Action] = []
        try:
            for change in fix.changes:
                known = len(_staged(staged).files)
                change.stage(_staged(staged))
                touched += (
                    [change] if isinstance(change, Action) else list(_staged(staged).files)[known:]
                )
        except (CannotEdit, CannotTell) as error:
            self.outcome.refused[finding.key] = str(error)
            return None
        after = inspect(staged, check)
        actions = [change for change in fix.changes if isinstance(change, Action)]
        if not (actions or fix.cures_later) and any(other.key == finding.key for other in after):
            self.outcome.refused[finding.key] = "the edit would not take effect"
            return None
        self.order += [item for item in touched if isinstance(item, str) or item not in self.order]
        self.node = staged
        self.restarts += [service for service in fix.restarts if service not in self.restarts]
        self.outcome.repaired.append(finding)
        return after

    def plan(self) -> Plan:
        staged = _staged(self.node)
        steps = [
            item
            if isinstance(item, Action)
            else FileStep(item, staged.base.state(item), staged.files[item])
            for item in self.order
        ]
        return Plan(
            [step for step in steps if isinstance(step, Action) or step.before != step.after],
            self.restarts,
        )


def _staged(node: Node) -> StagedHost:
    return cast(StagedHost, node.host)
