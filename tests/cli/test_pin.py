import hashlib
import json

import pytest
import yaml

from devcluster.encryption import AgeKey
from devcluster.manifests import make_config_map, make_secret
from devcluster.repository import encode_content

APP = {"a.yaml": make_config_map("a")}


def read_source(file):
    return yaml.safe_load(file.read_text())["spec"]["source"]


@pytest.fixture
def base(git_server, repo):
    """A second repository, whose main branch `repo` references."""
    base = git_server.create_repository("base")
    base.commit({"kustomization.yaml": {"resources": ["a.yaml"]}, **APP})
    repo.commit({"kustomization.yaml": {"resources": [f"{base.url}?ref=main"]}})
    return base


def test_pin_updates_commit_and_preserves_rest_of_file(kustodian, repo, write_build):
    old_commit = repo.commit(APP, "Begin")
    file = write_build(source=["ref: main"])
    file.chmod(0o640)
    before = file.read_text()
    repo.commit(message="Raise the limit")
    new_commit = repo.commit(message="Fix the probe")

    code, out, _ = kustodian("pin", file)

    assert code == 0
    assert file.read_text() == before.replace(old_commit, new_commit)
    assert file.stat().st_mode & 0o777 == 0o640
    assert out.index("Fix the probe") < out.index("Raise the limit") and "Begin" not in out
    assert "stays at" in kustodian("pin", file).out


def test_ref_flag_overrides_spec_and_resolves_annotated_tag(kustodian, repo, write_build):
    tagged = repo.commit(APP)
    repo.run_git("tag", "-a", "v1", "-m", "Release")
    repo.commit(message="Not released")
    file = write_build(source=["ref: main"])

    (update,) = json.loads(kustodian("pin", "--ref", "v1", file, "-o", "json").out)["items"]

    assert (read_source(file)["commit"], read_source(file)["ref"]) == (tagged, "main")
    assert [change["subject"] for change in update["removed"]] == ["Not released"]


@pytest.mark.parametrize("placeholder", ["main", "0" * 40, '""', "TODO"])
def test_pin_replaces_placeholder_commit(kustodian, repo, write_build, placeholder):
    repo.commit(APP)
    file = write_build(commit=placeholder)
    assert kustodian("pin", file, "--check").code == 1
    assert "unpinned ->" in kustodian("pin", file, "--ref=main").out
    assert read_source(file)["commit"] == repo.head
    assert kustodian("pin", file, "--check").code == 0


@pytest.mark.parametrize(
    ("source", "flags", "expected_message"),
    [([], [], "pass --ref"), (["ref: mian"], [], "mian"), (["ref: main"], ["--ref="], "--ref is empty")],
)
def test_failed_pin_modifies_no_file(kustodian, repo, write_build, source, flags, expected_message):
    repo.commit(APP)
    files = write_build("good.yaml", source=["ref: main"]), write_build("bad.yaml", source=source)
    before = [file.read_text() for file in files]
    repo.commit()

    code, out, err = kustodian("pin", *files, *flags)

    assert (code, out) == (1, "")
    assert expected_message in err
    assert [file.read_text() for file in files] == before


def test_pin_rejects_commit_that_fails_to_render(kustodian, repo, write_build):
    valid_commit = repo.commit(APP)
    file = write_build()
    repo.commit({"a.yaml": "kind: [\n"})
    code, _, err = kustodian("pin", file, "--ref", "main")
    assert code == 1 and "a.yaml:" in err and 'build "shop"' in err
    assert read_source(file)["commit"] == valid_commit


def test_pin_includes_transitive_remote_inputs(kustodian, git_server, repo, base, write_build):
    url = git_server.publish("crds.yaml", make_config_map("b"))
    base.commit({"kustomization.yaml": {"resources": ["a.yaml", url]}})
    file = write_build(source=["ref: main"])
    before = file.read_text()

    code, out, _ = kustodian("pin", "--check", file)
    assert code == 1 and f"{base.url} at main is not pinned" in out and url in out
    assert file.read_text() == before

    assert kustodian("pin", file).code == 0
    assert read_source(file)["pins"] == [
        {"url": base.url, "ref": "main", "commit": base.head},
        {"url": url, "sha256": hashlib.sha256(encode_content(make_config_map("b"))).hexdigest()},
    ]
    assert kustodian("pin", "--check", file).code == 0
    assert kustodian("build", "-f", file).out.count("kind: ConfigMap") == 2


