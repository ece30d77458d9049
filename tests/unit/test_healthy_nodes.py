"""All checks together leave healthy hosts alone."""

import os

import pytest

from plugins.module_utils._node import cni, containerd
from tests.support import healthy
from tests.support.cni import network, plugins
from tests.support.engine import ScriptedHost, findings, node_of, repair
from tests.support.healthy import CILIUM, CONTAINERD, FLANNEL, RHEL, UBUNTU, calico, control_plane, kubeadm, service
from tests.support.trees import Link, write_tree

PLAIN_RESOLVER = "/etc/resolv.conf"
NODE_RANGES = ("--allocate-node-cidrs=true", "--cluster-cidr=10.244.0.0/16")
LOCKED_DOWN = {
    "/etc/fstab": "/swap.img none swap sw 0 0\n",
    "/proc/swaps": "Filename Type Size Used Priority\n/swap.img file 2097148 0 -2\n",
    "/etc/sysctl.d/60-hardening.conf": "net.ipv4.ip_forward = 0\n",
    "/proc/sys/net/ipv4/ip_forward": "0\n",
    "/etc/ufw/ufw.conf": "ENABLED=yes\n",
    "/etc/environment": "https_proxy=http://proxy.example.com:3128\n",
}
ETCD = service("etcd", "/usr/bin/etcd --listen-client-urls=https://192.0.2.11:2379")
ETCD_UNDER_KUBELET = {
    **healthy.static_pod("etcd"),
    "/etc/kubernetes/kubelet.conf": None,
    "/etc/systemd/system/kubelet.service.d/20-etcd-service-manager.conf": (
        "[Service]\nExecStart=\nExecStart=/usr/bin/kubelet --config=/etc/systemd/system/kubelet.service.d/kubelet.conf\n"
    ),
    "/etc/systemd/system/kubelet.service.d/kubelet.conf": (
        "kind: KubeletConfiguration\ncgroupDriver: systemd\naddress: 127.0.0.1\nstaticPodPath: /etc/kubernetes/manifests\n"
        "containerRuntimeEndpoint: unix:///var/run/containerd/containerd.sock\n"
    ),
    "/etc/sysctl.d/k8s.conf": None,
    "/proc/sys/net/ipv4/ip_forward": "0\n",
}
CRI_DOCKERD = service("cri-docker", "/usr/bin/cri-dockerd --container-runtime-endpoint fd://")
RKE1 = {"/etc/kubernetes/ssl/kubecfg-kube-node.yaml": healthy.kubeconfig("https://127.0.0.1:6443")}
FLATCAR_RUNTIME = {
    **service("containerd", "/usr/bin/containerd --config ${CONTAINERD_CONFIG}", "Environment=CONTAINERD_CONFIG=/usr/share/containerd/config.toml"),
    "/usr/share/containerd/config.toml": healthy.CONTAINERD_1,
}
ADVISED_FOR_CALICO = {
    "/etc/NetworkManager/conf.d/calico.conf": "[keyfile]\nunmanaged-devices=interface-name:cali*;interface-name:tunl*;interface-name:vxlan.calico\n"
}
ADVISED_FOR_CANAL = {"/etc/NetworkManager/conf.d/rke2-canal.conf": "[keyfile]\nunmanaged-devices=interface-name:cali*;interface-name:flannel*\n"}

SWAP_IN_FSTAB = {"/etc/fstab": LOCKED_DOWN["/etc/fstab"]}
SWAPOFF_FIRST = {"/etc/systemd/system/kubelet.service.d/swap.conf": "[Service]\nExecStartPre=/sbin/swapoff -a\n"}

