"""The operator gives a build no permission, key or source that the build's namespace lacks."""

import re
from urllib.parse import urlsplit

import pytest

from devcluster import ROOT
from devcluster.encryption import AgeKey
from devcluster.manifests import add_directives, make_config_map, make_object, make_secret, merge_metadata
from devcluster.operator_process import NAMESPACE, SERVICE_ACCOUNT


def test_operator_role_cannot_write_managed_resources(tenant):
    impersonation_flag = f"--as=system:serviceaccount:{NAMESPACE}:{SERVICE_ACCOUNT}"
    for verb, resource_name in (("create", "configmaps"), ("patch", "deployments"), ("delete", "secrets")):
        assert (
            tenant.run_kubectl(
                "auth", "can-i", verb, resource_name, impersonation_flag, check=False
            ).returncode
            == 1
        )


def test_build_cannot_impersonate_the_operators_service_account(tenant, repo):
    repo.commit({"a.yaml": merge_metadata(make_secret("injected", {"a": "b"}), namespace=NAMESPACE)})

    tenant.deploy(repo, serviceAccountName=SERVICE_ACCOUNT).wait_for_reason("ApplyFailed", SERVICE_ACCOUNT)

    assert not tenant.find("Secret", "injected", NAMESPACE)


def test_messages_do_not_reveal_objects_of_another_namespace(tenant, new_tenant, repo):
    other = new_tenant()
    other.apply(make_secret("plain", {}))
    other.apply(add_directives(make_secret("paused", {}), apply="paused"))
    names = ("absent", "plain", "paused")
    repo.commit(
        {f"{name}/a.yaml": merge_metadata(make_secret(name, {}), namespace=other.name) for name in names}
    )
    other.deploy(repo, "plain", "missing-directory")
    builds = [tenant.deploy(repo, name, name) for name in names]
    dependents = [
        tenant.deploy(repo, f"after-{name}", "absent", dependsOn=[{"namespace": other.name, "name": name}])
        for name in names[:2]
    ]

    for group, reason in ((builds, "ApplyFailed"), (dependents, "DependencyNotReady")):
        messages = {re.sub("|".join(names), "NAME", build.wait_for_reason(reason)) for build in group}
        assert len(messages) == 1, messages


def test_build_cannot_read_variables_forbidden_to_its_service_account(tenant, repo):
    tenant.apply_secret("vault", {"TOKEN": "for the administrator"})
    tenant.apply(make_object("v1", "ServiceAccount", "restricted"))
    tenant.run_kubectl("create", "role", "restricted", "--verb=*", "--resource=configmaps")
    tenant.run_kubectl(
        "create",
        "rolebinding",
        "restricted",
        "--role=restricted",
        f"--serviceaccount={tenant.name}:restricted",
    )
    repo.commit({"a.yaml": make_config_map("copy", token="${TOKEN}")})
    substitute = {"from": [{"kind": "Secret", "name": "vault"}]}

    tenant.deploy(repo, serviceAccountName="restricted", substitute=substitute).wait_for_failure("vault")

    assert not tenant.list_names("ConfigMap")


def test_build_cannot_use_another_tenants_key_or_decrypted_render(tenant, new_tenant, repo, age_key):
    own_key = AgeKey()
    repo.commit(
        {
            "mounted/db.yaml": age_key.encrypt_secret(make_secret("db", {"PASSWORD": "ours"})),
            "referenced/api.yaml": own_key.encrypt_secret(make_secret("api", {"TOKEN": "ours"})),
        }
    )
    decryption = {"secretRef": tenant.apply_secret("keys", {"a.agekey": own_key.identity})}
    tenant.deploy(repo, "mounted", path="mounted").wait_until_ready()
    tenant.deploy(repo, "referenced", path="referenced", decryption=decryption).wait_until_ready()

    # Like the file name of the mounted key, this namespace's name starts with the first tenant's.
    other_tenant = new_tenant(f"{tenant.name}-2")

    other_tenant.deploy(repo, "mounted", path="mounted").wait_for_reason("BuildFailed", age_key.recipient)
    other_tenant.deploy(repo, "referenced", path="referenced").wait_for_reason(
        "BuildFailed", own_key.recipient
    )
    assert not other_tenant.list("Secret")


