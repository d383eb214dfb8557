"""A build can read only the sources and keys of its namespace, and no secret is disclosed."""

import base64
import re
from pathlib import Path

import pytest
import yaml

from devcluster.encryption import AgeKey
from devcluster.manifests import make_config_map, make_secret
from devcluster.polling import wait_until
from kustodian.errors import BuildError, FetchError

CANARY = "canary-7f3a9c1d"


def commit_with_remote_base(repo, base):
    base.commit({"kustomization.yaml": {"resources": ["a.yaml"]}, "a.yaml": make_config_map("private")})
    repo.commit(
        {
            "kustomization.yaml": {"resources": ["app"]},
            "app/kustomization.yaml": {"resources": [f"{base.url}?ref={base.head}"]},
        }
    )


def test_cached_commit_requires_authorized_credentials(start_service, git_server, repo):
    git_server.require_password()
    repo.commit({"a.yaml": make_config_map("a")})
    running_service = start_service()
    running_service.render(repo, "team-a", git_server.secret_data, "uid-a/1")

    wrong_secret = git_server.secret_data | {"password": "wrong"}
    for service in (running_service, start_service()):
        for namespace, credentials, version in (("team-b", {}, ""), ("team-a", wrong_secret, "uid-a/2")):
            with pytest.raises(FetchError, match="authentication failed"):
                service.render(repo, namespace, credentials, version)


def test_url_password_creates_no_grant_for_secret(start_service, git_server, repo):
    git_server.require_password("deployer", "right")
    repo.commit({"a.yaml": make_config_map("a")})
    wrong_secret = {"username": "deployer", "password": "wrong"}
    with_password = {"url": repo.url.replace("//", "//deployer:right@")}
    assert start_service().render_names(repo, "team-a", wrong_secret, "uid/1", source=with_password) == ["a"]

    with pytest.raises(FetchError, match="authentication failed"):
        start_service().render(repo, "team-a", wrong_secret, "uid/1")


def test_cached_base_is_not_served_to_unauthorized_build(service, git_server, repo):
    base = git_server.create_repository("base")
    commit_with_remote_base(repo, base)
    assert service.render_names(repo, "team-a", {"bearerToken": "right"}) == ["private"]
    base.path.rename(base.path.with_name("unavailable"))

    with pytest.raises(FetchError, match=r"base\.git"):
        service.render(repo, "team-b")
    assert service.render_names(repo, "team-a", {"bearerToken": "right"}) == ["private"]


def test_cached_submodule_is_not_served_to_unauthorized_build(service, git_server, repo):
    library = git_server.create_repository("library")
    library.commit({"a.yaml": make_config_map("private")})
    repo.add_submodule("app/library", library)
    repo.commit({"app/kustomization.yaml": {"resources": ["library/a.yaml"]}})
    assert service.render_names(repo, "team-a", {"bearerToken": "right"}) == ["private"]
    library.path.rename(library.path.with_name("unavailable"))

    with pytest.raises(FetchError, match=r"library\.git"):
        service.render(repo, "team-b")


def test_credentials_are_sent_only_to_bases_on_source_host(service, new_git_server):
    source_server, other = new_git_server(), new_git_server()
    source_server.require_password()
    repo = source_server.create_repository()
    for server in (source_server, other):
        commit_with_remote_base(repo, server.create_repository("base"))
        assert service.render_names(repo, secret=source_server.secret_data) == ["private"]

    assert {request.authorization for request in other.requests} == {None}


def test_allowed_sources_apply_to_cached_bases_and_submodules(start_service, new_git_server):
    allowed, other = new_git_server(), new_git_server()
    with_base, with_submodule, base = (
        allowed.create_repository("based"),
        allowed.create_repository("nesting"),
        other.create_repository(),
    )
    commit_with_remote_base(with_base, base)
    with_submodule.add_submodule("library", base)
    with_submodule.commit({"kustomization.yaml": {"resources": ["library"]}})
    start_service().render(base)
    other.requests.clear()
    service = start_service(allowed_sources=[allowed.url])

    for repo in (base, with_base, with_submodule):
        with pytest.raises(FetchError, match="--allow-source") as raised:
            service.render(repo)
        assert raised.value.permanent
    assert not other.requests


def test_base_with_file_url_is_rejected(service, git_server, repo):
    base = git_server.create_repository("base")
    base.url = f"file://{base.path}"
    commit_with_remote_base(repo, base)

    with pytest.raises(FetchError, match="is rejected"):
        service.render(repo)


