"""containerd's configuration, with its imports applied."""

from __future__ import annotations

import contextlib
import posixpath
import re

from ..._errors import CannotTell, NeedsLiveNode
from ..._formats import flags
from ..._formats.text import as_list, dig
from ..._probes.cri import containerd_plugins, runtime_version
from ..._probes.programs import containerd_version
from ..node import Node, fact, read_toml
from ..system.operating_system import os_name
from ..system.packages import package_version
from ..system.processes import runs
from ..systemd.environment import command_line, variables
from .containerd_model import CRI_TABLES, IMAGES_TABLE, ContainerdConfig, Layer, Reader, reader_of
from .runtime import daemon_flags, endpoint, foreign_pid, is_same_socket, own_containerd, runtime

DEFAULT_PATH = "/etc/containerd/config.toml"
_FLATCAR_PATH = "/usr/share/containerd/config.toml"
_PACKAGES = ("containerd.io", "containerd", "moby-containerd")


def config_path(node: Node) -> str:
    if own := own_containerd(node):
        return own.config
    if foreign_pid(node, "containerd") or command_line(node, "containerd"):
        return flags.last(daemon_flags(node, "containerd"), "config", "c") or DEFAULT_PATH
    if os_name(node) == "flatcar":
        return variables(node, "containerd").get("CONTAINERD_CONFIG", _FLATCAR_PATH)
    return DEFAULT_PATH


def program(node: Node) -> str:
    if own := own_containerd(node):
        return own.program
    if pid := foreign_pid(node, "containerd"):
        return f"/proc/{pid}/exe"
    argv = command_line(node, "containerd")
    return argv[0] if argv and posixpath.basename(argv[0]) == "containerd" else "containerd"


def _reported(node: Node) -> str:
    """The version that the kubelet's runtime gives, where it is a process of the present binary."""
    found = runtime(node)
    server = found.server if found else None
    if server is None or not server.shares_files:
        return ""
    with contextlib.suppress(CannotTell):  # then the binary is asked
        if runs(node, server.pid, program(node)):
            return runtime_version(node.host, socket=endpoint(node))
    return ""


@fact
def release(node: Node) -> tuple[int, ...] | None:
    """By the binary, or on a tree of files by its package. None where neither tells."""
    try:
        banner = containerd_version(
            node.host, program=program(node), reported=lambda: _reported(node)
        )
    except CannotTell:
        is_packaged = program(node) in ("containerd", "/usr/bin/containerd")
        banner = (package_version(node, *_PACKAGES) or "") if is_packaged else ""
    found = re.search(r"(?:^|[ :])v?(\d+)\.(\d+)\.(\d+)", banner)
    return tuple(map(int, found.groups())) if found else None


def imports(layer: Layer) -> list[str]:
    """Absolute paths and patterns."""
    directory = posixpath.dirname(layer.path)
    stated = map(str, as_list(layer.data.get("imports")))
    return [posixpath.normpath(posixpath.join(directory, item)) for item in stated]


def _layers(node: Node, path: str) -> list[Layer]:
    main = read_toml(node, path)
    layers = [] if main is None else [Layer(path, main)]
    for importer in layers:  # it grows as imports are found
        for pattern in imports(importer):
            known = {layer.path for layer in layers}
            found = [other for other in node.host.glob(pattern) if other not in known]
            layers += [Layer(other, read_toml(node, other) or {}) for other in found]
    return layers


def _reader(node: Node, layers: list[Layer]) -> Reader:
    """Where the release is not known, it is the oldest that the files can be meant for."""
    if not layers:
        return Reader.WHOLE_TABLES
    names = {name for layer in layers for name in layer.plugins}
    has_new_tables = bool(names & {CRI_TABLES[3], IMAGES_TABLE})
    if len(layers) == 1 and layers[0].version == 2 and not has_new_tables:
        return Reader.WHOLE_TABLES  # every release reads that alike, which spares asking
    least = {3: (2, 0), 4: (2, 3)}.get(layers[0].version, (1, 0))
    if has_new_tables:
        least = max(least, (2, 0))
    return reader_of(release(node) or least)


@fact
def config(node: Node) -> ContainerdConfig:
    path = config_path(node)
    layers = _layers(node, path)
    return ContainerdConfig(path, tuple(layers), _reader(node, layers))


def socket_path(node: Node) -> str:
    data = config(node).data
    by_flag = flags.last(daemon_flags(node, "containerd"), "address", "a")
    in_version_4 = dig(data, "plugins", "io.containerd.server.v1.grpc", "address")
    in_file = in_version_4 or dig(data, "grpc", "address")
    return str(by_flag or in_file or "/run/containerd/containerd.sock")


def serves_kubelet(node: Node) -> bool:
    """Whether the files that we read are those of the containerd behind the kubelet's endpoint."""
    found = runtime(node)
    if found and found.server:
        return found.server.shares_files
    named = endpoint(node)
    return not named or is_same_socket(node, named, socket_path(node))


def cri_plugin_errors(node: Node) -> dict[str, str]:
    """Each CRI plugin of the running containerd, with its error or none. Empty if CRI is off."""
    ids = (*CRI_TABLES.values(), IMAGES_TABLE)
    return containerd_plugins(node.host, socket=socket_path(node), ids=ids)


def unknown_release(node: Node) -> CannotTell:
    """For a check that needs the release where `release` has none."""
    if node.host.live:
        return CannotTell(f"{program(node)} --version does not tell its release")
    return NeedsLiveNode("containerd's version")
