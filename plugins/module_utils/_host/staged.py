"""A host as it would be after some changes. It writes nothing."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .base import FileInfo, FileState, Host, Output
from .disk import DiskHost
from .question import Question

if TYPE_CHECKING:
    import socket

T = TypeVar("T")


class StagedHost(Host):
    def __init__(self, base: DiskHost) -> None:
        self.base = base
        self.live, self.has_state, self.state_dir = base.live, base.has_state, base.state_dir
        self.run_dir = base.run_dir
        self.idle_connections = base.idle_connections
        self.files: dict[str, FileState | None] = {}  # by resolved path; None is a removed file
        self.assumed: dict[str, Any] = {}  # what probes would answer, by key

    def copy(self) -> StagedHost:
        twin = StagedHost(self.base)
        twin.files, twin.assumed = dict(self.files), dict(self.assumed)
        return twin

    def _staged_below(self, directory: str) -> set[str]:
        prefix = directory.rstrip("/") + "/"
        return {
            path[len(prefix) :].partition("/")[0]
            for path, state in self.files.items()
            if state and path.startswith(prefix)
        }

    def raw_info(self, path: str) -> FileInfo | None:
        if path in self.files:
            state = self.files[path]
            kind = "link" if state and state.is_link else "file"
            return (
                FileInfo(kind, state.mode, state.uid, state.gid, len(state.content), self.now())
                if state
                else None
            )
        info = self.base.raw_info(path)
        if info is None and self._staged_below(path):
            return FileInfo("directory", 0o755, *self.base.owner, 0, self.now())
        return info

    def raw_link(self, path: str) -> str:
        state = self.files.get(path)
        return (
            state.content.decode("utf-8", "surrogateescape") if state else self.base.raw_link(path)
        )

    def raw_read(self, path: str, size: int, offset: int) -> bytes:
        state = self.files.get(path)
        return (
            state.content[offset : offset + size]
            if state
            else self.base.raw_read(path, size, offset)
        )

    def raw_names(self, path: str) -> list[str]:
        names = {
            *(self.base.raw_names(path) if self.base.raw_info(path) else ()),
            *self._staged_below(path),
        }
        return [name for name in names if self.files.get(posixpath.join(path, name), True)]

    def raw_xattrs(self, path: str) -> dict[str, bytes]:
        state = self.files.get(path)
        return dict(state.xattrs) if state else self.base.raw_xattrs(path)

    def observe(self, question: Question[T], read: Callable[[], T]) -> T:
        if question.key in self.assumed:
            return cast(T, self.assumed[question.key])
        return self.base.observe(question, read)

    def run(
        self,
        argv: Sequence[str],
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        timeout: float = 10,
    ) -> Output:
        return self.base.run(argv, stdin, env, timeout)

    def connect(self, address: str | tuple[str, int], timeout: float = 3) -> socket.socket:
        return self.base.connect(address, timeout)

    def look_up(self, name: str, timeout: float = 3) -> list[str]:
        return self.base.look_up(name, timeout)

    def exchange(self, address: tuple[str, int], request: bytes, timeout: float = 3) -> bytes:
        return self.base.exchange(address, request, timeout)

    def require_record_of(self, check_id: str) -> None:
        self.base.require_record_of(check_id)

    def now(self) -> float:
        return self.base.now()


def disk_of(host: Host) -> DiskHost:
    return host.base if isinstance(host, StagedHost) else cast(DiskHost, host)
