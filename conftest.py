"""Fixtures for all tests: git servers on loopback, and a cache directory isolated from the developer's."""

from contextlib import ExitStack
from itertools import count

import pytest

from devcluster.git_server import GitServer


@pytest.fixture(autouse=True)
def _isolate_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def new_git_server(tmp_path, monkeypatch):
    """Return a factory that starts a `GitServer`, or a server of `server_class`."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))  # Ports, and so URLs, are reused.
    monkeypatch.setenv("GIT_TERMINAL_PROMPT", "0")
    indexes = count()
    with ExitStack() as stack:
        yield lambda server_class=GitServer, **options: stack.enter_context(
            server_class(tmp_path / f"git-{next(indexes)}", **options)
        )


@pytest.fixture
def git_server(new_git_server):
    return new_git_server()


@pytest.fixture
def repo(git_server):
    return git_server.create_repository()
