"""Which objects the deletion gate protects, and which deletions wait."""

from dataclasses import replace

import pytest

from devcluster.manifests import (
    add_annotations,
    add_directives,
    make_config_map,
    make_deployment,
    make_job,
    make_namespace,
    make_object,
    make_pod_spec,
    make_pvc,
    make_role,
    make_role_binding,
    make_service,
    make_service_account,
    merge_metadata,
)
from kustodian.api.inventory import Rollback
from kustodian.delivery.model.plan import Plan
from kustodian.delivery.model.pod_references import find_pod_references
from kustodian.delivery.planning import inventory_updates
from kustodian.delivery.planning.deletion_delay import Usage, find_usage_delays, select_rollout_delays
from kustodian.kube.object_ref import JOB, POD, SERVICE_ACCOUNT, ObjectRef
from tests.delivery.test_planner import REVISION, Scenario, get_names

KEPT = make_config_map("kept")
OWNER_ANNOTATIONS = {"kustodian.dev/owner": "team/app"}


def start_plan(scenario):
    plan = scenario.create_plan()
    inventory_updates.record_intent(
        scenario.inventory, plan, scenario.desired, scenario.observation, REVISION
    )
    return plan


def switch_render(scenario, documents):
    scenario.desired = Scenario([], documents).desired
    scenario.observation.dry_runs.clear()
    scenario.observation.stale_refs = list(
        scenario.inventory.entries.keys() - scenario.desired.objects.keys()
    )


def test_skipped_hook_is_retained_until_it_leaves_the_render():
    hook = add_annotations(make_config_map("hook"), {"argocd.argoproj.io/hook": "Skip"})
    scenario = Scenario([KEPT, make_config_map("hook")], [KEPT, hook])
    assert get_names(start_plan(scenario).retained) == {"hook"}
    switch_render(scenario, [KEPT])
    assert get_names(scenario.create_plan().deletions) == {"hook"}
    switch_render(scenario, [])
    scenario.policy = replace(scenario.policy, is_build_deleted=True)
    assert get_names(scenario.create_plan().deletions) == {"kept"}


@pytest.mark.parametrize("is_rollback", [True, False])
def test_only_rollback_retains_adopted_object(is_rollback):
    scenario = Scenario([KEPT], [KEPT, make_config_map("adopted"), make_config_map("created")])
    inventory_updates.record_healthy_revision(scenario.inventory, REVISION)
    start_plan(scenario.set_live_metadata("adopted", {"uid": "adopted"}).set_dry_run("adopted"))
    for name in ("adopted", "created"):
        scenario.set_live_metadata(name, {"uid": name, "annotations": OWNER_ANNOTATIONS})
    if is_rollback:
        inventory_updates.record_rollback(scenario.inventory, Rollback(spec_digest="", message=""))
    switch_render(scenario, [KEPT])
    expected = {"adopted"} if is_rollback else set()
    assert get_names(start_plan(scenario).retained) == expected

    inventory_updates.record_healthy_revision(scenario.inventory, REVISION)
    inventory_updates.clear_rollback(scenario.inventory)
    assert get_names(scenario.create_plan().retained) == expected


def test_prune_disabled_in_git_overrides_live_annotation():
    scenario = Scenario([KEPT, add_directives(make_pvc("data"), prune="disabled")], [KEPT])
    annotations = OWNER_ANNOTATIONS | {"kustodian.dev/prune": "enabled"}
    scenario.set_live_metadata("data", {"uid": "data", "annotations": annotations})
    assert get_names(scenario.create_plan().retained) == {"data"}


@pytest.mark.parametrize(
    ("dependents", "mode", "directives", "is_blocked"),
    [
        ("data_dependents", "Safe", {}, True),
        ("data_dependents", "All", {}, False),
        ("data_dependents", "Safe", {"prune": "enabled"}, False),
        ("protected_dependents", "All", {"prune": "enabled"}, True),
    ],
)
def test_cascade_blocks_prune_and_recreation_alike(dependents, mode, directives, is_blocked):
    owner = add_directives(make_config_map("owner"), **directives)
    pruning = Scenario([KEPT, owner], [KEPT], prune=mode)
    recreating = Scenario([owner], [owner], prune=mode).set_dry_run("owner", needs_recreation=True)
    for scenario in (pruning, recreating):
        getattr(scenario.observation, dependents)["owner"] = "PersistentVolumeClaim"
    assert bool(pruning.create_plan().retained) is is_blocked
    assert bool(recreating.create_plan().nonblocking_failures) is is_blocked


