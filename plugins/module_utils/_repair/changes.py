"""The kinds of change. A change is data: it can be staged, shown, journalled and undone."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from .._errors import CannotEdit
from .._host.base import FileState
from .._host.disk import DiskHost
from .._host.staged import StagedHost
from .._node.node import Node


class Change(ABC):
    @abstractmethod
    def stage(self, host: StagedHost) -> None:
        """Make the staged view look as it will after the change."""


@dataclass(frozen=True)
class WriteFile(Change):
    """Writes through a symlink.

    A file keeps its owner and labels, and its mode unless one is given.
    """

    path: str
    content: str | bytes = dataclasses.field(repr=False)
    mode: int | None = None

    def stage(self, host: StagedHost) -> None:
        real = host.resolve(self.path)
        content = (
            self.content.encode("utf-8", "surrogateescape")
            if isinstance(self.content, str)
            else self.content
        )
        current = host.state(real) or FileState(b"", 0o644, *host.base.owner)
        host.files[real] = dataclasses.replace(
            current,
            content=content,
            mode=current.mode if self.mode is None else self.mode,
            mtime=None,
        )


@dataclass(frozen=True)
class RemoveFile(Change):
    """Removes a file, or a symlink itself. The journal keeps it, for rollback."""

    path: str

    def stage(self, host: StagedHost) -> None:
        host.files[host.resolve(self.path, follow=False)] = None


@dataclass(frozen=True)
class MoveFile(Change):
    path: str
    destination: str

    def stage(self, host: StagedHost) -> None:
        source, destination = (
            host.resolve(self.path, follow=False),
            host.resolve(self.destination, follow=False),
        )
        if host.raw_info(destination):
            raise CannotEdit(f"{self.destination} exists already")
        host.files[destination] = host.state(source)
        host.files[source] = None


@dataclass(frozen=True)
class Symlink(Change):
    path: str
    target: str

    def stage(self, host: StagedHost) -> None:
        host.files[host.resolve(self.path, follow=False)] = FileState(
            self.target.encode(), 0o777, *host.base.owner, is_link=True
        )


@dataclass(frozen=True)
class SetAccess(Change):
    """Changes the mode of a file, and its owner if one is given."""

    path: str
    mode: int
    owner: tuple[int, int] | None = None

    def stage(self, host: StagedHost) -> None:
        real = host.resolve(self.path)
        if current := host.state(real):
            uid, gid = self.owner or (current.uid, current.gid)
            host.files[real] = dataclasses.replace(current, mode=self.mode, uid=uid, gid=gid)


@dataclass(frozen=True)
class Action(Change):
    """A change to something other than a file's content: a route, a sysctl, a Docker network.

    A subclass is a frozen dataclass of JSON values, which the journal stores under its `kind`.
    `actions/catalog.py` lists it. Journals outlive releases, so a released kind keeps its name and
    its fields.
    """

    kind: ClassVar[str]
    live_only: ClassVar[bool] = True  # left out on a snapshot
    # Such an action runs first, with no journal and no undo, since the disk may be full.
    frees_space: ClassVar[bool] = False

    def stage(self, host: StagedHost) -> None:
        """Override to show later checks the effect, through `host.assumed`."""

    @abstractmethod
    def describe(self) -> str:
        """For the diff: "add route ..."."""

    def approved_as(self) -> str:
        """What an approval covers.

        Override where `describe` holds figures that drift between an audit and its repair.
        """
        return self.describe()

    @abstractmethod
    def apply(self, host: DiskHost) -> None:
        """Raises NodemendError if it fails."""

    @abstractmethod
    def undo(self, host: DiskHost) -> None:
        """Must also succeed where `apply` got only part of the way, or a reboot has undone it."""

    def fields(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


@dataclass(frozen=True)
class Generate(Action):
    """Stands in a plan for files whose content is made only when it is committed, such as keys.

    The transaction writes, backs up and undoes them as any others. No journal holds the action.
    """

    @abstractmethod
    def files(self, host: DiskHost) -> Sequence[Change]:
        """Changes nothing on the node. Raises NodemendError."""

    def apply(self, host: DiskHost) -> None:
        raise TypeError("the transaction applies its files")

    def undo(self, host: DiskHost) -> None:
        raise TypeError("the transaction undoes its files")


@dataclass(frozen=True)
class Fix:
    changes: Sequence[Change] = ()
    restarts: Sequence[str] = ()  # services, without ".service"
    # A fix is dropped if its finding still stands on the staged view, unless it has an action or
    # says here that this is expected.
    cures_later: bool = False


def preview(node: Node, changes: Iterable[Change], restarts: Iterable[str] = ()) -> Node:
    """The node as it would be after the changes."""
    if isinstance(node.host, StagedHost):
        host = node.host.copy()
    elif isinstance(node.host, DiskHost):
        host = StagedHost(node.host)
    else:
        raise TypeError(f"cannot stage changes on {type(node.host).__name__}")
    for change in changes:
        change.stage(host)
    return Node(host, node.settings, node.planned_restarts | frozenset(restarts))
