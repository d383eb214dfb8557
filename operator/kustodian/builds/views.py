"""JSON views of builds. Their keys are the public format of `-o json`."""

from collections.abc import Sequence

from kustodian.api.build import KustomizeBuild
from kustodian.api.names import NamespacedName
from kustodian.api.readiness import BuildPhase, summarize_build
from kustodian.builds.object_status import ObjectStatus
from kustodian.kube.object_ref import ObjectRef
from kustodian.manifest.values import JsonObject
from kustodian.source.reference import strip_credentials


def serialize_build_key(key: NamespacedName) -> JsonObject:
    """Return the JSON fields that identify the build `key`."""
    return {"namespace": key.namespace, "name": key.name}


def serialize_object_ref(ref: ObjectRef) -> JsonObject:
    """Return the JSON fields that identify the object `ref`."""
    return {"group": ref.group, "kind": ref.kind, "namespace": ref.namespace, "name": ref.name}


def serialize_build_summary(build: KustomizeBuild) -> JsonObject:
    """Return the readiness, source and status of `build`."""
    summary, source = summarize_build(build), build.spec.source
    return serialize_build_key(build.key) | {
        "ready": summary.phase is BuildPhase.READY,
        "reason": summary.reason,
        "message": summary.message,
        "suspended": build.spec.suspend,
        "url": strip_credentials(source.url),
        "path": source.path,
        "commit": source.commit,
        "status": build.status.to_api_dict(),
    }


def serialize_build_details(build: KustomizeBuild, objects: Sequence[ObjectStatus]) -> JsonObject:
    """Return the summary of `build` together with the state of each of its `objects`."""
    items = [
        serialize_object_ref(status.ref)
        | {"state": status.state, "message": status.message, "drifted": status.drift is not None}
        for status in objects
    ]
    return serialize_build_summary(build) | {"objects": items}