def test_cached_commit_requires_credentials_that_can_fetch_it(
    tenant, new_tenant, repo, git_server, new_git_server
):
    repo.commit({"a.yaml": make_config_map("private")})
    git_server.require_password()
    tenant.deploy(
        repo, source={"secretRef": tenant.apply_secret("git", git_server.secret_data)}
    ).wait_until_ready()
    other_tenant, public_repository = new_tenant(), new_git_server().create_repository()
    public_repository.commit({"kustomization.yaml": {"resources": [f"{repo.url}//?ref={repo.head}"]}})
    wrong_secret_ref = other_tenant.apply_secret("git", git_server.secret_data | {"password": "a guess"})

    for build in (
        other_tenant.deploy(repo, "anonymous"),
        other_tenant.deploy(repo, "wrong-password", source={"secretRef": wrong_secret_ref}),
        other_tenant.deploy(public_repository, "other-repository", source={"commit": repo.head}),
        other_tenant.deploy(public_repository, "remote-base"),
    ):
        build.wait_for_reason("FetchFailed")
    assert not other_tenant.list_names("ConfigMap")


def test_credentials_are_sent_only_to_the_source_host(tenant, repo, git_server, new_git_server):
    other_server = new_git_server(address="127.0.0.2")
    base, library, moved = (other_server.create_repository(name) for name in ("base", "library", "moved"))
    for repository in (base, library, moved):
        kustomization = {"resources": ["a.yaml"]}
        repository.commit(
            {"kustomization.yaml": kustomization, "a.yaml": make_config_map(repository.path.name)}
        )
    redirected = git_server.redirect("old.git", moved.url)
    resources = ["library", f"{base.url}//?ref={base.head}", f"{redirected}//?ref={moved.head}"]
    repo.commit({"kustomization.yaml": {"resources": resources}})
    repo.add_submodule("library", library)
    git_server.require_password()

    tenant.deploy(
        repo, source={"secretRef": tenant.apply_secret("git", git_server.secret_data)}
    ).wait_until_ready()

    assert tenant.list_names("ConfigMap") == {"base", "library", "moved"}
    assert {request.authorization for request in other_server.requests} == {None}


@pytest.mark.parametrize(
    "url",
    [
        "file://{path}",
        "{path}",
        "ext::touch {marker_file}",
        "--upload-pack=touch {marker_file}",
        "-oProxyCommand=x:y",
    ],
)
def test_url_that_names_a_local_path_a_command_or_an_option_is_rejected(tenant, repo, tmp_path, url):
    repo.commit({"a.yaml": make_config_map("a")})
    marker_file = tmp_path / "ran"

    build = tenant.deploy(repo, source={"url": url.format(path=repo.path, marker_file=marker_file)})

    build.wait_for_reason("FetchFailed")
    assert build.get_condition("Stalled")["status"] == "True"
    assert not marker_file.exists() and not tenant.list_names("ConfigMap")


def test_repository_cannot_read_the_operators_files(tenant, repo, git_server, operator, age_key):
    key_file = operator.keys_dir / f"{tenant.name}.agekey"
    local = git_server.create_repository("local")
    local.commit({"kustomization.yaml": {"configMapGenerator": [{"name": "local"}]}})
    (repo.path / "linked").mkdir()
    (repo.path / "linked/key").symlink_to(key_file)
    kustomizations = {
        "absolute": {"configMapGenerator": [{"name": "leaked", "files": [str(key_file)]}]},
        "linked": {"configMapGenerator": [{"name": "leaked", "files": ["key"]}]},
        "local": {"resources": [f"file://{local.path}?ref={local.head}"]},
    }
    repo.commit(
        {f"{name}/kustomization.yaml": kustomization for name, kustomization in kustomizations.items()}
    )

    for name in kustomizations:
        assert "AGE-SECRET-KEY" not in tenant.deploy(repo, name, path=name).wait_for_failure()
    assert not tenant.list_names("ConfigMap")


