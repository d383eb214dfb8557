import pytest

from devcluster.manifests import make_object
from kustodian.api.inventory import InventoryRecord, Revision
from kustodian.api.names import API_VERSION, BUILD_KIND, NamespacedName
from kustodian.delivery.model.desired import build_desired_state
from kustodian.delivery.model.digest import KeyedHasher
from kustodian.delivery.planning.revisions import is_reverting
from kustodian.render.child_builds import prepare_child_build

KEY, URL = NamespacedName("team", "root"), "https://git.example.com/fleet.git"


def render_parent(commit, child_path):
    child = make_object(API_VERSION, BUILD_KIND, "child", spec={"source": {"url": URL, "path": child_path}})
    documents = [prepare_child_build(child, URL, commit)]
    return build_desired_state(documents, KEY, KeyedHasher(b"key", KEY), {}, {}, frozenset())


@pytest.mark.parametrize(("child_path", "expected"), [("apps", True), ("other", False)])
def test_revert_is_recognized_although_children_inherit_its_commit(child_path, expected):
    healthy, current = render_parent("a" * 40, "apps"), render_parent("b" * 40, child_path)
    revision = Revision(spec={}, inputs_digest="", objects_digest=healthy.digest)
    assert is_reverting(current, InventoryRecord(healthy_revision=revision)) == expected
    assert healthy.objects != current.objects
