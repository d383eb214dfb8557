"""Decides whether a rollout is a Helm install or upgrade, and selects the hooks of that event."""

from collections.abc import Collection
from dataclasses import replace

from kustodian.api.inventory import InventoryRecord, Revision
from kustodian.delivery.model.desired import DesiredObject, DesiredState
from kustodian.delivery.model.directives import POST_HOOK_PHASE, PRE_HOOK_PHASE
from kustodian.kube.object_ref import ObjectRef

INSTALL, UPGRADE, ADOPTION, ROLLBACK, REFRESH = "install", "upgrade", "adoption", "rollback", "refresh"
_WORKLOAD_KINDS = {("apps", kind) for kind in ("DaemonSet", "Deployment", "StatefulSet")}


def get_hook_event(revision: Revision, record: InventoryRecord, *, is_installed: bool) -> str | None:
    """Return the event of rolling out `revision` after `record`. `is_installed` is from `has_release`.

    It is None for the revision of an earlier release, which applied the hooks of both events.
    """
    if not (current := record.current_revision):
        return ADOPTION if is_installed else INSTALL
    has_same_objects = current.objects_digest == revision.objects_digest
    if current.inputs_digest == revision.inputs_digest:
        # A changed API list renders a finished rollout again, which gives a random hook name a new value.
        is_refresh = not has_same_objects and record.hook_event and record.healthy_revision == current
        return REFRESH if is_refresh else record.hook_event
    if record.rollback:
        return ROLLBACK
    if has_same_objects:
        return record.hook_event
    # A commit that repairs a failed install still needs the install hooks.
    return INSTALL if record.hook_event == INSTALL and not record.healthy_revision else UPGRADE


def has_release(desired: DesiredState, live_refs: Collection[ObjectRef]) -> bool:
    """Return whether `live_refs`, the objects of `desired` that exist, show that it is installed.

    A Secret or a volume may precede an install, so only the workloads count, if there are any.
    """
    refs = [ref for ref, item in desired.objects.items() if ref.namespace and not item.directives.is_hook]
    return any(ref in live_refs for ref in [ref for ref in refs if ref.group_kind in _WORKLOAD_KINDS] or refs)


def list_helm_hooks(desired: DesiredState) -> list[DesiredObject]:
    """Return the objects of `desired` that are applied only on an install, an upgrade, or both."""
    return [item for item in desired.objects.values() if item.directives.helm_hooks]


def select_hooks(desired: DesiredState, event: str | None) -> DesiredState:
    """Return `desired` with each Helm hook in its phase of `event`, or inactive if it has none.

    An inactive hook stays in the desired state, so that it is not pruned.
    """
    if event is None or not (hooks := list_helm_hooks(desired)):
        return desired
    return replace(desired, objects=desired.objects | {hook.ref: _bind_hook(hook, event) for hook in hooks})


def _bind_hook(hook: DesiredObject, event: str) -> DesiredObject:
    names = hook.directives.helm_hooks
    is_pre_hook = f"pre-{event}" in names
    if event in (INSTALL, UPGRADE) and (is_pre_hook or f"post-{event}" in names):
        phase = PRE_HOOK_PHASE if is_pre_hook else POST_HOOK_PHASE
        return replace(hook, directives=replace(hook.directives, phase=phase))
    reason = f"it is a {','.join(names)} hook, which this {event} does not run"
    return replace(hook, directives=replace(hook.directives, inactive_reason=reason))
