"""Pure functions that combine the results of builds into one status for each commit."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from kustodian.api.notifier import CommitResult, CommitState, NotifierStatus, PostedStatus
from kustodian.forges.forge import split_repository_path
from kustodian.source.url import parse_url

_MAX_DESCRIPTION_LENGTH = 140
"""GitHub's limit, which is the lowest."""
_MAX_RETAINED_STATUSES = 20
_SUPERSEDED_DESCRIPTION = "No selected build deploys this commit any more"


class _StatusKey(NamedTuple):
    repository: tuple[str, ...]
    commit: str
    context: str


def plan_statuses(status: NotifierStatus, context: str, *, has_unknown_builds: bool) -> list[PostedStatus]:
    """Return the statuses named `context` that the results in `status` call for, and that are not posted.

    With `has_unknown_builds`, a selected build has no result yet, so no commit becomes successful.
    """
    posted = {_get_key(item, item.context): item for item in status.commit_statuses}
    results_by_key = _group_results(status.results, context)
    followers: dict[tuple[tuple[str, ...], str], dict[str, CommitResult]] = {}
    for name, result in status.results.items():
        if result.ref and result.repository:
            followers.setdefault((_identify_repository(result.repository), result.ref), {})[name] = result
    planned = []
    for key, results in results_by_key.items():
        refs = {result.ref for result in results.values() if result.ref and not result.held}
        absent = {
            name: result
            for ref in refs
            for name, result in followers[key.repository, ref].items()
            if name not in results
        }
        old = posted.get(key)
        new = _combine_results(results, absent, old, has_unknown_builds=has_unknown_builds)
        if new and (not old or new != (old.state, old.description)):
            repository = next(iter(results.values())).repository
            planned.append(
                PostedStatus(
                    repository=repository,
                    commit=key.commit,
                    context=context,
                    state=new[0],
                    description=new[1],
                )
            )
    return planned + [
        item.model_copy(update={"state": CommitState.CANCELED, "description": _SUPERSEDED_DESCRIPTION})
        for key, item in posted.items()
        if item.state is CommitState.PENDING and key not in results_by_key
    ]


def merge_posted_statuses(
    status: NotifierStatus, context: str, new_statuses: Sequence[PostedStatus]
) -> list[PostedStatus]:
    """Return the posted statuses of `status` with `new_statuses`, less the old ones that no longer matter."""
    posted: dict[_StatusKey, PostedStatus] = {}
    for item in (*status.commit_statuses, *new_statuses):
        key = _get_key(item, item.context)
        posted.pop(key, None)
        posted[key] = item
    active_keys = _group_results(status.results, context)
    closed_keys = [
        key
        for key, item in posted.items()
        if key not in active_keys and item.state is not CommitState.PENDING
    ]
    for key in closed_keys[:-_MAX_RETAINED_STATUSES]:
        del posted[key]
    return list(posted.values())


def _combine_results(
    results: Mapping[str, CommitResult],
    absent: Mapping[str, CommitResult],
    old: PostedStatus | None,
    *,
    has_unknown_builds: bool,
) -> tuple[CommitState, str] | None:
    """Return the state and description for `results`, or None to keep `old`.

    `absent` has the builds that follow the same ref and are at another commit.
    """
    names = {state: [name for name in results if results[name].state is state] for state in CommitState}
    if names[CommitState.FAILURE]:
        # An outage is posted when it starts and when all builds have settled, not once for each build.
        if old and old.state is CommitState.FAILURE and names[CommitState.PENDING]:
            return None
        return CommitState.FAILURE, _describe_builds("Failed", names[CommitState.FAILURE])
    if held_names := names[CommitState.CANCELED] + [name for name in absent if absent[name].held]:
        return CommitState.CANCELED, _describe_builds("Not deployed by", held_names)
    if not names[CommitState.PENDING]:
        if not absent and not has_unknown_builds:
            return CommitState.SUCCESS, "All selected builds are Ready"
        if old:
            return None
    return CommitState.PENDING, "Waiting for the selected builds"


def _describe_builds(prefix: str, names: Collection[str]) -> str:
    """Return `prefix` and as many of `names` as fit in a description."""
    listed_names = sorted(names)[: _MAX_DESCRIPTION_LENGTH // 4]
    while True:
        omitted_count = len(names) - len(listed_names)
        suffix = f" and {omitted_count} more" if omitted_count else ""
        text = f"{prefix}: {', '.join(listed_names)}"
        if len(text + suffix) <= _MAX_DESCRIPTION_LENGTH or len(listed_names) == 1:
            return text[: _MAX_DESCRIPTION_LENGTH - len(suffix)] + suffix
        listed_names.pop()


def _group_results(
    results: Mapping[str, CommitResult], context: str
) -> dict[_StatusKey, dict[str, CommitResult]]:
    groups: dict[_StatusKey, dict[str, CommitResult]] = {}
    for name, result in results.items():
        if result.repository and result.commit:
            groups.setdefault(_get_key(result, context), {})[name] = result
            for commit, state in (result.abandoned or {}).items():
                former = CommitResult(
                    repository=result.repository, commit=commit, state=state, unverified=True
                )
                groups.setdefault(_get_key(former, context), {})[name] = former
    # An unverified result can withhold success, but causes no status alone.
    return {
        key: group for key, group in groups.items() if not all(item.unverified for item in group.values())
    }


def _get_key(item: CommitResult | PostedStatus, context: str) -> _StatusKey:
    return _StatusKey(_identify_repository(item.repository), item.commit, context)


@lru_cache(maxsize=1024)
def _identify_repository(url: str) -> tuple[str, ...]:
    """Return a value that is equal for the https and ssh URLs of one repository."""
    source = parse_url(url)
    return source.host, *map(str.lower, split_repository_path(source))
