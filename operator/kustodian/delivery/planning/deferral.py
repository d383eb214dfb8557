"""Distinguishes dry-run failures that another write of the same commit may resolve from permanent ones.

A step with the former is deferred, and validated again after that write. The latter blocks the whole commit.
The rules are conservative, because a wrong deferral would let part of an invalid commit be applied.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from kustodian.delivery.model.api_failure import ApiFailure
from kustodian.delivery.model.desired import DesiredObject, DesiredState
from kustodian.delivery.model.observation import Observation
from kustodian.delivery.model.order import DEFINITIONS_WAVE, KindPriority, get_kind_priority
from kustodian.delivery.model.paths import get_node_ports
from kustodian.delivery.model.plan import ApplyStep, Plan
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.delivery.planning.deletion_delay import BINDING_KINDS, is_admission_restriction
from kustodian.kube.object_ref import (
    ADMISSION_GROUP,
    API_SERVICE,
    NAMESPACE,
    SERVICE,
    GroupKind,
    ObjectRef,
)
from kustodian.manifest.paths import lookup

_NOT_FOUND_PATTERN = re.compile(r"not found|n[o']t exist|was found|no such", re.IGNORECASE)
_OBJECT_NAME_PATTERN = re.compile(r"[a-z0-9](?:[-.:a-z0-9]*[a-z0-9])?")
_RESTRICTION_PATTERN = re.compile(
    r"(?:(?:exceeded|failed) quota: |(?:ValidatingAdmissionPolicy|with binding) ')([-.a-z0-9]+)"
)
_LIMIT_KINDS = (("", "LimitRange"), ("", "ResourceQuota"))


def classify_failures(
    plan: Plan,
    policy: DeliveryPolicy,
    desired: DesiredState,
    observation: Observation,
    recent_writes: Collection[DesiredObject],
    recent_deletions: Collection[ObjectRef],
) -> Plan:
    """Return `plan` with each failed step either deferred or moved from its steps to its failures.

    Other steps, `recent_writes` and objects that are not healthy yet may resolve a failure. So may the
    deletion of a quota or an admission policy, by `plan` or among `recent_deletions`.
    """
    failed = [(step, step.dry_run.failure) for step in plan.steps if step.dry_run.failure]
    if not failed:
        return plan
    steps = [step for step in plan.steps if not step.dry_run.failure]
    # Only an update of an existing Service can free a node port.
    pending = [step.desired for step in steps if step.dry_run.live or step.ref.group_kind != SERVICE]
    pending += [*recent_writes, *(desired.objects[ref] for ref in plan.unhealthy)]
    # A deferred object may be a prerequisite itself: a Pod may need a ServiceAccount in a new Namespace.
    while failed:
        writes = _PendingWrites(pending, policy.service_account_name)
        deferred = {step.ref: step for step, failure in failed if writes.may_resolve(step.desired, failure)}
        if not deferred:
            break
        steps += deferred.values()
        pending += [step.desired for step in deferred.values()]
        failed = [(step, failure) for step, failure in failed if step.ref not in deferred]
    blocking: dict[ObjectRef, ApiFailure] = {}
    nonblocking = dict(plan.nonblocking_failures)
    stale_objects = _StaleObjects(plan.deletions, observation)
    restrictions = _find_removed_restrictions(plan, recent_deletions)
    for step, failure in failed:
        if not step.is_drift_correction and not restrictions.isdisjoint(
            _RESTRICTION_PATTERN.findall(failure.message)
        ):
            steps.append(step)
            continue
        if stale_ref := stale_objects.find_conflict(step, failure):
            failure = failure.append_hint(
                f"it conflicts with {stale_ref}, which is pruned only after the rollout: "
                "remove that object in a separate commit"
            )
        (nonblocking if step.is_drift_correction or failure.is_unreachable else blocking)[step.ref] = failure
    return replace(plan, steps=steps, blocking_failures=blocking, nonblocking_failures=nonblocking)


def _find_removed_restrictions(plan: Plan, recent_deletions: Collection[ObjectRef]) -> set[str]:
    """Return the names of the deleted quotas and admission policies that `plan` does not replace."""
    written_kinds = {step.ref.group_kind for step in plan.rollout_steps}
    refs = filter(is_admission_restriction, (*plan.deletions, *recent_deletions))
    return {ref.name for ref in refs if ref.group_kind not in written_kinds}


def may_resolve_in_earlier_wave(failure: ApiFailure) -> bool:
    """Return whether any earlier wave may resolve `failure`, as by installing a CRD or a webhook server."""
    return not (failure.is_invalid or failure.is_forbidden or failure.is_transient)


class _PendingWrites:
    """An index of `items`, the objects that are about to be written or have not taken effect yet."""

    def __init__(self, items: Iterable[DesiredObject], service_account_name: str) -> None:
        self._service_account_name = service_account_name
        self._crds: dict[GroupKind, list[DesiredObject]] = defaultdict(list)
        self._by_name: dict[str, list[DesiredObject]] = defaultdict(list)
        self._by_kind: dict[GroupKind, list[DesiredObject]] = defaultdict(list)
        self._limits: dict[str, list[DesiredObject]] = defaultdict(list)
        waves = set()
        for item in items:
            self._by_name[item.ref.name].append(item)
            self._by_kind[item.ref.group_kind].append(item)
            if item.ref.group_kind in _LIMIT_KINDS:
                self._limits[item.ref.namespace].append(item)
            if item.defined_kind:
                self._crds[item.defined_kind].append(item)
            waves.add(item.wave)
        self._earliest_wave = min(waves - {DEFINITIONS_WAVE}, default=None)

    def may_resolve(self, item: DesiredObject, failure: ApiFailure) -> bool:
        """Return whether a pending write of the same or an earlier wave may resolve `failure` of `item`."""
        if failure.is_transient:
            return False
        has_earlier_wave = self._earliest_wave is not None and self._earliest_wave < item.wave
        if has_earlier_wave and may_resolve_in_earlier_wave(failure):
            return True
        return any(
            other.ref != item.ref and other.wave <= item.wave
            for other in self._find_prerequisites(item, failure)
        )

    def _find_prerequisites(self, item: DesiredObject, failure: ApiFailure) -> Iterator[DesiredObject]:
        """Yield the pending objects whose absence or old content may cause the `failure` of `item`."""
        ref = item.ref
        yield from self._crds[ref.group_kind]
        if failure.is_unknown_kind:
            yield from (
                api for api in self._by_kind[API_SERVICE] if api.ref.name.partition(".")[2] == ref.group
            )
        elif failure.is_invalid:
            webhooks = self._by_kind[ADMISSION_GROUP, "MutatingWebhookConfiguration"]
            yield from (webhook for webhook in webhooks if webhook.wave < item.wave)
        elif failure.is_forbidden:
            yield from self._own_bindings
        elif failure.is_already_allocated:
            yield from self._by_kind[SERVICE]
        elif not failure.is_unreachable:
            yield from (other for other in self._by_name[ref.namespace] if other.ref.group_kind == NAMESPACE)
            yield from self._limits[ref.namespace]
            if _NOT_FOUND_PATTERN.search(failure.message):
                for name in _OBJECT_NAME_PATTERN.findall(failure.message):
                    yield from (
                        other
                        for other in self._by_name[name]
                        if _may_refer_to(failure.message, other.ref, ref)
                    )

    @cached_property
    def _own_bindings(self) -> list[DesiredObject]:
        """The bindings that may grant a permission to the build's ServiceAccount."""
        bindings = (item for kind in BINDING_KINDS for item in self._by_kind[kind])
        return list(filter(self._is_service_account_bound, bindings))

    def _is_service_account_bound(self, binding: DesiredObject) -> bool:
        subjects = binding.decode_document().get("subjects")
        names = (
            [str(lookup(subject, ("name",))) for subject in subjects] if isinstance(subjects, list) else []
        )
        return any(
            name == self._service_account_name or name.startswith("system:serviceaccount") for name in names
        )


