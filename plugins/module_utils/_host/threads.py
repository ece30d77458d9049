"""Waits for several slow probes at once."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def at_once(work: Callable[[T], object], items: Iterable[T], seconds: float | None = None) -> None:
    """One that outlasts `seconds` is left behind."""
    threads = []
    for item in items:
        thread = threading.Thread(target=work, args=(item,), daemon=True)
        try:
            thread.start()
        except RuntimeError:  # the node is out of process ids
            work(item)
        else:
            threads.append(thread)
    for thread in threads:
        thread.join(seconds)
