"""The CRI's methods and messages, named as in its api.proto. v1 and v1alpha2 number them alike.

Only the fields in use are declared.
"""

from __future__ import annotations

from typing import Generic, TypeVar

from .protobuf import Flag, Message, Nested, Number, Repeated, Text, TextMap, Texts

Response = TypeVar("Response", bound=Message)

SANDBOX_READY = 0
CONTAINER_STATES = {0: "created", 1: "running", 2: "exited"}
NAMESPACE_OF_POD, NAMESPACE_OF_NODE = 0, 2
CGROUP_DRIVERS = {0: "systemd", 1: "cgroupfs"}


class Method(Generic[Response]):
    def __init__(self, path: str, response: type[Response]) -> None:
        self.path = path
        self.response = response


class VersionResponse(Message):
    runtime_version = Text(3)


class StatusRequest(Message):
    verbose = Flag(1)


class RuntimeCondition(Message):
    type = Text(1)
    status = Flag(2)
    reason = Text(3)
    message_text = Text(4)


class RuntimeStatus(Message):
    conditions = Repeated(1, RuntimeCondition)


class StatusResponse(Message):
    status = Nested(1, RuntimeStatus)
    info = TextMap(2)


class PodSandboxMetadata(Message):
    name = Text(1)
    uid = Text(2)
    namespace = Text(3)


class PodSandbox(Message):
    id = Text(1)
    metadata = Nested(2, PodSandboxMetadata)
    state = Number(3)
    created_at = Number(4)  # nanoseconds
    labels = TextMap(5)


class ListPodSandboxResponse(Message):
    items = Repeated(1, PodSandbox)


class PodSandboxId(Message):
    """The answer of RunPodSandbox, and the request of StopPodSandbox and RemovePodSandbox."""

    pod_sandbox_id = Text(1)


class DNSConfig(Message):
    servers = Texts(1)


class NamespaceOption(Message):
    network = Number(1)
    pid = Number(2)


class LinuxSandboxSecurityContext(Message):
    namespace_options = Nested(1, NamespaceOption)


class LinuxPodSandboxConfig(Message):
    cgroup_parent = Text(1)
    security_context = Nested(2, LinuxSandboxSecurityContext)


class PodSandboxConfig(Message):
    metadata = Nested(1, PodSandboxMetadata)
    hostname = Text(2)
    log_directory = Text(3)
    dns_config = Nested(4, DNSConfig)
    labels = TextMap(6)
    linux = Nested(8, LinuxPodSandboxConfig)


class RunPodSandboxRequest(Message):
    config = Nested(1, PodSandboxConfig)


class PodSandboxStatusRequest(Message):
    pod_sandbox_id = Text(1)
    verbose = Flag(2)


class PodSandboxStatusResponse(Message):
    info = TextMap(2)


class LinuxRuntimeConfiguration(Message):
    cgroup_driver = Number(1)


class RuntimeConfigResponse(Message):
    linux = Nested(1, LinuxRuntimeConfiguration)


class ImageSpec(Message):
    image = Text(1)
    image_ref = Text(20)


class Image(Message):
    id = Text(1)
    repo_tags = Texts(2)
    repo_digests = Texts(3)
    size = Number(4)
    pinned = Flag(8)


class ListImagesResponse(Message):
    images = Repeated(1, Image)


class ContainerMetadata(Message):
    name = Text(1)
    attempt = Number(2)


class Container(Message):
    id = Text(1)
    pod_sandbox_id = Text(2)
    metadata = Nested(3, ContainerMetadata)
    image = Nested(4, ImageSpec)
    image_ref = Text(5)
    state = Number(6)
    created_at = Number(7)  # nanoseconds
    labels = TextMap(8)
    image_id = Text(10)


class ListContainersResponse(Message):
    containers = Repeated(1, Container)


class ContainerId(Message):
    """The request of ContainerStatus and RemoveContainer."""

    container_id = Text(1)


class StopContainerRequest(Message):
    container_id = Text(1)
    timeout = Number(2)  # seconds, after which it is killed


class RemoveImageRequest(Message):
    image = Nested(1, ImageSpec)


class Mount(Message):
    image = Nested(9, ImageSpec)


class ContainerStatus(Message):
    mounts = Repeated(14, Mount)


class ContainerStatusResponse(Message):
    status = Nested(1, ContainerStatus)


class UInt64Value(Message):
    value = Number(1)


class FilesystemUsage(Message):
    used_bytes = Nested(3, UInt64Value)
    inodes_used = Nested(4, UInt64Value)


class ContainerAttributes(Message):
    id = Text(1)


class ContainerStats(Message):
    attributes = Nested(1, ContainerAttributes)
    writable_layer = Nested(4, FilesystemUsage)


class ListContainerStatsResponse(Message):
    stats = Repeated(1, ContainerStats)


VERSION = Method("RuntimeService/Version", VersionResponse)
STATUS = Method("RuntimeService/Status", StatusResponse)
LIST_POD_SANDBOX = Method("RuntimeService/ListPodSandbox", ListPodSandboxResponse)
RUNTIME_CONFIG = Method("RuntimeService/RuntimeConfig", RuntimeConfigResponse)
RUN_POD_SANDBOX = Method("RuntimeService/RunPodSandbox", PodSandboxId)
POD_SANDBOX_STATUS = Method("RuntimeService/PodSandboxStatus", PodSandboxStatusResponse)
REMOVE_POD_SANDBOX = Method("RuntimeService/RemovePodSandbox", Message)
STOP_POD_SANDBOX = Method("RuntimeService/StopPodSandbox", Message)
LIST_CONTAINERS = Method("RuntimeService/ListContainers", ListContainersResponse)
LIST_IMAGES = Method("ImageService/ListImages", ListImagesResponse)
CONTAINER_STATUS = Method("RuntimeService/ContainerStatus", ContainerStatusResponse)
LIST_CONTAINER_STATS = Method("RuntimeService/ListContainerStats", ListContainerStatsResponse)
STOP_CONTAINER = Method("RuntimeService/StopContainer", Message)
REMOVE_CONTAINER = Method("RuntimeService/RemoveContainer", Message)
REMOVE_IMAGE = Method("ImageService/RemoveImage", Message)
