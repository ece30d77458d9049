"""The machine that this code runs on."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from .._errors import CannotRun, CannotTell, TimedOut
from .._redact.logs import masked_log
from .base import PROGRAM_DIRS, Output
from .disk import DiskHost
from .names import Resolver
from .question import Question
from .threads import at_once

T = TypeVar("T")

# Several checks need the same server. One lost attempt proves nothing; after two, none waits again.
_SILENT_ATTEMPTS = 2
_SILENCE_SECONDS = 10


def _first_open(candidates: list[str], port: int, timeout: float) -> socket.socket | OSError:
    problem = OSError("the name has no address")
    for candidate in candidates:
        try:
            return socket.create_connection((candidate, port), timeout)
        except OSError as error:
            problem = error
        except (UnicodeError, OverflowError):
            return OSError("not a valid host and port")
    return problem


class LiveHost(DiskHost):
    live = True
    has_state = True

    def __init__(self) -> None:
        super().__init__("/")
        self._observed: dict[str, Any] = {}
        self._resolver = Resolver()
        self._silences: dict[object, list[float]] = {}  # when each connection timed out
        self._asking: dict[str, threading.RLock] = {}  # a second thread waits for the first
        if os.geteuid() != 0:  # a user who edits files of their own, such as cluster.yml
            self.state_dir = os.path.expanduser("~/.local/state/nodemend")
            self.run_dir = f"{self.state_dir}/run"

    def observe(self, question: Question[T], read: Callable[[], T]) -> T:
        key = question.key
        with self._asking.setdefault(key, threading.RLock()):
            if key not in self._observed:
                try:
                    self._observed[key] = read()
                except CannotTell as error:  # remembered too, so that a hang is waited for once
                    self._observed[key] = error
        answer: T | CannotTell = self._observed[key]
        if isinstance(answer, CannotTell):
            raise answer
        return answer

    def forget(self) -> None:
        self._observed.clear()
        self._silences.clear()
        self._resolver.forget()
        while self.idle_connections:  # an open one may pass where a new one no longer would
            self.idle_connections.popitem()[1].close()

    def run(
        self,
        argv: Sequence[str],
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        timeout: float = 10,
    ) -> Output:
        try:
            # AnsibleModule.run_command has no time limit.
            process = subprocess.Popen(
                argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={"PATH": ":".join(PROGRAM_DIRS), "LC_ALL": "C", **(env or {})},
                cwd="/",
                start_new_session=True,
            )
        except OSError as error:
            raise CannotRun(argv[0], error) from None
        try:
            stdout, stderr = process.communicate(stdin.encode("utf-8", "surrogateescape"), timeout)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGKILL)
                process.communicate(timeout=1)
            raise TimedOut(
                f"{argv[0]} gave no answer within {timeout:g} s",
                remedy=f"Find out why {argv[0]} hangs on this node.",
            ) from None
        return Output(
            process.returncode,
            stdout.decode("utf-8", "surrogateescape"),
            masked_log(stderr.decode("utf-8", "replace")),  # it ends up in messages
        )

    def connect(self, address: str | tuple[str, int], timeout: float = 3) -> socket.socket:
        if isinstance(address, str):
            connection = socket.socket(socket.AF_UNIX)
            connection.settimeout(timeout)
            try:
                connection.connect(address)
            except OSError:
                connection.close()
                raise
            return connection
        silences = self._silences.setdefault((address, timeout), [])
        recent = [moment for moment in silences if time.monotonic() - moment < _SILENCE_SECONDS]
        if len(recent) >= _SILENT_ATTEMPTS:
            raise socket.timeout("timed out")
        try:
            return self._connect_over_tcp(*address, timeout)
        except socket.timeout:
            silences.append(time.monotonic())
            raise

    def _connect_over_tcp(self, name: str, port: int, timeout: float) -> socket.socket:
        candidates = self.look_up(name, timeout * 2)
        outcome: list[socket.socket | OSError] = []

        def attempt(targets: list[str]) -> None:
            outcome.append(_first_open(targets, port, timeout))

        at_once(attempt, [candidates], timeout * 2)
        result = outcome[0] if outcome else socket.timeout("timed out")
        if isinstance(result, OSError):
            raise result
        return result

    def look_up(self, name: str, timeout: float = 3) -> list[str]:
        return self._resolver.addresses(name, timeout)

    def exchange(self, address: tuple[str, int], request: bytes, timeout: float = 3) -> bytes:
        family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        with socket.socket(family, socket.SOCK_DGRAM) as channel:
            channel.settimeout(timeout)
            channel.connect(address)
            channel.send(request)
            return channel.recv(4096)

    def _open_lock(self) -> int:
        if os.geteuid() == 0:
            return os.open("/run/nodemend.lock", os.O_RDWR | os.O_CREAT, 0o600)
        return os.open(os.path.expanduser("~"), os.O_RDONLY)
