"""Which Pods the operator reads to decide that a deletion must wait."""

import pytest

from devcluster.manifests import make_role_binding
from kustodian.api.names import NamespacedName
from kustodian.api.spec import BuildSpec
from kustodian.delivery.clients.metadata_reader import DirectMetadataReader
from kustodian.delivery.clients.ownership import OwnershipResolver
from kustodian.delivery.clients.target import TargetClient
from kustodian.delivery.model.digest import KeyedHasher
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.delivery.observe.usage import observe_usage
from kustodian.kube.cluster import connect_cluster
from kustodian.kube.discovery import Discovery
from kustodian.kube.object_ref import SERVICE_ACCOUNT, ObjectRef


@pytest.mark.asyncio
async def test_service_account_of_another_namespace_counts_as_used_without_a_pod(cluster, unserved_tenant):
    namespaces = unserved_tenant.name, "kube-public"
    binding = make_role_binding("old", "view", "idle", namespaces[0])
    binding["subjects"] = [
        {"kind": "ServiceAccount", "name": "idle", "namespace": name} for name in namespaces
    ]
    stored = unserved_tenant.apply(binding)
    ref, key = ObjectRef.from_object(stored), NamespacedName(unserved_tenant.name, "app")
    async with connect_cluster(kubeconfig=str(cluster.kubeconfig)) as client:
        spec = BuildSpec.model_validate(
            {"source": {"url": "u", "commit": "a" * 40}, "serviceAccountName": "a"}
        )
        policy = DeliveryPolicy.from_spec(key, spec, KeyedHasher(b"key", key))
        discovery, reader = Discovery(client), DirectMetadataReader(client, client, policy)
        target = TargetClient(client, discovery, reader, OwnershipResolver(client))
        resources = {ref.group_kind: await discovery.resolve(stored["apiVersion"], ref.kind)}
        usage = await observe_usage(target, [ref], [], resources, is_rolling_out=True)
    assert list(usage.users) == [ObjectRef(*SERVICE_ACCOUNT, "kube-public", "idle")]