def test_mounted_key_applies_immediately_to_its_namespace_only(service, repo, keys_dir):
    key = AgeKey()
    encrypted = key.encrypt_secret(make_secret("db", {"password": CANARY}))
    repo.commit(
        {"kustomization.yaml": {"resources": ["db"]}, "db/kustomization.yaml": {"resources": ["s.yaml"]}}
    )
    repo.commit({"db/s.yaml": encrypted})
    get_fingerprint = service.renderer.get_fingerprint
    before = get_fingerprint("team-a"), get_fingerprint("team")
    with pytest.raises(BuildError, match=rf"db/s\.yaml.*{key.recipient}"):
        service.render(repo, "team-a")

    (keys_dir / "team-a.2026.agekey").write_text(key.identity)

    wait_until(lambda: get_fingerprint("team-a") != before[0], "the new key to be detected")
    assert get_fingerprint("team") == before[1]
    result = service.render(repo, "team-a")
    assert result.objects == [make_secret("db", {"password": CANARY})]
    assert CANARY in result.secrets
    with pytest.raises(BuildError, match="no key decrypts"):
        service.render(repo, "team")
    assert service.render_names(repo, "team", inputs={"keys": {"own.agekey": key.identity.encode()}}) == [
        "db"
    ]
    (keys_dir / "_all.agekey").write_text(key.identity)
    assert service.render_names(repo, "team") == ["db"]


def test_openpgp_home_is_deleted_after_render(start_service, repo, tmp_path, monkeypatch):
    (tmp_path / "gpg").write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls; exit 2\n')
    (tmp_path / "gpg").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    encrypted = yaml.safe_load(AgeKey().encrypt_secret(make_secret("db", {"password": CANARY})))
    encrypted["sops"]["pgp"] = [{"fp": "0" * 40, "enc": "-----BEGIN PGP MESSAGE-----"}]
    repo.commit({"s.yaml": encrypted})

    with pytest.raises(BuildError, match="no key decrypts"):
        start_service().render(repo, inputs={"keys": {"a.asc": b"-----BEGIN PGP PRIVATE KEY BLOCK-----"}})

    (gnupg_home,) = set(re.findall(r"--homedir=(\S+)", (tmp_path / "calls").read_text()))
    assert not Path(gnupg_home).exists()


def test_key_in_operator_environment_is_ignored(start_service, repo, monkeypatch):
    key = AgeKey()
    monkeypatch.setenv("SOPS_AGE_KEY", key.identity)
    repo.commit({"s.yaml": key.encrypt_secret(make_secret("db", {"password": CANARY}))})

    with pytest.raises(BuildError, match="no key decrypts"):
        start_service().render(repo)


def test_secrets_are_absent_from_errors_logs_and_cache(
    start_service, git_server, repo, make_script_build, keys_dir, tmp_path, capfd
):
    key, password = AgeKey(), "password-5e2b8d40"
    (keys_dir / "team-a.agekey").write_text(key.identity)
    git_server.require_password(password=password)
    service = start_service()
    repo.commit(
        make_script_build("text = context.loader.decrypt('s.env'); print(text); raise ValueError(text)")
        | {"s.env": key.encrypt(f"TOKEN={CANARY}\n", "dotenv")}
    )
    with pytest.raises(BuildError, match="ValueError") as from_plugin:
        service.render(repo, secret=git_server.secret_data, version="uid/1")
    repo.commit({"vars/a.yaml": make_config_map("a", **{"${TOKEN}": "${UNDEFINED}"})})
    inputs = {"variables": {"TOKEN": CANARY}, "secret_variables": frozenset(["TOKEN"])}
    with pytest.raises(BuildError, match="UNDEFINED") as from_variable:
        service.render(
            repo, secret=git_server.secret_data, source={"path": "vars"}, substitute={}, inputs=inputs
        )
    git_server.redirect("repo.git", f"ftp://example.com/{password}")
    repo.commit()
    with pytest.raises(FetchError, match="is rejected") as from_server:
        service.render(repo, secret=git_server.secret_data)

    cache_contents = [file.read_bytes() for file in (tmp_path / "operator").rglob("*") if file.is_file()]
    output = repr([str(raised.value) for raised in (from_plugin, from_variable, from_server)])
    output += repr([capfd.readouterr(), cache_contents])
    for secret_value in (CANARY, password, base64.b64encode(f"deployer:{password}".encode()).decode()):
        assert secret_value not in output
