"""The queries that the commands share name the cause when a build is missing, ambiguous or deleted."""

import asyncio

import pytest

from devcluster.manifests import make_config_map
from kustodian.builds.queries import get_build, watch_until_finished
from kustodian.errors import KustodianError
from kustodian.kube.cluster import connect_cluster

pytestmark = pytest.mark.asyncio


async def test_name_without_namespace_must_be_unique(cluster, new_tenant, repo):
    first, second = new_tenant(), new_tenant()
    repo.commit({"a.yaml": make_config_map("a")})
    first.deploy(repo, first.name)
    async with connect_cluster(kubeconfig=str(cluster.kubeconfig)) as client:
        assert (await get_build(client, "", first.name)).metadata.namespace == first.name
        second.deploy(repo, first.name)
        with pytest.raises(KustodianError, match="select a namespace"):
            await get_build(client, "", first.name)


async def test_watch_fails_when_build_is_deleted(cluster, unserved_tenant, repo):
    repo.commit({"a.yaml": make_config_map("a")})
    unserved_tenant.deploy(repo, "app")
    async with connect_cluster(kubeconfig=str(cluster.kubeconfig)) as client:
        builds = watch_until_finished(client, [await get_build(client, unserved_tenant.name, "app")])
        await anext(builds)
        unserved_tenant.delete("KustomizeBuild", "app")
        with pytest.raises(KustodianError, match="was deleted"):
            await asyncio.wait_for(anext(builds), 20)
