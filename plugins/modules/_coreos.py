#!/usr/bin/python
# Copyright (c) The nodemend.k8s authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _coreos
short_description: Private. Install the calico-node unit, and turn updates off
version_added: 0.1.0
description:
  - Private to the collection's roles; it may change in any release.
author: The nodemend.k8s authors (@nodemend)
extends_documentation_fragment:
  - nodemend.k8s.shared
options:
  unit:
    description: The text of C(calico-node.service). By default, the node's own stays.
    type: str
  activate:
    description: Enable and start that unit if it is not enabled.
    type: bool
    default: false
  mask_updates:
    description: Turn automatic updates off for good.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Prepare and repair a CoreOS node
  ansible.builtin.import_role:
    name: nodemend.k8s.coreos
"""

RETURN = r""" # """

from ..module_utils._checks.coreos.wanted import calico_node, updates
from ..module_utils._engine.module import repairing, run_alone

operation = repairing([], [calico_node, updates])


def main() -> None:
    run_alone("_coreos", operation)


if __name__ == "__main__":
    main()
