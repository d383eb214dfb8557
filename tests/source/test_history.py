"""Resolution of refs, and the commits between two pins."""

import pytest

from kustodian.errors import FetchError
from kustodian.source.remotes import history
from kustodian.source.remotes.history import list_commits_between, resolve_ref


def get_subjects(commits):
    return [commit.subject for commit in commits]


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_branch_tag_and_sha_resolve_to_commit(git_server, object_format):
    repo = git_server.create_repository(object_format=object_format)
    first = repo.commit()
    repo.run_git("tag", "-m", "One", "v1")
    repo.run_git("branch", "old/main")
    repo.commit({"a": "later"})

    refs = ["v1", "refs/tags/v1", "old/main", first, first[:8], "main", "HEAD"]
    assert [resolve_ref(repo.url, ref) for ref in refs] == [first] * 5 + [repo.head] * 2


@pytest.mark.parametrize("ref", ["mian", "abcdef12", "--help", "m*"])
def test_unknown_ref_error_names_ref(repo, ref):
    repo.commit()
    with pytest.raises(FetchError) as raised:
        resolve_ref(repo.url, ref)
    assert f'has no ref "{ref}"' in str(raised.value)


@pytest.mark.parametrize("server", ["default", "legacy", "filtering"])
def test_commit_range_lists_added_and_removed_commits(git_server, repo, server, monkeypatch):
    monkeypatch.setattr(history, "_INITIAL_FETCH_DEPTH", 2)
    git_server.protocol_v0 = server == "legacy"
    repo.run_git("config", "uploadpack.allowFilter", str(server == "filtering"))
    commits = [repo.commit({"a": str(index)}, f"Step {index}") for index in range(6)]
    repo.run_git("switch", "--quiet", "--create", "side", commits[3])
    side = repo.commit(message="Side \x1b[2J")

    forward = list_commits_between(repo.url, commits[1], commits[5], limit=3)
    assert (get_subjects(forward.added), forward.removed, forward.has_more) == (
        ["Step 5", "Step 4", "Step 3"],
        [],
        True,
    )
    backward = list_commits_between(repo.url, commits[5], commits[4])
    assert (backward.added, get_subjects(backward.removed), backward.has_more) == ([], ["Step 5"], False)
    diverged = list_commits_between(repo.url, commits[4], side)
    assert (get_subjects(diverged.added), get_subjects(diverged.removed)) == (["Side [2J"], ["Step 4"])


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_commit_range_ignores_git_dir_of_calling_hook(git_server, object_format, monkeypatch):
    repo, hook_repo = (
        git_server.create_repository(object_format=object_format),
        git_server.create_repository("own"),
    )
    old, new = repo.commit(), repo.commit(message="Grüße\n\nWith a body.")
    date = repo.run_git("log", "-1", "--format=%as")
    monkeypatch.setenv("GIT_DIR", f"{hook_repo.path}/.git")

    assert list_commits_between(repo.url, old, new).added == [(new, "devcluster", date, "Grüße")]
