"""Resolves refs and lists the commits between two pins, for `kustodian pin` and `kustodian diff`."""

import re
from typing import NamedTuple

from kustodian.errors import FetchError
from kustodian.source.access.user import UserAccess
from kustodian.source.cache import open_user_cache
from kustodian.source.fetch import FetchOperation
from kustodian.source.git.advertised_refs import AdvertisedRefs
from kustodian.source.git.command import remove_unprintable, run_git_in
from kustodian.source.reference import is_commit_sha
from kustodian.source.remotes.local_provider import LocalContentProvider

_INITIAL_FETCH_DEPTH = 200


class CommitInfo(NamedTuple):
    """One commit of a log. The field names are keys in the output of `kustodian pin -o json`."""

    commit: str
    author: str
    date: str
    subject: str


class CommitRange(NamedTuple):
    """The commits between two pins, newest first. A rollback or a branch switch has `removed` ones."""

    added: list[CommitInfo]
    removed: list[CommitInfo]
    has_more: bool
    """Whether either list is truncated."""


def resolve_ref(url: str, ref: str) -> str:
    """Return the full commit SHA of `ref` at `url`. `ref` is a branch, a tag, or a full or short SHA."""
    if is_commit_sha(ref):
        return LocalContentProvider().fetch_ref(url, ref)
    try:
        return _create_fetch(url).resolve_ref(ref)
    except FetchError as ref_error:
        if not re.fullmatch("[0-9a-f]{7,}", ref):
            raise
        with _create_fetch(url).fetch_history(
            [_create_fetch(url).resolve_ref("HEAD")], all_refs=True
        ) as git_dir:
            commits = run_git_in(git_dir, "rev-list", "--all").split()
        matching_commits = [commit for commit in commits if commit.startswith(ref)]
        if len(matching_commits) != 1:
            raise ref_error from None
        return matching_commits[0]


def list_refs(url: str) -> AdvertisedRefs:
    """Return the branches, the tags and the default branch at `url`."""
    return _create_fetch(url).list_refs(include_head=True)


def list_commits_between(url: str, old_commit: str, new_commit: str, limit: int = 20) -> CommitRange:
    """Return up to `limit` commits that a move from `old_commit` to `new_commit` adds, and removes."""
    if old_commit == new_commit:
        return CommitRange([], [], has_more=False)
    for depth in (_INITIAL_FETCH_DEPTH, None):
        with _create_fetch(url).fetch_history([old_commit, new_commit], depth) as git_dir:
            added = _read_log(git_dir, f"{old_commit}..{new_commit}")
            removed = _read_log(git_dir, f"{new_commit}..{old_commit}")
            # A parentless commit in the range may be the shallow boundary, with the merge base behind it.
            if not run_git_in(git_dir, "rev-list", "--max-parents=0", f"{old_commit}...{new_commit}"):
                break
    return CommitRange(added[:limit], removed[:limit], has_more=max(len(added), len(removed)) > limit)


def read_commit_info(url: str, commit: str) -> CommitInfo:
    """Return the author, date and subject of the full SHA `commit` at `url`."""
    with _create_fetch(url).fetch_history([commit], depth=1) as git_dir:
        return _read_log(git_dir, f"{commit}^!")[0]


def _read_log(git_dir: str, revision_range: str) -> list[CommitInfo]:
    output = run_git_in(git_dir, "log", "--format=%H%x00%an%x00%as%x00%s", revision_range)
    return [CommitInfo(*map(remove_unprintable, line.split("\0"))) for line in output.split("\n") if line]


def _create_fetch(url: str) -> FetchOperation:
    return FetchOperation(open_user_cache(), UserAccess(), url)
