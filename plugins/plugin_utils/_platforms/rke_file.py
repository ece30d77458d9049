"""RKE's cluster.yml on the controller: what it tells each node, and its own audit, repair and
rollback, once in a run.
"""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from ansible import constants

from ...module_utils._checks.check import is_about_cluster
from ...module_utils._errors import CannotTell, InputError, NodemendError
from ...module_utils._options.areas import SHARED
from ...module_utils._options.paths import expanded
from ...module_utils._options.settings import Settings
from ...module_utils._redact.patterns import redact, redact_all
from .._options import approval
from .._options.task import Task
from .._options.variables import Variables, as_switch, controller_path
from .._run.workspace import directory, run_id, write_atomically
from .._run.workspace import key as file_key
from . import rke_facts

Section = dict[str, Any]

APPROVAL_KEY = "(cluster)"
_SELECTING = ("checks", "skip", "allow", "waivers", "site_checks")
_OPTIONS = {name: SHARED[name] for name in (*_SELECTING, "node_cidrs", "airgap", "plan", "run_id")}
_ACCUMULATED = ("repaired", "changes")


def state_dir(path: str) -> str:
    """The file's journal is the user's own, and never lies in the controller's /var/lib."""
    return os.path.join(
        controller_path(constants.ANSIBLE_HOME), "nodemend", file_key(os.path.realpath(path))
    )


def prepare(task: Task, variables: Variables, options: dict[str, Any]) -> None:
    """Adjusts a module's options on the controller, before the module runs."""
    if task.module == "rke_config":
        _locate(options, task.is_local)
        return
    given = options.pop("rke_cluster_file", None) or variables.get("rke_cluster_file")
    if not given:
        return
    path = controller_path(str(given))
    if not os.path.isfile(path):
        problem = "is not a file" if os.path.exists(path) else "does not exist"
        raise InputError(f"nodemend_rke_cluster_file: {path} {problem} on the controller")
    names = [
        str(variables.of_ansible(name) or "") for name in ("inventory_hostname", "ansible_host")
    ]
    if task.in_role:
        _request(names[0], path, variables)
    if facts := rke_facts.for_host(path, names):
        options["_rke"] = facts


def _request(host: str, path: str, variables: Variables) -> None:
    """Asks the role's run to cover the file."""
    options = variables.options(_OPTIONS)
    options["plan"] = approval.fingerprints(options.get("plan"), APPROVAL_KEY, variables._variables)
    options["rke_cluster_file"] = path
    request = json.dumps({"host": host, "options": options}, default=str)
    write_atomically(directory() / f"cluster-request-{file_key(host)}.json", request)


def _locate(options: dict[str, Any], on_controller: bool) -> None:
    path, root = options.get("path"), options.get("root")
    if not on_controller:
        return
    if root:
        named = controller_path(str(options.get("rke_cluster_file") or "/"))
        if not path and named.startswith(f"{root}/"):
            options["path"] = named.removeprefix(root)
        return
    file = path or options.get("rke_cluster_file") or "cluster.yml"
    options["path"] = controller_path(expanded(str(file)))
    journals_dir = options.get("state_dir") or state_dir(options["path"])
    options["state_dir"] = controller_path(expanded(str(journals_dir)))


def _read(pattern: str) -> dict[Path, Any]:
    return {
        path: json.loads(path.read_text(encoding="utf-8"))
        for path in sorted(directory().glob(pattern))
    }


def requests() -> dict[str, dict[str, Any]]:
    """The options for each file that this run's hosts name; those of its first host count."""
    by_file: dict[str, dict[str, Any]] = {}
    asked = _read("cluster-request-*.json").values()
    for request in sorted(asked, key=lambda request: request["host"]):
        by_file.setdefault(request["options"]["rke_cluster_file"], request["options"])
    return dict(sorted(by_file.items()))


def runs() -> list[dict[str, Any]]:
    """The files' repairs, for a rollback that looks for the latest run."""
    from ...module_utils._host.own_files import OwnFiles  # slow to import, as in _cover_one
    from ...module_utils._repair import journal as journals

    found = []
    for path in requests():
        try:
            known = journals.load_all(OwnFiles(path, state_dir(path)))
        except CannotTell:  # the rollback of the file says why
            continue
        found += [
            {"run_id": journal.run_id, "started": journal.started, "state": journal.state}
            for journal in known
        ]
    return found


