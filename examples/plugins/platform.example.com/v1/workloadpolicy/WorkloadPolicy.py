#!/usr/bin/env -S kustodian plugin run
"""Rejects a workload that lacks a required label, a pinned image or a memory limit."""

from collections.abc import Iterator, Sequence

from kustodian.sdk import Context, Resources, Validator, lookup

REQUIRES_SDK = "1.0"

POD_SPEC_PATHS = {
    "Pod": ("spec",),
    "CronJob": ("spec", "jobTemplate", "spec", "template", "spec"),
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "Job"), ("spec", "template", "spec")),
}


class WorkloadPolicy(Validator):
    required_labels: Sequence[str] = ()

    def validate(self, resources: Resources, context: Context) -> Iterator[Exception]:
        for resource in resources:
            if resource.kind not in POD_SPEC_PATHS:
                continue
            for label in self.required_labels:
                if label not in resource.labels:
                    yield resource.error(f"needs the label {label}")
            pod_spec = resource.get(*POD_SPEC_PATHS[resource.kind]) or {}
            for container in (pod_spec.get("initContainers") or []) + (pod_spec.get("containers") or []):
                name = container.get("name")
                if not is_pinned(container.get("image") or ""):
                    yield resource.error(f"container {name} needs an image with a version or a digest")
                if not lookup(container, ("resources", "limits", "memory")):
                    yield resource.error(f"container {name} needs resources.limits.memory")


def is_pinned(image: str) -> bool:
    return "@" in image or image.rpartition("/")[2].partition(":")[2] not in ("", "latest")