def _may_refer_to(message: str, candidate: ObjectRef, failed_ref: ObjectRef) -> bool:
    """Return whether `message`, the failure of `failed_ref`, may refer to `candidate`, which it names.

    Any message may quote the name of the failed object, which does not implicate other objects of that name.
    """
    if candidate.namespace not in ("", failed_ref.namespace) and candidate.namespace not in message:
        return False
    return (
        candidate.name != failed_ref.name
        or get_kind_priority(candidate) is KindPriority.PREREQUISITE
        or candidate.kind.lower() in message.lower()
    )


class _StaleObjects:
    """Indexes the objects `refs` of `observation`, which are pruned only after a healthy rollout."""

    def __init__(self, refs: Iterable[ObjectRef], observation: Observation) -> None:
        self._node_ports = observation.node_ports
        self._by_namespace: dict[tuple[GroupKind, str], ObjectRef] = {}
        self._by_name: dict[tuple[GroupKind, str], ObjectRef] = {}
        for ref in refs:
            self._by_namespace.setdefault((ref.group_kind, ref.namespace), ref)
            self._by_name.setdefault((ref.group_kind, ref.name), ref)

    def find_conflict(self, step: ApplyStep, failure: ApiFailure) -> ObjectRef | None:
        """Return a stale object that causes the `failure` of `step`."""
        kind = step.ref.group_kind
        if failure.is_already_allocated:
            ports = get_node_ports(step.desired.decode_document()).values()
            return next(
                filter(None, (self._node_ports.get(port) for port in ports if isinstance(port, int))), None
            )
        if failure.is_quota_exceeded:
            return self._by_namespace.get((kind, step.ref.namespace))
        names = re.findall(f"/({_OBJECT_NAME_PATTERN.pattern})", failure.message)
        return next(filter(None, (self._by_name.get((kind, name)) for name in names)), None)