def cover(operation: str, check_mode: bool, run_to_undo: str | None, last: bool) -> list[Section]:
    """Audit, repair or roll back each file.

    The report follows the `last` call, and a later playbook starts afresh.
    """
    earlier = {}
    for place, kept in _read("cluster-result-*.json").items():
        earlier[kept["path"]] = {} if kept["last"] else kept
        place.unlink()
    sections = []
    for path, options in requests().items():
        current = redact_all(_cover_one(path, options, operation, check_mode, run_to_undo))
        sections.append(current)
        _store({**_continued(earlier.get(path), current, check_mode), "last": last})
    if last:
        for place in directory().glob("cluster-request-*.json"):
            place.unlink()
    return sections


def _store(result: Section) -> None:
    place = directory() / f"cluster-result-{file_key(result['path'])}.json"
    write_atomically(place, json.dumps(result))


def _continued(before: Section | None, current: Section, check_mode: bool) -> Section:
    """The result of a call, joined with that of the playbook's earlier one."""
    if not before:
        return current
    joined = dict(current)
    for key in _ACCUMULATED:
        joined[key] = [*before[key], *current[key]]
    for key in ("error", "run_id"):
        joined[key] = before[key] or current[key]
    if check_mode:
        joined["findings"] = before["findings"]
    return joined


def _cover_one(
    path: str, options: dict[str, Any], operation: str, check_mode: bool, run_to_undo: str | None
) -> Section:
    # Imported here: they bring in every check, which the other tasks of the controller do not need.
    from ...module_utils._engine import operations
    from ...module_utils._engine.planner import make_plan
    from ...module_utils._engine.selection import select
    from ...module_utils._host.own_files import OwnFiles

    empty: Section = {key: [] for key in ("findings", "checked", "planned_changes", *_ACCUMULATED)}
    found: Section = {"path": path, "plan": "", "run_id": None, "error": None, **empty}
    host = OwnFiles(path, state_dir(path))
    try:
        own_run = run_to_undo if operation == "rollback" else run_id()
        settings = Settings.parse({**_typed(options), "run_id": options.get("run_id") or own_run})
        checks = [check for check in select(settings, ["rke"]) if is_about_cluster(check.id)]
        result: dict[str, Any] = {}
        try:
            if operation == "repair":
                result = operations.repair_node(host, settings, checks, check_mode)
            elif operation == "rollback" and settings.run_id:
                result = operations.roll_back(host, settings, check_mode)
        except NodemendError as error:
            found["error"] = f"{path}: {error}"
        outcome = make_plan(host, settings, checks)
    except NodemendError as error:
        return {**found, "error": redact(str(error))}
    findings = operations.results(outcome.findings)
    repaired = result.get("repaired", [])
    return {
        **found,
        "findings": [
            {**finding, "planned": True} if check_mode and finding in repaired else finding
            for finding in findings
        ],
        "checked": [check.id for check in checks],
        "plan": outcome.plan.fingerprint(),
        "planned_changes": outcome.plan.diffs(),
        "repaired": [] if check_mode else repaired,
        "changes": [diff["prepared"] for diff in result.get("diff", ())],
        "run_id": result["run_id"] if result.get("changed") else None,
    }


def _typed(options: dict[str, Any]) -> dict[str, Any]:
    airgap = options.get("airgap")
    return {**options, "airgap": None if airgap is None else as_switch("airgap", airgap)}


def results() -> list[Section]:
    return sorted(_read("cluster-result-*.json").values(), key=lambda result: result["path"])


def note(path: str, change: str | None = None, error: str | None = None) -> None:
    """Adds what `rke up` did to the file's result."""
    [result] = (result for result in results() if result["path"] == path)
    if change:
        result["changes"].append(change)
    result["is_brought_up"] = bool(change) and not error
    if error and not result["error"]:
        result["error"] = redact(error)
    _store(result)


def section() -> Section:
    """The `cluster` section of the report, as far as cluster.yml goes."""
    found = results()
    if not found:
        return {"findings": []}
    joined = {
        key: [item for result in found for item in result[key]]
        for key in ("findings", "planned_changes", *_ACCUMULATED)
    }
    texts = {
        key: ", ".join(dict.fromkeys(result[key] for result in found if result[key]))
        for key in ("path", "plan", "run_id", "error")
    }
    checked = list(dict.fromkeys(name for result in found for name in result["checked"]))
    return {
        **joined,
        **texts,
        "checked": checked,
        "brought_up": [result["path"] for result in found if result.get("is_brought_up")],
        "run_id": texts["run_id"] or None,
        "error": texts["error"] or None,
    }
