"""Runs one of our modules on a node: sends the carrier with the payload to a usable Python."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ...module_utils._engine.crashes import TRACEBACKS
from ...module_utils._engine.result import Result
from ...module_utils._errors import NodemendError
from ...module_utils._redact.patterns import redact
from .._options.validation import validated
from . import interpreter
from .payload import payload


def _explain_early_end(result: Result) -> None:
    """Where the carrier gave no result, the last line of its output is the best message."""
    is_from_ansible = "module_stderr" in result or "rc" in result
    if not (result.get("failed") and is_from_ansible):
        return
    output = result.get("module_stderr") or result.get("module_stdout") or ""
    if lines := str(output).strip().splitlines():
        result["msg"] = f"The module did not run to its end: {redact(lines[-1])}"


class CarrierAction(ActionBase):  # type: ignore[misc]
    _supports_check_mode = True
    _supports_async = True
    _pythons: Sequence[str] = interpreter.CANDIDATES  # those to try, in order

    @property
    def module(self) -> str:
        return str(self._task.action).rpartition(".")[2]

    @property
    def _is_local(self) -> bool:
        return bool(self._connection.transport == "local")

    @property
    def _wraps_async(self) -> bool:
        return bool(self._task.async_val) and not self._connection.has_native_async

    def _upload(self, path: str, name: str) -> str:
        if self._is_local:
            return path
        shell = self._connection._shell
        folder = shell.tmpdir or self._make_tmp_path()
        on_node = self._transfer_file(path, shell.join_path(folder, name))
        self._fixup_perms2((folder, on_node), execute=False)
        return str(on_node)

    def _call(self, options: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        request = {
            "module": self.module,
            "options": validated(self.module, options),
            "controller_python": sys.executable,
            "payload": payload(),
        }
        self._pipeline()
        try:
            result = self._send_to_usable_python(request, task_vars)
        finally:
            if not self._wraps_async:  # with any file that was sent along
                self._remove_tmp_path(self._connection._shell.tmpdir)
        _explain_early_end(result)
        for traceback in result.pop(TRACEBACKS, ()):
            Display().vvv(traceback, host=task_vars["inventory_hostname"])
        return result

    def _pipeline(self) -> None:
        """With pipelining a module needs no free space."""
        if self._connection.has_option("pipelining"):
            _, origin = self._connection.get_option_and_origin("pipelining")
            if origin == "default":
                self._connection.set_option("pipelining", True)
        environments = self._task.environment or []
        if not isinstance(environments, list):
            environments = [environments]
        # Where a container sets it, Python reads the piped script byte by byte.
        self._task.environment = [{"PYTHONUNBUFFERED": ""}, *environments]

    def _send_to_usable_python(self, request: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        if self._task.delegate_to:  # Ansible knows the variables of a delegate
            return self._send(request, task_vars)
        default = constants.config.get_config_value("INTERPRETER_PYTHON")
        chosen = str(self._templar.template(task_vars.get("ansible_python_interpreter", default)))
        any_will_do = chosen.startswith("auto") and request["options"].get("root")
        if self._is_local and (chosen == sys.executable or any_will_do):
            return self._send(request, task_vars, sys.executable)
        if not chosen.startswith("auto"):
            self._pythons = (chosen,)
        if not self._task.async_val:  # whose wrapper takes the interpreter from the module's file
            result = self._send(request, task_vars, interpreter.PLACEHOLDER)
            if result.get("outcome") != interpreter.NONE_USABLE:
                return result
        return self._send(request, task_vars, self._find_python())

    def _send(
        self, request: dict[str, Any], task_vars: dict[str, Any], python: str | None = None
    ) -> Result:
        if python:
            task_vars = {**task_vars, "ansible_python_interpreter": python}
        result: Result = self._execute_module(
            "nodemend.k8s._carrier", request, task_vars=task_vars, wrap_async=self._wraps_async
        )
        return result

    def _low_level_execute_command(self, cmd: str, *arguments: Any, **keywords: Any) -> Any:
        if interpreter.PLACEHOLDER in cmd:
            cmd = interpreter.choosing(cmd, self._pythons, bool(keywords.get("in_data")))
        return super()._low_level_execute_command(cmd, *arguments, **keywords)

    def _find_python(self) -> str:
        """It may lie on the login user's path alone, or where only root can run it."""
        found = interpreter.find(self._run_on_node, self._pythons)
        if found is None and self._connection.become:
            run_as_root = functools.partial(self._run_on_node, as_root=True)
            found = interpreter.find(run_as_root, self._pythons)
        if found:
            return found
        if self._pythons == interpreter.CANDIDATES:
            problem = "the node has none of version 3.9 or later"
        else:
            problem = f"{self._pythons[0]} is missing or older than 3.9"
        raise NodemendError(f"No usable Python: {problem}. {interpreter.REMEDY}")

    def _run_on_node(self, command: str, as_root: bool = False) -> str:
        return str(self._low_level_execute_command(command, sudoable=as_root)["stdout"])
