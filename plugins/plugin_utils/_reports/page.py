"""report.html: one file that loads nothing. Its script only filters and copies."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from ...module_utils._engine import causes
from ...module_utils._engine.causes import STATUSES
from .._run.ledger import Finding
from .._run.workspace import kept
from . import digest, events, leads, symptoms
from .document import CLUSTER, Report, Section, findings_by_host, states

_TEMPLATES = Path(__file__).parent / "templates"


@dataclass
class Row:
    name: str
    host: Section
    state: str
    findings: list[Finding]  # the fleet's too
    unrecorded: list[str]  # the checks that a snapshot has no live state for
    cells: dict[str, str]  # for each area a status, ok, or off where nothing of it ran

    @property
    def tags(self) -> str:
        return (
            f"{self.state} new"
            if any(finding.get("new") for finding in self.findings)
            else self.state
        )


class _KeptTemplates(jinja2.FileSystemLoader):
    """To compile the templates takes longer than the rest of a small fleet's report."""

    def load(
        self,
        environment: jinja2.Environment,
        name: str,
        globals: MutableMapping[str, Any] | None = None,
    ) -> jinja2.Template:
        source, file_name, _ = self.get_source(environment, name)
        inputs = f"{jinja2.__version__} {source}".encode() + Path(__file__).read_bytes()
        code = kept(name, inputs, lambda: environment.compile(source, name, raw=True))
        compiled = compile(code, file_name, "exec")
        return environment.template_class.from_code(environment, compiled, globals or {})


def render(report: Report) -> str:
    environment = jinja2.Environment(
        loader=_KeptTemplates(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    areas = [
        area
        for area in dict.fromkeys(check.partition(".")[0] for check in report["titles"])
        if area != "rke"
    ]
    rows = _rows(report, areas)
    anchors = {row.name: f"n{number}" for number, row in enumerate(rows)}
    environment.globals.update(report=report, digest=digest, anchors=anchors, CLUSTER=CLUSTER)
    environment.globals.update(happenings=events, leads=leads, symptoms=symptoms)
    style, script = (
        (_TEMPLATES / name).read_text(encoding="utf-8") for name in ("report.css", "report.js")
    )
    policy = f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}"
    text = environment.get_template("report.html.j2").render(
        areas=areas,
        rows=rows,
        groups=digest.groups(report),
        style=style,
        script=script,
        policy=policy,
    )
    return digest.printable(text)


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _area(check: str) -> str:
    return check.partition(".")[0]


def _cells(ran: set[str], findings: list[Finding], areas: list[str]) -> dict[str, str]:
    cells = {area: "ok" if area in ran else "off" for area in areas}
    mildest_first = sorted(findings, key=lambda finding: -STATUSES.index(finding["status"]))
    for finding in mildest_first:
        cells[_area(finding["id"])] = finding["status"]
    return cells


def _place(row: Row) -> tuple[int, str]:
    """The worst first, and worker-9 before worker-10."""
    padded = re.sub(r"\d+", lambda number: number[0].zfill(12), row.name)
    return list(digest.STATE_LABELS).index(row.state), padded


def _rows(report: Report, areas: list[str]) -> list[Row]:
    by_host = findings_by_host(report)
    has_compared = "fleet" in map(_area, report["cluster"]["checked"])
    rows = []
    for name, state in states(report).items():
        host, findings = report["hosts"][name], by_host[name]
        ran = set(map(_area, host["checked"]))
        if not (has_compared and host["node"].get("cluster")):
            ran.discard("fleet")
        shown = [finding for finding in findings if not digest.needs_live_node(finding)]
        unrecorded = [finding["id"] for finding in findings if digest.needs_live_node(finding)]
        cells = _cells(ran, findings, areas)
        rows.append(
            Row(name, host, state, causes.ranked(shown), list(dict.fromkeys(unrecorded)), cells)
        )
    return sorted(rows, key=_place)
