"""`spec.track` moves the pin when a commit changes the render, and never against a user."""

import hashlib
import hmac
import json

import pytest
import urllib3

from devcluster.build import BUILD_KIND
from devcluster.cli_runner import CliRunner
from devcluster.manifests import make_config_map, make_deployment
from devcluster.mock_services import MockGitHub
from devcluster.polling import wait_until
from devcluster.process import LOOPBACK, find_free_port
from devcluster.repository import encode_content

BROKEN_YAML = "kind: [unclosed"


@pytest.fixture
def cli(tenant, tmp_path):
    return CliRunner(tmp_path / "home", tenant.write_deployer_kubeconfig(tmp_path))


def deploy_tracked(tenant, repo, name="app", path="", **spec):
    tenant.apply(tenant.make_tracked_manifest(repo, name, path, **spec))
    return tenant.get_build(name, repo)


def make_inheriting_child(tenant, repo, name, **spec):
    manifest = tenant.make_build_manifest(repo, name, name, **spec)
    del manifest["spec"]["source"]["commit"]
    return manifest


def commit_version(repo, version, name="app"):
    return repo.commit({f"{name}/{name}.yaml": make_config_map(name, version=version)})


def test_pin_moves_only_when_the_render_changes(tenant, repo, operator, git_server):
    commit_version(repo, "1", "other")
    first = commit_version(repo, "1")
    app, other = (deploy_tracked(tenant, repo, name, name) for name in ("app", "other"))
    for build in (app, other):
        build.wait_for_commit(first).wait_for_tracking("Current")
    operator.wait_until_idle()
    audit, fetch_count = operator.start_audit(tenant.name), git_server.fetch_count

    repo.commit(
        {"README.md": "text", "app/app.yaml": "# A comment\n" + (repo.path / "app/app.yaml").read_text()}
    )
    other.wait_for_commit(commit_version(repo, "2", "other"))
    other.wait_for_commit(commit_version(repo, "3", "other")).wait_for_tracking("Current")

    assert app.pinned_commit == first
    assert not [request for request in audit.get_writes() if request.name.startswith("app")]
    assert git_server.fetch_count - fetch_count <= 4

    # A new file in a directory without a kustomization is an input too.
    app.wait_for_commit(repo.commit({"app/new.yaml": make_config_map("new")}))
    repo.run_git("commit", "--quiet", "--amend", "--message=Same tree")
    app.wait_for_commit(repo.run_git("rev-parse", "HEAD"))


def test_broken_head_and_deleted_branch_keep_the_pin(tenant, repo, cli):
    repo.commit({"app/app.yaml": BROKEN_YAML})
    build = deploy_tracked(tenant, repo, path="app", source={"ref": "main"}, track={"interval": "1h"})
    build.wait_for_reason("BuildFailed", "app/app.yaml")
    working = commit_version(repo, "1")
    assert cli.run_kustodian("reconcile", "app").exit_code == 0
    assert build.status["appliedCommit"] == working

    broken = repo.commit({"app/app.yaml": BROKEN_YAML})
    result = cli.run_kustodian("reconcile", "app")

    assert result.exit_code == 1 and broken in result.stdout and "app/app.yaml" in result.stdout
    assert (build.pinned_commit, build.reason) == (working, "Succeeded")
    assert "BuildFailed" in cli.run_kustodian("status").stdout
    wait_until(lambda: any(broken in event["message"] for event in build.list_events("BuildFailed")))

    repo.run_git("branch", "--move", "main", "renamed")
    build.reconcile().wait_for_tracking("FetchFailed", 'no branch or tag "main"')
    assert build.pinned_commit == working
    build.update(source={"ref": "renamed"}, track={"interval": "1s"})
    build.wait_for_commit(commit_version(repo, "2")).wait_for_tracking("Current")