def test_remote_pin_is_updated_in_place_and_removed_when_unused(kustodian, repo, base, write_build):
    old_commit = base.head
    file = write_build(
        source=["ref: main", "pins:", f"- {{url: '{base.url}', ref: main, commit: {old_commit}}} # audited"]
    )
    before = file.read_text()
    new_commit = base.commit()

    kustodian("pin", file, "--keep-pins")
    assert file.read_text() == before
    assert f"{old_commit[:10]} -> {new_commit[:10]}" in kustodian("pin", file).out
    assert file.read_text() == before.replace(old_commit, new_commit)

    repo.commit({"kustomization.yaml": {"resources": ["a.yaml"]}, **APP})
    assert "no longer used" in kustodian("pin", file).out
    assert "pins" not in read_source(file)


def test_promotion_copies_source_build_instead_of_latest_commit(kustodian, repo, base, write_build):
    production = write_build("production.yaml", source=["ref: release"])
    repo.commit(message="Tested")
    staging = write_build("staging.yaml", name="shop-staging")
    kustodian("pin", staging, "--ref", "main")
    repo.commit(message="Untested")
    base.commit()

    code, out, _ = kustodian("pin", production, "--from", staging)

    assert code == 0 and "Tested" in out and "Untested" not in out
    assert read_source(production) == read_source(staging) | {"ref": "release"}


def test_promotion_needs_no_access_to_the_repository(kustodian, git_server, repo, write_build):
    repo.commit(APP)
    production = write_build("production.yaml")
    repo.commit()
    git_server.fail_requests(403)
    code, _, err = kustodian("pin", production, "--from", write_build("staging.yaml"))
    assert code == 0 and "without a check" in err
    assert read_source(production)["commit"] == repo.head


def test_promotion_rejects_commit_of_another_repository(kustodian, git_server, repo, write_build):
    repo.commit(APP)
    other = git_server.create_repository("other")
    staging = write_build("staging.yaml", commit=other.commit({"b.yaml": make_config_map("b")}))
    staging.write_text(staging.read_text().replace(repo.url, other.url))
    assert kustodian("pin", write_build(), "--from", staging).code == 1


def test_name_flag_updates_only_selected_document(kustodian, repo, write_build, tmp_path):
    old_commit = repo.commit(APP)
    first, second = (write_build(name=name).read_text() for name in ("shop", "blog"))
    content = (
        f"\ufeff{encode_content(make_config_map('c', commit=old_commit)).decode()}---\n{first}---\n---\n"
    )
    (tmp_path / "all.yaml").write_text(content + second, newline="\r\n")
    (tmp_path / "link.yaml").symlink_to("all.yaml")
    new_commit = repo.commit()

    assert kustodian("pin", "link.yaml", "--name", "blog", "--ref", "main").code == 0

    assert (tmp_path / "all.yaml").read_bytes().decode() == (
        content + second.replace(old_commit, new_commit)
    ).replace("\n", "\r\n")


def test_pin_requires_no_decryption_key(kustodian, repo, write_build):
    repo.commit({"s.yaml": AgeKey().encrypt_secret(make_secret("s", {"password": "hunter2"}))})
    assert kustodian("pin", write_build(commit="new"), "--ref", "main").code == 0


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [("a: [\n", "x.yaml:"), ("kind: Secret\n", "no KustomizeBuild"), (None, "x.yaml: No such file")],
)
def test_error_names_invalid_file(kustodian, tmp_path, content, expected_message):
    if content:
        (tmp_path / "x.yaml").write_text(content)
    code, _, err = kustodian("pin", "x.yaml", "--ref", "main")
    assert code == 1 and expected_message in err


def test_check_rejects_pinned_base_that_is_only_in_a_pull_request(kustodian, base, write_build):
    main_commit = base.head
    base.commit()
    file = write_build(source=["ref: main"])
    assert kustodian("pin", file)[0] == kustodian("pin", "--check", file)[0] == 0

    base.run_git("update-ref", "refs/pull/1/head", "HEAD")
    base.run_git("reset", "--hard", main_commit)

    code, _, err = kustodian("pin", "--check", file)
    assert code == 1 and f"no branch or tag contains the commit {base.head}" in err


def test_tracked_build_renders_its_head_and_is_pinned_only_on_request(kustodian, repo, write_build, base):
    pinned_file = write_build("pinned.yaml", commit="''", source=["ref: main"])
    tracked_file = write_build("tracked.yaml", name="blog", source=["ref: main"], spec=["track: {}"])
    tracked_file.write_text(tracked_file.read_text().replace(f"commit: {repo.head}", ""))

    assert "name: a" in kustodian("build", "-f", tracked_file).out
    assert "blog: skipped" in kustodian("pin", pinned_file, tracked_file).err
    assert kustodian("pin", pinned_file, tracked_file, "--check").code == 0
    assert "commit" not in read_source(tracked_file) and read_source(pinned_file)["commit"] == repo.head

    assert kustodian("pin", tracked_file).code == 0
    assert read_source(tracked_file)["commit"] == repo.head
