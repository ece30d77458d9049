#!/usr/bin/python
# Copyright (c) The nodemend.k8s authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _install
short_description: Private. One step of an installer on a node
version_added: 0.1.0
description:
  - Private to the collection's roles; it may change in any release.
  - The action fills in every option but O(step). These steps have no undo.
author: The nodemend.k8s authors (@nodemend)
extends_documentation_fragment:
  - nodemend.k8s.shared
options:
  step:
    description: V(invite) and V(revoke) are delegated to a control-plane node.
    type: str
    choices: [init, invite, join, revoke, ready, start_docker]
    required: true
  documents:
    description: kubeadm's configuration, as a JSON list.
    type: str
  token:
    description: The bootstrap token of this join.
    type: str
  certificate_key:
    description: What encrypts the certificates for a new control-plane node.
    type: str
  invitation:
    description: The API server and its CA.
    type: dict
  expects:
    description: What to wait for.
    type: list
    elements: str
    choices: [ranges, network]
    default: []
  timeout:
    description: The seconds to wait.
    type: int
    default: 300
"""

EXAMPLES = r"""
- name: Prepare the nodes, and install
  ansible.builtin.import_role:
    name: nodemend.k8s.kubeadm
"""

RETURN = r"""
invitation:
  description: The API server and its CA.
  type: dict
  returned: for an invitation
node_pod_cidrs:
  description: The pod ranges that the node was given.
  type: list
  elements: str
  returned: after init and join
"""

from ..module_utils._engine.module import run_alone
from ..module_utils._install.steps import perform

operation = perform


def main() -> None:
    run_alone("_install", operation)


if __name__ == "__main__":
    main()
