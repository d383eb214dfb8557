"""`InventoryStore` against a real API server, without an operator."""

import secrets

import pytest
import pytest_asyncio

from devcluster.manifests import make_config_map
from devcluster.tenant import Tenant
from kustodian.api.names import NamespacedName
from kustodian.delivery.clients.inventory_store import InventoryStore
from kustodian.delivery.model.desired import build_desired_state
from kustodian.delivery.model.digest import KeyedHasher
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.model.plan import Plan
from kustodian.delivery.model.shards import AWAITING_LABEL
from kustodian.delivery.planning.inventory_updates import (
    invalidate_fingerprints,
    record_applied_object,
    record_blocked_plan,
    record_deleted_objects,
    record_fully_applied,
    record_shard_deleted,
    record_stale_objects,
)
from kustodian.kube.cluster import connect_cluster
from kustodian.kube.errors import ApiError

pytestmark = pytest.mark.asyncio

KIND = "KustomizeInventory"


@pytest.fixture
def tenant(cluster):
    """Override the shared fixture with a tenant that needs no operator."""
    return Tenant(cluster, f"t-{secrets.token_hex(4)}")


@pytest_asyncio.fixture
async def store(cluster):
    async with connect_cluster(kubeconfig=str(cluster.kubeconfig)) as client:
        yield InventoryStore(client)


@pytest_asyncio.fixture
async def inventory(tenant, store):
    """A saved inventory of 600 objects, in three shards."""
    inventory = create_inventory(NamespacedName(tenant.name, "app"), 600)
    await store.save(inventory)
    return inventory


def build_config_maps(build_key, count):
    documents = [make_config_map(f"item-{index:03}") for index in range(count)]
    return build_desired_state(documents, build_key, KeyedHasher(b"key", build_key), {}, {}, frozenset())


def create_inventory(build_key, object_count):
    inventory, hasher = Inventory(build_key), KeyedHasher(b"key", build_key)
    for ref, item in build_config_maps(build_key, object_count).objects.items():
        record_applied_object(
            inventory, item, LiveMetadata.from_metadata({"uid": ref.name}, build_key, hasher)
        )
    return inventory


def get_resource_versions(tenant):
    return {shard["metadata"]["name"]: shard["metadata"]["resourceVersion"] for shard in tenant.list(KIND)}


async def assert_stored(store, inventory):
    loaded = await store.load(inventory.build_key)
    assert (loaded.entries, loaded.record) == (inventory.entries, inventory.record)


async def test_saved_inventory_loads_by_label_and_by_name(tenant, store, inventory):
    assert tenant.list_names(KIND) == {"app.0", "app.1", "app.2"}
    await assert_stored(store, inventory)
    loaded = await store.load_shards(inventory.build_key, ["app.0", "app.1", "app.2", "app.3"])
    assert (loaded.entries, loaded.shards) == (inventory.entries, inventory.shards)


async def test_empty_inventory_is_not_stored(tenant, store):
    inventory = Inventory(NamespacedName(tenant.name, "app"))
    record_fully_applied(inventory, "a" * 40)
    await store.save(inventory)
    assert not tenant.list(KIND)


async def test_unchanged_inventory_is_not_written(tenant, store, inventory):
    versions = get_resource_versions(tenant)
    await store.save(inventory)
    assert get_resource_versions(tenant) == versions


async def test_small_change_writes_one_shard_with_latest_record(tenant, store, inventory):
    versions = get_resource_versions(tenant)
    record_stale_objects(inventory, Plan(retained={inventory.owned_refs[-1]: "it is paused"}))
    record_fully_applied(inventory, "a" * 40)
    await store.save(inventory)
    assert dict(get_resource_versions(tenant).items() - versions.items()).keys() == {"app.2"}
    await assert_stored(store, inventory)


async def test_emptied_shard_is_deleted_without_losing_record(tenant, store, inventory):
    record_deleted_objects(inventory, inventory.owned_refs[-1:])
    record_fully_applied(inventory, "a" * 40)
    await store.save(inventory)
    assert tenant.get(KIND, "app.2")["record"]["appliedCommit"] == "a" * 40

    record_deleted_objects(inventory, inventory.owned_refs[500:])
    await store.save(inventory)
    assert tenant.list_names(KIND) == {"app.0", "app.1"}
    await assert_stored(store, inventory)


async def test_conflict_on_one_shard_leaves_record_and_entries_stored(tenant, store, inventory):
    stored_record = inventory.record
    tenant.patch(KIND, "app.2", {"metadata": {"annotations": {"example.com/edited": "true"}}})
    invalidate_fingerprints(inventory)
    record_fully_applied(inventory, "a" * 40)
    with pytest.raises(ApiError) as raised:
        await store.save(inventory)
    assert raised.value.is_conflict
    loaded = await store.load(inventory.build_key)
    assert (loaded.record, loaded.entries.keys()) == (stored_record, inventory.entries.keys())


async def test_externally_deleted_shard_is_recreated(tenant, store, inventory):
    tenant.delete(KIND, "app.1")
    record_shard_deleted(inventory, 1)
    await store.save(inventory)
    await assert_stored(store, inventory)


async def test_shard_with_pending_transfer_is_labelled(tenant, store, inventory):
    desired = build_config_maps(inventory.build_key, 601)
    plan = Plan(conflicts={max(desired.objects): NamespacedName(tenant.name, "other")})
    record_blocked_plan(inventory, plan, desired, release=False)
    await store.save(inventory)
    assert [shard["metadata"]["name"] for shard in tenant.list(KIND, label_selector=AWAITING_LABEL)] == [
        "app.2"
    ]


async def test_delete_removes_only_shards_of_its_build(tenant, store, inventory):
    await store.save(create_inventory(NamespacedName(tenant.name, "other"), 1))
    await store.delete(inventory)
    assert tenant.list_names(KIND) == {"other.0"}
