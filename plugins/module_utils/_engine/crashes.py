"""The tracebacks of a call's unexpected exceptions, which the controller shows at -vvv."""

from __future__ import annotations

import traceback

TRACEBACKS = "tracebacks"  # the key in a result

_recorded: list[str] = []


def record(error: BaseException) -> None:
    """Keeps the types and the frames. An exception's own text may quote a file, and so a secret."""
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        chain.append(link)
        link = link.__cause__ or link.__context__
    text = "\nwhich led to:\n".join(map(_describe, reversed(chain)))
    if text not in _recorded:  # the planner runs a check more than once
        _recorded.append(text)


def _describe(error: BaseException) -> str:
    lines = ["Traceback (most recent call last):"]
    for frame, number in traceback.walk_tb(error.__traceback__):
        code = frame.f_code
        lines.append(f'  File "{code.co_filename}", line {number}, in {code.co_name}')
    lines.append(type(error).__name__)
    return "\n".join(lines)


def take() -> list[str]:
    taken = list(_recorded)
    _recorded.clear()
    return taken
