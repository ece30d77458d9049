"""The controller's half of every module that runs on a node."""

from __future__ import annotations

import dataclasses
import time
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ...module_utils._engine.result import INTERNAL, Result
from ...module_utils._errors import InputError, NodemendError
from ...module_utils._options.areas import ROLLING
from ...module_utils._options.caller import Caller
from ...module_utils._options.paths import expanded
from ...module_utils._options.settings import Settings
from ...module_utils._options.specs import RESTART_MODULES, variables_of
from ...module_utils._redact.patterns import redact
from .._options import approval, cni_archive, registries, spelling, symptom
from .._options.task import Task
from .._options.variables import Variables, as_text, controller_path, decrypted
from .._platforms import coreos_env, rke_file
from .._run import bootstrap, handover, ledger, process
from .._run.ledger import Record
from .._run.workspace import run_id
from .carrier_action import CarrierAction

DRAIN_POLL_SECONDS = 2
# A module that is called outside a turn judges itself.
GATE_OPTIONS = ("gate_timeout", "probe", "retry_pods")
_RENEWING_MODULES = ("repair", "kubelet_config")  # they repair kubelet.cert_expiry


def _joined(earlier: Result, later: Result) -> Result:
    """The result of two calls that are one task."""
    joined = dict(later)
    joined["changed"] = earlier["changed"] or later.get("changed", False)
    for name in ("diff", "notes"):
        joined[name] = [*earlier.get(name, ()), *later.get(name, ())]
    if earlier[INTERNAL]["undid_earlier_run"]:
        joined[INTERNAL] = {**later.get(INTERNAL, {}), "undid_earlier_run": True}
    return joined


def _for_playbook(result: Result) -> Result:
    result.pop(INTERNAL, None)
    for diff in result.get("diff", ()):
        diff["prepared"] += "\n"  # Ansible prints them with nothing between
    return result


