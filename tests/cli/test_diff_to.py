"""`kustodian diff --to`, and the descent into child builds, without a cluster."""

import json
import shutil
import subprocess

import pytest

from devcluster.encryption import AgeKey
from devcluster.manifests import make_config_map, make_object, make_secret
from devcluster.repository import encode_content


def make_build(repo, name, source=None, **spec):
    source = {"url": repo.url, "path": name} | (source or {})
    spec |= {"source": source, "serviceAccountName": "deployer"}
    return make_object("kustodian.dev/v1alpha1", "KustomizeBuild", name, spec=spec)


def make_files(version, *names):
    return {f"{name}/all.yaml": make_config_map(name, version=version) for name in names}


@pytest.fixture
def clone(repo, tmp_path):
    """Return a function that clones `repo`, writes `files` into the clone, and returns its path."""

    def create_clone(files):
        directory = tmp_path / "clone"
        subprocess.run(["git", "clone", "--quiet", repo.path, directory], check=True)
        for name, content in files.items():
            (directory / name).parent.mkdir(exist_ok=True)
            (directory / name).write_bytes(encode_content(content))
        return directory

    return create_clone


@pytest.fixture
def diff_root(kustodian, repo, tmp_path):
    """Return a function that compares the tracked build of root/, and returns the actions by build name."""

    def run_diff(*arguments, expected_code=1):
        (tmp_path / "root.yaml").write_bytes(encode_content(make_build(repo, "root", track={})))
        code, out, err = kustodian("diff", "-f", "root.yaml", "-o", "json", *arguments)
        assert code == expected_code, out + err
        run_diff.output = out
        return {
            report["name"]: [f"{item['action']} {item['name']}" for item in report["objects"]]
            for report in json.loads(out)["items"]
        }

    return run_diff


def test_work_tree_is_rendered_as_git_would_commit_it(kustodian, repo, write_build, clone):
    repo.commit({name: make_config_map(name[0]) for name in ("a.yaml", "b.yaml", "forced.yaml")})
    repo.commit({".gitignore": "forced.yaml\nignored.yaml\n"})
    files = {"a.yaml": make_config_map("a", key="edited"), "ignored.yaml": "a: ["}
    directory = clone(files | {"new/new.yaml": make_config_map("new")})
    (directory / "b.yaml").unlink()
    git_files = {file: file.read_bytes() for file in (directory / ".git").rglob("*") if file.is_file()}

    code, out, _ = kustodian("diff", "-f", write_build(), "--from", "main", "--to", "./clone/new")

    assert code == 1 and "+   data.key: edited" in out
    assert out.endswith("delete ConfigMap team-a/b\nteam-a/shop: 1 to create, 1 to change, 1 to delete\n")
    assert git_files == {
        file: file.read_bytes() for file in (directory / ".git").rglob("*") if file.is_file()
    }


def test_directory_without_git_is_compared_with_the_pin_if_there_is_no_kubeconfig(
    kustodian, repo, write_build, clone
):
    repo.commit({"a.yaml": make_config_map("a")})
    shutil.rmtree(clone({"a.yaml": make_config_map("a", key="edited")}) / ".git")

    code, out, err = kustodian("diff", "-f", write_build(), "--to", "clone", "-o", "markdown")

    assert code == 1 and f"`{repo.head[:10]}` → `work tree`" in out and "edited" in out
    assert "no kubeconfig" in err
    assert (
        "./missing: the directory does not exist"
        in kustodian("diff", "-f", "build.yaml", "--to=./missing").err
    )


def test_ref_wins_over_a_subdirectory_and_gets_pins_for_new_inputs(
    kustodian, repo, git_server, write_build, clone, monkeypatch
):
    repo.commit({"kustomization.yaml": {"resources": []}, "next/README": ""})
    file, directory = write_build(), clone({})
    repo.run_git("switch", "--quiet", "--create", "next")
    repo.commit({"kustomization.yaml": {"resources": [git_server.publish("b.yaml", make_config_map("b"))]}})
    monkeypatch.chdir(directory)

    assert "create ConfigMap team-a/b" in kustodian("diff", "-f", file, "--from=main", "--to=next").out
    assert "is not pinned" in kustodian("diff", "-f", write_build(), "--from=main").err


