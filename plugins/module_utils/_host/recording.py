"""A view of a host that remembers what was asked of it, so that a snapshot can give the same
answers.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from .._errors import CannotTell, NeedsLiveNode
from .base import FileInfo, Output
from .disk import DiskHost
from .question import Question, as_json

if TYPE_CHECKING:
    import socket

T = TypeVar("T")


class RecordingHost(DiskHost):
    def __init__(self, source: DiskHost) -> None:
        super().__init__(source.root)
        self.source = source
        self.live, self.has_state, self.state_dir = source.live, source.has_state, source.state_dir
        self.run_dir = source.run_dir
        self.idle_connections = source.idle_connections
        self.infos: dict[str, FileInfo] = {}
        self.contents: dict[str, bytes] = {}  # the longest read from each file's start
        self.listings: dict[str, list[str]] = {}
        self.answers: dict[str, Any] = {}
        self.failures: dict[str, CannotTell] = {}

    def raw_info(self, path: str) -> FileInfo | None:
        info = self.source.raw_info(path)
        if info:
            self.infos[path] = info
        return info

    def raw_read(self, path: str, size: int, offset: int) -> bytes:
        try:
            content = self.source.raw_read(path, size, offset)
        except CannotTell as error:
            self.failures[path] = error
            raise
        if not offset and len(content) >= len(self.contents.get(path, b"")):
            self.contents[path] = content
        return content

    def raw_names(self, path: str) -> list[str]:
        self.listings[path] = sorted(self.source.raw_names(path))
        return self.listings[path]

    def observe(self, question: Question[T], read: Callable[[], T]) -> T:
        if not question.is_recorded:
            return self.source.observe(question, read)
        try:
            answer = self.source.observe(question, read)
        except NeedsLiveNode:
            raise
        except CannotTell as error:
            self.failures[question.key] = error
            raise
        self.answers[question.key] = as_json(answer)
        return answer

    def run(
        self,
        argv: Sequence[str],
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        timeout: float = 10,
    ) -> Output:
        return self.source.run(argv, stdin, env, timeout)

    def connect(self, address: str | tuple[str, int], timeout: float = 3) -> socket.socket:
        return self.source.connect(address, timeout)

    def look_up(self, name: str, timeout: float = 3) -> list[str]:
        return self.source.look_up(name, timeout)

    def exchange(self, address: tuple[str, int], request: bytes, timeout: float = 3) -> bytes:
        return self.source.exchange(address, request, timeout)

    def now(self) -> float:
        return self.source.now()

    def _open_lock(self) -> int:
        raise PermissionError("a recording only reads")
