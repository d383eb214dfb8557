import pytest

from kustodian.delivery.model.order import KindPriority, get_kind_priority
from kustodian.kube.object_ref import ObjectRef


@pytest.mark.parametrize(
    "kind",
    [
        "certificates.k8s.io/ClusterTrustBundle",
        "networking.k8s.io/NetworkPolicy",
        "resource.k8s.io/DeviceClass",
        "resource.k8s.io/ResourceClaimTemplate",
        "storage.k8s.io/CSIDriver",
    ],
)
def test_kind_that_a_pod_needs_precedes_workloads(kind):
    assert get_kind_priority(ObjectRef(*kind.split("/"), "", "a")) < KindPriority.WORKLOAD