def test_only_children_that_the_change_affects_are_reported(diff_root, repo, clone):
    names = ["inheriting", "tracked", "pinned", "released", "unchanged", "removed"]
    first = repo.commit(make_files("1", *names))
    repo.run_git("tag", "v1.0.0")
    children = [
        make_build(repo, "root", track={}),
        make_build(repo, "inheriting"),
        make_build(repo, "tracked", {"ref": "main"}, track={}),
        make_build(repo, "pinned", {"commit": first}),
        make_build(repo, "released", track={"semver": "1.x"}),
        make_build(repo, "unchanged"),
        make_build(repo, "foreign", {"url": f"{repo.url}-missing"}, track={}),
    ]
    repo.commit({"root/all.yaml": [*children, make_build(repo, "removed")]})
    files = make_files("2", "inheriting", "tracked", "pinned", "released", "added")
    directory = clone(files)

    expected = {"inheriting": ["change inheriting"], "tracked": ["change tracked"]}
    assert diff_root("--from=main", "--to", directory) == expected

    (directory / "root/all.yaml").write_bytes(encode_content([*children, make_build(repo, "added")]))
    assert diff_root("--from=main", "--to", directory) == expected | {
        "root": ["create added", "delete removed"],
        "added": ["create added"],
        "removed": ["delete removed"],
    }
    assert diff_root("--from=main", expected_code=0) == {"root": []}


def test_child_that_the_change_breaks_is_invalid(diff_root, repo):
    names = ["broken", "fixed", "still-broken"]
    files = make_files("1", "broken") | {"fixed/all.yaml": "a: [", "still-broken/all.yaml": "a: ["}
    first = repo.commit(files | {"root/all.yaml": [make_build(repo, name) for name in names]})
    repo.commit(make_files("2", "fixed") | {"broken/all.yaml": "a: ["})

    assert diff_root("--from", first, expected_code=2) == {
        "broken": ["invalid broken"],
        "fixed": ["create fixed"],
        "still-broken": ["skip still-broken"],
    }
    assert "broken/all.yaml" in diff_root.output


def test_child_gets_variables_from_its_parent_with_secrets_masked(diff_root, repo, monkeypatch):
    key = AgeKey()
    monkeypatch.setenv("SOPS_AGE_KEY", key.identity)
    sources = [
        {"kind": kind, "name": name}
        for kind, name in (("Secret", "s"), ("ConfigMap", "c"), ("ConfigMap", "p"))
    ]

    def commit_version(version):
        child = make_build(
            repo, "child", substitute={"from": sources, "vars": {"INLINE": f"canary-{version}"}}
        )
        return repo.commit(
            {
                "root/child.yaml": key.encrypt(child, "yaml", "--encrypted-regex=^INLINE$"),
                "root/s.yaml": key.encrypt_secret(make_secret("s", {"S": f"canary-s{version}"})),
                "root/c.yaml": key.encrypt_secret(make_config_map("c", C=f"canary-c{version}")),
                "root/p.yaml": make_config_map("p", P=f"public-{version}"),
                "child/all.yaml": make_config_map("a", s="${S}", c="${C^^}", inline="${INLINE^^}", p="${P}"),
            }
        )

    first = commit_version(1)
    commit_version(2)

    assert diff_root("--from", first)["child"] == ["change a"]
    (item,) = json.loads(diff_root.output)["items"][1]["objects"]
    assert [field["after"] for field in item["fields"]] == ["*** (after)"] * 2 + ["public-2", "*** (after)"]
    assert "canary" not in diff_root.output.lower()


def test_pin_change_is_reported_through_a_grandchild(diff_root, repo, clone):
    first = repo.commit(make_files("1", "app") | {"production/all.yaml": make_build(repo, "app")})
    repo.commit({"root/all.yaml": make_build(repo, "production", {"commit": first})})
    second = repo.commit(make_files("2", "app"))
    directory = clone({"root/all.yaml": make_build(repo, "production", {"commit": second})})

    assert diff_root("--from=main", "--to", directory) == {
        "root": ["change production"],
        "app": ["change app"],
    }


def test_directory_of_builds_applies_the_work_tree_to_its_own_repository(
    kustodian, repo, git_server, clone, tmp_path
):
    other = git_server.create_repository("other")
    other.commit(make_files("1", "other"))
    repo.commit(make_files("1", "child") | {"root/all.yaml": make_build(repo, "child")})
    builds = [
        make_build(repo, "child"),
        make_build(repo, "root", track={}),
        make_build(other, "other", track={}),
    ]
    (tmp_path / "builds.yaml").write_bytes(encode_content(builds))
    arguments = "diff", "-f", "builds.yaml", "--to", clone(make_files("2", "child"))

    assert "none is a remote" in kustodian(*arguments).err
    subprocess.run(["git", "-C", arguments[-1], "remote", "set-url", "origin", repo.url], check=True)
    assert kustodian(*arguments).out.splitlines() == [
        "change ConfigMap default/child",
        '-   data.version: "1"',
        '+   data.version: "2"',
        "",
        "default/child: 1 to change",
    ]
