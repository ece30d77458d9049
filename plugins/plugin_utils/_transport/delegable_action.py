"""The controller's half of a module that a host may delegate to its control plane."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ...module_utils._engine.result import Result
from ...module_utils._errors import NodemendError, Refused
from . import interpreter
from .node_action import NodeAction


class DelegableAction(NodeAction):
    """What goes wrong on the delegate is told as that, and not as the host's own fault."""

    def _call(self, options: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        delegate = self._task.delegate_to
        if not delegate:
            return super()._call(options, task_vars)
        try:
            theirs = task_vars["ansible_delegated_vars"][delegate]
            if str(theirs.get("ansible_python_interpreter", "auto")).startswith("auto") and (
                python := interpreter.find(self._run_on_node)
            ):
                theirs = {**theirs, "ansible_python_interpreter": python}
            result = super()._call(
                options, {**task_vars, "ansible_delegated_vars": {delegate: theirs}}
            )
        except (AnsibleConnectionFailure, NodemendError) as error:
            result = {"failed": True, "msg": str(error)}
        if result.get("failed"):
            raise Refused(f"the control plane {delegate} cannot be asked: {result.get('msg')}")
        return result
