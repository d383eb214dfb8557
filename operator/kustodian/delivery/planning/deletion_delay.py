"""Decides which approved deletions must wait, because a Pod needs the object or may need it.

A ConfigMap or Secret always waits while it is referenced. Other objects wait only for an unfinished rollout.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from kustodian.delivery.model.plan import Plan
from kustodian.delivery.model.pod_references import CONFIG_MAP
from kustodian.kube.object_ref import (
    ADMISSION_GROUP,
    RBAC_GROUP,
    SECRET,
    SERVICE_ACCOUNT,
    ObjectRef,
)
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject

CONFIGURATION_KINDS = (CONFIG_MAP, SECRET)
BINDING_KINDS = ((RBAC_GROUP, "RoleBinding"), (RBAC_GROUP, "ClusterRoleBinding"))
NETWORK_POLICY = ("networking.k8s.io", "NetworkPolicy")
ROLLOUT_REASON = "the old Pods may need it until the rollout is healthy"

_ROLE_KINDS = ((RBAC_GROUP, "Role"), (RBAC_GROUP, "ClusterRole"))
# No running Pod depends on an object of these kinds, and most of them can keep a rollout from recovering.
_UNNEEDED_KINDS = (
    ("", "LimitRange"),
    ("", "ResourceQuota"),
    ("autoscaling", "HorizontalPodAutoscaler"),
    ("batch", "CronJob"),
    ("policy", "PodDisruptionBudget"),
)


@dataclass(frozen=True)
class Usage:
    """The live state that shows whether the objects to delete are still needed."""

    users: Mapping[ObjectRef, str] = field(default_factory=dict)
    """The objects that a Pod or a workload references, each with a description of one such user."""
    documents: Mapping[ObjectRef, JsonObject] = field(default_factory=dict)
    """The content of the bindings and NetworkPolicies to delete."""


def is_admission_restriction(ref: ObjectRef) -> bool:
    """Return whether `ref` can reject a write, and is named in the error when it does."""
    return ref.group_kind == ("", "ResourceQuota") or (
        ref.group == ADMISSION_GROUP and ref.kind.startswith("ValidatingAdmissionPolicy")
    )


def select_rollout_delays(plan: Plan, *, may_roll_back: bool) -> set[ObjectRef]:
    """Return the deletions of `plan` that wait for its unfinished rollout, whatever their usage is.

    If the build `may_roll_back`, it may need its previous configuration again.
    """
    unapplied_kinds = {
        ref.group_kind for ref in (*(step.ref for step in plan.rollout_steps), *plan.nonblocking_failures)
    }
    # The controller of a custom resource may need objects that no Pod spec names.
    has_unknown_users = unapplied_kinds or may_roll_back or any(ref.is_custom for ref in plan.unhealthy)

    def must_wait(ref: ObjectRef) -> bool:
        kind = ref.group_kind
        if kind in (*CONFIGURATION_KINDS, SERVICE_ACCOUNT):
            return bool(has_unknown_users)
        if ref.group == RBAC_GROUP:
            return False
        if ref.group == ADMISSION_GROUP or kind in (*_UNNEEDED_KINDS, NETWORK_POLICY):
            # An unapplied object of the same kind may be its replacement.
            return kind in unapplied_kinds
        return True

    return set(filter(must_wait, plan.deletions))


def find_usage_delays(
    refs: Collection[ObjectRef], usage: Usage, deployer: ObjectRef, *, is_rolling_out: bool
) -> dict[ObjectRef, str]:
    """Return those of `refs` that must wait because of `usage`, each with the reason.

    While the build `is_rolling_out`, the permissions of its Pods and of `deployer`, its ServiceAccount, stay.
    """
    delays = {}
    for ref in refs:
        kind = ref.group_kind
        if ref in usage.users and (
            kind in CONFIGURATION_KINDS or (is_rolling_out and kind == SERVICE_ACCOUNT)
        ):
            delays[ref] = f"{usage.users[ref]} still references it"
        elif is_rolling_out and (ref == deployer or _is_granting_access(ref, usage, deployer)):
            delays[ref] = ROLLOUT_REASON
    needed_roles = {
        _get_role_ref(ref, usage.documents[ref]) for ref in delays if ref.group_kind in BINDING_KINDS
    }
    return delays | {
        ref: ROLLOUT_REASON for ref in refs if ref.group_kind in _ROLE_KINDS and ref in needed_roles
    }


def get_bound_service_accounts(ref: ObjectRef, binding: JsonObject) -> list[ObjectRef]:
    """Return the ServiceAccounts among the subjects of `binding`, which is the object `ref`."""
    return [
        ObjectRef(*SERVICE_ACCOUNT, subject.get("namespace") or ref.namespace, subject["name"])
        for subject in binding.get("subjects") or ()
        if subject["kind"] == SERVICE_ACCOUNT[1]
    ]


def _is_granting_access(ref: ObjectRef, usage: Usage, deployer: ObjectRef) -> bool:
    """Return whether `ref` is a binding or a NetworkPolicy that allows a Pod or `deployer` something."""
    if not (document := usage.documents.get(ref)):
        return False
    if ref.group_kind == NETWORK_POLICY:
        return any(lookup(document, ("spec", direction)) for direction in ("ingress", "egress"))
    return any(
        account == deployer or account in usage.users for account in get_bound_service_accounts(ref, document)
    ) or any(
        subject["name"].startswith("system:serviceaccount") for subject in document.get("subjects") or ()
    )


def _get_role_ref(ref: ObjectRef, binding: JsonObject) -> ObjectRef:
    role = binding["roleRef"]
    return ObjectRef(RBAC_GROUP, role["kind"], ref.namespace if role["kind"] == "Role" else "", role["name"])
