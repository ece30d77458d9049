"""Rules of the collection as a whole."""

import ast
import importlib
import re
from pathlib import Path

import pytest
import yaml

from plugins.module_utils._engine.selection import EVERY_CHECK
from plugins.module_utils._host import snapshot_v1
from plugins.module_utils._options.specs import spec_of
from plugins.module_utils._repair.actions.catalog import ACTIONS
from plugins.module_utils._repair.changes import Action
from plugins.plugin_utils._options import spelling
from tools.generate_docs import PROJECT, docstrings, fragment_options

NODE_MODULES = [
    path.stem
    for path in sorted(PROJECT.glob("plugins/modules/*.py"))
    if "def main" in path.read_text()
]
LAYERS = [
    "_install",
    "_engine",
    "_checks",
    "_edits",
    "_repair",
    "_node",
    "_probes",
    "_options",
    "_formats",
    "_host",
    "_redact",
    "_errors",
]


class Captured(Exception):
    pass


def shape(options, nested):
    return {
        name: (
            rules.get("type", "str"),
            rules.get("elements"),
            rules.get("default"),
            rules.get("choices") and list(rules["choices"]),
            bool(rules.get("required")),
            shape(rules.get(nested, {}), nested),
        )
        for name, rules in options.items()
    }


@pytest.mark.parametrize("name", NODE_MODULES)
def test_docs_and_argument_spec_agree(name, monkeypatch):
    def capture(argument_spec, supports_check_mode=False, **rules):
        raise Captured(argument_spec, supports_check_mode)

    module = importlib.import_module(f"plugins.modules.{name}")
    monkeypatch.setattr("ansible.module_utils.basic.AnsibleModule", capture)
    with pytest.raises(Captured) as captured:
        module.main()
    spec, supports_check_mode = captured.value.args

    documentation = yaml.safe_load(docstrings(Path(module.__file__))["DOCUMENTATION"])
    documented = {}
    for fragment in documentation["extends_documentation_fragment"]:
        documented.update(fragment_options(fragment.rpartition(".")[2]))
    assert shape({**documented, **documentation.get("options", {})}, "suboptions") == shape(
        spec, "options"
    )
    assert supports_check_mode


def test_every_node_module_has_our_action():
    routed = yaml.safe_load((PROJECT / "meta/runtime.yml").read_text())["plugin_routing"]["modules"]
    assert set(routed) == set(NODE_MODULES) - {
        path.stem for path in PROJECT.glob("plugins/action/*.py")
    }


def test_the_action_group_has_every_module_and_each_takes_strict():
    group = yaml.safe_load((PROJECT / "meta/runtime.yml").read_text())["action_groups"]["all"]
    public = {path.stem for path in PROJECT.glob("plugins/modules/[!_]*.py")}
    assert public <= set(group) == set(NODE_MODULES)
    assert [name for name in group if "strict" not in spec_of(name)] == []


def test_no_documented_variable_counts_as_misspelt():
    pages = [PROJECT / "docs/variables.md", *PROJECT.glob("roles/*/README.md")]
    text = "".join(page.read_text() for page in pages)
    documented = set(re.findall(r"(?m)^\| `nodemend_(\w+)` \|", text))
    assert documented - spelling.known_names() == {"result"}


def test_each_option_of_a_role_has_a_description_of_its_own():
    specs = yaml.safe_load((PROJECT / "roles/repair/meta/argument_specs.yml").read_text())
    options = specs["argument_specs"]["main"]["options"]
    assert len({option["description"] for option in options.values()}) == len(options)
    assert "V(never)" in options["nodemend_restart"]["description"]


def variables_set_by(data):
    if isinstance(data, list):
        for item in data:
            yield from variables_set_by(item)
    elif isinstance(data, dict):
        yield from (
            *data.get("vars", ()),
            *data.get("ansible.builtin.set_fact", ()),
            *([data["register"]] if "register" in data else ()),
        )
        for key in ("block", "rescue", "always", "tasks"):
            yield from variables_set_by(data.get(key))


def test_variables_have_our_prefix():
    names = [
        name
        for pattern in ("roles/*/tasks/*.yml", "playbooks/*.yml")
        for path in PROJECT.glob(pattern)
        for name in variables_set_by(yaml.safe_load(path.read_text()))
    ]
    names += [
        name
        for pattern in ("roles/*/defaults/*.yml", "roles/*/vars/*.yml")
        for path in PROJECT.glob(pattern)
        for name in yaml.safe_load(path.read_text())
    ]
    assert "_nodemend_report" in names
    assert [name for name in names if not re.match(r"_?nodemend_|ansible_", name)] == []


def test_imports_point_down_the_layers():
    base, upward = PROJECT / "plugins/module_utils", []
    for path in base.rglob("*.py"):
        parts = path.relative_to(base).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if (
                isinstance(node, ast.ImportFrom)
                and node.level == len(parts)
                and LAYERS.index(node.module.partition(".")[0]) < LAYERS.index(parts[0])
            ):
                upward.append((str(path.relative_to(base)), node.module))
    assert upward == []


def test_links_in_the_docs_lead_somewhere():
    pages = [PROJECT / "README.md", *PROJECT.glob("docs/*.md"), *PROJECT.glob("roles/*/README.md")]
    links = [
        (page, target)
        for page in pages
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert len(links) > 10
    assert [
        (page.name, target) for page, target in links if not (page.parent / target).exists()
    ] == []


def reaches_out(node):
    """Whether a piece of syntax runs a program, opens a socket, or asks a host without a probe."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.attr in ("run", "output_of", "connect", "observe")
    if isinstance(node, ast.Import):
        return any(alias.name in ("subprocess", "socket", "ssl") for alias in node.names)
    if isinstance(node, ast.ImportFrom):
        names = [f"{node.module}.{alias.name}" for alias in node.names if alias.name.islower()]
        return any(
            re.match(r"_probes\.clients\.|_host\.(http|grpc|download|live)\b", name)
            for name in names
        )
    return False


@pytest.mark.parametrize("layer", ["_checks", "_edits", "_node"])
def test_only_probes_and_repairs_run_programs_and_open_sockets(layer):
    found = [
        f"{path.name}:{node.lineno}"
        for path in (PROJECT / "plugins/module_utils" / layer).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if reaches_out(node)
    ]
    assert found == []


def test_a_check_lies_in_the_folder_of_its_area():
    folders = {check.id: check.inspect.__module__.split(".")[3] for check in EVERY_CHECK}
    assert [name for name, folder in folders.items() if not name.startswith(f"{folder}.")] == []


def descendants(parent):
    return [kind for child in parent.__subclasses__() for kind in (child, *descendants(child))]


def test_a_journal_can_be_read_with_every_action_that_it_can_hold():
    ours = [kind for kind in descendants(Action) if kind.__module__.startswith("plugins.")]
    assert set(ACTIONS) == {kind for kind in ours if "kind" in vars(kind)}
    assert len({action.kind for action in ACTIONS}) == len(ACTIONS)
    assert all("._repair.actions." in action.__module__ for action in ACTIONS)


def test_no_two_probes_share_an_id():
    texts = [path.read_text() for path in PROJECT.glob("plugins/module_utils/_probes/*.py")]
    ids = re.findall(r'@probe\(\s*"([\w.]+)"', "".join(texts))
    assert len(set(ids)) == len(ids) > 60
    assert {probe for _, probe, _ in snapshot_v1._QUESTIONS} <= set(ids)
