"""Writes the reference pages, the roles' shared argument specs and the controller's list of checks.

With --check, fails if one is stale.
"""

from __future__ import annotations

import ast
import itertools
import json
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml

from plugins.module_utils._checks.requests import REQUESTS
from plugins.module_utils._engine.selection import EVERY_CHECK as CHECKS
from plugins.plugin_utils._catalog import DECLARATIONS

PROJECT = Path(__file__).parents[1]
NOTICE = "<!-- Written by `make docs` from the source. -->"
MARKER = "      # The variables that all roles share. `make docs` writes them.\n"
# Validation would template them: pasted text, and a node's own words.
NOT_VALIDATED = ("nodemend_symptom", "nodemend_result")

Options = dict[str, dict[str, Any]]


def docstrings(path: Path) -> dict[str, str]:
    """The DOCUMENTATION, EXAMPLES and RETURN of a module or a doc fragment."""
    found = {}
    for node in ast.walk(ast.parse(path.read_text())):
        if (
            isinstance(node, ast.Assign)
            and isinstance(node.targets[0], ast.Name)
            and isinstance(node.value, ast.Constant)
        ):
            found[node.targets[0].id] = str(node.value.value)
    return found


def fragment_options(name: str) -> Options:
    return dict(
        yaml.safe_load(
            docstrings(PROJECT / f"plugins/doc_fragments/{name}.py")["DOCUMENTATION"]
        ).get("options")
        or {}
    )


def shared_variables() -> Options:
    fragments = sorted(
        (path.stem for path in PROJECT.glob("plugins/doc_fragments/*.py")),
        key=lambda name: (name != "shared", name),
    )
    options = {
        f"nodemend_{name}": option
        for fragment in fragments
        for name, option in fragment_options(fragment).items()
        if name[0] != "_"
    }
    return {**yaml.safe_load((PROJECT / "tools/variables.yml").read_text()), **options}


def _prose(description: str | list[str]) -> str:
    text = description if isinstance(description, str) else " ".join(description)
    return re.sub(r"\b(?:[CVOME]|RV)\(([^)]*)\)", r"`\1`", text)


