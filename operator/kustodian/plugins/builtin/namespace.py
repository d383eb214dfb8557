"""Implements `namespace`."""

from typing import Any, Literal

from kustodian.sdk import (
    CLUSTER_SCOPE,
    BuildError,
    Context,
    FieldSpec,
    FieldSpecs,
    Resource,
    Resources,
    Schema,
    Transformer,
    copy_style,
    get_scalar_text,
)

_BINDING_KINDS = ("RoleBinding", "ClusterRoleBinding")
_NAMESPACE_FIELD = FieldSpec(path="metadata/namespace", create=True)
_SUBJECTS_FIELD = FieldSpec(path="subjects")


class NamespaceTransformer(Transformer):
    """Sets `namespace` on namespaced resources, on role binding subjects and in `field_specs`."""

    namespace: str = ""
    field_specs: FieldSpecs = FieldSpecs()
    unset_only: bool = False
    set_role_binding_subjects: Literal["", "defaultOnly", "allServiceAccounts", "none"] = ""

    def transform(self, resources: Resources, context: Context) -> None:
        self.namespace = self.metadata.namespace or self.namespace
        if not self.namespace:
            return
        # Helm received the namespace as an argument, so the chart decides the namespaces of its objects.
        targets = [resource for resource in resources if "helm" not in resource.build_flags]
        for resource in targets:
            resource.record_previous_id()
            self.set_namespace(resource, resources.schema)
        for resource in targets:
            resources.check_unique(resource)

    def set_namespace(self, resource: Resource, schema: Schema) -> None:
        """Set the namespace fields of `resource`. `schema` determines whether its kind is namespaced."""
        resource_id = resource.id
        if schema.get_scope(resource_id) != CLUSTER_SCOPE:
            _NAMESPACE_FIELD.edit(resource, self._update_namespace, "")
        if resource_id.kind in _BINDING_KINDS and self.set_role_binding_subjects != "none":
            _SUBJECTS_FIELD.edit(resource, self._update_subjects)
        for spec in self.field_specs.filter_by_kind(resource_id):
            is_handled = (
                spec.path == _NAMESPACE_FIELD.path
                or (spec.path == "metadata/name" and resource_id.api_version != "v1")
                or (spec.kind in _BINDING_KINDS and spec.path == "subjects/namespace")
            )
            if not is_handled:
                spec.edit(resource, self._update_namespace, "")

    def _update_namespace(self, old_value: Any) -> Any:
        is_set = get_scalar_text(old_value) and old_value
        return old_value if is_set and self.unset_only else copy_style(old_value, self.namespace)

    def _update_subjects(self, subjects: Any) -> Any:
        if not subjects:
            return subjects
        if not isinstance(subjects, list) or not all(isinstance(subject, dict) for subject in subjects):
            raise BuildError("must be a list of maps")
        is_all_service_accounts = self.set_role_binding_subjects == "allServiceAccounts"
        field, expected = ("kind", "ServiceAccount") if is_all_service_accounts else ("name", "default")
        return [
            subject | {"namespace": self._update_namespace(subject.get("namespace"))}
            if subject.get(field) == expected
            else subject
            for subject in subjects
        ]
