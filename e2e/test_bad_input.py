"""Invalid input is reported with its reason and location. Live objects and other builds are unaffected."""

import pytest

from devcluster.cluster import ApiError
from devcluster.manifests import make_config_map, make_namespace, make_object, make_service, merge_metadata
from devcluster.polling import assert_remains_true
from devcluster.process import LOOPBACK, find_free_port


@pytest.mark.parametrize("commit", ["main", "9f2c1ab", "9" * 41, "9" * 40 + "\n"])
def test_api_server_accepts_only_a_full_commit_sha(tenant, repo, commit):
    with pytest.raises(ApiError, match=r"spec\.source\.commit") as error_info:
        tenant.deploy(repo, source={"commit": commit})
    assert error_info.value.status == 422


def pin_unknown_commit(build):
    build.pin("1" * 40)
    return "FetchFailed", "1" * 7


def set_unreachable_host(build):
    host = f"{LOOPBACK}:{find_free_port()}"
    build.update(source={"url": f"http://{host}/repo.git"})
    return "FetchFailed", host


def reference_missing_secret(build):
    build.update(source={"secretRef": {"name": "nonexistent"}})
    return "FetchFailed", "nonexistent"


def set_missing_path(build):
    build.update(source={"path": "overlays/prod"})
    return "BuildFailed", "overlays/prod"


def set_path_outside_repository(build):
    build.update(source={"path": "../.."})
    return "BuildFailed", "../.."


def push_invalid_yaml(build):
    build.push({"app/running.yaml": "kind: ConfigMap\nmetadata: {name: [\n"})
    return "BuildFailed", "app/running.yaml"


def reference_missing_file(build):
    build.push({"app/kustomization.yaml": {"resources": ["runing.yaml"]}})
    return "BuildFailed", "runing.yaml"


def push_forbidden_object(build):
    build.push({"app/running.yaml": merge_metadata(make_config_map("forbidden"), namespace="kube-system")})
    return "ApplyFailed", "forbidden"


def push_forbidden_cluster_object(build):
    build.push({"app/running.yaml": make_namespace("forbidden-namespace")})
    return "ApplyFailed", "forbidden-namespace"


def push_invalid_object(build):
    build.push({"app/running.yaml": make_service("too-high", port=70000)})
    return "ApplyFailed", "too-high"


def push_unknown_field(build):
    build.push({"app/running.yaml": make_object("v1", "ConfigMap", "running", date={"key": "value"})})
    return "ApplyFailed", "date"


def push_unknown_kind(build):
    build.push({"app/running.yaml": make_object("nonexistent.example.com/v1", "Gadget", "orphan")})
    return "ApplyFailed", "Gadget"


def set_unauthorized_service_account(build):
    commit = build.repository.commit({"app/running.yaml": make_config_map("other")})
    build.update(serviceAccountName="default", source={"commit": commit})
    return "ApplyFailed", "default"


ERROR_INJECTORS = [
    pin_unknown_commit,
    set_unreachable_host,
    reference_missing_secret,
    set_missing_path,
    set_path_outside_repository,
    push_invalid_yaml,
    reference_missing_file,
    push_forbidden_object,
    push_forbidden_cluster_object,
    push_invalid_object,
    push_unknown_field,
    push_unknown_kind,
    set_unauthorized_service_account,
]


@pytest.mark.parametrize("inject_error", ERROR_INJECTORS)
def test_invalid_input_is_reported_and_changes_no_object(tenant, repo, operator, inject_error):
    repo.commit(
        {"app/running.yaml": make_config_map("running"), "other/a.yaml": make_config_map("unrelated")}
    )
    valid_manifest = tenant.make_build_manifest(repo, path="app")
    build = tenant.deploy(repo, path="app").wait_until_ready()
    audit = operator.start_audit(tenant.name)

    reason, expected_message = inject_error(build)

    assert expected_message in build.wait_for_reason(reason)
    assert build.get_condition("Ready")["status"] == "False"
    assert build.status["appliedCommit"] == valid_manifest["spec"]["source"]["commit"]
    tenant.deploy(repo, "other", path="other").wait_until_ready()
    build.update(
        **valid_manifest["spec"] | {"source": valid_manifest["spec"]["source"] | {"secretRef": None}}
    ).wait_until_ready()
    assert {request.name for request in audit.get_managed_writes()} == {"unrelated"}


def test_wrong_credentials_fail_the_fetch_until_the_secret_is_fixed(tenant, repo, git_server):
    repo.commit({"a.yaml": make_config_map("a")})
    git_server.require_password()
    secret_ref = tenant.apply_secret("git", git_server.secret_data | {"password": "wrong"})

    build = tenant.deploy(repo, source={"secretRef": secret_ref})
    assert repo.url in build.wait_for_reason("FetchFailed")

    tenant.apply_secret("git", git_server.secret_data)
    build.wait_until_ready()


def test_invalid_input_stalls_the_build_without_retries_or_pruning(tenant, repo, git_server, operator):
    repo.commit({"a.yaml": make_config_map("a"), "b.yaml": make_config_map("b")})
    build = tenant.deploy(repo).wait_until_ready()

    build.push({"a.yaml": "a: [", "b.yaml": None}).wait_for_reason("BuildFailed")

    assert build.get_condition("Stalled")["status"] == "True"
    assert build.get_condition("Reconciling").get("status") != "True"
    operator.wait_until_idle(tenant.name)
    audit, request_count = operator.start_audit(tenant.name), len(git_server.requests)
    assert_remains_true(
        lambda: not audit.get_requests() and len(git_server.requests) == request_count, duration_seconds=6
    )
    assert tenant.list_names("ConfigMap") == {"a", "b"}

    build.push({"a.yaml": make_config_map("a")}).wait_until_ready()
    assert build.get_condition("Stalled").get("status") != "True"


def test_forbidden_object_is_applied_once_the_permission_is_granted(tenant, repo):
    repo.commit({"quota.yaml": make_object("v1", "ResourceQuota", "limits", spec={"hard": {"pods": "5"}})})
    build = tenant.deploy(repo)
    build.wait_for_reason("ApplyFailed", "limits")

    tenant.grant_cluster_admin()

    build.wait_until_ready()


def test_quota_that_blocks_the_inventory_is_reported(tenant, repo):
    hard_limits = {"count/kustomizeinventories.kustodian.dev": "0"}
    tenant.apply(make_object("v1", "ResourceQuota", "tight", spec={"hard": hard_limits}))
    tenant.patch(
        "ResourceQuota", "tight", {"status": {"hard": hard_limits, "used": hard_limits}}, subresource="status"
    )
    repo.commit({"a.yaml": make_config_map("a")})

    build = tenant.deploy(repo)

    build.wait_for_reason("ApplyFailed", "quota")
    assert not tenant.list_names("ConfigMap")
    tenant.delete("ResourceQuota", "tight")
    build.wait_until_ready()
