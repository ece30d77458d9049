"""Every action that a journal may hold."""

from __future__ import annotations

from typing import Any

from ..._errors import NodemendError
from ..changes import Action
from .cleanup import Cleanup
from .directory_access import SetDirectoryAccess
from .docker_bridges import CreateBridge, RemoveBridge
from .firewall import AddIptablesRule, AddNftRule, Command
from .kernel import LoadModule, SetSysctl, SwapOff
from .pod_network import ReaddressBridge, ReleaseLeases, StopSandboxes
from .routes import AddRoute, DeleteRoute, StartRouteService, StopRouteService
from .set_running import SetRunning
from .static_pods import RestartStaticPods, RestartStaticPodsOnUndo

ACTIONS: tuple[type[Action], ...] = (
    AddIptablesRule,
    AddNftRule,
    AddRoute,
    Cleanup,
    Command,
    CreateBridge,
    DeleteRoute,
    LoadModule,
    ReaddressBridge,
    ReleaseLeases,
    RemoveBridge,
    RestartStaticPods,
    RestartStaticPodsOnUndo,
    SetDirectoryAccess,
    SetRunning,
    SetSysctl,
    StartRouteService,
    StopRouteService,
    StopSandboxes,
    SwapOff,
)


def recorded_action(record: dict[str, Any]) -> Action:
    """The action of a journal's step."""
    kind = record["kind"]
    for action in ACTIONS:
        if action.kind == kind:
            return action(**record["fields"])
    raise NodemendError(
        f"the journal holds a change of kind {kind!r}, which only a later release can undo"
    )
