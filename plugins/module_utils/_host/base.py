"""The read-only view of a node. Paths are absolute, as the node sees them."""

from __future__ import annotations

import fnmatch
import functools
import os
import posixpath
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from .._errors import CannotTell, CommandFailed, NeedsLiveNode
from .._redact.logs import masked_log
from .question import Question

if TYPE_CHECKING:
    import socket

T = TypeVar("T")

MIB = 1024 * 1024
MAX_TEXT_SIZE = 8 * MIB
MAX_FILE_SIZE = 512 * MIB
MAX_LINKS = 40
STATE_DIR = "/var/lib/nodemend"
DOCKER_SOCKET = "/var/run/docker.sock"
RUN_DIR = "/run/nodemend"
PROGRAM_DIRS = (
    "/usr/local/sbin",
    "/usr/local/bin",
    "/usr/sbin",
    "/usr/bin",
    "/sbin",
    "/bin",
    "/opt/bin",
)
BECOME = "Run with root rights (become)."


@dataclass(frozen=True)
class FileInfo:
    kind: str  # file, directory, link or other
    mode: int
    uid: int
    gid: int
    size: int
    mtime: float
    device: int = 0
    inode: int = 0


@dataclass(frozen=True)
class FileState:
    """All that it takes to put a file back. For a symlink, the content is its target."""

    content: bytes
    mode: int = 0o644
    uid: int = 0
    gid: int = 0
    is_link: bool = False
    xattrs: Mapping[str, bytes] = field(default_factory=dict, compare=False)
    mtime: float | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Output:
    status: int
    stdout: str
    stderr: str