def test_semver_range_ignores_moved_and_deleted_tags(tenant, repo):
    def release(tag, version):
        commit = commit_version(repo, version)
        repo.run_git("tag", "--force", "--annotate", "--message=Release", tag)
        return commit

    first = release("v1.2.0", "1")
    release("v2.0.0", "2")
    build = deploy_tracked(tenant, repo, path="app", track={"semver": "1.x"}).wait_for_commit(first)
    latest = release("v1.10.0", "3")
    build.wait_for_commit(latest)

    release("v1.10.0", "4")
    build.wait_for_tracking("FetchFailed", "v1.10.0 was moved")
    repo.run_git("tag", "--delete", "v1.10.0")
    build.wait_for_tracking("FetchFailed", "dropped from v1.10.0 to v1.2.0")
    assert build.pinned_commit == latest

    build.update(track={"semver": "~1.2"}).wait_for_commit(first)


def test_new_remote_inputs_are_pinned_once_and_rolled_back(tenant, repo, git_server, cli):
    base = git_server.create_repository("base")
    base_commit = base.commit(
        {"kustomization.yaml": {"resources": ["a.yaml"]}, "a.yaml": make_config_map("a")}
    )
    resources = [f"{base.url}?ref=main"]
    first = repo.commit({"kustomization.yaml": {"resources": resources}})
    build = deploy_tracked(tenant, repo).wait_for_commit(first)
    base_pin = {"url": base.url, "ref": "main", "commit": base_commit}
    assert build.get()["spec"]["source"]["pins"] == [base_pin]

    base.commit({"a.yaml": make_config_map("a", changed="yes")})
    file_url = git_server.publish("b.yaml", make_config_map("b"))
    build.wait_for_commit(repo.commit({"kustomization.yaml": {"resources": [*resources, file_url]}}))

    file_pin = {"url": file_url, "sha256": hashlib.sha256(encode_content(make_config_map("b"))).hexdigest()}
    assert build.get()["spec"]["source"]["pins"] == [base_pin, file_pin]
    assert cli.run_kustodian("rollback", "app").exit_code == 0
    build.wait_for_commit(first).wait_for_tracking("Pinned", repo.head)
    assert build.get()["spec"]["source"]["pins"] == [base_pin]


def test_manual_pin_and_window_hold_the_commit(tenant, repo, cli):
    first = commit_version(repo, "1")
    build = deploy_tracked(tenant, repo, path="app").wait_for_commit(first)

    # The manifest names the commit that the tracker wrote, so only the field's owner changes.
    tenant.apply(tenant.make_build_manifest(repo, path="app", track={"interval": "1s"}))
    build.wait_for_tracking("Pinned")
    second = commit_version(repo, "2")
    build.wait_for_tracking("Pinned", second)

    build.update(track={"windows": [{"schedule": "0 0 29 2 *", "duration": "1s"}]})
    assert cli.run_kustodian("resume", "app").exit_code == 0
    build.wait_for_tracking("OutsideWindow", second).wait_for_commit(first)

    build.update(track={"windows": [{"schedule": "* * * * *", "duration": "2m"}]}).wait_for_commit(second)


def test_newer_head_follows_an_automatic_rollback_and_replaces_a_pending_plan(tenant, repo, kubelet):
    first = repo.commit({"web.yaml": make_deployment("web", "app:1")})
    build = deploy_tracked(tenant, repo, rollback=True, timeout="2s").wait_for_commit(first)
    repo.commit({"web.yaml": make_deployment("web", "app:slow")})
    build.wait_for_reason("RolledBack")
    build.update(timeout="5m", approval="Manual")

    plan_ids = set()
    for image in ("app:2", "app:3"):
        commit = repo.commit({"web.yaml": make_deployment("web", image)})
        wait_until(lambda commit=commit: build.status["attemptedCommit"] == commit)
        build.wait_for_reason("AwaitingApproval")
        plan_ids.add(build.status["plan"]["id"])

    assert len(plan_ids) == 2
    build.approve().wait_for_commit(repo.head)


