"""The options of the health gate and the drain, checked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._errors import InputError
from .areas import ROLLING

MIN_GATE_SECONDS = 10  # a restarted service must be seen to stay up


@dataclass(frozen=True)
class Rolling:
    cordon: bool
    drain: bool
    drain_force: bool
    drain_timeout: int
    gate_timeout: int
    turn_timeout: int
    probe: bool
    retry_pods: bool
    quorum_check: bool

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Rolling:
        values = {
            name: rules["default"] if options.get(name) is None else options[name]
            for name, rules in ROLLING.items()
        }
        for name, least in (
            ("drain_timeout", 1),
            ("turn_timeout", 1),
            ("gate_timeout", MIN_GATE_SECONDS),
        ):
            if values[name] < least:
                raise InputError(
                    f"{name}: {values[name]} is too short; give {least} seconds or more"
                )
        return cls(**{**values, "cordon": values["cordon"] or values["drain"]})
