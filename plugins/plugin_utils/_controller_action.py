"""The base of every private action that never reaches a node."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

from ansible.plugins.action import ActionBase


class ControllerAction(ActionBase):  # type: ignore[misc]
    _requires_connection = False
    _supports_check_mode = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        return self.act(task_vars or {})

    @abstractmethod
    def act(self, task_vars: dict[str, Any]) -> dict[str, Any]: ...