def _default(option: dict[str, Any]) -> str:
    value = option["default"]
    return str(value).lower() if isinstance(value, bool) else str(value)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [
        header,
        ["---"] * len(header),
        *([cell.replace("|", "\\|") for cell in row] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _option_table(label: str, options: Options) -> str:
    def row(name: str, option: dict[str, Any]) -> list[str]:
        notes = [_prose(option["description"])]
        notes += [
            f"`{key}`: {_prose(inner['description'])}"
            for key, inner in {**option.get("suboptions", {}), **option.get("contains", {})}.items()
        ]
        notes += (
            [f"One of {', '.join(f'`{choice}`' for choice in option['choices'])}."]
            if "choices" in option
            else []
        )
        if "default" in option:
            notes.append(f"Default: `{_default(option)}`.")
        return [
            f"`{name}`",
            option.get("type", "str") + (", required" if option.get("required") else ""),
            " ".join(notes),
        ]

    return _table([label, "Type", "Meaning"], itertools.starmap(row, options.items()))


def checks_page() -> list[str]:
    parts = [
        "# Checks",
        "An **auto** repair runs by default, a **consent** repair only where `nodemend_allow` "
        "names it, and a **manual** finding gives the remedy. "
        "An auto repair whose answer is not unique becomes manual.",
    ]
    for area in dict.fromkeys(check.area for check in CHECKS):
        parts += [
            f"## {area}",
            _table(
                ["Id", "Finds", "Repair"],
                (
                    [f"`{check.id}`", check.title, check.repair]
                    for check in CHECKS
                    if check.area == area
                ),
            ),
        ]
    return [
        *parts,
        "## site",
        "Ids that start with `site.` are [your own checks](site-checks.md).",
        "## What you asked for",
        "A module or a provisioning playbook prints these ids where a node differs from its "
        "options. They are not faults: no audit runs them, and `nodemend_checks`, `nodemend_skip` "
        "and waivers do not take them.",
        _table(["Id", "Stands for"], ([f"`{check.id}`", check.title] for check in REQUESTS)),
    ]


def errors_page() -> list[str]:
    texts = sorted(
        {text for check in CHECKS for text in check.explains}, key=lambda text: (text.lower(), text)
    )
    rows = (
        [f"`{text}`", ", ".join(f"`{check.id}`" for check in CHECKS if text in check.explains)]
        for text in texts
    )
    return [
        "# From error text to check",
        "Look for a part of your message, then see [the check](checks.md).",
        _table(["The message holds", "Checks"], rows),
    ]


def modules_page() -> list[str]:
    parts = [
        "# Modules",
        "Every module also takes the [shared variables](variables.md) as options, without their "
        "prefix, and supports check and diff mode. "
        "[Your own playbooks](own-playbooks.md) has what they do alike.",
    ]
    for path in sorted(PROJECT.glob("plugins/modules/[!_]*.py")):
        strings = docstrings(path)
        documentation = yaml.safe_load(strings["DOCUMENTATION"])
        parts += [
            f"## {path.stem}",
            f"{documentation['short_description']}. {_prose(documentation['description'])}",
        ]
        parts += (
            [_option_table("Option", documentation["options"])]
            if documentation.get("options")
            else []
        )
        parts += [
            _option_table("Returns", yaml.safe_load(strings["RETURN"])),
            f"```yaml{strings['EXAMPLES']}```",
        ]
    return parts


def _role_specs() -> dict[Path, str]:
    """Each role's argument specs, up to and with the marker."""
    return {
        path: path.read_text().partition(MARKER)[0]
        for path in sorted(PROJECT.glob("roles/*/meta/argument_specs.yml"))
    }


def variables_page() -> list[str]:
    parts = [
        "# Variables",
        "Lists may be given as comma-separated strings, as AWX surveys and `-e` give them. An "
        "empty string counts as unset.",
    ]
    parts += ["## Shared", _option_table("Variable", shared_variables())]
    for path, own in _role_specs().items():
        if options := yaml.safe_load(own)["argument_specs"]["main"].get("options"):
            parts += [f"## Role `{path.parents[1].name}`", _option_table("Variable", options)]
    return parts


def _role_description(option: dict[str, Any]) -> str:
    """With the choices and the default in words, since the spec must not enforce them."""
    described = option["description"]
    sentences = [described] if isinstance(described, str) else [*described]
    if "choices" in option:
        sentences.append(f"One of {', '.join(f'V({choice})' for choice in option['choices'])}.")
    if "default" in option:
        sentences.append(f"By default, V({_default(option)}).")
    return re.sub(r"\bO\(", "C(nodemend_", " ".join(sentences))


def _shared_spec() -> str:
    """Only the types that a survey's empty string cannot trip; the modules check the values."""
    kept = {"list": "list", "path": "path", "str": "str"}
    spec = {
        name: {
            "description": _role_description(option),
            "type": "raw" if option.get("elements") == "dict" else kept.get(option["type"], "raw"),
        }
        for name, option in shared_variables().items()
        if name not in NOT_VALIDATED
    }
    return textwrap.indent(yaml.safe_dump(spec, sort_keys=False, width=130), " " * 6)


def _declarations() -> str:
    rows = [
        json.dumps([check.id, check.title, check.repair, check.explains, check.caused_by])
        for check in (*CHECKS, *REQUESTS)
    ]
    return "[\n" + ",\n".join(rows) + "\n]\n"


def generated_files() -> dict[Path, str]:
    pages = {
        "checks": checks_page(),
        "errors": errors_page(),
        "modules": modules_page(),
        "variables": variables_page(),
    }
    files = {
        PROJECT / f"docs/{name}.md": "\n\n".join([parts[0], NOTICE, *parts[1:]]) + "\n"
        for name, parts in pages.items()
    }
    return {
        **files,
        DECLARATIONS: _declarations(),
        **{
            path: own + MARKER + _shared_spec()
            for path, own in _role_specs().items()
            if MARKER in path.read_text()
        },
    }


def main() -> int:
    stale = {
        path: text
        for path, text in generated_files().items()
        if not path.exists() or path.read_text() != text
    }
    if "--check" in sys.argv[1:]:
        for path in stale:
            print(f"{path.relative_to(PROJECT)} is stale: run make docs")
        return 1 if stale else 0
    for path, text in stale.items():
        path.write_text(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