class Host(ABC):
    live = False
    has_state = False  # whether `observe` has answers: a live node, or a snapshot made by collect
    collector: str | None = None  # of a support bundle or an archive, which no repair changes
    state_dir = STATE_DIR
    run_dir = RUN_DIR
    unanswered: list[str] | None = None  # on a collected snapshot: what it was asked, and lacks

    # The primitives take paths whose directories hold no symlink.

    @abstractmethod
    def raw_info(self, path: str) -> FileInfo | None: ...

    @abstractmethod
    def raw_link(self, path: str) -> str: ...

    @abstractmethod
    def raw_read(self, path: str, size: int, offset: int) -> bytes: ...

    @abstractmethod
    def raw_names(self, path: str) -> list[str]: ...

    @abstractmethod
    def raw_xattrs(self, path: str) -> dict[str, bytes]: ...

    @abstractmethod
    def observe(self, question: Question[T], read: Callable[[], T]) -> T:
        """Live state, asked once. Only a probe calls it.

        A snapshot never calls `read`: it has the answer on record, or raises NeedsLiveNode.
        """

    def run(
        self,
        argv: Sequence[str],
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        timeout: float = 10,
    ) -> Output:
        """Run a program, from a probe or an action. Raises CannotTell if it is missing or hangs."""
        raise NeedsLiveNode(f"the output of {argv[0]}")

    def output_of(self, argv: Sequence[str], timeout: float = 10) -> str:
        """What a program prints. Raises CannotTell also if it fails."""
        output = self.run(argv, timeout=timeout)
        if not output.status:
            return output.stdout
        words = " ".join((output.stderr.strip() or masked_log(output.stdout)).split())
        reason = words[-500:] or f"status {output.status}"
        remedy = "" if os.geteuid() == 0 else BECOME
        raise CommandFailed(f"{' '.join(argv)} failed: {reason}", words, remedy)

    def connect(self, address: str | tuple[str, int], timeout: float = 3) -> socket.socket:
        """Connect to a Unix socket or a TCP port, never through a proxy. Raises OSError."""
        raise NeedsLiveNode("connections")

    @functools.cached_property
    def idle_connections(self) -> dict[Hashable, Any]:
        """Those that a client keeps open for its next request, until live state is forgotten."""
        return {}

    def look_up(self, name: str, timeout: float = 3) -> list[str]:
        """A name's addresses, as the node's programs find them. Raises OSError."""
        raise NeedsLiveNode("host names")

    def exchange(self, address: tuple[str, int], request: bytes, timeout: float = 3) -> bytes:
        """Send one UDP datagram, and return the reply. Raises OSError."""
        raise NeedsLiveNode("connections")

    def require_record_of(self, check_id: str) -> None:  # noqa: B027
        """Raises NeedsLiveNode on a snapshot that was collected without this check: it would lack
        the check's files.
        """

    def now(self) -> float:
        return time.time()

    def resolve(self, path: str, follow: bool = True) -> str:
        """The path without symlinks; without `follow`, its last part stays as it is.

        It never leaves the root.
        """
        if "\0" in path:
            raise CannotTell(f"{path!r} is not a valid path")
        if self.live and path.startswith("/proc/"):
            return path  # only the kernel can follow /proc/PID/root
        pending, resolved, links = path.split("/")[::-1], "", 0
        while pending:
            part = pending.pop()
            if part == "..":
                resolved = resolved.rpartition("/")[0]
            elif part not in ("", "."):
                candidate = f"{resolved}/{part}"
                info = self.raw_info(candidate) if follow or pending else None
                if info is None or info.kind != "link":
                    resolved = candidate
                    continue
                links += 1
                if links > MAX_LINKS:
                    raise CannotTell(f"{path}: too many levels of symbolic links", path)
                target = self.raw_link(candidate)
                resolved = "" if target.startswith("/") else resolved
                pending += target.split("/")[::-1]
        return resolved or "/"

    def info(self, path: str, follow: bool = True) -> FileInfo | None:
        return self.raw_info(self.resolve(path, follow))

    def exists(self, path: str) -> bool:
        return self.info(path) is not None

    def is_file(self, path: str) -> bool:
        info = self.info(path)
        return info is not None and info.kind == "file"

    def is_dir(self, path: str) -> bool:
        info = self.info(path)
        return info is not None and info.kind == "directory"

    def read_part(self, path: str, size: int, offset: int = 0) -> bytes | None:
        """None where there is no regular file."""
        real = self.resolve(path)
        info = self.raw_info(real)
        return self.raw_read(real, size, offset) if info and info.kind == "file" else None

    def tail(self, path: str, size: int) -> bytes:
        """The last bytes; none where there is no regular file."""
        info = self.info(path)
        if info is None:
            return b""
        return self.read_part(path, size, max(info.size - size, 0)) or b""

    def read(self, path: str, limit: int = MAX_TEXT_SIZE) -> bytes | None:
        content = self.read_part(path, limit + 1)
        if content is not None and len(content) > limit:
            raise CannotTell(
                f"{path} is larger than {limit // MIB} MiB, the limit for such a file", path
            )
        return content

    def text(self, path: str) -> str | None:
        """The file as text that encodes back to the same bytes."""
        content = self.read(path)
        return None if content is None else content.decode("utf-8", "surrogateescape")

    def names(self, directory: str) -> list[str]:
        """The entries in byte order; none where there is no directory."""
        real = self.resolve(directory)
        info = self.raw_info(real)
        return sorted(self.raw_names(real)) if info and info.kind == "directory" else []

    def glob(self, pattern: str) -> list[str]:
        """Existing paths, sorted. As in a shell, a wildcard matches no leading dot."""
        paths = ["/"]
        for part in filter(None, pattern.split("/")):
            if re.search(r"[*?\[]", part):
                paths = [
                    posixpath.join(path, name)
                    for path in paths
                    for name in self.names(path)
                    if fnmatch.fnmatchcase(name, part)
                    and (part.startswith(".") or not name.startswith("."))
                ]
            else:
                paths = [posixpath.join(path, part) for path in paths]
        return [path for path in paths if self.exists(path)]

    def which(self, program: str) -> str | None:
        return next(
            (path for directory in PROGRAM_DIRS if self.is_file(path := f"{directory}/{program}")),
            None,
        )

    def state(self, real_path: str) -> FileState | None:
        """The file or symlink at a resolved path."""
        info = self.raw_info(real_path)
        if info is None:
            return None
        if info.kind == "link":
            return FileState(
                self.raw_link(real_path).encode("utf-8", "surrogateescape"),
                0o777,
                info.uid,
                info.gid,
                is_link=True,
            )
        content = self.read(real_path, MAX_FILE_SIZE)
        if content is None:
            raise CannotTell(f"{real_path} is not a regular file", real_path)
        return FileState(
            content,
            info.mode,
            info.uid,
            info.gid,
            xattrs=self.raw_xattrs(real_path),
            mtime=info.mtime,
        )
