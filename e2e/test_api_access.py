"""The Kubernetes client against a real API server, with injected failures."""

import asyncio
import json
import os
import secrets

import pytest
import pytest_asyncio

from devcluster.api_proxy import ApiProxy
from devcluster.cluster import write_kubeconfig
from devcluster.manifests import make_config_map, make_crd, make_secret, merge_metadata
from devcluster.tenant import Tenant
from kustodian.kube import client as client_module
from kustodian.kube.api_resource import CONFIG_MAPS, SECRETS
from kustodian.kube.client import Client
from kustodian.kube.cluster import connect_cluster
from kustodian.kube.credentials import ClusterCredentials
from kustodian.kube.discovery import Discovery
from kustodian.kube.errors import ApiError, DiscoveryError, NotLeaderError, UnknownKindError
from kustodian.kube.informer import Informer
from kustodian.kube.transport import Transport

pytestmark = pytest.mark.asyncio


@pytest.fixture
def tenant(cluster):
    """Override the shared fixture with a tenant that needs no operator."""
    return Tenant(cluster, f"t-{secrets.token_hex(4)}")


@pytest.fixture
def proxy(cluster):
    with ApiProxy(cluster) as proxy:
        yield proxy


@pytest.fixture
def kubeconfig(tenant, proxy, tmp_path):
    return write_kubeconfig(
        tmp_path / "config", proxy.url, tenant.ca_certificate, tenant.create_token("deployer"), tenant.name
    )


@pytest_asyncio.fixture
async def client(kubeconfig):
    async with connect_cluster(kubeconfig=str(kubeconfig)) as client:
        yield client


async def apply_config_map(client, manifest):
    return await client.apply(
        CONFIG_MAPS, merge_metadata(manifest, namespace=client.namespace), manager="test"
    )


async def test_apply_preserves_every_character(client):
    text = "".join(map(chr, [*range(0x100), 0x2028, 0x2029, 0xFEFF, 0xFFFE, 0xFFFF, 0x1F600]))
    assert (await apply_config_map(client, make_config_map("a", text=text)))["data"] == {"text": text}


async def test_write_is_retried_after_a_transient_error_but_not_after_a_permanent_one(client, proxy):
    status_codes = iter([429, 500, 503, None, 403])
    proxy.reject_request = lambda method, path: next(status_codes, None)
    assert (await apply_config_map(client, make_config_map("a")))["metadata"]["uid"]
    with pytest.raises(ApiError) as error_info:
        await apply_config_map(client, make_config_map("b"))
    assert (error_info.value.code, proxy.fault_count) == (403, 4)


async def test_schema_violation_is_not_a_transient_error(client):
    with pytest.raises(ApiError) as error_info:
        await apply_config_map(client, make_config_map("a") | {"date": {}})
    assert not error_info.value.is_transient


@pytest.mark.parametrize("name", ["", "..", "a/status"])
async def test_invalid_name_cannot_address_another_path(client, tenant, name):
    tenant.apply(make_config_map("a"))
    with pytest.raises(ApiError, match="not a valid name"):
        await client.delete(CONFIG_MAPS, tenant.name, name)
    assert tenant.list_names("ConfigMap") == {"a"}


async def test_delete_with_a_uid_precondition_keeps_another_object_of_the_same_name(client, tenant):
    uid = tenant.apply(make_config_map("a"))["metadata"]["uid"]
    assert await client.delete(CONFIG_MAPS, tenant.name, "a", uid="an-earlier-one") is None
    assert await client.delete(CONFIG_MAPS, tenant.name, "a", uid=uid)


async def test_list_reads_all_pages(client, tenant, monkeypatch):
    monkeypatch.setattr(client_module, "_PAGE_SIZE", 2)
    for name in "abcdefg":
        tenant.apply(merge_metadata(make_config_map(name), labels={"selected": str(name in "afg")}))
    items = await client.list(CONFIG_MAPS, tenant.name, selector="selected=True")
    assert [item["metadata"]["name"] for item in items] == ["a", "f", "g"]


