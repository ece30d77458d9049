# Copyright (c) The nodemend.k8s authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..module_utils._errors import InputError, NodemendError
from ..module_utils._options.areas import SHARED
from ..module_utils._options.settings import Settings, words
from ..plugin_utils._controller_action import ControllerAction
from ..plugin_utils._options.variables import Variables
from ..plugin_utils._reports import artifact, baseline, document, earlier, files, terminal, waivers
from ..plugin_utils._run import gathering
from ..plugin_utils._transport.payload import missing_libraries


class ActionModule(ControllerAction):
    def act(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        variables = Variables(task_vars, self._templar.template)
        try:
            if self._task.args["operation"] == "merge":
                return self._merge(variables, task_vars)
            return self._report(variables, task_vars)
        except NodemendError as error:
            return {"failed": True, "msg": str(error)}

    def _report(self, variables: Variables, task_vars: dict[str, Any]) -> dict[str, Any]:
        gathered = gathering.gather(self._task.get_play(), task_vars)
        records = gathered.records
        bad_input = {
            record.host: str(record.error) for record in records if record.failure == "bad_input"
        }
        if len(bad_input) == len(records) and len(set(bad_input.values())) == 1:
            raise NodemendError(bad_input[records[0].host])
        inventory = [
            str(source).removeprefix(f"{Path.cwd()}/")
            for source in task_vars.get("ansible_inventory_sources") or ()
        ]
        report = document.build(
            records, str(self._task.args["operation"]), bool(self._task.check_mode), inventory
        )
        has_bundle = any(record.node.get("bundle") for record in records)
        is_preview = report["operation"] == "audit" or has_bundle
        shows_plans = self._task.diff and is_preview and gathered.is_complete
        if shows_plans and (plans := terminal.plans(report)):
            Display().display(f"\n{plans}")
        result = _publish(report, variables, task_vars, gathered)
        for host, message in bad_input.items():
            raise NodemendError(f"{host}: {message}")
        return result

    def _merge(self, variables: Variables, task_vars: dict[str, Any]) -> dict[str, Any]:
        from ..plugin_utils._reports import (
            merge,  # it brings in every check, which a plain report does not need
        )

        paths = earlier.find("nodemend_reports", words(variables.get("reports")))
        if not paths:
            raise InputError(
                "nodemend_reports is empty; name the reports to merge, or their directories"
            )
        spec = {name: SHARED[name] for name in ("checks", "skip", "waivers", "site_checks")}
        settings = Settings.parse(variables.options(spec))
        reports = [earlier.load("nodemend_reports", path) for path in paths]
        return _publish(
            merge.merge(reports, settings), variables, task_vars, gathering.Gathering([])
        )


def _compared(report: document.Report, variables: Variables) -> document.Report:
    given = variables.get("baseline")
    if not given:
        if variables.fail_on_new():
            Display().warning("nodemend_fail_on_new has no nodemend_baseline; all findings count.")
        return report
    before = earlier.latest("nodemend_baseline", str(given))
    if before is None:
        Display().warning(f"nodemend_baseline: {given} has no report yet; all findings count.")
        return report
    return baseline.compared(report, before)


def _publish(
    report: document.Report,
    variables: Variables,
    task_vars: dict[str, Any],
    gathered: gathering.Gathering,
) -> dict[str, Any]:
    directory = Path(variables.report_dir())
    fail_on = variables.fail_on()
    fail_on_new = variables.fail_on_new()
    report = waivers.reviewed(report, is_limited=bool(task_vars.get("ansible_limit")))
    try:
        report = _compared(report, variables)
    finally:  # a bad baseline must not cost the report
        if gathered.is_complete:
            Display().display(f"\n{terminal.render(report, str(directory / 'report.html'))}\n")
        if gathered.is_written:
            files.write(report, directory, fail_on, fail_on_new)
    gathering.keep_results(report["hosts"])
    for message in missing_libraries():
        Display().warning(message, formatted=True)
    # A finding about the cluster, or in a merged report, has no host in this play to fail.
    playing = set(map(str, task_vars["ansible_play_hosts_all"]))
    judged = baseline.only_new(report) if fail_on_new else report
    failing = [
        name if name in playing else str(task_vars["inventory_hostname"])
        for name in document.failing(judged, fail_on)
    ]
    if gathered.others_have_left and document.failing({**report, "hosts": {}}, fail_on):
        failing.append(str(task_vars["inventory_hostname"]))
    if not gathered.is_complete:
        advice = f"See the summary after the last host, or the reports in {directory}."
        return {"changed": False, "failing": failing, "advice": advice, "ends_play": False}
    is_last_task = bool(task_vars.get("_nodemend_report_is_last"))
    return {
        "changed": False,
        "ends_play": is_last_task and not failing and not gathered.others_have_left,
        "failing": list(dict.fromkeys(failing)),
        "ansible_stats": {"data": artifact.build(report), "per_host": False, "aggregate": False},
    }