class NodeAction(CarrierAction):
    """Completes the options, calls the node, and records the result."""

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        host = str(task_vars["inventory_hostname"])
        if ledger.covers(task_vars):
            return self._run_in_role(host, task_vars)
        record = handover.as_record(host)
        result = self._attempt(record, task_vars)
        handover.keep(record)
        return _for_playbook(result)

    def _run_in_role(self, host: str, task_vars: dict[str, Any]) -> Result:
        record = ledger.current(host)
        if self._is_pointless(record):
            return {"changed": False, "msg": record.error}
        ledger.save(record)  # a report that other hosts reach first then knows of this one
        result = self._attempt(record, task_vars)
        ledger.save(record)
        if self.module == "_restart":
            handover.end_turn(host)
        if record.failure == "bad_input":  # the report says it once for all hosts
            return {"changed": False, "msg": record.error}
        return _for_playbook(result)

    def _is_pointless(self, record: Record) -> bool:
        if record.failure == "bad_input":
            may_have_to_uncordon = self.module == "_restart" and record.visited
            return not may_have_to_uncordon
        return record.failure == "unreachable"

    def _attempt(self, record: Record, task_vars: dict[str, Any]) -> Result:
        """Runs the module, and adds its result to the record."""
        try:
            variables = Variables(task_vars, self._templar.template)
            options = self.options(variables, record, task_vars)
            options["_caller"] = dataclasses.asdict(self._caller(record, options, task_vars))
            if self.module not in ledger.READ_ONLY_MODULES:
                record.visited = True
            result = self._converse(options, task_vars)
        except NodemendError as error:
            result = {"failed": True, "msg": redact(str(error)), "outcome": error.outcome}
        except AnsibleConnectionFailure as error:
            result = {"unreachable": True, "msg": str(error)}
        record.add_result(self.module, result, bool(self._task.check_mode))
        return result

    def _caller(self, record: Record, options: dict[str, Any], task_vars: dict[str, Any]) -> Caller:
        begins_turn = self.module == "_restart" and options.get("stage", "after") != "after"
        is_predicted = record.turn == "predicted" and bool(self._task.check_mode)
        has_turn = record.turn == "open" or is_predicted
        in_turn = has_turn and not begins_turn
        return Caller(
            token=run_id(),
            process=process.identity(),
            in_turn=in_turn,
            host=record.host,
            has_report=ledger.covers(task_vars),
        )

    def _converse(self, options: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        """Calls the node again for as long as it needs something of the controller."""
        result = self._call(options, task_vars)
        holder = result.get(INTERNAL, {}).get("holder")
        if holder and process.has_ended(holder["process"]):
            options["_caller"]["ended"] = holder["token"]
            result = self._call(options, task_vars)
        if result.get("outcome") == "needs_archive":  # only such a node gets the file
            with_archive = cni_archive.sent(self._described(task_vars), options)
            result = self._call(with_archive, task_vars)
        while result.get(INTERNAL, {}).get("draining"):
            time.sleep(DRAIN_POLL_SECONDS)
            if process.is_orphaned():
                raise NodemendError("the run has ended, and the drain with it")
            options["_caller"]["in_turn"] = True
            result = _joined(result, self._call(options, task_vars))
        return result

    def options(
        self, variables: Variables, record: Record, task_vars: dict[str, Any]
    ) -> dict[str, Any]:
        """The module's arguments."""
        self._check_play_variables(variables, task_vars)
        options = self._given_options(variables)
        approved = approval.fingerprints(options.get("plan"), record.host, task_vars)
        if approved is not None:
            options["plan"] = approved
        if not options.get("run_id"):
            options["run_id"] = record.run_to_undo if self.module == "rollback" else run_id()
        if self.module in RESTART_MODULES:
            options["_planned"] = record.restarts
        if self.module == "_restart":
            options["audited_plan"] = record.plan
            options["undoes"] = variables.get("run_id") or record.run_to_undo
            if record.failure:
                options["abandoned"] = True
        if self.module not in (*RESTART_MODULES, *ledger.READ_ONLY_MODULES):
            options["_gate"] = variables.options({name: ROLLING[name] for name in GATE_OPTIONS})
        if task_vars.get("_nodemend_follows_repair") and not record.failure:
            options["_awaited"] = record.awaited
        if self.module in _RENEWING_MODULES:
            grant = bootstrap.grant_for_repair(record, ledger.covers(task_vars))
            options["_bootstrap"] = dataclasses.asdict(grant)
        Settings.parse(options)
        task = self._described(task_vars)
        for extension in (rke_file, symptom, cni_archive, registries, coreos_env):
            extension.prepare(task, variables, options)
        return options

    def _given_options(self, variables: Variables) -> dict[str, Any]:
        """The task's arguments, and the variables that stand in for the rest."""
        arguments = self._task.args
        spec = variables_of(self.module)
        left_out = {name: rules for name, rules in spec.items() if name not in arguments}
        options: dict[str, Any] = decrypted({**variables.options(left_out), **arguments})
        options["run_id"] = as_text(options.get("run_id"))
        if options.get("root") and self._is_local:
            options["root"] = controller_path(expanded(str(options["root"])))
        return options

    def _described(self, task_vars: dict[str, Any]) -> Task:
        return Task(
            module=self.module,
            in_role=ledger.covers(task_vars),
            is_local=self._is_local,
            is_async=bool(self._task.async_val),
            search_path=self._task.get_search_path(),
            upload=self._upload,
        )

    def _check_play_variables(self, variables: Variables, task_vars: dict[str, Any]) -> None:
        spelling.warn_of_unknown(task_vars)
        variables.fail_on()
        variables.fail_on_new()
        variables.serial()
        variables.choice("restart", ("auto", "always", "never"), "auto")
        for name in ("nodemend_hosts", "nodemend_serial"):
            if self._is_from_inventory(name, task_vars):
                raise InputError(
                    f"{name} is set in the inventory, where Ansible ignores it for a play; "
                    "give it with -e"
                )

    def _is_from_inventory(self, name: str, task_vars: dict[str, Any]) -> bool:
        if name not in task_vars or name in self._task.get_variable_manager().extra_vars:
            return False
        return name in task_vars["hostvars"][task_vars["inventory_hostname"]]
