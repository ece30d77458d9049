# Copyright (c) The nodemend.k8s authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  cordon:
    description:
      Cordon each node while it is changed, with the kubelet's own credentials. A node that was
      cordoned before stays so.
    type: bool
    default: false
  drain:
    description:
      Also evict the node's pods first, except those of DaemonSets and static pods. Disruption
      budgets are respected.
    type: bool
    default: false
  drain_force:
    description:
      Let a drain evict pods that have no controller or that keep data in an C(emptyDir). Without it
      such a node is refused.
    type: bool
    default: false
  drain_timeout:
    description:
      The seconds that a drain may take. After that the node is uncordoned and left unchanged.
    type: int
    default: 300
  gate_timeout:
    description:
      The seconds that a changed node has to be as healthy as it was, before the change is undone.
    type: int
    default: 180
  turn_timeout:
    description:
      - The seconds after its last task on a node for which a run keeps other runs away.
      - A run that is known to be dead, because it ran on the same controller, holds nothing.
    type: int
    default: 300
  probe:
    description:
      Whether the health gate has the runtime start a throwaway sandbox, before and after a change.
    type: bool
    default: true
  retry_pods:
    description:
      Whether to have the kubelet try its stuck pods at once after a change. For that, each gets the
      annotation C(nodemend.k8s/retry) for a moment.
    type: bool
    default: true
  quorum_check:
    description:
      Whether to refuse an etcd node that its cluster cannot spare, or whose cluster cannot be
      asked.
    type: bool
    default: true
"""
