"""Deletes stale objects by UID, in reverse apply order."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby

from kustodian.concurrency.tasks import run_concurrently
from kustodian.delivery.clients.target import TargetClient
from kustodian.delivery.model.api_failure import ApiFailure
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.model.order import Stage, get_stage
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.errors import ApiError
from kustodian.kube.object_ref import BUILD, RBAC_GROUP, GroupKind, ObjectRef


@dataclass
class PruneResult:
    """The outcome of one call of `prune_objects`."""

    requested_refs: list[ObjectRef] = field(default_factory=list)
    """The objects for which a delete request succeeded."""
    removed_refs: list[ObjectRef] = field(default_factory=list)
    """Those of `requested_refs` that no longer exist. The others are terminating."""
    failures: dict[ObjectRef, ApiFailure] = field(default_factory=dict)


async def prune_objects(
    target: TargetClient,
    deletions: Mapping[ObjectRef, LiveMetadata],
    resources: Mapping[GroupKind, ApiResource],
    *,
    wait_for_finalizers: bool,
) -> PruneResult:
    """Delete `deletions` a stage at a time, and stop after a stage in which a precondition failed.

    With `wait_for_finalizers`, also stop before a workload while a custom resource is terminating: the
    workload may be the controller that removes its finalizer.
    """
    result = PruneResult()
    terminating_refs = {ref for ref, live in deletions.items() if live.is_deleting}

    async def delete_object(ref: ObjectRef) -> None:
        resource, live = resources[ref.group_kind], deletions[ref]
        try:
            # The resourceVersion precondition protects an object with an unobserved directive or owner.
            response = await target.client.delete(
                resource, ref.namespace, ref.name, uid=live.uid, resource_version=live.resource_version
            )
        except ApiError as error:
            result.failures[ref] = await target.classify_error(error, resource, ref)
            return
        result.requested_refs.append(ref)
        if response and "deletionTimestamp" in response.get("metadata", ()):
            target.metadata_reader.record_response(ref, response["metadata"])
            terminating_refs.add(ref)
        else:
            target.metadata_reader.record_response(ref, None)
            result.removed_refs.append(ref)

    sort_keys = {ref: _get_sort_key(ref, live) for ref, live in deletions.items() if not live.is_deleting}
    for _, group in groupby(
        sorted(sort_keys, key=sort_keys.__getitem__, reverse=True), sort_keys.__getitem__
    ):
        refs = list(group)
        # A terminating child build needs its ServiceAccount, which may depend on objects of any kind.
        may_be_needed = any(ref.group == "apps" for ref in refs) or any(
            ref.group_kind == BUILD for ref in terminating_refs
        )
        if wait_for_finalizers and may_be_needed and any(ref.is_custom for ref in terminating_refs):
            break
        await run_concurrently(refs, delete_object)
        if any(failure.is_conflict for failure in result.failures.values()):
            break
    return result


def _get_sort_key(ref: ObjectRef, live: LiveMetadata) -> tuple[bool, Stage]:
    """Return a key, highest deleted first. RBAC objects are last, because they may permit the deletions."""
    return ref.group != RBAC_GROUP, get_stage(ref, live.directives)
