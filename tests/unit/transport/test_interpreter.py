"""The shell's part in choosing a node's Python."""

import json
import re
import subprocess
import sys

from plugins.plugin_utils._transport import interpreter

COMMAND = f"NAME='a b' {interpreter.PLACEHOLDER} -"


def shell(candidates):
    command = interpreter.choosing(COMMAND, candidates, has_input=True)
    return subprocess.Popen(["sh", "-c", command], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def test_the_first_usable_one_gets_the_whole_input_and_the_environment():
    script = b"import os, sys; print(sys.executable, os.environ['NAME'])"
    with shell(["/absent", "cat", "false", sys.executable, "/absent"]) as process:
        assert process.communicate(script)[0].decode() == f"{sys.executable} a b\n"


def test_without_any_the_input_is_still_read():
    with shell(["/absent"]) as process:
        process.stdin.write(b"#" * 2**20)  # more than a pipe holds
        process.stdin.close()
        assert json.load(process.stdout) == {"failed": True, "outcome": interpreter.NONE_USABLE}


def test_it_survives_the_login_shell_of_sudo():
    """`sudo -i` puts a backslash before each special character but the dollar sign."""
    command = interpreter.choosing(COMMAND, [sys.executable], has_input=True)
    escaped = re.sub(r"[^\w$-]", r"\\\g<0>", command)
    assert subprocess.check_output(["bash", "-c", f"sh -c {escaped}"], input=b"print(1)") == b"1\n"
