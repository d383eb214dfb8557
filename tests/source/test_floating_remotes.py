"""Unpinned remote inputs of `kustodian build`, compared with the real kustomize."""

import subprocess
import sys
from pathlib import Path

import pytest

from devcluster.manifests import make_config_map

KUSTODIAN = str(Path(sys.executable).with_name("kustodian"))


def run_build(executable, target, cwd):
    return subprocess.run([executable, "build", target], cwd=cwd, capture_output=True, text=True)


@pytest.fixture
def base(git_server):
    library, base = git_server.create_repository("library"), git_server.create_repository("org/base")
    library.commit({"a.yaml": make_config_map("library")})
    base.commit(
        {
            "db/kustomization.yaml": {"resources": ["a.yaml", "library/a.yaml"]},
            "db/a.yaml": make_config_map("one"),
        }
    )
    base.add_submodule("db/library", library)
    base.run_git("tag", "-m", "One", "v1")
    base.commit({"db/a.yaml": make_config_map("two")})
    return base


@pytest.mark.parametrize(
    "url_template",
    [
        "{server}/org/base/db",
        "{server}/org/base.git//db?ref=v1",
        "git::{server}/org/base.git/db?version={head}",
    ],
)
def test_url_builds_as_in_kustomize(base, git_server, tmp_path, url_template):
    url = url_template.format(server=git_server.url, head=base.head)
    result = run_build(KUSTODIAN, url, tmp_path)

    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == run_build("kustomize", url, tmp_path).stdout


def test_branches_and_files_are_refetched_by_each_build(base, git_server, tmp_path):
    file = git_server.publish("org/releases/latest", make_config_map("old"))
    (tmp_path / "kustomization.yaml").write_text(f"resources: ['{base.url}//db?ref=main', '{file}']")
    before = run_build(KUSTODIAN, ".", tmp_path).stdout
    base.commit({"db/a.yaml": make_config_map("three")})
    git_server.publish("org/releases/latest", make_config_map("new"))

    after = run_build(KUSTODIAN, ".", tmp_path).stdout

    assert before != after == run_build("kustomize", ".", tmp_path).stdout


@pytest.mark.parametrize(
    ("url_suffix", "message"),
    [
        ("//db?ref=v2", 'no ref "v2"'),
        ("//bd", 'no directory "bd"'),
        ("//db?submodules=false", "library/a.yaml"),
    ],
)
def test_fetch_error_names_cause_without_password(base, tmp_path, url_suffix, message):
    result = run_build(KUSTODIAN, base.url.replace("://", "://me:hunter2@") + url_suffix, tmp_path)

    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
    assert "hunter2" not in result.stderr
