"""What node modules share: host, settings, errors and redaction. Each is one `operation`."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from .._checks.check import Check
from .._errors import CannotTell, HeldByAnother, InputError, NodemendError, crash_site
from .._formats import libraries
from .._host import roots
from .._host.disk import DiskHost
from .._host.live import LiveHost
from .._node.node import Node
from .._options.paths import expanded
from .._options.settings import Settings, new_run_id
from .._options.specs import REQUIRED_BY, secrets_in, spec_of
from .._redact.patterns import redact_all
from . import crashes
from .operations import repair_node
from .result import INTERNAL, ONLY_A_PREVIEW, Result
from .selection import select
from .shortfalls import cured_by_restarts, with_shortfalls

Operation = Callable[[DiskHost, Settings, bool], Result]  # the last argument is check mode


def repairing(scope: Sequence[str], wanted: Sequence[Check] = (), **defaults: Any) -> Operation:
    """Repairs the checks in `scope` (areas or ids).

    `wanted` are the module's own checks, for state that the user asks for; they go first.
    """

    def operation(host: DiskHost, settings: Settings, check_mode: bool) -> Result:
        unset = {
            name: value for name, value in defaults.items() if settings.options.get(name) is None
        }
        settings = dataclasses.replace(settings, options={**settings.options, **unset})
        checks = [*wanted, *select(settings, scope)]
        result = repair_node(host, settings, checks, check_mode)
        cured = cured_by_restarts(Node(host, settings), checks, result)
        result[INTERNAL]["cured_by_restarts"] = cured
        return result

    return operation


def _failure(error: NodemendError) -> Result:
    result: Result = {"failed": True, "msg": str(error), "outcome": error.outcome}
    if isinstance(error, CannotTell) and error.remedy:
        result["msg"] = f"{error}. {error.remedy}"
    if isinstance(error, HeldByAnother):
        result[INTERNAL] = {"holder": error.holder}
    return result


def _host_of(root: str | None) -> AbstractContextManager[DiskHost]:
    if root is None:
        return contextlib.nullcontext(LiveHost())
    return roots.opened(root)


def _perform(
    name: str, operation: Operation, options: Mapping[str, Any], check_mode: bool
) -> Result:
    try:
        settings = Settings.parse(options)
        select(settings)
        if options["root"] == "":
            raise InputError("root is empty; leave it out to work on the live node")
        with _host_of(options["root"]) as host:
            result = operation(host, settings, check_mode or bool(host.collector))
            result = with_shortfalls(name, host, settings, result)
        if host.collector and result["changed"]:
            result["notes"] = [*result.get("notes", ()), ONLY_A_PREVIEW]
    except NodemendError as error:
        result = _failure(error)
    except Exception as error:
        crashes.record(error)
        message = f"The module crashed: {crash_site(error)}. Report this as a bug in nodemend.k8s."
        result = {"failed": True, "msg": message, "outcome": "error"}
    if tracebacks := crashes.take():
        result[crashes.TRACEBACKS] = tracebacks
    return dict(redact_all(result, secrets_in(name, options)))


def run_from_payload(operation: Operation, request: Mapping[str, Any]) -> Result:
    """For the carrier. The options are validated, but only the node can expand its paths."""
    name, options = request["module"], dict(request["options"])
    libraries.controller["python"] = request["controller_python"]
    for option, rules in spec_of(name).items():
        if rules["type"] == "path" and options[option]:
            options[option] = expanded(options[option])
    if not (options["root"] or request.get("_ansible_no_log")):
        _log(name, request["_ansible_check_mode"])
    return _perform(name, operation, options, request["_ansible_check_mode"])


def _log(name: str, check_mode: bool) -> None:
    """A line in the node's log, as every Ansible module leaves."""
    with contextlib.suppress(ImportError):  # a portable Python may lack it
        import syslog

        syslog.openlog(f"ansible-nodemend.k8s.{name}", 0, syslog.LOG_USER)
        syslog.syslog(syslog.LOG_INFO, "Invoked in check mode" if check_mode else "Invoked")


def run_alone(name: str, operation: Operation) -> None:
    """As an ordinary Ansible module, past the action plugin. The node then needs the libraries."""
    from ansible.module_utils.basic import AnsibleModule  # the carrier runs without it

    spec = spec_of(name)
    required_by = {option: needed for option, needed in REQUIRED_BY.items() if option in spec}
    module = AnsibleModule(spec, required_by=required_by, supports_check_mode=True)
    options = {**module.params, "_caller": {"token": new_run_id()}}
    module.params = redact_all(module.params)  # they are echoed in the result
    result = _perform(name, operation, options, module.check_mode)
    result.pop(INTERNAL, None)
    for warning in result.pop("warnings", ()):
        module.warn(warning)
    if tracebacks := result.pop(crashes.TRACEBACKS, None):
        result["exception"] = "\n".join(tracebacks)
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
