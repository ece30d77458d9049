"""A real kubeadm cluster on lab nodes, with a bridge network and routes between the nodes."""

from __future__ import annotations

import json
import shlex
from typing import Any

from .build import CONTROL_PLANE, ETCD_TAG, KUBERNETES, TOOLBOX_IMAGE
from .network import Lab
from .node import Node
from .shell import say, wait_for

POD_RANGE = "10.42.0.0/16"
SERVICE_RANGE = "10.43.0.0/16"
API_SERVICE_IP = "10.43.0.1"
CNI_CONFIG = "/etc/cni/net.d/10-lab.conflist"
KUBEADM_API = "kubeadm.k8s.io/v1beta4"


def pod_subnet(node: Node) -> str:
    return f"10.42.{node.address.rpartition('.')[2]}.0/24"


def cni_config(node: Node) -> dict[str, Any]:
    ipam = {
        "type": "host-local",
        "ranges": [[{"subnet": pod_subnet(node)}]],
        "routes": [{"dst": "0.0.0.0/0"}],
    }
    return {
        "cniVersion": "1.0.0",
        "name": "lab",
        "plugins": [{"type": "bridge", "bridge": "cni0", "isGateway": True, "ipam": ipam}],
    }


def registration(node: Node) -> dict[str, Any]:
    return {
        "imagePullPolicy": "Never",
        "criSocket": "unix:///run/containerd/containerd.sock",
        "taints": [],
        "ignorePreflightErrors": ["all"],
        "kubeletExtraArgs": [{"name": "node-ip", "value": node.address}],
    }


def kubeadm_config(node: Node) -> str:
    """What `kubeadm init` needs to work inside a lab node."""
    no_election = {
        "extraArgs": [{"name": "leader-elect", "value": "false"}]
    }  # a busy machine would lose the lease
    documents = [
        {
            "apiVersion": KUBEADM_API,
            "kind": "InitConfiguration",
            "localAPIEndpoint": {"advertiseAddress": node.address},
            "nodeRegistration": registration(node),
            "skipPhases": ["addon/coredns", "addon/kube-proxy"],
        },
        {
            "apiVersion": KUBEADM_API,
            "kind": "ClusterConfiguration",
            "kubernetesVersion": f"v{KUBERNETES}",
            "etcd": {
                "local": {
                    "imageTag": ETCD_TAG,
                    "extraArgs": [{"name": "unsafe-no-fsync", "value": "true"}],
                }
            },
            "networking": {"podSubnet": POD_RANGE, "serviceSubnet": SERVICE_RANGE},
            "controllerManager": no_election,
            "scheduler": no_election,
        },
        {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "cgroupDriver": "cgroupfs",
            "failSwapOn": False,
            "evictionPressureTransitionPeriod": "10s",
        },
    ]
    return "\n---\n".join(json.dumps(document, indent=2) for document in documents) + "\n"


