"""`CommitTree`: path resolution, content checks, submodules and export."""

from pathlib import Path

import pytest

from kustodian.errors import BuildError, FetchError
from kustodian.source.trees.directory import DirectoryTree

LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"


def commit_symlinks(repo, **links):
    for name, target in links.items():
        (repo.path / name).symlink_to(target)
    return repo.commit()


@pytest.mark.parametrize(
    "path",
    [
        "app/a.yaml",
        "file",
        "directory/a.yaml",
        "chain/../file",
        "app/./../app",
        "broken",
        "app/a.yaml/x",
        "é ü",
    ],
)
def test_path_resolves_as_in_checkout(repo, open_tree, path):
    repo.commit({"app/a.yaml": "a", "é ü": "b"})
    commit_symlinks(
        repo, file="app/a.yaml", directory="app", chain="directory/../directory", broken="nothing"
    )

    real_path, file_type = open_tree(repo).resolve(f"/{path}")

    checkout_path, expected_type = DirectoryTree().resolve(f"{repo.path}/{path}")
    assert file_type == expected_type
    assert not file_type or f"{repo.path.resolve()}{real_path}" == checkout_path


@pytest.mark.parametrize("path", ["/..", "/app/../../x", "/absolute", "/up/x", "/twice/x"])
def test_path_outside_commit_is_rejected(repo, open_tree, tmp_path, path):
    repo.commit({"app/a.yaml": "a"})
    commit_symlinks(repo, absolute=tmp_path, up="..", here=".", twice="here/..")

    with pytest.raises(BuildError, match="outside the repository"):
        open_tree(repo).resolve(path)


def test_symlink_cycle_is_rejected(repo, open_tree):
    commit_symlinks(repo, a="b", b="a", inside=".")
    with pytest.raises(BuildError, match="too many levels"):
        open_tree(repo).resolve("/a")


def test_lfs_pointer_error_names_file(repo, open_tree):
    repo.commit({"data/big.yaml": LFS_POINTER})
    for tree, root in ((open_tree(repo), ""), (DirectoryTree(), repo.path)):
        with pytest.raises(BuildError, match=r"data/big\.yaml: this is a Git LFS pointer"):
            tree.read(f"{root}/data/big.yaml")


def test_oversized_file_is_rejected_and_other_files_remain_readable(repo, open_tree, monkeypatch):
    monkeypatch.setattr("kustodian.source.trees.content_checks.MAX_BYTES", 1 << 20)
    repo.commit({"huge": bytes(2 << 20), "small": "a"})
    tree = open_tree(repo)

    with pytest.raises(BuildError, match="huge: the file is larger than the limit of 1 MiB"):
        tree.read("/huge")
    assert tree.read("/small") == b"a"


def test_fingerprint_changes_only_with_file_content(repo, open_tree):
    repo.commit({"a": "1", "b": "1"})
    before = open_tree(repo)
    repo.commit({"b": "2"})

    assert [
        before.get_fingerprint(path) == open_tree(repo).get_fingerprint(path) for path in ("/a", "/b")
    ] == [
        True,
        False,
    ]


def test_alternating_commits_list_their_own_directories(repo, open_tree):
    old = repo.commit({"app/a.yaml": "a"})
    new = repo.commit({"app/b.yaml": "b"})

    listings = [open_tree(repo, commit).list("/app") for commit in (old, new, old)]

    assert listings == [["a.yaml"], ["a.yaml", "b.yaml"], ["a.yaml"]]


def test_nested_relative_submodules_are_fetched_lazily(git_server, repo, open_tree):
    inner, outer = git_server.create_repository("inner"), git_server.create_repository("outer")
    inner.commit({"a": "pinned"})
    inner.url = "../inner.git"
    outer.add_submodule("inner", inner)
    repo.add_submodule("vendor/outer", outer)
    inner.commit({"a": "later"})

    tree = open_tree(repo)
    assert tree.list("/vendor") == ["outer"]
    assert git_server.fetch_count == 1
    assert tree.read("/vendor/outer/inner/a") == b"pinned"


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_gitmodules_is_parsed_as_in_checkout(git_server, open_tree, object_format):
    repo, library = (git_server.create_repository(name, object_format) for name in ("repo", "library"))
    library.commit({"a": "pinned"})
    repo.add_submodule("é ü", library)
    repo.commit({".gitmodules": '\ufeff[submodule "x"]\r\nPath = "./é ü/" ; why\r\nurl = ../library.git\r\n'})
    assert open_tree(repo).read("/é ü/a") == b"pinned"

    repo.commit({".gitmodules": "[submodule"})
    with pytest.raises(BuildError, match=r"é ü: bad config line \d in file \.gitmodules"):
        open_tree(repo).read("/é ü/a")


def test_submodule_with_file_url_is_rejected(git_server, repo, open_tree):
    local = git_server.create_repository("local")
    local.commit({"a": "private"})
    local.url = f"file://{local.path}"
    repo.add_submodule("local", local)

    with pytest.raises(FetchError, match="is rejected"):
        open_tree(repo).read("/local/a")


def test_export_copies_symlinks_and_is_deleted_on_exit(repo, open_tree):
    repo.commit({"chart/values.yaml": "a", "shared/x": "b"})
    commit_symlinks(repo, **{"chart/templates": "../shared"})

    with open_tree(repo).export_to_disk("/chart") as directory:
        assert Path(directory, "templates/x").read_text() == "b"
        assert not Path(directory, "templates").is_symlink()
    assert not Path(directory).exists()


@pytest.mark.parametrize(
    ("target", "message"), [("../..", "outside the repository"), (".", "own ancestor directory")]
)
def test_export_rejects_escaping_or_cyclic_symlink(repo, open_tree, target, message):
    repo.commit({"chart/values.yaml": "a"})
    commit_symlinks(repo, **{"chart/link": target})

    with pytest.raises(BuildError, match=message), open_tree(repo).export_to_disk("/chart"):
        pass
