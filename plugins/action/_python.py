# Copyright (c) The nodemend.k8s authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

import re
import shlex
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase

from ..module_utils._errors import NodemendError
from ..plugin_utils._options import python_archive
from ..plugin_utils._options.python_archive import Archive
from ..plugin_utils._options.variables import Variables
from ..plugin_utils._run import ledger
from ..plugin_utils._transport import interpreter
from ..plugin_utils._transport.interpreter import PORTABLE

Result = dict[str, Any]

DIRECTORY = PORTABLE.removesuffix("/bin/python3")
MARKER = ".nodemend-sha256"
COPY_PREFIX = "/var/tmp/nodemend-python."

# The new Python must run before it replaces the old one.
# The archive is checked where only root can change it.
_INSTALL = f"""
set -eu
umask 022
upload=$1 digest=$2 prefix=$3 target=$4
fail() {{ echo "problem=$1"; exit 1; }}
mkdir -p "$(dirname "$target")"
work=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$work"' EXIT
cp "$upload" "$work/archive"
[ "$(sha256sum < "$work/archive" | cut -c1-64)" = "$digest" ] ||
    fail "the archive was damaged on its way to the node"
mkdir "$work/new"
tar -xof "$work/archive" -C "$work/new"
new=$(cd "$work/new/$prefix" && pwd)
chmod -R a+rX,go-w,ug-s "$new"
check='import sys, json, zlib; sys.exit(sys.version_info < (3, 9))'
unfit="the archive's Python is older than 3.9, or does not run on this $(uname -m) node."
said=$("$new/bin/python3" -I -S -c "$check" 2>&1) ||
    fail "$unfit $(echo "$said" | tail -n 1)"
echo "$digest" > "$new/{MARKER}"
[ ! -e "$target" ] || mv "$target" "$work/old"
mv "$new" "$target"
! command -v restorecon > /dev/null || restorecon -R "$target" || true
"""


def _value(name: str, output: str) -> str:
    found = re.search(rf"{name}=(\S+)", output)
    return found[1] if found else ""


def _reason(stdout: str, stderr: str) -> str:
    """The script's own words, or else the first line that is not from ssh."""
    if problem := re.search(r"problem=(.*)", stdout):
        return problem[1].strip()
    for line in (stdout + stderr).splitlines():
        if line.strip() and "onnection to" not in line:
            return line
    return "a command failed"


class ActionModule(ActionBase):  # type: ignore[misc]
    _supports_check_mode = True
    _VALID_ARGS = frozenset({"rehearse", "discard"})

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        variables = Variables(task_vars, self._templar.template)
        if variables.get("root") and self._connection.transport == "local":
            return {"changed": False}
        try:
            result = self._act(variables)
        except NodemendError as error:
            result = {"failed": True, "msg": str(error), "outcome": error.outcome}
        except AnsibleConnectionFailure as error:
            result = {"unreachable": True, "msg": str(error)}
        if ledger.covers(task_vars):
            record = ledger.current(str(task_vars["inventory_hostname"]))
            record.add_result("_python", result, bool(self._task.check_mode))
            ledger.save(record)
            if record.failure == "bad_input":  # the report says it once, not once for each host
                result = {"changed": False, "msg": record.error}
        return result

    def _act(self, variables: Variables) -> Result:
        if "discard" in self._task.args:
            return self._discard(str(self._task.args["discard"]))
        return self._converge(variables)

    def _ask(self, command: str) -> str:
        return str(self._low_level_execute_command(command, sudoable=False)["stdout"])

    def _as_root(self, script: str, *arguments: str) -> str:
        done = self._low_level_execute_command(shlex.join(["sh", "-c", script, "sh", *arguments]))
        if done["rc"]:
            reason = _reason(done["stdout"], done["stderr"])
            raise NodemendError(f"Python was not installed: {reason}")
        return str(done["stdout"])

    def _converge(self, variables: Variables) -> Result:
        answer = self._ask(
            f'echo "machine=$(uname -m)"; echo "digest=$(cat {DIRECTORY}/{MARKER} 2>/dev/null)"'
        )
        machine = _value("machine", answer)
        installed = _value("digest", answer)
        if variables.choice("python_state", ("present", "absent"), "present") == "absent":
            return self._remove() if installed else {"changed": False}
        usable = interpreter.find(self._ask)
        archive = (
            None if usable and usable != PORTABLE else python_archive.named(variables, machine)
        )
        if usable and (archive is None or archive.digest == installed):
            return {"changed": False, "python": usable}
        if archive is None:
            raise NodemendError(
                "No usable Python: the node has none of version 3.9 or later. "
                "Set nodemend_python_archive and nodemend_python_checksum."
            )
        python_archive.prefix_of(archive)
        change = f"install {archive.path} (sha256 {archive.digest[:16]}) in {DIRECTORY}"
        result = {"changed": True, "python": PORTABLE, "diff": [{"prepared": change}]}
        if not self._task.check_mode:
            self._install(archive, DIRECTORY)
        elif not usable and self._task.args.get("rehearse"):
            result["copy"] = self._temporary_copy(archive)
        return result

    def _install(self, archive: Archive, target: str) -> None:
        directory = self._make_tmp_path()
        try:
            upload = self._transfer_file(
                archive.path, self._connection._shell.join_path(directory, "python.tar")
            )
            self._as_root(
                _INSTALL, upload, archive.digest, python_archive.prefix_of(archive), target
            )
        finally:
            self._remove_tmp_path(directory)

    def _temporary_copy(self, archive: Archive) -> str:
        directory = self._as_root(
            f"directory=$(mktemp -d {COPY_PREFIX}XXXXXX) && "
            'chmod 755 "$directory" && echo "$directory"'
        ).split()[-1]
        copy = f"{directory}/python/bin/python3"
        try:
            self._install(archive, f"{directory}/python")
        except NodemendError:
            self._discard(copy)
            raise
        return copy

    def _discard(self, copy: str) -> Result:
        if found := re.fullmatch(rf"({re.escape(COPY_PREFIX)}\w+)/python/bin/python3", copy):
            self._as_root('rm -rf "$1"', found[1])
        return {"changed": False}

    def _remove(self) -> Result:
        if not self._task.check_mode:
            self._as_root(
                'rm -rf "$1" && { rmdir "$(dirname "$1")" 2>/dev/null || true; }', DIRECTORY
            )
        return {"changed": True, "diff": [{"prepared": f"remove {DIRECTORY}"}]}