class Cluster:
    def __init__(self, lab: Lab, control_plane: Node) -> None:
        self.lab = lab
        self.control_plane = control_plane

    @classmethod
    def of(cls, lab: Lab) -> Cluster:
        """The lab's cluster, with one control-plane node `cp1`; created at the first call."""
        if "cp1" in lab.nodes:
            return cls(lab, lab.nodes["cp1"])
        return cls.create(lab, lab.add("cp1"))

    @classmethod
    def create(cls, lab: Lab, node: Node) -> Cluster:
        """A new cluster, with this node as its control plane."""
        cluster = cls(lab, node)
        say(f"running kubeadm init on {node.name}")
        node.load_images("etcd", *CONTROL_PLANE)
        cluster.run_kubeadm(node, "init", kubeadm_config(node))
        wait_for(
            "the default service account", lambda: cluster.kubectl("get serviceaccount default")
        )
        return cluster

    def join(self, node: Node) -> Node:
        say(f"joining {node.name}")
        token = self.control_plane.sh("kubeadm token create")
        discovery = {
            "apiServerEndpoint": f"{self.control_plane.address}:6443",
            "token": token,
            "unsafeSkipCAVerification": True,
        }
        config = {
            "apiVersion": KUBEADM_API,
            "kind": "JoinConfiguration",
            "discovery": {"bootstrapToken": discovery},
        }
        self.run_kubeadm(
            node, "join", json.dumps({**config, "nodeRegistration": registration(node)})
        )
        for one, other in ((node, self.control_plane), (self.control_plane, node)):
            one.sh(f"ip route replace {pod_subnet(other)} via {other.address}")
        return node

    def run_kubeadm(self, node: Node, verb: str, config: str) -> None:
        node.load_images("pause", "toolbox")
        node.write(
            "/etc/sysctl.d/90-kubernetes.conf",
            "net.ipv4.ip_forward = 1\nnet.bridge.bridge-nf-call-iptables = 1\n",
        )
        node.write("/etc/modules-load.d/kubernetes.conf", "br_netfilter\n")
        node.write(CNI_CONFIG, json.dumps(cni_config(node), indent=2) + "\n")
        node.write("/root/kubeadm.yaml", config, mode="600")
        node.sh(
            "sysctl -q -p /etc/sysctl.d/90-kubernetes.conf; systemctl enable kubelet; kubeadm "
            f"{verb} --config /root/kubeadm.yaml"
        )
        self.start_kube_proxy(node)
        self.wait_until_ready(node)

    def start_kube_proxy(self, node: Node) -> None:
        node.write(
            "/etc/kube-proxy.conf",
            self.control_plane.read("/etc/kubernetes/admin.conf"),
            mode="600",
        )
        node.sh("systemctl enable --now kube-proxy")

    def remove(self, node: Node) -> None:
        self.lab.remove(node)
        self.kubectl(f"delete pods --field-selector spec.nodeName={node.name} --force --wait=false")
        self.kubectl(f"delete node {node.name} --ignore-not-found")
        self.kubectl("delete events --all")

    def kubectl(self, arguments: str, stdin: str = "") -> str:
        return self.control_plane.sh(
            f"kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout=30s {arguments}",
            stdin=stdin,
        )

    def get(self, path: str) -> dict[str, Any]:
        """An object or a list of the core API, such as `nodes/w1`."""
        return dict(json.loads(self.kubectl(f"get --raw {shlex.quote(f'/api/v1/{path}')}")))

    def condition(self, node: Node, name: str) -> dict[str, str]:
        conditions = self.get(f"nodes/{node.name}")["status"].get("conditions", [])
        return next((condition for condition in conditions if condition["type"] == name), {})

    def wait_until_ready(self, node: Node) -> None:
        wait_for(
            f"{node.name} to be Ready",
            lambda: self.condition(node, "Ready").get("status") == "True",
        )

    def start_pod(
        self,
        name: str,
        node: Node,
        command: str = "sleep 100000",
        image: str = TOOLBOX_IMAGE,
        **spec: Any,
    ) -> None:
        container = {
            "name": "main",
            "image": image,
            "imagePullPolicy": "Never",
            "command": shlex.split(command),
        }
        full_spec = {
            "nodeName": node.name,
            "terminationGracePeriodSeconds": 0,
            "containers": [container],
            **spec,
        }
        self.kubectl(
            "create -f -",
            json.dumps(
                {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": full_spec}
            ),
        )

    def pod(self, name: str) -> dict[str, Any]:
        """The pod's status."""
        return dict(self.get(f"namespaces/default/pods/{name}")["status"])

    def wait_until_running(self, name: str) -> None:
        wait_for(f"pod {name} to run", lambda: self.pod(name)["phase"] == "Running")

    def wait_for_event(self, name: str, text: str) -> str:
        """The first event message of the pod that holds the text."""

        def matching() -> str:
            events = json.loads(
                self.kubectl(f"get events --field-selector involvedObject.name={name} -o json")
            )["items"]
            messages = (event.get("message", "") for event in events)
            return next((message for message in messages if text in message), "")

        return wait_for(f"an event of {name} with {text!r}", matching)