HOSTS = {
    "kubeadm with Calico": [UBUNTU, CONTAINERD, kubeadm(), control_plane(), calico()],
    "kubeadm with Cilium": [UBUNTU, CONTAINERD, kubeadm(), control_plane(), CILIUM],
    "kubeadm with flannel": [UBUNTU, CONTAINERD, kubeadm(), control_plane(*NODE_RANGES), FLANNEL],
    "Multus over flannel": [UBUNTU, CONTAINERD, kubeadm(), FLANNEL, healthy.MULTUS],
    "Multus's daemon over Calico": [UBUNTU, CONTAINERD, kubeadm(), calico(), healthy.THICK_MULTUS],
    "swap.target masked": [UBUNTU, CONTAINERD, kubeadm(), FLANNEL, SWAP_IN_FSTAB, {"/etc/systemd/system/swap.target": Link("/dev/null")}],
    "swapoff before the kubelet": [UBUNTU, CONTAINERD, kubeadm(), FLANNEL, SWAP_IN_FSTAB, SWAPOFF_FIRST],
    "containerd 2": [UBUNTU, CONTAINERD, {"/etc/containerd/config.toml": healthy.CONTAINERD_2}, kubeadm(), calico()],
    "CRI-O on RHEL": [RHEL, healthy.CRIO, kubeadm("/var/run/crio/crio.sock", PLAIN_RESOLVER), calico(), ADVISED_FOR_CALICO],
    "Cilium on RHEL": [RHEL, CONTAINERD, kubeadm(resolver=PLAIN_RESOLVER), CILIUM],
    "flannel on RHEL": [RHEL, CONTAINERD, kubeadm(resolver=PLAIN_RESOLVER), FLANNEL],
    "cri-dockerd": [UBUNTU, healthy.DOCKER_FOR_PODS, CRI_DOCKERD, kubeadm("/var/run/cri-dockerd.sock"), calico()],
    "k3s server": [UBUNTU, healthy.k3s("server")],
    "k3s agent": [UBUNTU, healthy.k3s("agent")],
    "k3s beside Docker": [UBUNTU, healthy.DOCKER, healthy.k3s("server")],
    "k3s on RHEL": [RHEL, healthy.k3s("server")],
    "RKE2 server": [UBUNTU, healthy.rke2("server")],
    "RKE2 agent": [RHEL, healthy.rke2("agent"), ADVISED_FOR_CANAL],
    "RKE1": [RHEL, healthy.DOCKER_FOR_PODS, RKE1, healthy.CANAL, ADVISED_FOR_CANAL],
    "Flatcar": [healthy.FLATCAR, FLATCAR_RUNTIME, kubeadm(extra="volumePluginDir: /opt/libexec/volume/exec/\n"), FLANNEL],
    "external etcd": [UBUNTU, LOCKED_DOWN, ETCD],
    "external etcd under a kubelet": [UBUNTU, CONTAINERD, kubeadm(), ETCD_UNDER_KUBELET],
    "load balancer": [UBUNTU, LOCKED_DOWN, service("haproxy", "/usr/sbin/haproxy -Ws")],
    "plain Docker": [UBUNTU, LOCKED_DOWN, healthy.DOCKER],
    "plain Podman": [RHEL, {path: content for path, content in healthy.CRIO.items() if "podman" in path}],
    "empty directory": [],
}


def files_of(name):
    return {path: content for part in HOSTS[name] for path, content in part.items()}


def alarms(result):
    return [f"{found['id']}: {found['summary']}" for found in (*result["repaired"], *result["findings"]) if found["status"] in ("fail", "warn")]


def running(files):
    """The state that collect records where every enabled service runs."""
    names = [path.split("/")[-1].removesuffix(".service") for path, link in files.items() if link and ".wants/" in path]
    states = {name: {"ActiveState": "active", "SubState": "running", "MainPID": str(pid)} for pid, name in enumerate(names, 100)}
    processes = [[pid, name[:15], 1, 500] for pid, name in enumerate(names, 100)]
    return {"the state of the services": states, "the running processes": processes, "the environment of systemd": {}}


@pytest.mark.parametrize("with_state", [False, True], ids=["files", "recorded"])
@pytest.mark.parametrize("name", HOSTS)
def test_a_healthy_host_raises_no_alarm_and_is_not_changed(tmp_path, name, with_state):
    files = files_of(name)
    root = write_tree(tmp_path, files, running(files) if with_state else None)

    result = repair(root, allow=["all"])

    assert (alarms(result), result["changed"]) == ([], False)