async def test_write_fencing_stops_a_retried_write(kubeconfig, proxy, tenant):
    credentials = await ClusterCredentials.load(kubeconfig=str(kubeconfig))
    proxy.reject_request = lambda method, path: 503 if not proxy.fault_count else None
    async with credentials.create_session() as session:
        client = Client(
            Transport(session, proxy.url, is_write_allowed=lambda: not proxy.fault_count), tenant.name
        )
        with pytest.raises(NotLeaderError):
            await apply_config_map(client, make_config_map("a"))
        assert await client.get(CONFIG_MAPS, tenant.name, "a") is None


async def test_informer_reports_each_missed_change_once_after_reconnecting(client, proxy, tenant):
    for name in ("changed", "deleted", "kept"):
        tenant.apply(make_secret(name, {"a": "1"}))
    changes, watch = asyncio.Queue(), Informer(client, SECRETS, tenant.name)
    await watch.wait_for_sync()
    watch.add_handler(lambda change: changes.put_nowait((change.name, change.is_deleted)))
    tenant.apply(make_secret("first", {}))
    assert await changes.get() == ("first", False)

    proxy.disconnect()
    tenant.apply(make_secret("changed", {"a": "2"}))
    tenant.delete("Secret", "deleted")
    proxy.expire_watches()
    proxy.reconnect()
    assert [await changes.get(), await changes.get()] == [("changed", False), ("deleted", True)]
    assert changes.empty()
    watch.task.cancel()


async def test_informer_caches_no_secret_data(client, tenant):
    tenant.run_kubectl("apply", "--filename=-", input=json.dumps(make_secret("a", {"password": "hunter2"})))
    watch = Informer(client, SECRETS, tenant.name, name="a")
    await watch.wait_for_sync()
    assert watch.get_metadata(tenant.name, "a")["uid"]
    assert "hunter2" not in str(list(watch.list_metadata()))
    watch.task.cancel()


async def test_discovery_distinguishes_an_unknown_kind_from_a_failure_and_finds_new_kinds(
    client, proxy, tenant
):
    discovery, group = Discovery(client), f"{tenant.name}.example.com"
    with pytest.raises(UnknownKindError, match='did you mean "Deployment"'):
        await discovery.resolve("apps/v1", "Deploymnet")
    with pytest.raises(UnknownKindError):
        await discovery.resolve_preferred_version(group, "Widget")
    tenant.apply(make_crd(group, versions=("v1beta1", "v1")))
    tenant.build_path(f"Widget.{group}")
    proxy.reject_request = lambda method, path: 503
    with pytest.raises(DiscoveryError):
        await discovery.resolve_preferred_version(group, "Widget")
    proxy.reject_request = lambda method, path: None
    assert (await discovery.resolve_preferred_version(group, "Widget")).build_path(
        "a"
    ) == f"/apis/{group}/v1/namespaces/a/widgets"


async def test_client_reloads_a_rotated_token_after_an_authentication_failure(tenant, proxy, tmp_path):
    path = write_kubeconfig(tmp_path / "config", proxy.url, tenant.ca_certificate, "expired", tenant.name)
    async with connect_cluster(kubeconfig=str(path)) as client:
        write_kubeconfig(path, proxy.url, tenant.ca_certificate, tenant.create_token("deployer"), tenant.name)
        assert (await apply_config_map(client, make_config_map("a")))["metadata"]["uid"]


async def test_kubeconfigs_are_merged_as_kubectl_merges_them(tenant, tmp_path, monkeypatch):
    first_kubeconfig = {
        "current-context": "limited",
        "contexts": [{"name": "limited", "context": {"cluster": "dev", "user": "jo", "namespace": "a"}}],
        "users": json.loads(tenant.kubeconfig.read_text())["users"],
    }
    first_kubeconfig["users"][0]["name"] = "jo"
    first_kubeconfig["users"][0]["user"] |= {"as": "jo", "as-groups": ["readers"]}
    (tmp_path / "first").write_text(json.dumps(first_kubeconfig))
    files = os.pathsep.join(map(str, [tmp_path / "absent", tmp_path / "first", tenant.kubeconfig]))
    monkeypatch.setenv("KUBECONFIG", files)
    async with connect_cluster() as client:
        review = await client.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body={})
    user = review["status"]["userInfo"]
    assert (client.namespace, user["username"], user["groups"][0]) == ("a", "jo", "readers")
