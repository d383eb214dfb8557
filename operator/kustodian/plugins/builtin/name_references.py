"""Updates each field that references a resource to that resource's new name and namespace."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import Any

from kustodian.sdk import (
    CLUSTER_SCOPE,
    BuildError,
    Context,
    FieldSpec,
    GvkSelector,
    ReferenceTarget,
    Resource,
    ResourceId,
    Resources,
    Schema,
    Transformer,
    copy_style,
    get_scalar_text,
    is_null,
)

Affixes = tuple[str, ...]


class NameReferenceTransformer(Transformer):
    """Updates the fields that `referents` lists, after the resources that they reference are renamed."""

    referents: Sequence[ReferenceTarget]

    def transform(self, resources: Resources, context: Context) -> None:
        rename_index = _RenameIndex(resources)
        reference_targets = [
            target for target in self.referents if any(map(target.matches, rename_index.kinds))
        ]
        fields_by_gvk: dict[tuple[str, ...], list[tuple[ReferenceTarget, FieldSpec]]] = {}
        for resource in resources if reference_targets else ():
            original_id = resource.original_id
            if original_id[:3] not in fields_by_gvk:
                fields_by_gvk[original_id[:3]] = [
                    (target, spec)
                    for target in reference_targets
                    for spec in target.field_specs.filter_by_kind(original_id)
                ]
            if fields_by_gvk[original_id[:3]]:
                referrer = _Referrer(resource, rename_index)
                for reference_target, spec in fields_by_gvk[original_id[:3]]:
                    spec.edit(resource, partial(referrer.update_reference, reference_target, spec))


class _CandidateSet:
    """The resources that one name may reference.

    Many overlays of one base produce many candidates, so they are indexed by their prefixes and suffixes.
    """

    def __init__(self, candidates: list[Resource]) -> None:
        self.candidates = candidates

    def filter_by_affixes(self, referrer: Resource) -> list[Resource]:
        """Return the candidates whose prefixes and suffixes indicate the same overlays as `referrer`."""
        if len(self.candidates) < 2:
            return self.candidates
        matches = [
            candidate
            for candidate in self._prefilter_candidates(referrer)
            if _has_matching_affixes(candidate, referrer, is_strict=False)
        ]
        if len(matches) < 2:
            return matches
        return [match for match in matches if _has_matching_affixes(match, referrer, is_strict=True)]

    def _prefilter_candidates(self, referrer: Resource) -> Iterable[Resource]:
        """Return the smallest superset of the matches for `referrer` that the affix index provides."""
        alternatives = [[self.candidates]]
        for side, affixes in enumerate((referrer.prefixes, referrer.suffixes)):
            if affixes:
                keys = [
                    (side, "ends with", affixes),
                    *((side, "equals", affixes[start + 1 :]) for start in range(len(affixes))),
                ]
                alternatives.append([self._affix_index.get(key, []) for key in keys])
        return chain.from_iterable(min(alternatives, key=lambda groups: sum(map(len, groups))))

    @cached_property
    def _affix_index(self) -> dict[Hashable, list[Resource]]:
        index: dict[Hashable, list[Resource]] = defaultdict(list)
        for candidate in self.candidates:
            for side, affixes in enumerate((candidate.prefixes, candidate.suffixes)):
                index[side, "equals", affixes].append(candidate)
                for start in range(len(affixes)):
                    index[side, "ends with", affixes[start:]].append(candidate)
        return index


class _RenameIndex:
    """Indexes the resources that have a previous ID by their previous names."""

    def __init__(self, resources: Resources) -> None:
        self.schema: Schema = resources.schema
        self.kinds: set[ResourceId] = set()
        self.by_name: dict[Hashable, list[Resource]] = defaultdict(list)
        self.scopes_by_original_scope: dict[str, set[str]] = defaultdict(set)
        """The current scopes of the resources of each original scope."""
        self.candidate_sets: dict[Hashable, _CandidateSet] = {}
        for resource in resources:
            *previous_ids, current_id = ids = resource.ids
            original_scope, current_scope = self.schema.get_scope(ids[0]), self.schema.get_scope(current_id)
            self.scopes_by_original_scope[original_scope].add(current_scope)
            self.kinds.update(ResourceId(*previous_id[:3], "", "") for previous_id in previous_ids)
            for name in {previous_id.name for previous_id in previous_ids}:
                for key in (
                    name,
                    (name, "original scope", original_scope),
                    (name, "current scope", current_scope),
                ):
                    self.by_name[key].append(resource)


class _Referrer:
    """Resolves the references in one resource."""

    def __init__(self, resource: Resource, rename_index: _RenameIndex) -> None:
        self._resource = resource
        self._rename_index = rename_index
        self._scope = rename_index.schema.get_scope(resource.id)

    def update_reference(self, target: ReferenceTarget, spec: FieldSpec, old: Any) -> Any:
        """Return `old`, which is a name, a reference map or a list of them, with current names."""
        if isinstance(old, list):
            return [self.update_reference(target, spec, item) for item in old]
        if not isinstance(old, dict):
            match = not is_null(old) and self._resolve_reference(target, spec, get_scalar_text(old), None)
            return copy_style(old, match.name) if match and match.name != old else old
        if "name" not in old:
            raise BuildError("a reference has no name")
        namespace = get_scalar_text(old["namespace"]) if "namespace" in old else None
        match = self._resolve_reference(target, spec, get_scalar_text(old["name"]), namespace)
        if not match:
            return old
        fields = {"name": match.name, "namespace": match.namespace}
        return old | {key: copy_style(old.get(key), value) for key, value in fields.items() if value}

    def _resolve_reference(
        self, reference_target: ReferenceTarget, spec: FieldSpec, name: str, namespace: str | None
    ) -> Resource | None:
        """Return the renamed resource that `name` and `namespace` reference, or None."""
        if name not in self._rename_index.by_name:
            return None
        role = self._role_group_kind if spec.path.endswith("roleRef/name") else ("", "")
        key = name, namespace, reference_target, role, self._scope, self._visible_scopes
        candidate_sets = self._rename_index.candidate_sets
        if key not in candidate_sets:
            selectors = reference_target, GvkSelector(group=role[0], kind=role[1])
            candidates = self._find_by_previous_name(name, namespace)
            candidate_sets[key] = _CandidateSet(
                [candidate for candidate in candidates if self._can_reference(candidate, selectors)]
            )
        matches = candidate_sets[key].filter_by_affixes(self._resource)
        if len({(match.name, namespace is not None and match.namespace) for match in matches}) > 1:
            choices = " or ".join(str(match.id) for match in matches[:5])
            raise BuildError(f'"{name}" could refer to {choices}: use the full name of the intended resource')
        return matches[0] if matches else None

    def _find_by_previous_name(self, name: str, namespace: str | None) -> Iterable[Resource]:
        by_name, visible_scopes = self._rename_index.by_name, self._visible_scopes
        if namespace is None:
            keys = [(name, "current scope", scope) for scope in visible_scopes] if visible_scopes else [name]
            return [candidate for key in keys for candidate in by_name.get(key, ())]
        # `namespace` is an original namespace if any visible resource started there, or else a current one.
        current_scopes = self._rename_index.scopes_by_original_scope.get(namespace)
        is_original_scope = current_scopes and (
            not visible_scopes or not current_scopes.isdisjoint(visible_scopes)
        )
        candidates = by_name.get(
            (name, "original scope" if is_original_scope else "current scope", namespace), []
        )
        if not visible_scopes:
            return candidates
        visible_groups = [by_name.get((name, "current scope", scope), []) for scope in visible_scopes]
        get_scope = self._rename_index.schema.get_scope
        if is_original_scope and sum(map(len, visible_groups)) < len(candidates):
            visible = chain.from_iterable(visible_groups)
            return [candidate for candidate in visible if get_scope(candidate.original_id) == namespace]
        return [candidate for candidate in candidates if get_scope(candidate.id) in visible_scopes]

    def _can_reference(self, candidate: Resource, selectors: Iterable[GvkSelector]) -> bool:
        *previous_ids, current_id = candidate.ids
        return all(any(map(selector.matches, previous_ids)) for selector in selectors) and (
            self._scope == CLUSTER_SCOPE
            or current_id.kind == "ServiceAccount"
            or self._rename_index.schema.get_scope(current_id) in (CLUSTER_SCOPE, self._scope)
        )

    @cached_property
    def _visible_scopes(self) -> tuple[str, ...]:
        """The scopes that the resource can reference. Empty if it is cluster-scoped and can reference all."""
        if self._scope == CLUSTER_SCOPE:
            return ()
        subjects = self._resource.get("subjects") if self._resource.kind == "RoleBinding" else None
        service_accounts = [
            subject
            for subject in subjects or ()
            if isinstance(subject, dict) and subject.get("kind") == "ServiceAccount"
        ]
        subject_namespaces = (
            get_scalar_text(subject["namespace"]) for subject in service_accounts if subject.get("namespace")
        )
        return tuple(dict.fromkeys((CLUSTER_SCOPE, self._scope, *subject_namespaces)))

    @cached_property
    def _role_group_kind(self) -> tuple[str, str]:
        group, kind = (self._resource.get("roleRef", field) for field in ("apiGroup", "kind"))
        if is_null(group) or is_null(kind):
            return "", ""
        return get_scalar_text(group), get_scalar_text(kind)


def _has_matching_affixes(candidate: Resource, referrer: Resource, *, is_strict: bool) -> bool:
    return _has_common_tail(candidate.prefixes, referrer.prefixes, is_strict) and _has_common_tail(
        candidate.suffixes, referrer.suffixes, is_strict
    )


def _has_common_tail(left: Affixes, right: Affixes, is_strict: bool) -> bool:
    length = min(len(left), len(right))
    return left[-length:] == right[-length:] if length else not is_strict or left == right