def test_render_does_not_override_protection_that_user_set():
    before, after = make_config_map("a"), add_directives(make_config_map("a"), prune="enabled")
    scenario = Scenario([before], [after])
    annotations = OWNER_ANNOTATIONS | {"kustodian.dev/prune": "disabled"}
    scenario.set_live_metadata("a", {"uid": "a", "annotations": annotations})
    assert scenario.set_dry_run("a", needs_recreation=True).create_plan().blocking_failures


def test_namespace_is_not_recreated_while_it_contains_desired_object():
    objects = [make_namespace("used"), merge_metadata(KEPT, namespace="used")]
    plan = Scenario(objects, objects, prune="All").set_dry_run("used", needs_recreation=True).create_plan()
    assert "would also delete ConfigMap used/kept" in str(plan.nonblocking_failures)


def test_pod_references_cover_volumes_environment_and_accounts():
    environment = [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "env", "key": "a"}}}]
    spec = make_pod_spec(env=environment, envFrom=[{"configMapRef": {"name": "env-from"}}]) | {
        "serviceAccountName": "account",
        "imagePullSecrets": [{"name": "registry"}],
        "volumes": [
            {"name": "a", "secret": {"secretName": "volume"}},
            {"name": "b", "projected": {"sources": [{"configMap": {"name": "projected"}}]}},
            {"name": "c", "persistentVolumeClaim": {"claimName": "data"}},
        ],
    }
    pod = {"metadata": {"namespace": "team"}, "spec": spec}
    assert {f"{ref.kind}/{ref.name}" for ref in find_pod_references(POD, pod)} == {
        *("Secret/env", "Secret/registry", "Secret/volume", "ConfigMap/env-from", "ConfigMap/projected"),
        *("ServiceAccount/account", "PersistentVolumeClaim/data"),
    }
    assert not find_pod_references(POD, pod | {"status": {"phase": "Succeeded"}})
    job = pod | {"spec": {"template": {"spec": spec}}}
    assert find_pod_references(JOB, job)
    assert not find_pod_references(
        JOB, job | {"status": {"conditions": [{"type": "Failed", "status": "True"}]}}
    )


@pytest.mark.parametrize(
    ("unapplied", "may_roll_back", "also_waiting"),
    [
        ([], False, set()),
        ([], True, {"settings"}),
        ([make_object("v1", "ResourceQuota", "new-quota")], False, {"settings", "quota"}),
    ],
)
def test_unfinished_rollout_delays_only_what_old_pods_may_need(unapplied, may_roll_back, also_waiting):
    web = make_deployment("web")
    stale = [
        *(make_deployment("old-web"), make_service("database"), make_job("running")),
        *(make_config_map("settings"), make_object("v1", "ResourceQuota", "quota"), make_role("role")),
    ]
    plan = Scenario([web, *stale], [web, *unapplied]).set_unhealthy("web").create_plan()
    waiting_names = get_names(select_rollout_delays(plan, may_roll_back=may_roll_back))
    assert waiting_names == {"old-web", "database", "running", *also_waiting}
    assert not select_rollout_delays(Plan(), may_roll_back=True)


@pytest.mark.parametrize(
    ("is_rolling_out", "expected"),
    [(False, {"used"}), (True, {"used", "web", "web-binding", "web-role", "own-binding", "allow"})],
)
def test_permissions_of_running_pods_wait_for_rollout(is_rolling_out, expected):
    policy = ("networking.k8s.io/v1", "NetworkPolicy")
    manifests = [
        *map(make_config_map, ("used", "unused")),
        *map(make_service_account, ("web", "ci")),
        *map(make_role, ("web-role", "ci-role")),
        make_role_binding("web-binding", "web-role", "web", "team"),
        make_role_binding("ci-binding", "ci-role", "ci", "team"),
        make_role_binding("own-binding", "admin", "deployer", "team"),
        make_object(*policy, "allow", spec={"ingress": [{}]}),
        make_object(*policy, "deny", spec={"policyTypes": ["Ingress"]}),
    ]
    documents = {ObjectRef.from_object(merge_metadata(item, namespace="team")): item for item in manifests}
    usage = Usage({ref: "a Pod" for ref in documents if ref.name in ("used", "web")}, documents)
    deployer = ObjectRef(*SERVICE_ACCOUNT, "team", "deployer")
    assert get_names(find_usage_delays(documents, usage, deployer, is_rolling_out=is_rolling_out)) == expected
