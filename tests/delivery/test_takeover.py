"""The transfer of field ownership that precedes an apply."""

import pytest

from kustodian.delivery.model.field_managers import TakeoverScope
from kustodian.delivery.ssa.takeover import plan_takeover, simulate_apply
from kustodian.kube.managed_fields import build_fields_v1, parse_fields_v1

MANAGER = "kustodian/team/app"
OWNER_FIELD = "metadata annotations kustodian.dev/owner"
KUBECTL, DEPLOYMENT_TOOLS, BACKUP_RESTORE = TakeoverScope
BODY = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"rendered": "1"}}


def make_entry(manager, *fields, operation="Update", **extra_fields):
    """Return a managedFields entry. Each of `fields` is a path with space-separated segments."""
    paths = [tuple(f"f:{segment}" for segment in field.split()) for field in fields]
    return {"manager": manager, "operation": operation, "fieldsV1": build_fields_v1(paths), **extra_fields}


def make_live(*entries, **metadata):
    return BODY | {
        "metadata": {"name": "a", "managedFields": list(entries), **metadata},
        "data": {"rendered": "1", "extra": "2"},
    }


def get_fields_by_manager(takeover):
    return {
        entry["manager"]: {
            " ".join(key.removeprefix("f:") for key in field) for field in parse_fields_v1(entry)
        }
        for entry in takeover.managed_fields
    }


OWN_ENTRY = make_entry(MANAGER, "data rendered", operation="Apply")


@pytest.mark.parametrize(
    ("manager", "scope"),
    [
        ("kubectl-edit", KUBECTL),
        ("kubectl-edit", DEPLOYMENT_TOOLS),
        ("helm", DEPLOYMENT_TOOLS),
        ("kustodian/team/previous", DEPLOYMENT_TOOLS),
        ("before-first-apply", DEPLOYMENT_TOOLS),
    ],
)
def test_unrendered_field_of_manager_in_scope_is_removed(manager, scope):
    live = make_live(OWN_ENTRY, make_entry(manager, "data extra"))
    takeover = plan_takeover(live, BODY, MANAGER, scope, ())
    assert get_fields_by_manager(takeover) == {MANAGER: {"data rendered", "data extra"}}
    assert takeover.removes_fields
    assert simulate_apply(live, BODY, takeover, MANAGER)["data"] == {"rendered": "1"}


@pytest.mark.parametrize(
    ("entry", "scope"),
    [
        (make_entry("helm", "data extra"), KUBECTL),
        (make_entry("other-operator", "data extra"), DEPLOYMENT_TOOLS),
        (make_entry("other-operator", "data extra"), BACKUP_RESTORE),
        (make_entry("kubectl", "data extra", subresource="scale"), DEPLOYMENT_TOOLS),
    ],
)
def test_field_of_manager_out_of_scope_is_kept(entry, scope):
    live = make_live(OWN_ENTRY, entry)
    assert plan_takeover(live, BODY, MANAGER, scope, ()) is None
    assert simulate_apply(live, BODY, None, MANAGER)["data"] == live["data"]


def test_shared_rendered_field_is_taken_from_any_manager():
    live = make_live(OWN_ENTRY, make_entry("other-operator", "data rendered", "data extra"))
    takeover = plan_takeover(live, BODY, MANAGER, DEPLOYMENT_TOOLS, ())
    assert get_fields_by_manager(takeover) == {MANAGER: {"data rendered"}, "other-operator": {"data extra"}}
    assert not takeover.removes_fields


def test_preserved_field_of_deployment_tool_moves_to_predecessor_manager():
    live = make_live(make_entry("helm", "data rendered", "data extra"))
    takeover = plan_takeover(live, BODY, MANAGER, DEPLOYMENT_TOOLS, [("data", "extra")])
    assert get_fields_by_manager(takeover) == {MANAGER: {"data rendered"}, "before-kustodian": {"data extra"}}
    assert simulate_apply(live, BODY, takeover, MANAGER)["data"] == live["data"]
    assert plan_takeover(make_live(*takeover.managed_fields), BODY, MANAGER, DEPLOYMENT_TOOLS, ()) is None


def test_finalizers_and_directives_set_with_kubectl_are_kept():
    fields = {"metadata finalizers", "metadata annotations kustodian.dev/prune"}
    live = make_live(
        OWN_ENTRY,
        make_entry("kubectl-edit", "data extra", *fields),
        finalizers=["example.com/cleanup"],
        annotations={"kustodian.dev/prune": "disabled"},
    )
    assert get_fields_by_manager(plan_takeover(live, BODY, MANAGER, KUBECTL, ()))["kubectl-edit"] == fields


def test_unrendered_field_of_restore_becomes_unowned_and_is_kept():
    entry = make_entry("velero", OWNER_FIELD, "data rendered", "data extra")
    live = make_live(entry, annotations={"kustodian.dev/owner": "team/app"})
    takeover = plan_takeover(live, BODY, MANAGER, BACKUP_RESTORE, ())
    assert get_fields_by_manager(takeover) == {MANAGER: {"data rendered"}}
    assert simulate_apply(live, BODY, takeover, MANAGER)["data"] == live["data"]


def test_string_data_of_previous_manager_is_removed_from_data():
    live = make_live(OWN_ENTRY, make_entry("helm", "stringData extra"))
    takeover = plan_takeover(live, BODY, MANAGER, DEPLOYMENT_TOOLS, ())
    assert simulate_apply(live, BODY, takeover, MANAGER)["data"] == {"rendered": "1"}


def test_incompatible_default_is_removed():
    live = make_live(OWN_ENTRY)
    takeover = plan_takeover(live, BODY, MANAGER, KUBECTL, (), [("f:data", "f:extra")])
    assert takeover.removes_fields
    assert simulate_apply(live, BODY, takeover, MANAGER)["data"] == {"rendered": "1"}


def test_object_without_managed_fields_gets_entry_for_owner_annotation():
    takeover = plan_takeover(make_live(), BODY, MANAGER, DEPLOYMENT_TOOLS, ())
    assert get_fields_by_manager(takeover) == {MANAGER: {OWNER_FIELD}}
    assert not takeover.removes_fields


@pytest.mark.parametrize("scope", TakeoverScope)
@pytest.mark.parametrize(("manager", "is_kept"), [("kubectl-patch", True), ("kustomize-controller", False)])
def test_merge_directive_keeps_only_manual_fields(manager, is_kept, scope):
    live = make_live(OWN_ENTRY, make_entry(manager, "data extra"))
    takeover = plan_takeover(live, BODY, MANAGER, scope, (), keeps_manual_fields=True)
    is_removed = takeover is not None and takeover.removes_fields
    assert is_removed == (not is_kept and scope is DEPLOYMENT_TOOLS)
