#!/usr/bin/python
# Copyright (c) The nodemend.k8s authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: disk_cleanup
short_description: Free a node's disk until the kubelet takes pods again
version_added: 0.1.0
description:
  - Repairs the C(disk) checks. It measures bytes and inodes as the kubelet does, and does nothing above the target.
  - Below the target it deletes cached packages, then rotated system logs and archived journals, the oldest first, and stops a fifth above the target.
  - Pods' rotated logs, dead containers and unused images need O(allow). If the rest cannot reach the target, nothing is deleted without it.
  - It never deletes audit or authentication logs, open files, anything behind a symlink or another mount, volumes, etcd's data, containers
    of no pod, or pause and pinned images.
  - Deletions have no undo. C(--check --diff) lists the items and their sizes.
  - It works on a disk that is full, and needs no C(crictl).
author: The nodemend.k8s authors (@nodemend)
extends_documentation_fragment:
  - nodemend.k8s.shared
  - nodemend.k8s.disk
"""

EXAMPLES = r"""
- name: End DiskPressure, if logs and package caches are enough
  nodemend.k8s.disk_cleanup:

- name: Keep a quarter free, with dead containers and unused images if need be
  nodemend.k8s.disk_cleanup:
    min_free: 25%
    allow: [disk.pressure]
    keep_images: [registry.example.com/base/*]

- name: In an air gap, give up only the images of an old release
  nodemend.k8s.disk_cleanup:
    airgap: true
    allow: [disk.pressure]
    removable_images: ["registry.example.com/shop/*:1.*"]
"""

RETURN = r"""
findings:
  description: What remains after the repair, in the form that M(nodemend.k8s.audit_info) describes.
  type: list
  elements: dict
  returned: success
repaired:
  description: The findings that were repaired.
  type: list
  elements: dict
  returned: success
restarts:
  description: The services whose restart the node owes. The role C(nodemend.k8s.restart) performs them.
  type: list
  elements: str
  returned: success
run_id:
  description: What to give M(nodemend.k8s.rollback) to undo a change to Docker's log settings. Deletions have no undo.
  type: str
  returned: success
"""

from ..module_utils._engine.module import repairing, run_alone

operation = repairing(["disk"], _cleanup_asked=True)


def main() -> None:
    run_alone("disk_cleanup", operation)


if __name__ == "__main__":
    main()
