"""A GitHub App authenticates git, and its token is requested only for a fetch."""

import pytest

from devcluster.manifests import make_config_map
from devcluster.mock_services import MockGitHub
from kustodian.errors import FetchError


def test_app_token_authenticates_git_and_a_cached_commit_needs_none(start_service, git_server, repo):
    repo.commit({"a.yaml": make_config_map("a")})
    with MockGitHub() as github:
        github.token_lifetime_seconds = 0
        secret = github.app_secret_data
        git_server.require_password("x-access-token", github.next_installation_token)
        assert start_service().render_names(repo, secret=secret, version="1") == ["a"]
        request_count = len(github.requests)

        restarted_service = start_service()
        assert restarted_service.render_names(repo, secret=secret, version="1") == ["a"]
        assert len(github.requests) == request_count

        with pytest.raises(FetchError, match=r"cannot get a token for the GitHub App: .* status 401"):
            restarted_service.render(repo, "team-b", secret | {"githubAppID": "8"}, "2")
