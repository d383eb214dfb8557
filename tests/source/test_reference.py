"""Parsing of git URLs, with the real kustomize as the test oracle."""

import os
import shutil
import subprocess

import pytest

from kustodian.source.reference import is_remote, parse_reference, strip_credentials

REPOSITORY_URLS = [
    "github.com/org/repo",
    "github.com/org/repo/deep/path?ref=v1.2.0",
    "github.com:org/repo/path?version=v2",
    "GitHub.com/org/repo.git/path?version=old&ref=new",
    "git::https://git.example.com/org/repo.git//path?ref=feature/x",
    "git::github.com/org/repo//path",
    "https://github.com/org/repo//a/b?ref=v1&timeout=90s&submodules=false",
    "https://github.com/org/repo/a/b/",
    "https://git.example.com/group/subgroup/repo.git/path?ref=a%2Bb",
    "https://git.example.com/group/subgroup/repo//path",
    "https://git.example.com:8443/org/repo/path",
    "https://user@git.example.com/org/repo/path",
    "http://git.example.com/repo.git",
    "https://dev.example.com/org/project/_git/repo/path?version=v1",
    "https://git.example.com/org/org.github.io/path",
    "git@github.com:org/repo/path?ref=main",
    "git@github.com/org/repo.git//path",
    "ssh://git@github.com/org/repo/path",
    "ssh://git@git.example.com:2222/org/repo.git//path?submodules=0",
    "org-123@git.example.com:org/repo.git/path",
    "git@git.example.com:/srv/repo.git//path",
    "file:///srv/git/repo//path?ref=v1",
    "file:///srv/git/repo.git/path",
    "file:///srv/git/deep/repo",
]
LOCAL_PATHS = ["example.com/org/repo", "github.com/org", "base@2/x", "gh:org/repo", "git@host:repo"]

# Records its arguments, and writes a kustomization to each directory that a URL may refer to.
_FAKE_GIT = """#!/bin/sh
echo "$*" >> "$CALLS"
[ "$1" = checkout ] || exit 0
for directory in . path deep/path a/b hub.io/path; do
  mkdir -p $directory
  echo "{configMapGenerator: [{name: x, literals: [directory=$directory]}]}" > $directory/kustomization.yaml
done
"""


@pytest.fixture
def run_kustomize(tmp_path, git_server):
    if not shutil.which("kustomize"):
        pytest.skip("kustomize is not installed")
    (tmp_path / "git").write_text(_FAKE_GIT)
    (tmp_path / "git").chmod(0o755)
    calls = tmp_path / "calls"
    calls.touch()
    # If kustomize requests a URL as a file, the request goes to the local test server.
    proxies = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), git_server.url)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CALLS": str(calls), **proxies}

    def run_build(url):
        process = subprocess.run(
            ["kustomize", "build", url], env=environment, cwd=tmp_path, capture_output=True, text=True
        )
        return process.stdout, calls.read_text().splitlines()

    return run_build


@pytest.mark.parametrize("url", REPOSITORY_URLS)
def test_reference_is_parsed_as_in_kustomize(url, run_kustomize):
    output, calls = run_kustomize(url)
    reference = parse_reference(url)

    assert is_remote(url)
    assert f"remote add origin {reference.url}" in calls
    assert [call.split()[-1] for call in calls if call.startswith("fetch")] == [reference.ref or "HEAD"]
    assert any(call.startswith("submodule") for call in calls) == reference.submodules
    assert f"directory: {reference.path or '.'}\n" in output


@pytest.mark.parametrize("url", [*LOCAL_PATHS, "github.com/org/repo//../up"])
def test_local_path_is_not_remote(url, run_kustomize):
    assert run_kustomize(url) == ("", [])
    assert not is_remote(url)


@pytest.mark.parametrize(("timeout", "seconds"), [("90", 90), ("1m30s", 90), ("0", None), ("soon", None)])
def test_timeout_accepts_seconds_or_duration(timeout, seconds):
    assert parse_reference(f"github.com/org/repo?timeout={timeout}").timeout == seconds


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://me:hunter2@host/repo", "https://host/repo"),
        ("https://token@host/a@b", "https://host/a@b"),
        ("https://me:p@ss@host/repo", "https://host/repo"),
        ("https://me:hunter/2@host/repo", "https://host/repo"),
        ("https://[::1]:8443/a@b", "https://[::1]:8443/a@b"),
        ("ssh://git:hunter2@host/repo", "ssh://git@host/repo"),
        ("git@host:org/repo", "git@host:org/repo"),
    ],
)
def test_strip_credentials_removes_userinfo(url, expected):
    assert strip_credentials(url) == expected
