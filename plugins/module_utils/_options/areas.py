"""The options that modules share.

Each defaults to the variable of the same name with the prefix `nodemend_`.
"""

from __future__ import annotations

from typing import Any

Spec = dict[str, dict[str, Any]]


def texts(**rules: Any) -> dict[str, Any]:
    return {"type": "list", "elements": "str", **rules}


SHARED: Spec = {
    "root": {"type": "path"},
    "cluster": {"type": "str"},
    "checks": texts(),
    "skip": texts(),
    "waivers": {"type": "list", "elements": "dict"},
    "site_checks": {"type": "list", "elements": "dict"},
    "pod_cidrs": texts(),
    "service_cidrs": texts(),
    "node_cidrs": texts(),
    "allow": texts(),
    "restart": {"type": "str", "choices": ["auto", "always", "never"], "default": "auto"},
    "airgap": {"type": "bool"},
    "prepare": {"type": "bool"},
    "plan": {"type": "raw"},
    "run_id": {"type": "str"},
    "strict": {"type": "bool", "default": False},
}

# Those that only one area's checks read. Each area has a doc fragment of its name.
AREA_OPTIONS: dict[str, Spec] = {
    "cni": {
        "cni_config": {"type": "raw"},
        "cni_config_file": {"type": "str"},
        "cni_archive": {"type": "str"},
        "cni_archive_checksum": {"type": "str"},
        "cni_archive_from": {"type": "str", "choices": ["node", "controller"], "default": "node"},
    },
    "calico": {
        "etcd_endpoints": texts(),
        "etcd_ca_cert_file": {"type": "str"},
        "etcd_cert_file": {"type": "str"},
        "etcd_key_file": {"type": "str"},
        "etcd_cert_dirs": texts(),
    },
    "network": {
        "service_route_method": {"type": "str", "choices": ["route", "bridge"], "default": "route"},
        "service_route_interface": {"type": "str"},
        "docker_bip": {"type": "str"},
        "rke_client_address": {"type": "str"},
    },
    "disk": {
        "min_free": {"type": "str"},
        "removable_images": texts(),
        "keep_images": texts(),
        "cleanup_list_limit": {"type": "int", "default": 50},
    },
    "runtime": {
        "cgroup_driver": {"type": "str", "choices": ["systemd", "cgroupfs"]},
        "sandbox_image": {"type": "str"},
    },
    "image": {"registries": {"type": "list", "elements": "dict"}},
    "kubelet": {"node_ip": {"type": "str"}, "resolv_conf": {"type": "str"}},
    "proxy": {
        "http_proxy": {"type": "str"},
        "https_proxy": {"type": "str"},
        "proxy_username": {"type": "str"},
        "no_proxy": {"type": "raw"},
    },
    "rke": {"rke_cluster_file": {"type": "path"}},
    "symptom": {
        "symptom": {"type": "str"},
        "pod": {"type": "str"},
        "stuck_after": {"type": "int", "default": 30},
        "proof_timeout": {"type": "int", "default": 120},
    },
}

# Those of the health gate and the drain.
ROLLING: Spec = {
    "cordon": {"type": "bool", "default": False},
    "drain": {"type": "bool", "default": False},
    "drain_force": {"type": "bool", "default": False},
    "drain_timeout": {"type": "int", "default": 300},
    "gate_timeout": {"type": "int", "default": 180},
    "turn_timeout": {"type": "int", "default": 300},
    "probe": {"type": "bool", "default": True},
    "retry_pods": {"type": "bool", "default": True},
    "quorum_check": {"type": "bool", "default": True},
}
