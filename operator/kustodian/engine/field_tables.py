"""The fields that each builtin updates: kustomize's defaults, extended by `configurations`."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from kustodian.engine.config import Config
from kustodian.engine.field_specs import FieldSpec, FieldSpecs, GvkSelector, KindOrder

_KIND_ORDER = KindOrder()


class ReferenceTarget(GvkSelector):
    """A kind that is referenced by name, and the fields of other resources that hold the reference."""

    field_specs: FieldSpecs = FieldSpecs()


class FieldTables(Config):
    """The content of a file under `configurations`."""

    name_prefix: FieldSpecs = FieldSpecs()
    name_suffix: FieldSpecs = FieldSpecs()
    namespace: FieldSpecs = FieldSpecs()
    common_labels: FieldSpecs = FieldSpecs()
    labels: FieldSpecs = FieldSpecs()
    template_labels: FieldSpecs = FieldSpecs()
    common_annotations: FieldSpecs = FieldSpecs()
    var_reference: FieldSpecs = FieldSpecs()
    images: FieldSpecs = FieldSpecs()
    replicas: FieldSpecs = FieldSpecs()
    name_reference: Sequence[ReferenceTarget] = ()

    def merge(self, other: FieldTables) -> FieldTables:
        """Return the union of these tables and `other`, sorted."""
        if other is EMPTY_TABLES or (other is DEFAULT_TABLES and self is DEFAULT_TABLES):
            return self
        if other is DEFAULT_TABLES and self is EMPTY_TABLES:
            return DEFAULT_TABLES
        return _merge_tables(self, other)

    def to_sorted(self) -> FieldTables:
        """Return a sorted copy. The order decides which of two specs for one path a merge keeps."""
        tables = {name: _sort_specs(specs) for name, specs in vars(self).items() if name != "name_reference"}
        return FieldTables(**tables, name_reference=sorted(self.name_reference, key=_KIND_ORDER))


@lru_cache(maxsize=64)
def _merge_tables(first: FieldTables, other: FieldTables) -> FieldTables:
    names = (vars(first).keys() | vars(other).keys()) - {"name_reference"}
    targets: dict[tuple[str, str, str], ReferenceTarget] = {}
    for target in (*first.name_reference, *other.name_reference):
        existing = targets.setdefault(key := (target.group, target.version, target.kind), target)
        if existing is not target:
            specs = existing.field_specs.merge(target.field_specs)
            targets[key] = ReferenceTarget(group=key[0], version=key[1], kind=key[2], field_specs=specs)
    tables = {name: getattr(first, name).merge(getattr(other, name)) for name in names}
    return FieldTables(**tables, name_reference=[*targets.values()]).to_sorted()


@lru_cache(maxsize=256)
def _sort_specs(specs: FieldSpecs) -> FieldSpecs:
    return FieldSpecs(sorted(specs, key=lambda spec: (_KIND_ORDER(spec), spec.path)))


def _parse_gvk(gvk: str) -> dict[str, Any]:
    """Parse `gvk`, which is `Kind`, `group/Kind` or `group/version/Kind`. `*` matches any kind."""
    *group_version, kind = gvk.split("/")
    return dict(zip(("group", "version"), group_version, strict=False), kind=kind.strip("*"))


def _build_specs(kinds: str, *paths: str, create: bool = False) -> list[FieldSpec]:
    """Return a spec for each of the space-separated `kinds` and each of `paths`."""
    return [
        FieldSpec(**kind, path=path, create=create)
        for kind in map(_parse_gvk, kinds.split())
        for path in paths
    ]


def _build_pod_specs(kinds: str, *paths: str) -> list[FieldSpec]:
    """Like `_build_specs`, with `paths` relative to the PodSpec of each kind."""
    pod_spec_paths = {
        "Pod": "spec",
        "PodTemplate": "template/spec",
        "CronJob": "spec/jobTemplate/spec/template/spec",
    }
    return [
        FieldSpec(**kind, path=f"{pod_spec_paths.get(kind['kind'], 'spec/template/spec')}/{path}")
        for kind in map(_parse_gvk, kinds.split())
        for path in paths
    ]


def _build_container_paths(*paths: str) -> list[str]:
    return [f"{containers}/{path}" for path in paths for containers in ("containers", "initContainers")]


def _concat_specs(*spec_lists: Iterable[FieldSpec]) -> FieldSpecs:
    return FieldSpecs(spec for specs in spec_lists for spec in specs)


def _build_reference_target(kind: str, *spec_lists: Iterable[FieldSpec]) -> ReferenceTarget:
    return ReferenceTarget(**_parse_gvk(kind), field_specs=_concat_specs(*spec_lists))


_RBAC_GROUP = "rbac.authorization.k8s.io"
_ADMISSION_GROUP = "admissionregistration.k8s.io"
_NGINX_ANNOTATION_PREFIX = r"metadata/annotations/nginx.ingress.kubernetes.io\/"
_VOLUME_KINDS = "/v1/Pod PodTemplate Deployment ReplicaSet DaemonSet StatefulSet Job CronJob"
_IMAGE_PATHS = ("containers[]/image", "initContainers[]/image", "volumes[]/image/reference")
_SERVICE_ACCOUNT_KINDS = "Pod StatefulSet Deployment ReplicationController CronJob Job DaemonSet"

_NAME_REFERENCES = [
    *(
        _build_reference_target(kind, _build_specs("HorizontalPodAutoscaler", "spec/scaleTargetRef/name"))
        for kind in ("Deployment", "ReplicationController", "ReplicaSet", "StatefulSet")
    ),
    _build_reference_target(
        "/v1/ConfigMap",
        _build_pod_specs(
            _VOLUME_KINDS,
            "volumes/configMap/name",
            "volumes/projected/sources/configMap/name",
            *_build_container_paths("env/valueFrom/configMapKeyRef/name", "envFrom/configMapRef/name"),
        ),
        _build_specs("Node", "spec/configSource/configMap"),
        _build_specs("Role ClusterRole", "rules/resourceNames"),
        _build_specs("Ingress", _NGINX_ANNOTATION_PREFIX + "fastcgi-params-configmap"),
    ),
    _build_reference_target(
        "/v1/Secret",
        _build_pod_specs(
            _VOLUME_KINDS,
            "volumes/secret/secretName",
            "volumes/projected/sources/secret/name",
            "imagePullSecrets/name",
            *_build_container_paths("env/valueFrom/secretKeyRef/name", "envFrom/secretRef/name"),
        ),
        _build_specs(
            "Ingress", "spec/tls/secretName", r"metadata/annotations/ingress.kubernetes.io\/auth-secret"
        ),
        _build_specs(
            "Ingress",
            _NGINX_ANNOTATION_PREFIX + "auth-secret",
            _NGINX_ANNOTATION_PREFIX + "auth-tls-secret",
            "spec/tls/secretName",
        ),
        _build_specs("ServiceAccount", "imagePullSecrets/name"),
        _build_specs("StorageClass", "parameters/secretName", "parameters/secretRef"),
        _build_specs("StorageClass", "parameters/adminSecretName", "parameters/userSecretName"),
        _build_specs("Role ClusterRole", "rules/resourceNames"),
        _build_pod_specs("serving.knative.dev/v1/Service", "containers/env/valueFrom/secretKeyRef/name"),
        _build_specs("PersistentVolume", "spec/azureFile/secretName"),
    ),
    _build_reference_target(
        "/v1/Service",
        _build_specs("apps/StatefulSet", "spec/serviceName"),
        _build_specs("Ingress", "spec/rules/http/paths/backend/serviceName", "spec/backend/serviceName"),
        _build_specs(
            "Ingress", "spec/rules/http/paths/backend/service/name", "spec/defaultBackend/service/name"
        ),
        _build_specs("apiregistration.k8s.io/APIService", "spec/service/name"),
        _build_specs(f"{_ADMISSION_GROUP}/ValidatingWebhookConfiguration", "webhooks/clientConfig/service"),
        _build_specs(f"{_ADMISSION_GROUP}/MutatingWebhookConfiguration", "webhooks/clientConfig/service"),
    ),
    _build_reference_target(
        f"{_RBAC_GROUP}/Role", _build_specs(f"{_RBAC_GROUP}/RoleBinding", "roleRef/name")
    ),
    _build_reference_target(
        f"{_RBAC_GROUP}/ClusterRole",
        _build_specs(f"{_RBAC_GROUP}/RoleBinding {_RBAC_GROUP}/ClusterRoleBinding", "roleRef/name"),
    ),
    _build_reference_target(
        "/v1/ServiceAccount",
        _build_specs(f"{_RBAC_GROUP}/RoleBinding {_RBAC_GROUP}/ClusterRoleBinding", "subjects"),
        _build_pod_specs(_SERVICE_ACCOUNT_KINDS, "serviceAccountName"),
    ),
    _build_reference_target(
        "/v1/PersistentVolumeClaim",
        _build_pod_specs(_SERVICE_ACCOUNT_KINDS, "volumes/persistentVolumeClaim/claimName"),
    ),
    _build_reference_target(
        "/v1/PersistentVolume",
        _build_specs("PersistentVolumeClaim", "spec/volumeName"),
        _build_specs("ClusterRole", "rules/resourceNames"),
    ),
    _build_reference_target(
        "storage.k8s.io/v1/StorageClass",
        _build_specs("PersistentVolume PersistentVolumeClaim", "spec/storageClassName"),
        _build_specs("StatefulSet", "spec/volumeClaimTemplates/spec/storageClassName"),
    ),
    _build_reference_target(
        "scheduling.k8s.io/v1/PriorityClass", _build_pod_specs(_SERVICE_ACCOUNT_KINDS, "priorityClassName")
    ),
    # IngressClass is absent: kustomize's entry for it has a misspelt group, and so matches nothing.
    _build_reference_target(
        f"{_ADMISSION_GROUP}/ValidatingAdmissionPolicy",
        _build_specs(f"{_ADMISSION_GROUP}/ValidatingAdmissionPolicyBinding", "spec/policyName"),
    ),
]


def _build_template_specs(field: str, stateful_set: str) -> list[FieldSpec]:
    """Return the specs for the metadata `field` of an object and of its pod and job templates."""
    template_kinds = f"/v1/ReplicationController Deployment ReplicaSet DaemonSet {stateful_set} batch/Job"
    return [
        *_build_specs("*", f"metadata/{field}", create=True),
        *_build_specs(template_kinds, f"spec/template/metadata/{field}", create=True),
        *_build_specs("batch/CronJob", f"spec/jobTemplate/metadata/{field}", create=True),
        *_build_specs("batch/CronJob", f"spec/jobTemplate/spec/template/metadata/{field}", create=True),
    ]


CLAIM_TEMPLATE_LABELS = _concat_specs(
    _build_specs("apps/StatefulSet", "spec/volumeClaimTemplates[]/metadata/labels", create=True)
)
_TEMPLATE_LABELS = _concat_specs(_build_template_specs("labels", "apps/StatefulSet"), CLAIM_TEMPLATE_LABELS)
_SELECTORS = _concat_specs(
    _build_specs("/v1/Service /v1/ReplicationController", "spec/selector", create=True),
    _build_specs(
        "Deployment ReplicaSet DaemonSet apps/StatefulSet", "spec/selector/matchLabels", create=True
    ),
    _build_pod_specs(
        "apps/Deployment apps/StatefulSet",
        "topologySpreadConstraints/labelSelector/matchLabels",
        *(
            f"affinity/{affinity}/{term}/labelSelector/matchLabels"
            for affinity in ("podAffinity", "podAntiAffinity")
            for term in (
                "preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm",
                "requiredDuringSchedulingIgnoredDuringExecution",
            )
        ),
    ),
    _build_specs("batch/Job policy/PodDisruptionBudget", "spec/selector/matchLabels"),
    _build_specs("batch/CronJob", "spec/jobTemplate/spec/selector/matchLabels"),
    _build_specs(
        "networking.k8s.io/NetworkPolicy",
        *(f"{prefix}/podSelector/matchLabels" for prefix in ("spec", "spec/ingress/from", "spec/egress/to")),
    ),
)

EMPTY_TABLES = FieldTables()
DEFAULT_TABLES = FieldTables(
    name_prefix=_concat_specs(_build_specs("*", "metadata/name")),
    name_suffix=_concat_specs(_build_specs("*", "metadata/name")),
    namespace=_concat_specs(
        _build_specs("Namespace", "metadata/name", create=True),
        _build_specs("apiregistration.k8s.io/APIService", "spec/service/namespace", create=True),
        _build_specs(
            "apiextensions.k8s.io/CustomResourceDefinition",
            "spec/conversion/webhook/clientConfig/service/namespace",
        ),
    ),
    common_labels=_concat_specs(_SELECTORS, _TEMPLATE_LABELS),
    template_labels=_TEMPLATE_LABELS,
    common_annotations=_concat_specs(_build_template_specs("annotations", "StatefulSet")),
    var_reference=_concat_specs(
        _build_pod_specs(
            "CronJob DaemonSet Deployment Job Pod ReplicaSet StatefulSet",
            *_build_container_paths("args", "command", "env/value", "volumeMounts/mountPath"),
        ),
        _build_pod_specs("DaemonSet Deployment Job Pod ReplicaSet", "volumes/nfs/server"),
        _build_specs("CronJob", "spec/jobTemplate/spec/template/volumes/nfs/server"),
        _build_specs("StatefulSet", "spec/volumeClaimTemplates/spec/nfs/server"),
        _build_specs("PersistentVolume", "spec/nfs/server"),
        _build_specs("Deployment", "spec/template/metadata/annotations"),
        _build_specs("Ingress", "spec/rules/host", "spec/tls/hosts", "spec/tls/secretName"),
        _build_specs("Service", "spec/ports/port", "spec/ports/targetPort"),
        _build_specs("*", "metadata/labels", "metadata/annotations"),
    ),
    images=_concat_specs(
        _build_specs("*", *(f"spec/{path}" for path in _IMAGE_PATHS), create=True),
        _build_specs("*", *(f"spec/template/spec/{path}" for path in _IMAGE_PATHS), create=True),
        _build_pod_specs("CronJob", "volumes/image/reference"),
    ),
    replicas=_concat_specs(
        _build_specs("Deployment ReplicationController ReplicaSet StatefulSet", "spec/replicas", create=True)
    ),
    name_reference=_NAME_REFERENCES,
).to_sorted()
