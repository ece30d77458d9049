"""Applies a plan as a whole or not at all, and undoes it. The caller holds the host's lock."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .._errors import NodemendError, NoSpace, Refused, Undone
from .._host.base import FileState
from .._host.disk import DiskHost, temporary_name
from .._host.staged import StagedHost
from .._node.node import Node, fresh
from . import journal as journals
from .actions.catalog import recorded_action
from .changes import Action, Generate
from .journal import Journal
from .pending_restarts import process_of
from .plan import FileStep, Plan, Step


def commit(host: DiskHost, plan: Plan, run_id: str) -> None:
    for deletion in plan.deletions:
        deletion.apply(host)
    steps = [step for planned in plan.undoable_steps for step in _concrete(host, planned)]
    if not steps and not plan.restarts:
        return
    node = fresh(host)
    owed = {service: process_of(node, service) for service in plan.restarts}
    journal = journals.begin(host, run_id, steps, owed)
    try:
        for step in steps:
            _apply(host, journal, step)
        journal.state = "applied"
        journals.save(host, journal)
    except Exception as error:
        journal.state = "applying"
        try:
            undo(host, journal)
        except NodemendError as second:
            raise NodemendError(
                f"{error}; undoing failed too ({second}), and the next repair will try again"
            ) from error
        raise Undone(f"{error}; the repair was undone") from error
    with contextlib.suppress(NodemendError):  # the next repair prunes again
        journals.prune(host)
    host.forget()


def _concrete(host: DiskHost, step: Step) -> list[Step]:
    if not isinstance(step, Generate):
        return [step]
    staged = StagedHost(host)
    try:
        for change in step.files(host):
            change.stage(staged)
    except NodemendError as error:
        raise Refused(f"cannot {step.describe()}: {error}; nothing was written") from error
    return [FileStep(path, host.state(path), after) for path, after in staged.files.items()]


def _apply(host: DiskHost, journal: Journal, step: Step) -> None:
    if isinstance(step, Action):
        journal.actions_begun += 1
        journals.save(host, journal)
        step.apply(host)
    elif host.state(step.path) != step.before:
        raise NodemendError(f"{step.path} changed while the repair was being planned")
    else:
        host.put(step.path, step.after)


@dataclass
class Reversal:
    """What undoes a transaction."""

    steps: list[Step] = field(default_factory=list)
    backups: dict[str, str] = field(default_factory=dict)  # for each file, where its backup lies
    edited: list[str] = field(default_factory=list)  # since the transaction, and so left alone


def reversal(host: DiskHost, journal: Journal, restored: dict[str, FileState | None]) -> Reversal:
    """`restored` holds what earlier reversals will have put back by then, and gains this one's."""
    found = Reversal()
    actions = [index for index, record in enumerate(journal.steps) if record["kind"] != "file"]
    begun = actions[: journal.actions_begun]
    for index, record in reversed(list(enumerate(journal.steps))):
        if record["kind"] != "file":
            action = recorded_action(record)
            if index in begun and (host.live or not action.live_only):
                found.steps.append(action)
            continue
        path = host.resolve(record["path"], follow=False)
        current = restored[path] if path in restored else host.state(path)
        if _matches(host, current, record["before"]):
            continue
        if not _matches(host, current, record["after"]):
            found.edited.append(path)
            continue
        restored[path] = journals.backup(host, journal, index)
        found.steps.append(FileStep(path, current, restored[path]))
        found.backups[path] = journals.backup_path(host, journal, index)
    return found


def _matches(host: DiskHost, file: FileState | None, recorded: dict[str, Any] | None) -> bool:
    if file is None or recorded is None:
        return file is None and recorded is None
    found = journals.identity(file)
    if not host.live:  # a copied snapshot has other owners
        del found["uid"], found["gid"]
    return all(value == recorded[key] for key, value in found.items())


def _begin_undo(host: DiskHost, journal: Journal) -> None:
    node = fresh(host)
    was_applied = journal.state == "applied"
    stale = restarts_after_undo(node, journal)
    journal.owed = {service: process_of(node, service) for service in stale}
    journal.state = "undoing"
    try:
        journals.save_anywhere(host, journal)
    except NodemendError:
        if was_applied:  # else the record already tells the next repair to undo it
            raise


def _restore(host: DiskHost, step: FileStep, backup: str) -> None:
    try:
        host.put(step.path, step.after)
    except NoSpace:
        if step.after is None or step.after.is_link:
            raise
        host.put_by_linking(step.path, step.after, backup)


def undo(host: DiskHost, journal: Journal) -> list[str]:
    """Undoes what is still as the transaction left it, and returns the files that are not.

    It is safe to call again after an interruption.
    """
    found = reversal(host, journal, {})
    if journal.state != "undoing":
        _begin_undo(host, journal)
    for path in journal.paths:
        host.remove(temporary_name(path))
    for step in found.steps:
        if isinstance(step, Action):
            step.undo(host)
        else:
            _restore(host, step, found.backups[step.path])
    for directory in reversed(journal.directories):
        host.remove_directory(directory)
    journal.state = "undone"
    journals.save_anywhere(host, journal)
    host.forget()
    return found.edited


def plan_rollback(host: DiskHost, chosen: Sequence[Journal]) -> Plan:
    """What undoes these transactions, the latest first. Refuses if a file was edited since."""
    steps: list[Step] = []
    restored: dict[str, FileState | None] = {}
    for journal in reversed(chosen):
        found = reversal(host, journal, restored)
        if found.edited:
            raise Refused(
                f"{', '.join(found.edited)} changed after run {journal.run_id}, so nothing was "
                "rolled back; roll back any later run first, or merge by hand from the backups in "
                f"{journals.directory_of(host, journal.number)}"
            )
        steps += found.steps
    node = fresh(host)
    restarts = [service for journal in chosen for service in restarts_after_undo(node, journal)]
    return Plan(steps, list(dict.fromkeys(restarts)))


def restarts_after_undo(node: Node, journal: Journal) -> list[str]:
    """A service that never saw the change needs no restart to forget it."""
    if not journal.steps:
        return []
    return [
        service
        for service in journal.restarts
        if journal.owed.get(service) != process_of(node, service)
    ]


def interrupted(host: DiskHost) -> list[Journal]:
    """The latest first."""
    return [journal for journal in reversed(journals.load_all(host)) if journal.interrupted]