def test_children_inherit_the_commit_and_keep_manual_pins(tenant, repo, cli):
    commit_version(repo, "1", "tracked")
    commit_version(repo, "1", "child")
    children = [
        make_inheriting_child(tenant, repo, "child"),
        tenant.make_tracked_manifest(repo, "tracked", "tracked"),
    ]
    first = repo.commit({"root/builds.yaml": children})
    root = deploy_tracked(tenant, repo, "root", "root").wait_for_commit(first)
    child, tracked = (tenant.get_build(name).wait_for_commit(first) for name in ("child", "tracked"))

    tracked.wait_for_commit(commit_version(repo, "2", "tracked"))
    assert root.reconcile().wait_for_poll().pinned_commit == first
    repo.commit({"child/child.yaml": BROKEN_YAML})
    root.wait_for_tracking("BuildFailed", f"the child build {tenant.name}/child")
    second = commit_version(repo, "2", "child")
    child.wait_for_commit(second)

    assert cli.run_kustodian("rollback", "child").exit_code == 0
    tenant.patch(BUILD_KIND, "tracked", {"spec": {"source": {"commit": first}}}, manager="kubectl-patch")
    for manifest in children:
        manifest["spec"]["timeout"] = "7m"
    root.wait_for_commit(repo.commit({"root/builds.yaml": children}))
    for build in (child, tracked):
        assert (build.get()["spec"]["timeout"], build.pinned_commit) == ("7m", first)

    assert cli.run_kustodian("resume", "child", "tracked").exit_code == 0
    for build in (child, tracked):
        build.wait_for_commit(repo.head)
    child.wait_for_commit(commit_version(repo, "3", "child"))


def test_rollback_holds_against_a_parent_that_names_the_commit(tenant, repo, cli):
    def commit_child(version):
        commit = commit_version(repo, version, "child")
        repo.commit({"root/child.yaml": tenant.make_build_manifest(repo, "child", "child")})
        return commit

    first = commit_child("1")
    root, child = tenant.deploy(repo, "root", "root").wait_until_ready(), tenant.get_build("child")
    commit_child("2")
    root.pin(repo.head).wait_until_ready()
    assert cli.run_kustodian("rollback", "child").exit_code == 0
    latest = commit_child("3")
    root.pin(repo.head).wait_until_ready()
    assert child.pinned_commit == first

    assert cli.run_kustodian("resume", "child").exit_code == 0
    child.wait_for_commit(latest)


def test_tracked_child_merges_the_pins_of_its_manifest(tenant, repo, git_server):
    base = git_server.create_repository("base")
    base.commit(
        {"kustomization.yaml": {"resources": ["a.yaml"]}, "a.yaml": make_config_map("a", version="1")}
    )
    pin = {"url": base.url, "ref": "main", "commit": base.head}
    base.commit({"a.yaml": make_config_map("a", version="2")})
    resources = [f"{base.url}?ref=main", git_server.publish("b.yaml", make_config_map("b"))]

    def commit_child():
        manifest = tenant.make_tracked_manifest(repo, "child", "child", source={"pins": [pin]})
        return repo.commit(
            {"root/child.yaml": manifest, "child/kustomization.yaml": {"resources": resources}}
        )

    commit_child()
    root = tenant.deploy(repo, "root", "root").wait_until_ready()
    assert tenant.get_config_map_data("a") == {"version": "1"}
    pin["commit"] = base.head
    root.pin(commit_child())

    wait_until(lambda: tenant.get_config_map_data("a") == {"version": "2"})
    root.reconcile().wait_until_ready()
    assert len(tenant.get(BUILD_KIND, "child")["spec"]["source"]["pins"]) == 2
    assert not root.list_events("DriftCorrected")


