"""The git transports and source types, and the credentials of each."""

import pytest

from devcluster.manifests import make_config_map
from devcluster.polling import wait_until
from devcluster.ssh_server import SshGitServer


@pytest.mark.parametrize("auth_method", ["require_password", "require_token"])
def test_https_fetch_works_with_a_private_ca_and_credentials(tenant, new_git_server, auth_method):
    server = new_git_server(tls=True)
    getattr(server, auth_method)()
    repo = server.create_repository()
    repo.commit({"a.yaml": make_config_map("a")})

    tenant.deploy(
        repo, source={"secretRef": tenant.apply_secret("git", server.secret_data)}
    ).wait_until_ready()

    assert tenant.list_names("ConfigMap") == {"a"}


def test_unverifiable_certificate_is_rejected(tenant, new_git_server):
    server = new_git_server(tls=True)
    repo = server.create_repository()
    repo.commit({"a.yaml": make_config_map("a")})

    assert "certificate" in tenant.deploy(repo).wait_for_reason("FetchFailed").lower()
    assert not server.requests


def test_ssh_fetch_requires_a_matching_host_key(tenant, new_git_server):
    server, other_server = new_git_server(SshGitServer), new_git_server(SshGitServer)
    repo = server.create_repository()
    repo.commit({"a.yaml": make_config_map("a")})
    wrong_key = other_server.secret_data["known_hosts"].replace(str(other_server.port), str(server.port))

    secret_ref = tenant.apply_secret("git", server.secret_data | {"known_hosts": wrong_key})
    build = tenant.deploy(repo, source={"secretRef": secret_ref})
    build.wait_for_reason("FetchFailed", "known_hosts")
    assert not server.requests

    tenant.apply_secret("git", server.secret_data)
    build.wait_until_ready()
    assert tenant.list_names("ConfigMap") == {"a"}


def test_non_tip_commit_is_fetched_over_protocol_v0_and_from_a_sha256_repository(tenant, new_git_server):
    old_server = new_git_server()
    old_server.protocol_v0 = True
    repositories = {
        "old": old_server.create_repository(),
        "new": new_git_server().create_repository(object_format="sha256"),
    }
    for name, repo in repositories.items():
        pinned_commit = repo.commit({"a.yaml": make_config_map(name)})
        repo.commit({"a.yaml": make_config_map("later")})
        tenant.deploy(repo, name, source={"commit": pinned_commit}).wait_until_ready()

    assert tenant.list_names("ConfigMap") == {"old", "new"}


def test_remote_base_on_a_branch_is_rejected_until_it_is_pinned(tenant, repo, git_server):
    base = git_server.create_repository("base")
    pinned_commit = base.commit(
        {"db/kustomization.yaml": {"resources": ["a.yaml"]}, "db/a.yaml": make_config_map("db")}
    )
    base.commit({"db/a.yaml": make_config_map("later")})
    repo.commit({"kustomization.yaml": {"resources": [f"{base.url}//db?ref=main"]}})

    build = tenant.deploy(repo)
    message = build.wait_for_failure()
    assert "pins" in message and base.url in message

    build.update(
        source={"pins": [{"url": base.url, "ref": "main", "commit": pinned_commit}]}
    ).wait_until_ready()
    assert tenant.list_names("ConfigMap") == {"db"}


def test_submodule_is_fetched_at_its_commit(tenant, repo, git_server):
    library = git_server.create_repository("library")
    library.commit({"a.yaml": make_config_map("pinned")})
    repo.commit({"kustomization.yaml": {"resources": ["library/a.yaml"]}})
    repo.add_submodule("library", library)
    library.commit({"a.yaml": make_config_map("later")})

    tenant.deploy(repo).wait_until_ready()

    assert tenant.list_names("ConfigMap") == {"pinned"}


def test_fetch_is_retried_until_the_git_server_recovers(tenant, repo, git_server):
    repo.commit({"a.yaml": make_config_map("a")})
    git_server.fail_requests(503)
    build = tenant.deploy(repo)
    build.wait_for_reason("FetchFailed")
    assert build.get_condition("Stalled").get("status") != "True"
    wait_until(lambda: len(git_server.requests) > 1, "a retry")

    git_server.recover()

    build.wait_until_ready()
