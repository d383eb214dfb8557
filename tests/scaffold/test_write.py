"""Scaffold files are written atomically, without overwriting, and only inside the working directory."""

import json
import shlex

import pytest


@pytest.fixture
def write_files_pattern(write_exec_pattern):
    return lambda files: write_exec_pattern(f"printf %s {shlex.quote(json.dumps({'files': files}))}")


def test_conflicting_file_prevents_all_writes(run_init, project_directory):
    (project_directory / "base").mkdir()
    (project_directory / "base/service.yaml").write_text("mine")

    result = run_init("--pattern=app", expected_exit_code=1)

    assert "base/service.yaml" in result.stderr
    assert result.files == {"base/service.yaml"}
    assert (project_directory / "base/service.yaml").read_text() == "mine"


def test_second_run_adds_only_missing_files_and_ignores_line_endings(run_init, project_directory):
    run_init("--set=environments=staging")
    service = project_directory / "base/service.yaml"
    service.write_bytes(b"\xef\xbb\xbf" + service.read_bytes().replace(b"\n", b"\r\n"))

    created = [line for line in run_init().stdout.splitlines() if line.startswith("created")]

    assert len(created) == 3
    assert all("production" in line for line in created)
    assert b"\r\n" in service.read_bytes()


def test_dry_run_lists_the_files_and_writes_none(run_init):
    result = run_init("--dry-run")

    assert "would create base/kustomization.yaml" in result.stdout
    assert result.files == set()


@pytest.mark.parametrize(
    "name", ["../out", "a/../../out", "{parent}/out", "link/out", ".git/config", "", "a\0"]
)
def test_path_outside_directory_is_rejected(run_init, write_files_pattern, project_directory, name):
    (project_directory / "link").symlink_to(project_directory.parent)

    result = run_init(
        write_files_pattern({"first": "", name.format(parent=project_directory.parent): "text"}),
        expected_exit_code=1,
    )

    assert "is not a valid path inside the current directory" in result.stderr
    assert not (project_directory / "first").exists()
    assert not (project_directory.parent / "out").exists()


def test_dangling_link_is_not_written_through(run_init, write_files_pattern, project_directory):
    (project_directory / "link").symlink_to("target")

    run_init(write_files_pattern({"link": "text"}), expected_exit_code=1)

    assert not (project_directory / "target").exists()


def test_partial_write_is_rolled_back(run_init, write_files_pattern, project_directory):
    (project_directory / "z").write_text("a file, where a directory is needed")

    result = run_init(write_files_pattern({"a/b/first": "", "z/last": ""}), expected_exit_code=1)

    assert "z/last: nothing was written" in result.stderr
    assert [path.name for path in project_directory.iterdir()] == ["z"]
