"""Locates the Pod spec of the built-in workload kinds."""

from kustodian.kube.object_ref import JOB, POD, GroupKind

_TEMPLATE_SPEC_PATH = ("spec", "template", "spec")
POD_SPEC_PATHS: dict[GroupKind, tuple[str, ...]] = {
    POD: ("spec",),
    JOB: _TEMPLATE_SPEC_PATH,
    ("", "PodTemplate"): _TEMPLATE_SPEC_PATH[1:],
    ("", "ReplicationController"): _TEMPLATE_SPEC_PATH,
    ("batch", "CronJob"): ("spec", "jobTemplate", *_TEMPLATE_SPEC_PATH),
    **{
        ("apps", kind): _TEMPLATE_SPEC_PATH
        for kind in ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")
    },
}
