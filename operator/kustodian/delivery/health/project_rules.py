"""What the APIs of widely used projects promise about their status, as data for `custom_resources`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kustodian.kube.object_ref import GroupKind


@dataclass(frozen=True)
class ProjectRule:
    """Where one kind differs from the general rules, or promises more than they can assume."""

    conditions: tuple[str, ...] = ()
    """The condition types that must be present and True. The other conditions are then ignored."""
    failure_conditions: tuple[str, ...] = ()
    """The condition types that are not healthy when True, also if `conditions` is set."""
    is_route: bool = False
    """Whether `status.parents` must have an entry, if the spec has `parentRefs`."""
    phase_path: str = "status.phase"
    healthy_phases: tuple[str, ...] = ()
    """If set, the phase must be one of these. Conditions that the rule does not name are then ignored."""
    idle_values: Mapping[str, Any] = field(default_factory=dict)
    """By path, a value that makes the object idle on purpose, or that means that it never gets a status."""
    idle_annotations: Mapping[str, str] = field(default_factory=dict)
    """By annotation, a value that makes the object idle on purpose."""


def _require_conditions(*condition_types: str) -> ProjectRule:
    return ProjectRule(conditions=condition_types)


def _require_phase(path: str, *healthy_phases: str) -> ProjectRule:
    return ProjectRule(phase_path=path, healthy_phases=healthy_phases)


_READY = _require_conditions("Ready")
_FLUX = ProjectRule(("Ready",), ("Stalled", "Reconciling"))

# By API group, then by a space-separated list of kinds.
_RULES_BY_GROUP: dict[str, dict[str, ProjectRule]] = {
    "gateway.networking.k8s.io": {
        "GatewayClass": _require_conditions("Accepted"),
        "Gateway": _require_conditions("Accepted", "Programmed"),
        "HTTPRoute GRPCRoute TLSRoute TCPRoute UDPRoute": ProjectRule(is_route=True),
    },
    # Argo Rollouts and Argo Workflows. A Rollout that waits at a canary step has not finished.
    "argoproj.io": {
        "Rollout": _require_phase("status.phase", "Healthy"),
        "AnalysisRun Experiment": _require_phase("status.phase", "Successful"),
        "Workflow": _require_phase("status.phase", "Succeeded"),
    },
    # Crossplane's managed resources follow the general rules: Ready and Synced.
    "pkg.crossplane.io": {"Provider Configuration Function": _require_conditions("Installed", "Healthy")},
    "apiextensions.crossplane.io": {"CompositeResourceDefinition": _require_conditions("Established")},
    # CloudNativePG
    "postgresql.cnpg.io": {
        "Cluster": ProjectRule(
            healthy_phases=("Cluster in healthy state",),
            idle_annotations={"cnpg.io/hibernation": "on"},
        ),
        "Backup": _require_phase("status.phase", "completed"),
        "Database Publication Subscription": _require_phase("status.applied", "True"),
    },
    "cert-manager.io": {"Certificate CertificateRequest Issuer ClusterIssuer": _READY},
    "trust.cert-manager.io": {"Bundle": _require_conditions("Synced")},
    "external-secrets.io": {"ExternalSecret PushSecret SecretStore ClusterSecretStore": _READY},
    "keda.sh": {
        # Active is False whenever a workload is scaled to zero.
        "ScaledObject ScaledJob": ProjectRule(
            ("Ready",), ("Fallback",), idle_annotations={"autoscaling.keda.sh/paused": "true"}
        ),
    },
    # Strimzi replaces Ready with NotReady.
    "kafka.strimzi.io": {
        "Kafka KafkaBridge KafkaConnect KafkaConnector KafkaMirrorMaker2 KafkaTopic KafkaUser": ProjectRule(
            ("Ready",),
            ("NotReady",),
            idle_annotations={"strimzi.io/pause-reconciliation": "true"},
        ),
    },
    # Cluster API: v1beta1 has Ready and v1beta2 Available, which the general rules read.
    "cluster.x-k8s.io": {
        "Machine MachineDeployment": _require_phase("status.phase", "Running"),
        # Scaling means that an external autoscaler sets the size of the pool.
        "MachinePool": _require_phase("status.phase", "Running", "Scaling"),
    },
    # Prometheus Operator
    "monitoring.coreos.com": {
        "Prometheus PrometheusAgent Alertmanager ThanosRuler": _require_conditions("Available", "Reconciled"),
    },
    "kustomize.toolkit.fluxcd.io": {"Kustomization": _FLUX},
    "helm.toolkit.fluxcd.io": {"HelmRelease": _FLUX},
    "source.toolkit.fluxcd.io": {
        "GitRepository OCIRepository Bucket HelmChart": _FLUX,
        "HelmRepository": ProjectRule(("Ready",), idle_values={"spec.type": "oci"}),
    },
    "flagger.app": {"Canary": _require_phase("status.phase", "Initialized", "Succeeded")},
    "serving.knative.dev": {"Service Configuration Revision Route DomainMapping": _READY},
    "eventing.knative.dev": {"Broker Trigger": _READY},
    "serving.kserve.io": {"InferenceService": _READY},
    "tekton.dev": {"PipelineRun TaskRun": _require_conditions("Succeeded")},
    # Elastic Cloud on Kubernetes. A single-node cluster with replicated indices is always yellow.
    "elasticsearch.k8s.elastic.co": {"Elasticsearch": _require_phase("status.health", "green", "yellow")},
    "kibana.k8s.elastic.co": {"Kibana": _require_phase("status.health", "green")},
    "rabbitmq.com": {"RabbitmqCluster": _require_conditions("AllReplicasReady", "ReconcileSuccess")},
    # Zalando's Postgres operator
    "acid.zalan.do": {"postgresql": _require_phase("status.PostgresClusterStatus", "Running")},
    # Percona's operators
    "pxc.percona.com": {"PerconaXtraDBCluster": _require_phase("status.state", "ready", "paused")},
    "psmdb.percona.com": {"PerconaServerMongoDB": _require_phase("status.state", "ready", "paused")},
    "ceph.rook.io": {"CephCluster": _require_phase("status.ceph.health", "HEALTH_OK", "HEALTH_WARN")},
    "velero.io": {
        "BackupStorageLocation": _require_phase("status.phase", "Available"),
        "Backup Restore": _require_phase("status.phase", "Completed"),
        "Schedule": _require_phase("status.phase", "Enabled"),
    },
    "karpenter.sh": {"NodePool NodeClaim": _READY},
    "kyverno.io": {"ClusterPolicy Policy": _READY},
    # Operator Lifecycle Manager
    "operators.coreos.com": {"ClusterServiceVersion": _require_phase("status.phase", "Succeeded")},
    # Contour
    "projectcontour.io": {"HTTPProxy": _require_phase("status.currentStatus", "valid")},
    # KubeVirt: a stopped VirtualMachine has Ready: False.
    "kubevirt.io": {
        "VirtualMachine": ProjectRule(("Ready",), idle_values={"status.printableStatus": "Stopped"})
    },
}

PROJECT_RULES: Mapping[GroupKind, ProjectRule] = {
    (group, kind): rule
    for group, rules in _RULES_BY_GROUP.items()
    for kinds, rule in rules.items()
    for kind in kinds.split()
}
