"""A path to bytes that never reach a disk, for libraries that take only paths."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator
from typing import IO


def _nameless() -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("nodemend"), "wb")
    return tempfile.TemporaryFile(dir="/dev/shm")


@contextlib.contextmanager
def memory_file(content: bytes) -> Iterator[str]:
    """For probes."""
    with _nameless() as file:
        file.write(content)
        file.flush()
        yield f"/proc/self/fd/{file.fileno()}"
