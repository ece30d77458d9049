"""The starter project for AWX."""

import yaml

from tests.support.playbooks import PROJECT

STARTER = PROJECT / "examples/awx"
ASSETS = yaml.safe_load((STARTER / "awx.yml").read_text())
