"""What the payload holds, the carrier can import on a Python without packages."""

import importlib

import pytest

from plugins.module_utils._formats.libraries import BUNDLED, Library
from plugins.plugin_utils._transport import payload
from tests.support.playbooks import PROJECT
from tests.unit.transport import bare_python

EVERY_NAME = """
import importlib
defined = 0
importlib.import_module("nodemend_payload")
for name in list(sys.meta_path[0]._file_names):
    module = importlib.import_module(name)
    names = vars(module).get("__builtins__")
    for member in [*getattr(names, "_imports", ()), *getattr(names, "_definitions", ())]:
        getattr(module, member)
        defined += 1
print(defined > 5000)
"""


def on_a_bare_python(script):
    return bare_python.on_a_bare_python(script, payload._sources())


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("import hpack; print(hpack.Decoder().decode(b'\\x82'))", "[(':method', 'GET')]"),
        ("import yaml; print(yaml.safe_load('a: [1]'))", "{'a': [1]}"),
        ("import tomlkit; print(tomlkit.parse('a = 1 # b').as_string())", "a = 1 # b"),
        ("import tomli; print(tomli.loads('a = 1'))", "{'a': 1}"),
        (
            "import ecdsa; key = ecdsa.SigningKey.generate()\n"
            "print(key.verifying_key.verify(key.sign(b'x'), b'x'))",
            "True",
        ),
        (
            "from nodemend_payload.modules.audit_info import operation\n"
            "print({'ecdsa', 'six', 'tomli', 'tomlkit', 'hpack'} & set(sys.modules))",
            "set()",
        ),
    ],
    ids=["hpack", "yaml", "tomlkit", "tomli", "ecdsa", "none until it is needed"],
)
def test_bundled_libraries_work(script, output):
    assert on_a_bare_python(script) == output


def test_a_single_file_travels_alone_after_the_controller_has_imported_it():
    importlib.import_module("six")  # it then calls itself a package
    assert list(payload._library_sources("six")) == ["six.py"]


def test_libraries_travel_with_their_sub_packages(tree, monkeypatch):
    files = {
        "/outer/__init__.py": "VALUE = 7\n",
        "/outer/inner/__init__.py": "",
        "/outer/inner/leaf.py": "from .. import VALUE\n",
    }
    monkeypatch.syspath_prepend(tree(files))
    monkeypatch.setitem(BUNDLED, "outer", Library("outer"))
    assert on_a_bare_python("import outer.inner.leaf; print(outer.inner.leaf.VALUE)") == "7"


def test_every_name_of_every_module_can_be_defined():
    assert on_a_bare_python(EVERY_NAME) == "True"


def test_a_module_loses_its_documentation():
    script = "import nodemend_payload.modules.repair as m; print(*map(hasattr, [m, m], ['RETURN', 'main']))"
    assert on_a_bare_python(script) == "False True"


def test_the_advice_names_the_versions_of_requirements_txt():
    required = (PROJECT / "requirements.txt").read_text().split()
    advised = [
        library.distribution + library.versions for library in BUNDLED.values() if library.versions
    ]
    assert advised and set(advised) <= set(required)
