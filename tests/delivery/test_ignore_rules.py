from dataclasses import replace

import pytest

from devcluster.manifests import make_config_map, merge_metadata
from kustodian.api.names import NamespacedName
from kustodian.api.spec import IgnoreRule
from kustodian.delivery.model.desired import build_desired_state
from kustodian.delivery.model.digest import KeyedHasher
from kustodian.delivery.ssa.ignore_rules import find_ignore_error, get_ignored_pointers

BUILD_KEY = NamespacedName("team", "app")


def make_rules(target):
    return [IgnoreRule.model_validate({"target": target, "paths": ["/data"]})]


@pytest.mark.parametrize(
    ("target", "is_match"),
    [
        ({}, True),
        ({"kind": "ConfigMap|Secret", "name": "cache-[0-9]+", "namespace": "te.*", "group": ""}, True),
        ({"name": "cache-1-7h4c9m2k8t", "labelSelector": "tier in (cache)"}, True),
        ({"name": "cache"}, False),
        ({"kind": "Map"}, False),
        ({"version": "v2"}, False),
        ({"labelSelector": "tier=web"}, False),
        ({"annotationSelector": "tier"}, False),
    ],
)
def test_target_matches_like_a_patch_target(target, is_match):
    document = merge_metadata(make_config_map("cache-1-7h4c9m2k8t"), labels={"tier": "cache"})
    desired = build_desired_state([document], BUILD_KEY, KeyedHasher(b"key", BUILD_KEY), {}, {}, frozenset())
    (item,) = desired.objects.values()

    assert find_ignore_error(make_rules(target)) is None
    assert bool(get_ignored_pointers(replace(item, base_name="cache-1"), make_rules(target))) is is_match


@pytest.mark.parametrize(("field", "value"), [("kind", "*"), ("labelSelector", "a in b")])
def test_invalid_target_is_named(field, value):
    assert f'spec.ignore[0].target.{field}: "{value}"' in str(find_ignore_error(make_rules({field: value})))
