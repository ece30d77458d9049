---
argument_specs:
  main:
    short_description: Prepare a node with the modules that have work on it
    description: See the README of the role.
    options:
      nodemend_proxy_password:
        description: The password of C(nodemend_proxy_username). It goes into a file that only root can read.
        no_log: true
        type: str
      # The variables that all roles share. `make docs` writes them.
      nodemend_hosts:
        description: The host pattern of a playbook. Give it with C(-e); in an inventory it is an error, and so is an empty value. By default,
          V(all).
        type: raw
      nodemend_serial:
        description: The batch sizes of a repair or rollback, after the canaries and the control-plane nodes. Give it with C(-e). By default,
          V(5,10).
        type: raw
      nodemend_fail_on:
        description: The findings that fail a node, after the report is written. Each level includes those before it. A node that could not
          be audited or repaired counts as V(fail). One of V(fail), V(warn), V(unknown), V(never). By default, V(fail).
        type: str
      nodemend_fail_on_new:
        description: With a baseline, only new findings fail the play. A node that could not be audited still does. By default, V(false).
        type: raw
      nodemend_report_dir:
        description: Where the reports go on the controller, in check mode too. A relative path starts at the working directory. By default,
          V(nodemend-report).
        type: path
      nodemend_baseline:
        description: An earlier C(report.json) on the controller, or its directory. The reports then mark what is new since, and list what
          is gone. One that does not exist yet is no error.
        type: path
      nodemend_reports:
        description: What the playbook C(nodemend.k8s.merge) joins. Each is a C(report.json), its directory, or a pattern with C(*).
        type: list
      nodemend_root:
        description: A snapshot to work on, in place of the live node. It is a directory that holds a node's files. Every path resolves inside
          it, nothing in it is executed, and no connection is made.
        type: path
      nodemend_cluster:
        description: The name of the node's cluster. Nodes are compared only within a cluster. By default, the fingerprint of its CA.
        type: str
      nodemend_checks:
        description: The ids or areas of the checks to run. By default, all. An unknown name is an error.
        type: list
      nodemend_skip:
        description: The ids or areas of checks to leave out.
        type: list
      nodemend_waivers:
        description: Findings to accept. A waived finding stays visible, fails nothing and is not repaired. Each has C(id) and C(reason),
          and optionally C(path) and C(until), its last day, such as V(2030-01-31).
        type: raw
      nodemend_site_checks:
        description: The site's own checks, as data. Each has an C(id) that starts with C(site.), a C(remedy), and one of C(file), C(sysctl),
          C(unit) and C(log). C(docs/site-checks.md) lists the keys. Their findings are reported and never repaired.
        type: raw
      nodemend_pod_cidrs:
        description: The cluster's pod ranges. By default they are discovered.
        type: list
      nodemend_service_cidrs:
        description: The cluster's service ranges. By default they are discovered.
        type: list
      nodemend_node_cidrs:
        description: The ranges that hold the nodes. By default, the attached networks of this node's address and of the API server.
        type: list
      nodemend_allow:
        description: The ids or areas whose consent repairs may run, or V(all).
        type: list
      nodemend_restart:
        description: When the module or the role C(nodemend.k8s.restart) performs a restart that a repair owes. Other modules only record
          it. V(auto) restarts only what stops no container. One of V(auto), V(always), V(never). By default, V(auto).
        type: str
      nodemend_airgap:
        description: Whether nothing can be downloaded again, so that images and package caches are kept. By default, true on a node with
          no default route.
        type: raw
      nodemend_prepare:
        description: Treat the host as a node even if it has not joined or has no kubelet, and set the values that are given even where the
          present ones work. By default true in C(kernel_config), C(container_runtime) and C(kubelet_config), and false elsewhere.
        type: raw
      nodemend_plan:
        description: The plan fingerprints of an approved audit, as a list or as a mapping from host name to fingerprint. A node whose plan
          is another one is refused. If the variable is set but empty, nothing is approved.
        type: raw
      nodemend_run_id:
        description: Names a repair, and selects what a rollback undoes. By default, a new id for each playbook run, and the latest run.
        type: str
      nodemend_strict:
        description: Fail if a failure remains in the module's area, or if it could not look. Otherwise each of those is a warning. What only
          waits for an owed restart, or is waived, does not count. The roles that report go by C(nodemend_fail_on) instead. By default, V(false).
        type: raw
      nodemend_etcd_endpoints:
        description: The URLs at which Calico reaches etcd. They decide where Calico's files disagree.
        type: list
      nodemend_etcd_ca_cert_file:
        description: The path on the node of the CA that signed etcd's certificate. By default it is found by reading the certificates.
        type: str
      nodemend_etcd_cert_file:
        description: The path on the node of Calico's client certificate for etcd. By default the one valid certificate is found.
        type: str
      nodemend_etcd_key_file:
        description: The path on the node of that certificate's key. By default the key that matches it is found.
        type: str
      nodemend_etcd_cert_dirs:
        description: More directories on the node in which to look for those three files.
        type: list
      nodemend_cni_config:
        description: The network config that the node should have, as a mapping or as JSON text. It is checked against the node's plugins
          before it is written, and compared by meaning.
        type: raw
      nodemend_cni_config_file:
        description: The file for C(nodemend_cni_config), as a name in the runtime's config directory or as an absolute path. By default,
          the file that holds a network of that name, or else C(10-NAME.conflist), or C(10-NAME.conf) for a single plugin.
        type: str
      nodemend_cni_archive:
        description: A tar archive of CNI plugins, as a path or an http or https URL. Only plugins that are needed are taken from it. It is
          read only for a node that needs one.
        type: str
      nodemend_cni_archive_checksum:
        description: The archive's checksum, as C(sha256:HEX) or C(sha512:HEX). Required with C(nodemend_cni_archive).
        type: str
      nodemend_cni_archive_from:
        description: Which machine has the archive's path, or downloads its URL. Use V(controller) in an air gap. One of V(node), V(controller).
          By default, V(node).
        type: str
      nodemend_min_free:
        description: The free space to keep on the kubelet's and the runtime's file systems, such as V(20%) or V(5Gi). By default, the kubelet's
          eviction thresholds. With it, the cleanup also works on a host that has no kubelet yet.
        type: str
      nodemend_removable_images:
        description: The only unused images that a cleanup may remove, as names or patterns such as V(registry.example.com/ci/*). It still
          needs consent. By default, any unused image, but none in an air gap.
        type: list
      nodemend_keep_images:
        description: Images that a cleanup never removes, as names or patterns. Pause images, pinned images and those of static pods are always
          kept.
        type: list
      nodemend_cleanup_list_limit:
        description: How many items of each kind a cleanup's diff lists by name and size; the rest are summed up. V(0) lists them all. By
          default, V(50).
        type: raw
      nodemend_registries:
        description: Registries with their CA, plain HTTP or mirrors. Each has the keys C(name), C(ca_file) or C(ca), C(plain_http), C(mirrors)
          and C(state), as the options of M(nodemend.k8s.registry) describe them. A repair applies an entry where that cures a pull. M(nodemend.k8s.registry)
          and the role C(prepare) apply them all.
        type: raw
      nodemend_node_ip:
        description: The address that this node advertises, or an IPv4 and an IPv6 address with a comma. By default, the one that faces the
          API server.
        type: str
      nodemend_resolv_conf:
        description: The resolver file for pods. By default, where the present one is missing or loops, the node's file that lists real servers.
        type: str
      nodemend_service_route_method:
        description: How a node with no route to the service range gets one. V(route) is a lasting route through the cluster's interface.
          V(bridge) is a Docker bridge network over the range, with its gateway off the API and DNS addresses. C(docker network prune) deletes
          it. One of V(route), V(bridge). By default, V(route).
        type: str
      nodemend_service_route_interface:
        description: The interface for the route to the service range. By default, the one that holds the node's address in the cluster.
        type: str
      nodemend_docker_bip:
        description: The address and prefix length, such as V(172.26.0.1/16), that an unused C(docker0) moves to when its range collides with
          another. By default, the first private range that nothing on the node uses.
        type: str
      nodemend_rke_client_address:
        description: The IP address that C(rke up) connects from. No range on the node may cover it.
        type: str
      nodemend_http_proxy:
        description: The proxy that the runtime and the kubelet should have for http URLs, without credentials. By default, it stays as it
          is. The roles that provision set it. An audit warns where it differs.
        type: str
      nodemend_https_proxy:
        description: The proxy that they should have for https URLs, in the same way as C(nodemend_http_proxy).
        type: str
      nodemend_proxy_username:
        description: The user at the proxy. With one, only the roles that provision can set the proxy, since only they get the password.
        type: str
      nodemend_no_proxy:
        description: The entries that no_proxy should have, beyond the cluster's own addresses and ranges, as a list or with commas.
        type: raw
      nodemend_rke_cluster_file:
        description: RKE's C(cluster.yml) on the controller. A relative path starts at the working directory. Its ranges, roles and C(prefix_path)
          feed the checks of the nodes. The roles and playbooks also audit, repair and roll back the file itself, once in a run, and report
          it under C(cluster).
        type: path
      nodemend_cordon:
        description: Cordon each node while it is changed, with the kubelet's own credentials. A node that was cordoned before stays so. By
          default, V(false).
        type: raw
      nodemend_drain:
        description: Also evict the node's pods first, except those of DaemonSets and static pods. Disruption budgets are respected. By default,
          V(false).
        type: raw
      nodemend_drain_force:
        description: Let a drain evict pods that have no controller or that keep data in an C(emptyDir). Without it such a node is refused.
          By default, V(false).
        type: raw
      nodemend_drain_timeout:
        description: The seconds that a drain may take. After that the node is uncordoned and left unchanged. By default, V(300).
        type: raw
      nodemend_gate_timeout:
        description: The seconds that a changed node has to be as healthy as it was, before the change is undone. By default, V(180).
        type: raw
      nodemend_turn_timeout:
        description: The seconds after its last task on a node for which a run keeps other runs away. A run that is known to be dead, because
          it ran on the same controller, holds nothing. By default, V(300).
        type: raw
      nodemend_probe:
        description: Whether the health gate has the runtime start a throwaway sandbox, before and after a change. By default, V(true).
        type: raw
      nodemend_retry_pods:
        description: Whether to have the kubelet try its stuck pods at once after a change. For that, each gets the annotation C(nodemend.k8s/retry)
          for a moment. By default, V(true).
        type: raw
      nodemend_quorum_check:
        description: Whether to refuse an etcd node that its cluster cannot spare, or whose cluster cannot be asked. By default, V(true).
        type: raw
      nodemend_cgroup_driver:
        description: The cgroup driver for the runtime and the kubelet. By default, where they differ, systemd on cgroup v2 and the kubelet's
          on cgroup v1. One of V(systemd), V(cgroupfs).
        type: str
      nodemend_sandbox_image:
        description: The pause image. By default, where the present one cannot be had, another that is on the node or in the cluster's private
          registry.
        type: str
      nodemend_pod:
        description: A pod to explain, as C(namespace/name) or as a name. The report leads with why it does not start, and a repair keeps
          to its node and waits for it to run.
        type: str
      nodemend_stuck_after:
        description: The seconds for which a pod may fail to start, or a node may be not Ready, before that is a finding. By default, V(30).
        type: raw
      nodemend_proof_timeout:
        description: The seconds for which the repair role waits for the stuck pods to run. V(0) looks once. By default, V(120).
        type: raw