def test_link_local_address_is_rejected_before_any_connection(
    tenant, repo, git_server, new_git_server, operator, tmp_path
):
    guard_log = tmp_path / "network-guard.log"
    allowed_addresses = [
        urlsplit(tenant.server).netloc,
        urlsplit(git_server.url).netloc,
        operator.listen_address,
    ]
    operator.env = {
        "PYTHONPATH": str(ROOT / "devcluster/network_guard"),
        "NETWORK_GUARD_ALLOWED": " ".join(allowed_addresses),
        "NETWORK_GUARD_LOG": str(guard_log),
    }
    operator.restart()
    # First verify on loopback that the network guard blocks a connection that the operator allows.
    unlisted_server = new_git_server()
    repo.commit()
    control_build = tenant.deploy(repo, "control", source={"url": f"{unlisted_server.url}/repo.git"})
    control_build.wait_for_reason("FetchFailed")
    assert str(unlisted_server.port) in guard_log.read_text() and not unlisted_server.requests
    control_build.delete()

    hosts = ["169.254.7.7", "0xa9fe0707", "[fe80::7]", "[::ffff:169.254.7.7]"]
    urls = [*(f"http://{host}/repo.git" for host in hosts), "git@169.254.7.7:repo.git"]
    file = "http://169.254.7.7/a.yaml"
    repo.commit(
        {
            "base/kustomization.yaml": {"resources": [f"{urls[0]}//?ref={repo.head}"]},
            "file/kustomization.yaml": {"resources": [file]},
        }
    )
    builds = [tenant.deploy(repo, f"url-{index}", source={"url": url}) for index, url in enumerate(urls)]
    pins = [{"url": file, "sha256": "0" * 64}]
    builds += [tenant.deploy(repo, path, path=path, source={"pins": pins}) for path in ("base", "file")]

    for build in builds:
        build.wait_for_failure("link-local")
    # A retry of the control build may still have been running when the build was deleted.
    assert [
        line for line in guard_log.read_text().splitlines() if f":{unlisted_server.port}" not in line
    ] == []


def test_allow_source_covers_remote_bases_submodules_and_redirects(
    tenant, git_server, new_git_server, operator
):
    operator.flags += [f"--allow-source={git_server.url}/*"]
    operator.restart()
    other_server = new_git_server()
    disallowed_repository = other_server.create_repository()
    disallowed_repository.commit(
        {"kustomization.yaml": {"resources": ["a.yaml"]}, "a.yaml": make_config_map("outside")}
    )
    allowed_repository, with_base, with_submodule = (
        git_server.create_repository(name) for name in ("plain", "base", "module")
    )
    allowed_repository.commit({"a.yaml": make_config_map("inside")})
    with_base.commit(
        {
            "kustomization.yaml": {
                "resources": [f"{disallowed_repository.url}//?ref={disallowed_repository.head}"]
            }
        }
    )
    with_submodule.commit({"kustomization.yaml": {"resources": ["library"]}})
    with_submodule.add_submodule("library", disallowed_repository)

    tenant.deploy(allowed_repository, "plain").wait_until_ready()
    for build in (
        tenant.deploy(disallowed_repository, "direct"),
        tenant.deploy(with_base, "base"),
        tenant.deploy(with_submodule, "submodule"),
        tenant.deploy(
            disallowed_repository,
            "redirect",
            source={"url": git_server.redirect("old.git", disallowed_repository.url)},
        ),
    ):
        build.wait_for_failure("--allow-source")

    assert not other_server.requests
    assert tenant.list_names("ConfigMap") == {"inside"}
