"""The assignment of inventory entries to shards. e2e/test_inventory_store.py tests their storage."""

from collections import Counter

import pytest

from kustodian.api.names import NamespacedName
from kustodian.delivery.model.shards import ShardMap, get_build_label_value, get_shard_name, parse_shard_index
from kustodian.kube.object_ref import ObjectRef


def make_refs(count, prefix="item", kind="ConfigMap"):
    return {ObjectRef("", kind, "team", f"{prefix}-{index:04}") for index in range(count)}


def create_saved_shard_map(entry_count):
    shards = ShardMap()
    shards.assign_entries(make_refs(entry_count))
    shards.dirty_indexes.clear()
    return shards


def test_new_entries_fill_shards_of_250():
    shards = ShardMap()
    shards.assign_entries(make_refs(600))
    assert Counter(shards.index_by_ref.values()) == {0: 250, 1: 250, 2: 100}
    assert shards.dirty_indexes == {0, 1, 2}


def test_entries_with_same_name_share_shard():
    shards = ShardMap()
    shards.assign_entries(make_refs(250) | make_refs(250, kind="Service"))
    assert len({(ref.name, index) for ref, index in shards.index_by_ref.items()}) == 250


def test_assigned_entry_never_moves():
    shards = create_saved_shard_map(300)
    assignments = dict(shards.index_by_ref)
    shards.assign_entries(make_refs(300) | make_refs(10, prefix="earlier"))
    assert assignments.items() <= shards.index_by_ref.items()
    assert shards.dirty_indexes == {1}


@pytest.mark.parametrize(("new_count", "expected_indexes"), [(50, {0}), (51, {0, 1})])
def test_dirty_shard_takes_new_entries_up_to_300(new_count, expected_indexes):
    shards = create_saved_shard_map(300)
    shards.dirty_indexes.add(0)
    shards.assign_entries(make_refs(300) | make_refs(new_count, prefix="new"))
    assert shards.dirty_indexes == expected_indexes


def test_record_alone_is_written_to_its_current_shard():
    shards = create_saved_shard_map(600)
    shards.record_index = 2
    writes, empty_indexes = shards.plan_writes()
    assert ({index: len(refs) for index, refs in writes.items()}, empty_indexes) == ({2: 100}, [])


def test_empty_shard_is_deleted_and_record_moves_to_first_shard():
    shards = create_saved_shard_map(250)
    shards.dirty_indexes.add(1)
    writes, empty_indexes = shards.plan_writes()
    assert ({index: set(refs) for index, refs in writes.items()}, empty_indexes) == ({0: make_refs(250)}, [1])


def test_first_shard_is_written_even_if_empty():
    assert ShardMap(dirty_indexes={0}).plan_writes() == ({0: []}, [])


def test_long_build_names_give_distinct_valid_names():
    first, second = (NamespacedName("team", "a" * 252 + suffix) for suffix in "bc")
    assert get_shard_name(first, 12) != get_shard_name(second, 12)
    assert len(get_shard_name(first, 12)) <= 253
    assert len(get_build_label_value(first)) <= 63
    assert parse_shard_index(get_shard_name(first, 12)) == 12
    assert parse_shard_index("app.copy") is None
