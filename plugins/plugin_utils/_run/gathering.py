"""Which hosts a report covers, and what it has said of each.

Under the strategies that keep no lockstep, every host comes to the report by itself. To wait for
the others would take up the forks that they need, so the last to arrive reports for all.
"""

from __future__ import annotations

import fcntl
import itertools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import ledger
from .ledger import Record
from .workspace import directory, key, write_atomically

_WITHOUT_LOCKSTEP = ("free", "host_pinned")


@dataclass(frozen=True)
class Gathering:
    records: list[Record]
    is_complete: bool = True  # no more hosts will come
    is_written: bool = True  # so too where those who lack may never come
    others_have_left: bool = False  # only the present host can still be failed


def gather(play: Any, task_vars: Mapping[str, Any]) -> Gathering:
    """Closes the records that it takes."""
    hosts = [str(host) for host in task_vars["ansible_play_hosts_all"]]
    if str(play.strategy).rpartition(".")[2] in _WITHOUT_LOCKSTEP:
        with (directory() / "arrivals.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return _arrive(str(play._uuid), hosts, task_vars)
    records = [record for record in map(ledger.load, hosts) if record]
    ledger.close(records)
    return Gathering(records)


def _arrive(play_id: str, hosts: list[str], task_vars: Mapping[str, Any]) -> Gathering:
    host = str(task_vars["inventory_hostname"])
    own = ledger.load(host) or Record(host)
    ledger.close([own])
    folder = _next_report(play_id, host)
    write_atomically(folder / key(host), json.dumps(vars(own)))
    arrived = {path.name for path in folder.iterdir()}
    awaited = [name for name in task_vars["ansible_play_batch"] if key(name) not in arrived]
    if any(map(_is_under_way, awaited)):
        return Gathering([own], is_complete=False, is_written=False, others_have_left=True)
    records = [ledger.read(folder / key(name)) for name in hosts if key(name) in arrived]
    return Gathering(records, is_complete=not awaited, others_have_left=True)


def _next_report(play_id: str, host: str) -> Path:
    """The folder of the first report of this play that the host has not come to."""
    folders = (directory() / f"arrivals-{key(play_id)}-{number}" for number in itertools.count())
    folder = next(folder for folder in folders if not (folder / key(host)).exists())
    folder.mkdir(exist_ok=True)
    return folder


def _is_under_way(host: str) -> bool:
    record = ledger.load(host)
    return record is not None and not record.reported


def _result_path(host: str) -> Path:
    return directory() / f"result-{key(host)}.json"


def keep_results(sections: Mapping[str, Any]) -> None:
    for host, section in sections.items():
        write_atomically(_result_path(host), json.dumps(section))


def result_of(host: str) -> dict[str, Any]:
    """The host's section of the latest report; empty if it has none."""
    path = _result_path(host)
    return dict(json.loads(path.read_text(encoding="utf-8"))) if path.exists() else {}
