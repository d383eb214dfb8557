from unittest.mock import Mock, call

import pytest

from kustodian.api.build import KustomizeBuild
from kustodian.api.names import NamespacedName
from kustodian.controllers.build.caches.dependencies import DependencyTracker
from kustodian.kube.api_resource import BUILDS
from kustodian.runtime.object_cache import ObjectCache

SHOP, DATABASE = NamespacedName("team", "shop"), NamespacedName("team", "database")


def make_stored_build(resource_version, name="shop", spec=None, **metadata):
    identity = {"namespace": "team", "name": name, "uid": "first", "generation": 1}
    source = {"url": "https://git.example.com/shop.git", "commit": "a" * 40}
    return {
        "metadata": identity | {"resourceVersion": str(resource_version), **metadata},
        "spec": {"source": source, "serviceAccountName": "deployer", **(spec or {})},
    }


@pytest.fixture
def queue():
    return Mock()


@pytest.fixture
def cache(queue):
    cache = ObjectCache(BUILDS, KustomizeBuild.parse, queue)
    cache.handle_update(make_stored_build(10))
    queue.reset_mock()
    return cache


@pytest.mark.parametrize(
    "metadata",
    [
        {"generation": 2},
        {"deletionTimestamp": "2026-01-01T00:00:00Z"},
        {"annotations": {"kustodian.dev/approve": "1a2b"}},
    ],
)
def test_trigger_field_interrupts_reconcile(cache, queue, metadata):
    cache.handle_update(make_stored_build(11, **metadata))
    assert queue.mock_calls == [call.interrupt(SHOP)]


def test_status_finalizers_and_foreign_annotations_enqueue_nothing(cache, queue):
    stored = make_stored_build(11, finalizers=["kustodian.dev/x"], annotations={"note": "hi"})
    cache.handle_update(stored | {"status": {}})
    assert cache.get(SHOP).metadata.resource_version == "11"
    assert queue.mock_calls == []


def test_late_watch_event_does_not_replace_newer_response(cache):
    cache.record_response(make_stored_build(12, generation=3))
    cache.handle_update(make_stored_build(11, generation=2))
    assert cache.get(SHOP).metadata.generation == 3


def test_list_after_etcd_restore_replaces_newer_version(cache):
    cache.handle_update(make_stored_build(4, generation=7), is_listed=True)
    assert cache.get(SHOP).metadata.generation == 7


def test_recreated_object_restarts_and_survives_deletion_of_old_uid(cache, queue):
    cache.handle_update(make_stored_build(12, uid="second"))
    cache.handle_delete(SHOP, "first")
    assert cache.get(SHOP).metadata.uid == "second"
    assert queue.mock_calls == [call.restart(SHOP)]


def test_late_response_does_not_restore_object_that_left_the_shard(cache):
    cache.remove_unlisted(())
    cache.record_response(make_stored_build(11))
    assert cache.get(SHOP) is None


def test_invalid_object_is_skipped_and_logged(cache, caplog):
    cache.handle_update(make_stored_build(11, spec={"source": {}}, generation=2))
    assert cache.get(SHOP).metadata.generation == 1
    assert "team/shop" in caplog.text


def test_dependent_is_enqueued_until_it_drops_the_dependency(cache, queue):
    DependencyTracker(None, cache, queue, is_sharded=False)
    cache.handle_update(make_stored_build(11, spec={"dependsOn": [{"name": "database"}]}))
    cache.handle_update(make_stored_build(12, "database"))
    cache.handle_delete(DATABASE, "first")
    assert queue.enqueue.mock_calls == [call(SHOP)] * 2
    cache.handle_update(make_stored_build(13, generation=2))
    cache.handle_update(make_stored_build(14, "database"))
    assert queue.enqueue.call_count == 2
