"""Commit statuses and `track.require`, against mocks of GitHub and GitLab."""

import asyncio
import time

import pytest

from devcluster.mock_services import MockGitHub, MockGitLab, format_time
from devcluster.process import LOOPBACK_HOSTS
from kustodian.api.notifier import CommitState
from kustodian.errors import FetchError
from kustodian.forges.client import ForgeClientFactory
from kustodian.forges.required_statuses import StatusChecker, StatusRequirement
from kustodian.source.access.egress_policy import EgressPolicy

POLICY = EgressPolicy(private_hosts=LOOPBACK_HOSTS)
NEW, MIDDLE, OLD = COMMITS = [character * 40 for character in "cba"]


@pytest.fixture(autouse=True)
def _disable_write_interval(monkeypatch):
    monkeypatch.setattr("kustodian.forges.client._MIN_WRITE_INTERVAL_SECONDS", 0)


@pytest.fixture
def github():
    with MockGitHub() as service:
        yield service


def make_requirement(service, statuses, soak_seconds=0, secret=None):
    is_github = isinstance(service, MockGitHub)
    return StatusRequirement(
        "GitHub" if is_github else "GitLab",
        {key: value.encode() for key, value in (secret or {"token": service.token}).items()},
        f"{service.url}/shop/{'' if is_github else 'team/'}deploy.git",
        statuses,
        soak_seconds,
    )


def find_commit(requirement, checker=None):
    return asyncio.run((checker or StatusChecker(POLICY)).find_newest_passing_commit(requirement, COMMITS))


def post_states(requirement, *states):
    client = ForgeClientFactory(POLICY).create_client(
        requirement.forge, requirement.secret_data, requirement.source_url
    )
    for state in states:
        asyncio.run(client.post_status(NEW, "staging", state, "text"))


@pytest.mark.parametrize(
    ("forge", "source", "address", "expected_url"),
    [
        ("GitHub", "git@github.com:a/b.git", "", "https://api.github.com/repos/a/b"),
        ("GitHub", "https://github.com/a/b/", "https://api.github.com/", "https://api.github.com/repos/a/b"),
        ("GitHub", "ssh://git@git.example:2222/a/b", "", "https://git.example/api/v3/repos/a/b"),
        ("GitHub", "https://x.ghe.com/a/b", "", "https://api.x.ghe.com/repos/a/b"),
        ("GitLab", "git@gitlab.com:a/b/c.git", "", "https://gitlab.com/api/v4/projects/a%2Fb%2Fc"),
        (
            "GitLab",
            "https://g.example/lab/a/b",
            "https://g.example/lab",
            "https://g.example/lab/api/v4/projects/a%2Fb",
        ),
        ("Gitea", "http://g.example:3000/tea/a/b.git", "", "http://g.example:3000/tea/api/v1/repos/a/b"),
    ],
)
def test_api_url_is_derived_from_the_source_or_the_address(forge, source, address, expected_url):
    client = ForgeClientFactory(POLICY).create_client(
        forge, {"token": b"t", "address": address.encode()}, source
    )
    assert client.api_url + client._repository_path == expected_url


def test_newest_commit_with_soaked_statuses_and_check_runs_is_selected(github):
    for commit, age_seconds in ((NEW, 7200), (MIDDLE, 600), (OLD, 7200)):
        github.add_status(commit, "staging", "success", age_seconds)
        run = {
            "status": "completed",
            "conclusion": "success",
            "completed_at": format_time(time.time() - 7200),
        }
        github.check_runs[commit] = [run | {"name": name} for name in (*map(str, range(120)), "test")]
    github.check_runs[NEW].append(run | {"name": "test", "conclusion": "failure"})

    selection = find_commit(make_requirement(github, ["test", "staging"], 3600))

    assert selection[:2] == (OLD, f"Commit {NEW} waits for test (failure)")
    assert selection.recheck_seconds == pytest.approx(3000, abs=60)


def test_later_failure_revokes_a_success(github):
    github.add_status(NEW, "staging", "success", 7200)
    github.add_status(NEW, "staging", "failure")
    selection = find_commit(make_requirement(github, ["staging", "test"]))
    assert selection == (None, f"Commit {NEW} waits for test (not reported), staging (failure)", None)


