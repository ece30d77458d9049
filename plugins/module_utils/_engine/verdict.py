"""A change is done once the health gate has judged it. Whichever run comes next does that."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from .._errors import CannotTell, NodemendError, Refused, Undone, reworded
from .._host.disk import DiskHost
from .._node.kubernetes.cluster import kubelet_kubeconfig
from .._node.node import Node, fresh
from .._node.systemd import services
from .._options.rolling import Rolling
from .._options.settings import Settings, new_run_id
from .._repair import journal as journals
from .._repair import pending_restarts, transaction
from .._repair.journal import Journal
from .._repair.rollout import baseline as baselines
from .._repair.rollout import redo
from .._repair.rollout import turn as turns
from .._repair.rollout.gate import Gate
from .._repair.rollout.pod_retry import retry_stuck_pods
from .._repair.rollout.restart import restart
from .._repair.rollout.restart_policy import reason_to_hold
from .._repair.rollout.sandbox_probe import probe
from .._repair.rollout.turn import ChangeSet, Turn
from . import hold
from .result import Account

T = TypeVar("T")

ATTEMPTS = 4


def patiently(host: DiskHost, work: Callable[[], T]) -> T:
    """On a loaded node systemd may miss a time limit. `work` must be safe to repeat."""
    for _ in range(ATTEMPTS - 1):
        with contextlib.suppress(CannotTell):
            return work()
        host.forget()
    return work()


def begin(
    host: DiskHost, settings: Settings, turn: Turn, rolls_back: Sequence[Journal] | None = None
) -> ChangeSet:
    """Records the node's health before the changes to come. `rolls_back` is a rollback's work."""
    rolling = Rolling.parse(settings.options)
    baseline = patiently(host, lambda: baselines.take(host, settings, rolling.probe))
    changes = ChangeSet(settings.run_id or new_run_id(), baseline, journals.next_number(host))
    redo.discard(host)
    if rolls_back is not None:
        baselines.narrow_for_rollback(host, baseline, rolls_back[0].run_id if rolls_back else "")
        changes.rolls_back = [item.number for item in rolls_back if item.state == "applied"]
        changes.kept_files = redo.keep(host, list(rolls_back))
    turn.changes = changes
    turns.save(host, turn)
    return changes


def close(host: DiskHost, turn: Turn) -> None:
    turn.changes = None
    turns.save(host, turn)
    redo.discard(host)


def judge(
    host: DiskHost, settings: Settings, turn: Turn, changes: ChangeSet, is_late: bool = False
) -> list[str]:
    """Keeps the changes and returns the probe's notes, or undoes them and raises.

    `is_late` says that their run has ended, and so that the node may have rebooted since.
    """
    rolling = Rolling.parse(settings.options)
    written = changes.written(host)
    is_rollback = bool(changes.rolled_back(host))
    if any(journal.run_id == changes.run_id for journal in written):
        baselines.remember(host, changes.run_id, changes.baseline)
    # Consent covers what a repair says it does to pods, and a rollback does the same in reverse.
    pods_may_restart = is_late or is_rollback or settings.restart == "always" or settings.allow
    gate = Gate(host, settings, changes.baseline, rolling.gate_timeout, not pods_may_restart)
    is_repair = bool(written or changes.restarted) and not is_rollback
    retries_pods = rolling.retry_pods and is_repair and not (changes.harm or is_late)
    if retries_pods and "kubelet" not in changes.restarted:  # a new kubelet tries every pod
        retry_stuck_pods(fresh(host, settings))
    harm = changes.harm or gate.harm()
    if harm is None:
        if retries_pods and changes.restarted:  # at first the kubelet may have found no runtime
            retry_stuck_pods(fresh(host, settings))
        pending_restarts.clear(host, _restarted_since_owed(host, changes))
        close(host, turn)
        return _probe_notes(host, settings, gate.probed) if rolling.probe and is_repair else []
    if not (changes.harm or is_rollback or any(journal.steps for journal in written)):
        pending_restarts.clear(host, changes.restarted)
        close(host, turn)
        raise NodemendError(f"{harm}; there was no change that could be undone")
    changes.harm = harm
    turns.save(host, turn)
    raise _undo(host, settings, turn, changes)


def _restarted_since_owed(host: DiskHost, changes: ChangeSet) -> list[str]:
    """A run may have died between noting a restart and making it."""
    node = fresh(host)
    unchanged = {
        service
        for journal in journals.load_all(host)
        for service, process in journal.owed.items()
        if process == pending_restarts.process_of(node, service)
        and services.status(node, service).running
    }
    return [service for service in changes.restarted if service not in unchanged]


def _undo(host: DiskHost, settings: Settings, turn: Turn, changes: ChangeSet) -> NodemendError:
    """Undoes changes that did harm, and returns the error that tells how it went."""
    what = "the rollback" if changes.rolls_back else "the repair"
    try:
        edited = patiently(host, lambda: _take_back(host, settings, changes))
    except NodemendError as error:
        failure = f"undoing {what} failed, and the next repair will try again: {error}"
        return reworded(error, f"{changes.harm}; {failure}")
    close(host, turn)
    seconds = Rolling.parse(settings.options).gate_timeout
    remaining = Gate(host, settings, changes.baseline, seconds, spares_containers=False).harm()
    message = f"{changes.harm}; {what} was undone"
    if edited:
        message += f" except in {', '.join(edited)}, which someone has edited since"
    if remaining:
        message += f", but {remaining}"
    if changes.rolls_back or edited:
        return NodemendError(message)
    return Undone(message)


def _take_back(host: DiskHost, settings: Settings, changes: ChangeSet) -> list[str]:
    """Returns the files that were edited since, and so stay."""
    edited = []
    for journal in (*transaction.interrupted(host), *reversed(changes.written(host))):
        edited += transaction.undo(host, journal)
    if rolled_back := changes.rolled_back(host):
        redo.redo(host, rolled_back, changes.kept_files)
    again = _to_restart_after_undo(fresh(host, settings), changes)
    restart(host, again)
    pending_restarts.clear(host, again)
    return edited


def _to_restart_after_undo(node: Node, changes: ChangeSet) -> list[str]:
    found = list(changes.restarted)
    for service in changes.baseline.services:
        if not services.status(node, service).running:
            found.append(service)
    for journal in journals.load_all(node.host):
        if journal.state != "undone" or not changes.covers(journal):
            continue
        for service in pending_restarts.owed_by(node, journal):  # a reboot loaded the change
            if services.status(node, service).wanted and not reason_to_hold(node, service):
                found.append(service)
    return list(dict.fromkeys(found))


def _probe_notes(host: DiskHost, settings: Settings, result: probe.ProbeResult | None) -> list[str]:
    """What the probe says where it has not judged the change."""
    node = fresh(host, settings)
    try:
        is_member = kubelet_kubeconfig(node) is not None
    except CannotTell:
        is_member = False
    if not is_member:
        return []
    result = result or probe.run(host, node)
    if result.outcome is probe.Outcome.FAILED:
        return [f"A new pod would still not start: {result.reason}"]
    if result.outcome is probe.Outcome.INCONCLUSIVE:
        return [f"The probe proves nothing here: {result.reason}."]
    return []


def require_approval_of_leftovers(settings: Settings) -> None:
    if settings.plan is not None and set(settings.plan) <= {"none"}:
        raise Refused(
            "an earlier repair left work on this node, but no plan is approved for it, "
            "so nothing was done; audit and approve again"
        )


def undo_interrupted(host: DiskHost, account: Account, check_mode: bool) -> None:
    for journal in transaction.interrupted(host):
        if not check_mode:
            transaction.undo(host, journal)
        account.changes.append(f"undo the interrupted transaction of run {journal.run_id}")
        account.undid_earlier_run = True


def settle(
    host: DiskHost, settings: Settings, turn: Turn, account: Account, check_mode: bool
) -> None:
    """Judges what an earlier turn has left unjudged. Raises if the node is worse for it."""
    changes = turn.changes
    if changes is None:
        return
    if changes.awaits_verdict(host) or transaction.interrupted(host):
        require_approval_of_leftovers(settings)
    if not (check_mode or changes.harm):
        undo_interrupted(host, account, check_mode)
    if not changes.awaits_verdict(host):
        if not check_mode:
            close(host, turn)
        return
    account.changes.append(f"judge the changes of run {changes.run_id}")
    if check_mode:
        return
    try:
        account.notes += judge(host, settings, turn, changes, is_late=True)
    except NodemendError as error:
        message = f"run {changes.run_id} left its changes unjudged: {error}"
        raise reworded(error, message) from error
    account.notes.append(f"Run {changes.run_id} left its changes unjudged; they passed the gate.")


@contextlib.contextmanager
def judged(
    host: DiskHost,
    settings: Settings,
    turn: Turn,
    account: Account,
    rolls_back: Sequence[Journal] | None = None,
) -> Iterator[None]:
    """Round a module's writes. Outside a turn of its run, the call is a turn of its own."""
    if not hold.has_turns(host, settings) or hold.is_own(turn, settings):
        yield
        return
    changes = begin(host, settings, turn, rolls_back)
    try:
        yield
    except NodemendError:
        if not (changes.awaits_verdict(host) or transaction.interrupted(host)):
            close(host, turn)
        raise
    account.notes += judge(host, settings, turn, changes)
