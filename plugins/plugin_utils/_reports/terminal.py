"""The summary at the end of a run: effect, cause and next step, on one screen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ...module_utils._formats.text import some
from . import digest, events, leads, symptoms
from .digest import Group, Variant
from .document import Report, sections
from .leads import Lead
from .screen import Block, Entry, detail, fitted, headed, of_hosts

LINES = 36
VARIANTS = 2
ALIKE = 3  # of errors, notes and the like
_FRAME = 3  # the headline, the empty line after it, and the report's place


def render(report: Report, where: str) -> str:
    groups = digest.groups(report)
    faults = [group for group in groups if group.status in ("fail", "warn")]
    others = [group for group in groups if group.status not in ("fail", "warn")]
    news = [*_asked_pod(report), *_answers(report), *_troubles(report), *_events(report)]
    opening = fitted(news, LINES // 2 if faults else LINES - _FRAME - 2 * bool(others))
    room = LINES - _FRAME - sum(len(block) + 1 for block in opening if block)
    findings = [*map(_entry, faults), *_unseen(report, others)]
    blocks = [*opening, *fitted(findings, room)]
    return _printed([[digest.headline(report)], *blocks, [f"Report: {where}"]])


def plans(report: Report) -> str:
    """What a repair would change, for whoever approves it. Nodes with one plan share a block."""
    same = digest.grouped(
        ("\n".join(section["planned_changes"]), name)
        for name, section in sections(report)
        if section.get("planned_changes")
    )
    return _printed(
        [f"PLAN     {', '.join(hosts)}", *text.split("\n")] for text, hosts in same.items()
    )


def _printed(blocks: Iterable[Block]) -> str:
    lines = [line for block in blocks if block for line in (*block, "")]
    return "\n".join(digest.printable(line.replace("\n", " ")) for line in lines).rstrip()


def _asked_pod(report: Report) -> Iterator[Entry]:
    for sentence in leads.pod_sentences(report):
        yield Entry(headed("pod", sentence), headed("pod", sentence)[:1])


def _answers(report: Report) -> Iterator[Entry]:
    for answer in symptoms.answers(report):
        block = headed("symptom", answer.message)
        for check, hosts in answer.found.items():
            block += detail(f"{check} on {some(hosts)}", "found:       ")
        block += detail(", ".join(answer.ruled_out), "ruled out:   ")
        block += detail(", ".join(answer.not_checked), "not checked: ")
        if not answer.found:
            is_known = answer.ruled_out or answer.not_checked
            block += detail(
                "No finding explains it." if is_known else "No check knows this message."
            )
        yield Entry(block, block[:1])


def _troubles(report: Report) -> Iterator[Entry]:
    troubles = list(events.troubles(report).items())
    for (status, message), hosts in troubles[:ALIKE]:
        yield Entry([*of_hosts(status, hosts), *detail(message)], of_hosts(status, hosts))
    rest = [(status, host) for (status, _), hosts in troubles[ALIKE:] for host in hosts]
    for status, hosts in digest.grouped(rest).items():
        line = of_hosts(status, hosts, "see the report")
        yield Entry(line, line)


def _events(report: Report) -> Iterator[Entry]:
    """One entry for each label."""
    by_label: dict[str, list[events.Event]] = {}
    for event in events.events(report):
        by_label.setdefault(event.label, []).append(event)
    for label, alike in by_label.items():
        if not any(event.remark for event in alike):
            block = _merged(label, alike)
            yield Entry(block, block[:ALIKE])
            continue
        block = []
        for event in alike[:ALIKE]:
            block += [*of_hosts(label, event.hosts, event.what), *detail(event.remark)]
        if left_out := [host for event in alike[ALIKE:] for host in event.hosts]:
            block += of_hosts(label, left_out, "see the report")
        everywhere = [host for event in alike for host in event.hosts]
        what = alike[0].what if len(alike) == 1 else ""
        yield Entry(block, of_hosts(label, everywhere, what or "see the report"))


def _merged(label: str, alike: Sequence[events.Event]) -> Block:
    """What happened on the same hosts shares a line."""
    by_hosts = list(digest.grouped((tuple(event.hosts), event.what) for event in alike).items())
    block = []
    for hosts, things in by_hosts[: 2 * ALIKE]:
        block += of_hosts(label, hosts, ", ".join(things))
    if left_out := [host for hosts, _ in by_hosts[2 * ALIKE :] for host in hosts]:
        block += of_hosts(label, left_out, "see the report")
    return block


def _name(group: Group, hosts: Sequence[str]) -> str:
    return f"{group.id} (new)" if set(group.new_on) & set(hosts) else group.id


def _entry(root: Group) -> Entry:
    lead = leads.lead_of(root)
    brief = of_hosts(root.status, root.hosts, _name(root, root.hosts))
    return Entry(_of_lead(lead) if lead else _of_cause(root), brief)


def _elsewhere(lead: Lead, first_hosts: Sequence[str]) -> Block:
    """The other hosts. One effect may have unrelated errors, so these are quoted."""
    by_error = lead.hosts_by_error(except_for=first_hosts)
    unrelated = [error for error in by_error if error not in ("", lead.seen.get("error"))]
    block = []
    for error in unrelated[:VARIANTS]:
        block += detail(f"{some(by_error.pop(error))}: {error}", "too:    ")
    if rest := list(dict.fromkeys(host for hosts in by_error.values() for host in hosts)):
        block += detail(f"{lead.actionable.id} on {some(rest)}; see the report", "too:    ")
    return block


def _of_lead(lead: Lead) -> Block:
    effect, action = lead.effect, lead.actionable.first
    first_hosts = effect.variants[0].hosts
    block = of_hosts(effect.status, first_hosts, lead.sentence)
    if lead.cause:
        block += detail(f"{_name(lead.cause, first_hosts)}: {action['summary']}", "cause:  ")
    elif lead.is_unexplained:
        block += detail(f"unknown; no check explains this {_name(effect, first_hosts)}", "cause:  ")
    else:
        block += detail(_name(effect, first_hosts), "check:  ")
    block += detail(action["path"], "file:   ")
    block += detail(action["remedy"], "next:   ")
    if action["repair"] != "manual":
        block += detail(digest.how(action), "repair: ")
    if action["repair"] == "manual":
        block += detail(action.get("command") or lead.seen.get("command"), "more:   ")
    block += detail(", ".join(_name(group, group.hosts) for group in lead.others), "also:   ")
    block += _elsewhere(lead, first_hosts)
    return block


def _of_cause(group: Group) -> Block:
    block: Block = []
    for variant in group.variants[:VARIANTS]:
        block += _of_variant(group, variant, said=block)
    if others := [host for variant in group.variants[VARIANTS:] for host in variant.hosts]:
        block += of_hosts(group.status, others, f"{group.id}, with other values; see the report")
    for follower in group.consequences:
        place = f"{_name(follower, follower.hosts)} on {some(follower.hosts)}"
        block += detail(f"{place}: {follower.first['summary']}", "causes: ")
    return block


def _logged(variant: Variant) -> str:
    if "log" not in variant.finding.get("matches", {}):
        return ""
    evidence = variant.finding["evidence"]
    return str(evidence[1] if "symptom" in variant.finding["matches"] else evidence[0])


def _of_variant(group: Group, variant: Variant, said: Sequence[str]) -> Block:
    """Less the details that an earlier variant has `said`."""
    finding = variant.finding
    details = [
        detail(_logged(variant), "seen:   "),
        detail(finding["path"], "file:   "),
        detail(finding["remedy"], "remedy: "),
        detail(digest.how(finding) if group.status in ("fail", "warn") else "", "repair: "),
    ]
    fresh = [line for lines in details if not set(lines) <= set(said) for line in lines]
    head = of_hosts(group.status, variant.hosts, _name(group, variant.hosts))
    return [*head, *detail(finding["summary"]), *fresh]


def _unseen(report: Report, groups: Sequence[Group]) -> Iterator[Entry]:
    """What could not be checked or is waived. Checks that lack the same thing share an entry."""
    alike: dict[tuple[str, str], list[Group]] = {}
    for group in groups:
        alike.setdefault((group.status, group.heading), []).append(group)
    for (status, _), members in alike.items():
        hosts = [host for group in members for host in group.hosts]
        head = of_hosts(status, hosts, some(_name(group, hosts) for group in members))
        block = _of_variant(members[0], members[0].variants[0], said=())
        yield Entry([*head, *block[1:]] if status == "unknown" else head, head)
    hosts, checks = digest.unrecorded(report)
    if hosts:
        listed = some(checks) if len(checks) <= 5 else f"{len(checks)}, which the report lists"
        text = f"These checks need live state that the snapshot lacks: {listed}."
        brief = of_hosts("unknown", hosts, "checks that need live state")
        yield Entry([*of_hosts("unknown", hosts), *detail(text)], brief)
