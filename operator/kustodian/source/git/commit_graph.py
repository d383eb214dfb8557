"""The parents of commits, and the queries on them that branch tracking needs."""

from kustodian.source.git.command import run_git_in

type CommitGraph = dict[str, list[str]]
"""The parents of each commit. A commit at the boundary of a shallow fetch has none."""


def read_commit_graph(git_dir: str, head: str) -> CommitGraph:
    """Return `head` and its ancestors in `git_dir`."""
    lines = run_git_in(git_dir, "rev-list", "--parents", head).splitlines()
    return {commit: parents for commit, *parents in map(str.split, lines)}


def read_parents(git_dir: str, commit: str) -> list[str]:
    """Return the parents of `commit`, which need not be in `git_dir`."""
    headers = run_git_in(git_dir, "cat-file", "commit", commit).partition("\n\n")[0].split("\n")
    return [header.removeprefix("parent ") for header in headers if header.startswith("parent ")]


def list_first_parents(graph: CommitGraph, head: str, base: str) -> list[str]:
    """Return the first-parent history of `head` in `graph`, newest first, that `base` does not contain."""
    excluded_commits, pending = set(), [base]
    while pending:
        if (commit := pending.pop()) not in excluded_commits:
            excluded_commits.add(commit)
            pending += graph.get(commit, ())
    commits, commit = [], head
    while commit in graph and commit not in excluded_commits:
        commits.append(commit)
        commit = next(iter(graph[commit]), "")
    return commits
