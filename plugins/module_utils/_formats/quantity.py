"""Amounts as Kubernetes writes them: 10%, 500Mi, 1.5G, 1e6."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

_SCALES = {
    "": 1,
    "m": 0.001,
    "k": 1000,
    **{unit: 1000**power for power, unit in enumerate("MGTPE", 2)},
    **{f"{unit}i": 1024**power for power, unit in enumerate("KMGTPE", 1)},
}


@dataclass(frozen=True)
class Quantity:
    text: str
    number: float
    is_percentage: bool

    def of(self, capacity: int) -> int:
        return int(capacity * self.number / 100) if self.is_percentage else math.ceil(self.number)


def parse(value: object) -> Quantity | None:
    text = str(value).strip()
    found = re.fullmatch(
        r"\+?((?:[0-9]{1,20}\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?)(%|[A-Za-z]*)", text
    )
    if found is None:
        return None
    number = float(found[1])
    unit = found[2]
    if unit == "%":
        return Quantity(text, number, True) if number <= 100 else None
    return Quantity(text, number * _SCALES[unit], False) if unit in _SCALES else None


def size_text(size: float) -> str:
    for power, unit in ((4, "TiB"), (3, "GiB"), (2, "MiB"), (1, "KiB")):
        if size >= 1024**power:
            return f"{size / 1024**power:.1f} {unit}"
    return f"{size:.0f} B"
