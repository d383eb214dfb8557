"""The order in which objects are applied. Pruning uses the reverse order."""

from enum import IntEnum
from typing import NamedTuple

from kustodian.delivery.model.directives import PRE_HOOK_PHASE, ObjectDirectives
from kustodian.kube.object_ref import (
    ADMISSION_GROUP,
    API_SERVICE,
    CRD,
    NAMESPACE,
    PERSISTENT_VOLUME,
    PERSISTENT_VOLUME_CLAIM,
    RBAC_GROUP,
    SECRET,
    SERVICE,
    SERVICE_ACCOUNT,
    GroupKind,
    ObjectRef,
)


class Wave(NamedTuple):
    """A group of objects that is applied once all earlier waves are healthy."""

    phase: int
    number: int


DEFINITIONS_WAVE = Wave(PRE_HOOK_PHASE - 1, 0)
"""The default wave of CRDs and Namespaces, on which even the earliest hook may depend."""


class KindPriority(IntEnum):
    """The apply order within a wave.

    There is no health check between priorities: a webhook server may not become healthy until its
    configuration exists.
    """

    DEFINITION = 0
    PREREQUISITE = 1
    CONFIGURATION = 2
    WORKLOAD = 3
    CUSTOM = 4
    API_EXTENSION = 5


class Stage(NamedTuple):
    """The sort key of an object. Objects of the same stage are applied concurrently."""

    wave: Wave
    priority: KindPriority


_KINDS_BY_PRIORITY: dict[KindPriority, tuple[GroupKind, ...]] = {
    KindPriority.DEFINITION: (CRD, NAMESPACE),
    KindPriority.PREREQUISITE: (
        SERVICE_ACCOUNT,
        PERSISTENT_VOLUME,
        (RBAC_GROUP, "ClusterRole"),
        (RBAC_GROUP, "Role"),
        ("", "LimitRange"),
        ("", "ResourceQuota"),
        ("networking.k8s.io", "IngressClass"),
        ("networking.k8s.io", "ServiceCIDR"),
        ("node.k8s.io", "RuntimeClass"),
        ("resource.k8s.io", "DeviceClass"),
        ("scheduling.k8s.io", "PriorityClass"),
        ("storage.k8s.io", "CSIDriver"),
        ("storage.k8s.io", "StorageClass"),
        ("storage.k8s.io", "VolumeAttributesClass"),
    ),
    KindPriority.CONFIGURATION: (
        PERSISTENT_VOLUME_CLAIM,
        SECRET,
        SERVICE,
        ("", "ConfigMap"),
        ("", "Endpoints"),
        ("certificates.k8s.io", "ClusterTrustBundle"),
        ("discovery.k8s.io", "EndpointSlice"),
        ("networking.k8s.io", "NetworkPolicy"),
        ("resource.k8s.io", "ResourceClaim"),
        ("resource.k8s.io", "ResourceClaimTemplate"),
        (RBAC_GROUP, "ClusterRoleBinding"),
        (RBAC_GROUP, "RoleBinding"),
    ),
}
_PRIORITY_BY_KIND = {kind: priority for priority, kinds in _KINDS_BY_PRIORITY.items() for kind in kinds}


def get_kind_priority(ref: ObjectRef) -> KindPriority:
    """Return the priority of the kind of `ref`."""
    if ref.group == ADMISSION_GROUP or ref.group_kind == API_SERVICE:
        return KindPriority.API_EXTENSION
    default = KindPriority.CUSTOM if ref.is_custom else KindPriority.WORKLOAD
    return _PRIORITY_BY_KIND.get(ref.group_kind, default)


def get_wave(ref: ObjectRef, directives: ObjectDirectives) -> Wave:
    """Return the wave of the object `ref` that has `directives`."""
    if directives.wave is None and not directives.is_hook and ref.group_kind in (CRD, NAMESPACE):
        return DEFINITIONS_WAVE
    return Wave(directives.phase, directives.wave or 0)


def get_stage(ref: ObjectRef, directives: ObjectDirectives) -> Stage:
    """Return the stage of the object `ref` that has `directives`."""
    return Stage(get_wave(ref, directives), get_kind_priority(ref))