@pytest.mark.parametrize("name", ["external etcd", "external etcd under a kubelet", "load balancer"])
def test_a_host_without_pods_needs_no_route_to_the_services_of_its_inventory(tmp_path, name):
    files = files_of(name)
    header, _, attached = files["/proc/net/route"].splitlines(keepends=True)
    root = write_tree(tmp_path, {**files, "/proc/net/route": header + attached}, running(files))

    result = repair(root, allow=["all"], service_cidrs="10.96.0.0/12", pod_cidrs="10.244.0.0/16")

    assert (alarms(result), result["changed"]) == ([], False)


def test_k3s_is_judged_by_its_own_containerd_and_not_by_that_of_docker(tmp_path):
    base = "/var/lib/rancher/k3s"
    config = f"version = 3\n[plugins.'io.containerd.cri.v1.runtime'.cni]\nbin_dirs = ['{base}/data/cni']\n"
    root = write_tree(tmp_path, {**files_of("k3s beside Docker"), f"{base}/agent/etc/containerd/config.toml": config})
    banners = {
        "/usr/bin/containerd --version": "containerd containerd.io 1.4.13 9cc61520",
        f"{base}/data/current/bin/containerd --version": "containerd github.com/k3s-io/containerd/v2 v2.1.4-k3s1",
    }
    host = ScriptedHost(root, banners)

    assert containerd.release(node_of(host)) == (2, 1, 4)
    assert cni.bin_dirs(node_of(host)) == [f"{base}/data/cni"]


def test_rke2s_spelling_of_docker_hub_names_the_image_that_the_node_holds(tmp_path):
    files, config = files_of("RKE2 server"), "/var/lib/rancher/rke2/agent/etc/containerd/config.toml"
    files[config] = files[config].replace("rancher/mirrored-pause", "index.docker.io/rancher/mirrored-pause")

    def found(*images):
        root = write_tree(tmp_path / str(len(images)), files, {**running(files), "the names of the runtime's images": list(images)})
        return [finding["status"] for finding in findings(root, "runtime.sandbox_image", airgap=True)]

    assert found("docker.io/rancher/mirrored-pause:3.6") == []
    assert found() == ["fail"]


@pytest.mark.parametrize(("plugin", "pods", "expected"), [("cilium-cni", healthy.pod("cilium-x7k2p"), []), ("istio-cni", {}, []), ("cilium-cni", {}, ["warn"])])
def test_a_chained_copy_stays_while_its_agent_does_though_the_original_is_newer(tmp_path, plugin, pods, expected):
    chained = "/etc/cni/net.d/05-chained.conflist"
    added = {chained: network(*healthy.FLANNEL_NETWORK["plugins"], {"type": plugin}, name="chained"), **plugins(plugin), **pods}
    root = write_tree(tmp_path, {**files_of("kubeadm with flannel"), **added})
    os.utime(root / chained[1:], (1e9, 1e9))

    assert [found["status"] for found in findings(ScriptedHost(root), "cni.config_shadowed")] == expected


def test_the_network_behind_the_daemon_of_multus_is_checked_too(tmp_path):
    shim = {**healthy.THICK_MULTUS["/etc/cni/net.d/00-multus.conf"], "clusterNetwork": "/host/etc/cni/net.d/10-flannel.conflist"}
    multus = {**healthy.THICK_MULTUS, "/etc/cni/net.d/00-multus.conf": shim}
    root = write_tree(tmp_path / "flannel", {**files_of("kubeadm with flannel"), **multus, "/proc/sys/net/bridge/bridge-nf-call-iptables": "0\n"})
    assert [found["status"] for found in findings(root, "kernel.br_netfilter")] == ["fail"]

    root = write_tree(tmp_path / "calico", {**files_of("Multus's daemon over Calico"), **RHEL})
    assert [found["status"] for found in findings(root, "network.manager_interferes")] == ["warn"]