def test_builds_share_requests_and_unchanged_polls_are_free(github):
    checker, requirement = StatusChecker(POLICY), make_requirement(github, ["staging"])
    for commit in COMMITS:
        github.add_status(commit, "staging", "success" if commit == OLD else "pending")

    async def poll_all_builds():
        calls = [checker.find_newest_passing_commit(requirement, COMMITS) for _ in range(200)]
        return {selection.commit for selection in await asyncio.gather(*calls)}

    assert asyncio.run(poll_all_builds()) == asyncio.run(poll_all_builds()) == {OLD}
    assert (len(github.requests), github.remaining_request_count) == (6, 4997)


def test_no_request_is_sent_until_the_rate_limit_resets(github):
    checker = StatusChecker(POLICY)
    github.remaining_request_count = 0
    for _ in range(3):
        with pytest.raises(FetchError, match="status 403") as caught:
            find_commit(make_requirement(github, ["staging"]), checker)
        assert caught.value.retry_after_seconds == pytest.approx(3600, abs=60)
    assert len(github.requests) == 1


def test_github_accepts_each_state_from_an_app_with_one_token(github):
    secret = github.app_secret_data | {"githubAppInstallationID": "", "githubAppInstallationOwner": "shop"}
    post_states(make_requirement(github, [], secret=secret), *CommitState)
    assert [item["state"] for item in github.statuses[NEW]] == ["pending", "success", "failure", "error"]
    assert len(github.installation_tokens) == 1


def test_app_token_is_renewed_before_it_expires_and_after_it_is_revoked(github):
    requirement = make_requirement(github, [], secret=github.app_secret_data)
    github.token_lifetime_seconds = 60
    post_states(requirement, CommitState.PENDING)
    github.token_lifetime_seconds = 3600
    post_states(requirement, CommitState.PENDING)
    assert len(github.installation_tokens) == 2

    github.installation_tokens.clear()
    with pytest.raises(FetchError, match="status 401"):
        post_states(requirement, CommitState.SUCCESS)
    post_states(requirement, CommitState.SUCCESS)
    assert github.statuses[NEW][-1]["state"] == "success"


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        ({"githubAppPrivateKey": "text"}, "not an unencrypted RSA private key"),
        ({"githubAppID": ""}, "needs githubAppID"),
    ],
)
def test_invalid_app_secret_is_explained(github, change, expected_message):
    with pytest.raises(FetchError, match=expected_message):
        find_commit(make_requirement(github, ["staging"], secret=github.app_secret_data | change))


def test_gitlab_accepts_each_state_and_a_repeated_pending():
    with MockGitLab() as gitlab:
        requirement = make_requirement(gitlab, ["staging"])
        post_states(requirement, CommitState.PENDING, *CommitState)
        assert [item["status"] for item in gitlab.statuses[NEW]] == [
            "pending",
            "success",
            "failed",
            "canceled",
        ]
        assert find_commit(requirement).commit is None
        post_states(requirement, CommitState.SUCCESS)
        assert find_commit(requirement).commit == NEW
        assert "its soak" in find_commit(make_requirement(gitlab, ["staging"], 3600)).message


@pytest.mark.parametrize(
    ("source", "expected"),
    [("https://github.com/a/b", True), ("git@github.com:a/b", True), ("https://tenant.example/a/b", False)],
)
def test_source_on_another_host_is_not_on_the_forge(source, expected):
    secret_data = {"token": b"a", "address": b"https://api.github.com"}
    assert (
        ForgeClientFactory(POLICY).create_client("GitHub", secret_data, source).is_source_on_forge == expected
    )


@pytest.mark.parametrize("forge", ["GitLab", "Gitea"])
def test_base_url_of_a_github_app_is_no_address_for_other_forges(forge):
    secret_data = {"token": b"a", "githubAppBaseURL": b"https://git.example"}
    assert (
        not ForgeClientFactory(POLICY)
        .create_client(forge, secret_data, "https://tenant.example/a/b")
        .has_configured_address
    )
