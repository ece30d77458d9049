"""Takes back a rollback that did harm.

A journal holds only what was there before its repair, so the repaired files are kept here
meanwhile.
"""

from __future__ import annotations

import contextlib
import hashlib
from typing import Any

from ..._errors import NodemendError
from ..._host.base import FileState
from ..._host.disk import DiskHost
from .. import journal as journals
from .. import state
from ..actions.catalog import recorded_action
from ..journal import Journal

DIRECTORY = "redo"


def _copy_name(path: str) -> str:
    digest = hashlib.sha256(path.encode("utf-8", "surrogateescape")).hexdigest()
    return f"{DIRECTORY}/{digest[:24]}"


def discard(host: DiskHost) -> None:
    directory = state.durable_path(host, DIRECTORY)
    on_disk = [f"{DIRECTORY}/{name}" for name in host.names(directory)]
    in_memory = [name for name in state.overflowed(host) if name.startswith(f"{DIRECTORY}/")]
    for name in (*on_disk, *in_memory):
        state.remove(host, name)
    host.remove_directory(directory)


def keep(host: DiskHost, chosen: list[Journal]) -> dict[str, Any]:
    """Copies the transactions' files, and returns by path what else it takes to put each back."""
    kept: dict[str, Any] = {}
    paths = {path for journal in chosen for path in journal.paths}
    with contextlib.suppress(NodemendError):  # nothing may stop a rollback
        for path in sorted(paths):
            current = host.state(host.resolve(path, follow=False))
            if current is None:
                kept[path] = None
                continue
            state.write(host, _copy_name(path), current.content)
            kept[path] = {**journals.identity(current), "xattrs": journals.packed_xattrs(current)}
    return kept


def _kept_state(host: DiskHost, path: str, kept: dict[str, Any]) -> FileState | None:
    if path in kept and kept[path] is None:
        return None
    content = state.read(host, _copy_name(path))
    if path not in kept or content is None:
        raise NodemendError(f"there is no copy of the repaired {path}")
    return journals.restored(content, kept[path], kept[path]["xattrs"])


def redo(host: DiskHost, undone: list[Journal], kept: dict[str, Any]) -> None:
    files = {path: _kept_state(host, path, kept) for journal in undone for path in journal.paths}
    for journal in undone:
        journal.state = "applying"  # if this is interrupted, the next repair rolls it back again
        journals.save_anywhere(host, journal)
        for record in journal.steps:
            if record["kind"] == "file":
                host.put(record["path"], files[record["path"]])
            else:
                recorded_action(record).apply(host)
        journal.state = "applied"
        journal.owed = {}
        journals.save_anywhere(host, journal)
    host.forget()
