"""The record of one transaction, with its backups. docs/formats.md describes the files."""

from __future__ import annotations

import base64
import dataclasses
import hashlib
import json
import posixpath
import time
from dataclasses import dataclass, field
from typing import Any

from .._errors import CannotTell, NodemendError
from .._host.base import MAX_FILE_SIZE, FileState, Host
from .._host.disk import DiskHost
from . import state
from .changes import Action
from .plan import FileStep, Step

VERSION = 1
KEPT_RUNS = 20
DIRECTORY = "transactions"


@dataclass
class Journal:
    number: int
    run_id: str
    started: float
    state: str  # applying, applied, undoing or undone
    steps: list[dict[str, Any]]
    restarts: list[str]
    directories: list[str] = field(default_factory=list)  # that the transaction creates
    actions_begun: int = 0
    owed: dict[str, str] = field(default_factory=dict)  # by service: the process that ran then

    def __post_init__(self) -> None:
        if not isinstance(self.owed, dict):
            raise ValueError("not a journal")
        for step in self.steps:
            needed = {"path", "before", "after"} if step["kind"] == "file" else {"fields"}
            if not needed.issubset(step):
                raise ValueError("not a journal")

    @property
    def interrupted(self) -> bool:
        return self.state in ("applying", "undoing")

    @property
    def paths(self) -> list[str]:
        """The files that it changes."""
        return [step["path"] for step in self.steps if step["kind"] == "file"]


def _journal_name(number: int) -> str:
    return f"{DIRECTORY}/{number:06d}/journal.json"


def _backup_name(number: int, index: int) -> str:
    return f"{DIRECTORY}/{number:06d}/{index}.before"


def directory_of(host: Host, number: int) -> str:
    return posixpath.dirname(state.durable_path(host, _journal_name(number)))


def _numbers(host: Host) -> list[int]:
    names = host.names(state.durable_path(host, DIRECTORY))
    return sorted(int(name) for name in names if name.isascii() and name.isdigit())


def next_number(host: Host) -> int:
    return max(_numbers(host), default=0) + 1


def identity(file: FileState) -> dict[str, Any]:
    """Enough to tell whether a file is still as it was."""
    return {
        "sha256": hashlib.sha256(file.content).hexdigest(),
        "mode": file.mode,
        "uid": file.uid,
        "gid": file.gid,
        "is_link": file.is_link,
    }


def packed_xattrs(file: FileState) -> dict[str, str]:
    return {name: base64.b64encode(value).decode() for name, value in file.xattrs.items()}


def restored(
    content: bytes, recorded: dict[str, Any], xattrs: dict[str, str], mtime: float | None = None
) -> FileState:
    """The reverse of `identity` and `packed_xattrs`."""
    return FileState(
        content,
        mode=recorded["mode"],
        uid=recorded["uid"],
        gid=recorded["gid"],
        is_link=recorded["is_link"],
        xattrs={name: base64.b64decode(value) for name, value in xattrs.items()},
        mtime=mtime,
    )


def _record(step: Step) -> dict[str, Any]:
    if isinstance(step, Action):
        return {"kind": step.kind, "fields": step.fields()}
    record: dict[str, Any] = {"kind": "file", "path": step.path, "before": None, "after": None}
    if step.after:
        record["after"] = identity(step.after)
    if step.before:
        record["before"] = identity(step.before)
        record["xattrs"] = packed_xattrs(step.before)
        record["mtime"] = None if step.after else step.before.mtime
    return record


def _new_directories(host: DiskHost, steps: list[Step]) -> list[str]:
    missing: set[str] = set()
    for step in steps:
        if isinstance(step, FileStep) and step.after:
            missing.update(host.missing_directories(posixpath.dirname(step.path)))
    return sorted(missing)


def begin(host: DiskHost, run_id: str, steps: list[Step], owed: dict[str, str]) -> Journal:
    """Write the backups, then the journal. Nothing else has changed when this returns."""
    journal = Journal(
        number=next_number(host),
        run_id=run_id,
        started=time.time(),
        state="applying",
        steps=[_record(step) for step in steps],
        restarts=list(owed),
        directories=_new_directories(host, steps),
        owed=owed,
    )
    try:
        state.flush(host)  # the turn, above all, must survive whatever the change survives
        for index, step in enumerate(steps):
            if isinstance(step, FileStep) and step.before:
                state.write_durably(host, _backup_name(journal.number, index), step.before.content)
        save(host, journal)
    except NodemendError:
        _delete(host, journal.number)
        raise
    return journal


def _encoded(journal: Journal) -> bytes:
    return json.dumps({"version": VERSION, **dataclasses.asdict(journal)}, indent=1).encode()


def save(host: DiskHost, journal: Journal) -> None:
    state.write_durably(host, _journal_name(journal.number), _encoded(journal))


def save_anywhere(host: DiskHost, journal: Journal) -> None:
    """Also on a full disk. For work that is safe to repeat if a reboot loses the record."""
    state.write(host, _journal_name(journal.number), _encoded(journal))


def saved_at(host: Host, journal: Journal) -> float:
    info = host.info(state.path_of(host, _journal_name(journal.number)))
    return info.mtime if info else journal.started


def _load(host: Host, number: int) -> Journal | None:
    path = state.path_of(host, _journal_name(number))
    content = host.read(path)
    if content is None:
        return None
    try:
        fields = json.loads(content)
        version = fields.pop("version")
        if version != VERSION:
            problem = f"has version {version!r}; this release reads version {VERSION}"
            raise CannotTell(f"{path} {problem}", path, "Use the release that wrote it.")
        return Journal(**{**fields, "number": number})
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        remedy = "Move its directory away; that transaction can then not be rolled back."
        raise CannotTell(f"{path} is damaged", path, remedy) from None


def load_all(host: Host) -> list[Journal]:
    """Oldest first."""
    return [journal for number in _numbers(host) if (journal := _load(host, number))]


def backup_path(host: Host, journal: Journal, index: int) -> str:
    return state.durable_path(host, _backup_name(journal.number, index))


def backup(host: Host, journal: Journal, index: int) -> FileState | None:
    """A file as it was before the step."""
    record = journal.steps[index]
    before = record["before"]
    if before is None:
        return None
    path = backup_path(host, journal, index)
    content = host.read(path, MAX_FILE_SIZE)
    if content is None or hashlib.sha256(content).hexdigest() != before["sha256"]:
        raise NodemendError(f"the backup {path} of {record['path']} is missing or damaged")
    return restored(content, before, record["xattrs"], record["mtime"])


def prune(host: DiskHost) -> None:
    """Keep the latest runs, and whatever is unfinished or still owes a restart."""
    journals = load_all(host)
    newest_first = list(dict.fromkeys(journal.run_id for journal in reversed(journals)))
    latest_runs = newest_first[:KEPT_RUNS]
    kept = {
        journal.number
        for journal in journals
        if journal.run_id in latest_runs or journal.interrupted or (journal.owed and host.live)
    }
    for number in set(_numbers(host)) - kept:
        _delete(host, number)


def _delete(host: DiskHost, number: int) -> None:
    state.remove(host, _journal_name(number))
    directory = directory_of(host, number)
    for name in host.names(directory):
        host.remove(f"{directory}/{name}")
    host.remove_directory(directory)


def standing(host: DiskHost, run_id: str | None) -> tuple[str | None, list[Journal]]:
    """A run, by default the latest, and its transactions that are not undone."""
    known = load_all(host)
    if known and not run_id:
        run_id = known[-1].run_id
    of_the_run = [journal for journal in known if journal.run_id == run_id]
    return run_id, [journal for journal in of_the_run if journal.state != "undone"]
