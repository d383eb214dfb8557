"""The output and the caching of `RenderService`."""

import os
import shutil

import pytest

from devcluster.manifests import make_config_map
from kustodian.errors import BuildError, FetchError


def test_path_overlay_and_variables_apply_in_order(service, repo):
    generator = {"configMapGenerator": [{"name": "settings", "literals": ["region=${REGION}"]}]}
    repo.commit(
        {"app/kustomization.yaml": generator | {"resources": ["a.yaml"]}, "app/a.yaml": make_config_map("a")}
    )

    result = service.render(
        repo,
        source={"path": "./app/"},
        overlay={"namePrefix": "${REGION}-"},
        substitute={"vars": {"REGION": "eu"}},
        inputs={"variables": {"REGION": "overridden"}},
    )

    plain, hashed = result.objects
    assert plain == make_config_map("eu-a")
    assert hashed["data"] == {"region": "eu"}
    assert result.generated_base_names == {1: "eu-settings"}
    assert result.is_deterministic


def test_variables_are_not_expanded_without_substitute(service, repo):
    repo.commit({"a.yaml": make_config_map("a", script="${HOME} $$")})
    assert service.render(repo).objects == [make_config_map("a", script="${HOME} $$")]


def test_invalid_input_is_reported_and_worker_remains_usable(service, repo):
    repo.commit(
        {"apps/a.yaml": make_config_map("a", x="${X}"), "broken/b.yaml": "kind: A\n b: [", "README.md": "Hi"}
    )

    for fields, message in [
        ({"source": {"path": "aps"}}, r'"aps" does not exist at commit \w{12} \(did you mean "apps"'),
        ({"source": {"path": "README.md/x"}}, "does not exist"),
        ({"source": {"path": "apps/a.yaml"}}, "is a file"),
        ({"source": {"path": "../.."}}, "outside the repository"),
        ({"source": {"path": "broken"}}, r"^broken/b\.yaml:2: "),
        ({"source": {"path": "apps"}, "overlay": {"namespce": "x"}}, r"spec\.overlay.*namespace"),
        ({"source": {"path": "apps"}, "overlay": {"resources": ["/etc/hostname"]}}, "does not exist"),
        ({"source": {"path": "apps"}, "substitute": {}}, r'^apps/a\.yaml:1: ConfigMap "a": data\.x: .*: X'),
    ]:
        with pytest.raises(BuildError, match=message):
            service.render(repo, **fields)
    assert service.render_names(repo, source={"path": "apps"}) == ["a"]


def test_kustomization_can_read_only_files_of_its_commit(service, repo):
    repo.commit(
        {"shared/a.yaml": make_config_map("a"), "app/kustomization.yaml": "resources: [../shared/a.yaml]"}
    )
    assert service.render_names(repo, source={"path": "app"}) == ["a"]
    generator = {"name": "b", "files": ["../../../etc/hostname"]}
    with pytest.raises(BuildError, match="outside the repository"):
        service.render(repo, source={"path": "app"}, overlay={"configMapGenerator": [generator]})


def test_new_commit_rebuilds_only_changed_bases(service, repo):
    apps = [f"app-{index}" for index in range(10)]
    files = {"kustomization.yaml": {"resources": apps}}
    for app in apps:
        files |= {
            f"{app}/kustomization.yaml": {"resources": ["a.yaml"]},
            f"{app}/a.yaml": make_config_map(app),
        }
    repo.commit(files)
    service.render(repo)
    repo.commit({"app-3/a.yaml": make_config_map("app-3", key="changed")})

    result = service.render(repo)

    assert result.objects[3]["data"] == {"key": "changed"}
    assert [
        result.cache_lookups[lookup] for lookup in [("base", "hit"), ("base", "miss"), ("file", "miss")]
    ] == [
        9,
        1,
        1,
    ]


def test_concurrent_builds_of_one_commit_fetch_once(service, git_server, repo):
    repo.commit({"a.yaml": make_config_map("a")})

    renders = [service.start_render(repo, f"team-{index % 5}") for index in range(30)]

    assert all(render.result().objects == [make_config_map("a")] for render in renders)
    assert git_server.fetch_count == 1


@pytest.mark.parametrize("user", ["", "alice@"])
def test_cached_commit_renders_after_restart_while_server_is_down(start_service, git_server, repo, user):
    git_server.require_password()
    repo.url = repo.url.replace("//", f"//{user}")
    repo.commit({"a.yaml": make_config_map("a")})
    start_service().render(repo, secret=git_server.secret_data, version="uid/1")
    git_server.stop()

    assert start_service().render_names(repo, secret=git_server.secret_data, version="uid/1") == ["a"]


@pytest.mark.parametrize("corruption", ["corrupt", "remove"])
def test_cache_corrupted_at_run_time_is_refetched(service, repo, tmp_path, corruption):
    first = repo.commit({"a.yaml": make_config_map("a")})
    service.render(repo)
    repo.commit({"b.yaml": make_config_map("b")})

    for commit, names in ((first, ["a"]), (repo.head, ["a", "b"]), (first, ["a"])):
        for file in (tmp_path / "operator").rglob("*"):
            if file.is_file():
                file.chmod(0o600)
                file.write_bytes(b"garbage")
        if corruption == "remove":
            shutil.rmtree(tmp_path / "operator")
        assert service.render_names(repo, source={"commit": commit}) == names


def test_unavailable_remote_base_raises_fetch_error_with_location(service, git_server, repo):
    repo.commit({"kustomization.yaml": f"resources:\n- {git_server.url}/missing.git//db?ref={'1' * 40}\n"})

    with pytest.raises(FetchError, match=r"^kustomization\.yaml:2: cannot fetch .*missing\.git"):
        service.render(repo)


def test_unusual_file_names_render_and_are_escaped_in_errors(service, repo):
    names = ["a b", "é", "-x", "a\nb", "a:b", "q?ref=1", "*", "a\\b", os.fsdecode(b"\xff")]
    repo.commit({f"{name}.yaml": make_config_map(f"c{index}") for index, name in enumerate(names)})
    assert len(service.render_names(repo)) == len(names)

    repo.commit({os.fsdecode(b"\xfe\x1b[2J.yaml"): "{"})
    with pytest.raises(BuildError, match=r"\\udcfe\\x1b\[2J\.yaml:\d: invalid YAML"):
        service.render(repo)