def test_require_promotes_the_newest_commit_that_has_soaked(tenant, git_server):
    repo = git_server.create_repository("shop/deploy")
    first = commit_version(repo, "1")
    with MockGitHub() as github:
        github.add_status(first, "ci", "success", age_seconds=7200)
        secret_ref = tenant.apply_secret("forge", github.app_secret_data)
        require = {"forge": "GitHub", "secretRef": secret_ref, "statuses": ["ci"], "soak": "1h"}
        build = deploy_tracked(tenant, repo, path="app", track={"require": require}).wait_for_commit(first)

        soaked, soaking = commit_version(repo, "2"), commit_version(repo, "3")
        github.add_status(soaking, "ci", "success")
        broken = repo.commit({"app/app.yaml": BROKEN_YAML})
        build.wait_for_tracking("AwaitingStatuses", broken)
        assert build.pinned_commit == first
        github.add_status(soaked, "ci", "success", age_seconds=7200)
        build.wait_for_commit(soaked).wait_for_tracking("AwaitingStatuses", broken)

        github.add_status(commit_version(repo, "4"), "ci", "success", age_seconds=3598)
        build.wait_for_commit(repo.head).wait_for_tracking("Current")


def test_depends_on_orders_the_builds_that_one_commit_changes(tenant, repo, kubelet):
    repo.commit({"database/database.yaml": make_deployment("database", "app:1")})
    dependencies = [{"name": "database"}]
    repo.commit({"root/child.yaml": make_inheriting_child(tenant, repo, "child", dependsOn=dependencies)})
    commit_version(repo, "1", "child")
    first = commit_version(repo, "1")
    database = deploy_tracked(tenant, repo, "database", "database")
    app = deploy_tracked(tenant, repo, path="app", dependsOn=dependencies).wait_for_commit(first)
    root = deploy_tracked(tenant, repo, "root", "root").wait_for_commit(first)
    database.update(track={"windows": [{"schedule": "0 0 29 2 *", "duration": "1s"}]})
    database.wait_for_tracking("Current")

    repo.commit(
        {
            "database/database.yaml": make_deployment("database", "app:slow"),
            "app/app.yaml": make_config_map("app", version="2"),
            "child/child.yaml": make_config_map("child", version="2"),
        }
    )

    for build in (app, root):
        build.wait_for_tracking("DependencyNotReady", "database")
    database.update(track={"windows": None})
    for name in ("app", "child"):
        tenant.get_build(name).wait_for_reason("DependencyNotReady")
        assert tenant.get_config_map_data(name) == {"version": "1"}
    kubelet.release("app:slow")
    for build in (app, root):
        build.wait_for_commit(repo.head)


def test_webhook_polls_through_a_replica_of_another_shard(tenant, repo, new_operator):
    address = f"{LOOPBACK}:{find_free_port()}"
    receiver = new_operator(f"{tenant.name}-other", f"--webhook-listen={address}")
    track = {"interval": "1h", "webhook": {"secretRef": tenant.apply_secret("hook", {"token": "s3cret\n"})}}
    first = commit_version(repo, "1")
    build = deploy_tracked(tenant, repo, path="app", track=track).wait_for_commit(first)
    body = json.dumps({"ref": "ignored"}).encode()
    signature = hmac.new(b"s3cret", body, "sha256").hexdigest()

    def post(headers, name="app", content=body):
        url = f"http://{address}/hooks/{tenant.name}/{name}"
        return urllib3.request("POST", url, body=content, headers=headers, retries=False, timeout=60).status

    audit = receiver.start_audit(tenant.name)
    assert post({}) == post({"X-Gitlab-Token": "wrong"}) == post({"X-Gitlab-Token": ""}, "missing") == 401
    assert post({"X-Hub-Signature-256": f"sha256={signature}"}, content=b"tampered") == 401
    assert post({"X-Gitlab-Token": "s3cret"}, content=bytes(2 << 20)) == 413
    assert not audit.get_writes()

    for headers in (
        {"X-Hub-Signature-256": f"sha256={signature}"},
        {"X-Gitea-Signature": signature},
        {"X-Gitlab-Token": "s3cret"},
    ):
        commit = commit_version(repo, str(headers))
        assert post(headers) == 202
        build.wait_for_commit(commit)

    status_codes = [post({"X-Gitlab-Token": "s3cret"}) for _ in range(300)]
    assert set(status_codes) == {202, 429}
    assert len(audit.get_writes()) < 30
