"""`kustodian plugin install`, `list` and `remove`."""

import hashlib
import json
import shutil
import tarfile
from pathlib import Path

import pytest

SCRIPT = '#!/bin/sh\necho "{kind: Generated, metadata: {name: $(cat $(dirname $0)/name)}}"\n'
PLUGIN_DIRECTORY = "example.com/v1/tool"
FILES = {
    f"plugins/{PLUGIN_DIRECTORY}/Tool": SCRIPT,
    f"plugins/{PLUGIN_DIRECTORY}/name": "one",
    "README": "",
    "src/v1/x.py": "",
}


@pytest.fixture
def bundle(workspace):
    workspace.write_kustomization("generators", "Tool")
    workspace.write_files(FILES, workspace.root / "bundle")
    return workspace.root / "bundle"


def list_plugins(workspace):
    return json.loads(workspace.run_cli("plugin", "list", "-o", "json").stdout)["items"]


def get_plugin_command_error(workspace, *arguments):
    result = workspace.run_cli("plugin", *arguments)
    assert result.exit_code == 1
    return result.stderr


@pytest.mark.parametrize("source_type", ["directory", "plugin directory", "gztar", "zip"])
def test_plugin_is_installed_used_listed_and_removed(workspace, bundle, source_type):
    source = {"directory": bundle, "plugin directory": bundle / "plugins" / PLUGIN_DIRECTORY}.get(source_type)
    source = source or shutil.make_archive(str(bundle), source_type, bundle)

    assert workspace.run_cli("plugin", "install", source).exit_code == 0

    assert "name: one" in workspace.assert_matches_kustomize()
    (plugin,) = list_plugins(workspace)
    assert (plugin["name"], plugin["source"]) == ("example.com/v1/Tool", str(source))
    assert plugin["digest"][:19] in workspace.run_cli("plugin", "list").stdout
    assert workspace.run_cli("plugin", "remove", "Tool").exit_code == 0
    assert list(workspace.plugin_root.iterdir()) == []


def test_git_url_requires_commit_and_records_it_as_version(workspace, bundle, repo):
    commit = repo.commit(FILES)
    repo.commit({f"plugins/{PLUGIN_DIRECTORY}/name": "later"})
    assert "?ref=<full SHA>" in get_plugin_command_error(workspace, "install", f"{repo.url}?ref=main")

    workspace.run_cli("plugin", "install", f"{repo.url}//plugins/{PLUGIN_DIRECTORY}?ref={commit}")

    assert "name: one" in workspace.build()
    assert list_plugins(workspace)[0]["version"] == commit


def test_downloaded_archive_must_match_sha256(workspace, bundle, git_server):
    content = Path(shutil.make_archive(str(bundle), "gztar", bundle)).read_bytes()
    url, digest = git_server.publish("bundle.tar.gz", content), hashlib.sha256(content).hexdigest()

    assert digest in get_plugin_command_error(workspace, "install", url, "--sha256", "0" * 64)
    assert list_plugins(workspace) == []
    assert workspace.run_cli("plugin", "install", url, "--sha256", digest).exit_code == 0


def test_reinstall_replaces_entire_directory(workspace, bundle):
    stale_file = workspace.write_files({"stale_file": ""}, bundle / "plugins" / PLUGIN_DIRECTORY)
    workspace.run_cli("plugin", "install", bundle)
    previous_digest = list_plugins(workspace)[0]["digest"]
    stale_file.unlink()

    workspace.run_cli("plugin", "install", bundle)

    assert list_plugins(workspace)[0]["digest"] != previous_digest
    assert not (workspace.plugin_root / PLUGIN_DIRECTORY / "stale_file").exists()


@pytest.mark.parametrize("is_installed", [False, True])
def test_manual_changes_are_overwritten_only_with_force(workspace, bundle, is_installed):
    if is_installed:
        workspace.run_cli("plugin", "install", bundle)
    manual_file = workspace.install_plugin("Tool", "#!/bin/sh\n# manual edit\n")

    assert "--force" in get_plugin_command_error(workspace, "install", bundle)
    assert "--force" in get_plugin_command_error(workspace, "remove", "example.com/v1/Tool")
    assert "manual edit" in manual_file.read_text()
    assert workspace.run_cli("plugin", "install", bundle, "--force").exit_code == 0
    assert "manual edit" not in manual_file.read_text()


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [("Z.py", 'REQUIRES_SDK = "9.0"', "requires SDK 9.0"), ("Z.so", "", "rebuild it as an exec plugin")],
)
def test_incompatible_plugin_aborts_entire_install(workspace, bundle, file, content, message):
    workspace.install_plugin(file, content, bundle / "plugins")
    assert message in get_plugin_command_error(workspace, "install", bundle)
    assert list_plugins(workspace) == []


@pytest.mark.parametrize("link", ["", "/etc"])
def test_archive_entry_outside_directory_is_rejected(workspace, link):
    member = tarfile.TarInfo(f"{PLUGIN_DIRECTORY}/Tool" if link else "../escaped")
    if link:
        member.type, member.linkname = tarfile.SYMTYPE, link
    with tarfile.open("bad.tar", "w") as archive:
        archive.addfile(member)
    assert "is not a regular file within the archive" in get_plugin_command_error(
        workspace, "install", "bad.tar"
    )


def test_invalid_source_error_describes_expected_input(workspace, bundle):
    assert "<group>/<version>/<kind in lower case>/<Kind>" in get_plugin_command_error(
        workspace, "install", bundle / "src"
    )
    assert "is not a valid tar or zip archive" in get_plugin_command_error(
        workspace, "install", bundle / "README"
    )
    assert "is not a directory, an archive or a git URL" in get_plugin_command_error(
        workspace, "install", "nonexistent"
    )
    assert 'no plugin "Tool" is installed' in get_plugin_command_error(workspace, "remove", "Tool")


def test_broken_symlink_error_names_file(workspace, bundle):
    (bundle / "plugins" / PLUGIN_DIRECTORY / "settings").symlink_to("nonexistent")

    assert "cannot copy settings" in get_plugin_command_error(workspace, "install", bundle)
    assert list_plugins(workspace) == []


def test_install_record_of_first_release_is_read(workspace, bundle):
    """The file name, its keys, the digest algorithm and the keys of `-o json` are stored or public."""
    directory = workspace.install_plugin("Tool", "#!/bin/sh\n").parent
    digest = "sha256:dee783c7124a9781337ac5b4977243be53330dcb2043b7c58d8b945e3cdcd00d"
    record = {"source": "https://example.com/plugins.git", "commit": "a" * 40, "digest": digest}
    (directory / ".kustodian-receipt.json").write_text(json.dumps(record))

    assert list_plugins(workspace) == [
        {
            "name": "example.com/v1/Tool",
            "version": record["commit"],
            "digest": digest,
            "source": record["source"],
            "folder": str(directory),
            "modified": False,
        }
    ]
    assert workspace.run_cli("plugin", "install", bundle).exit_code == 0
    assert json.loads((directory / ".kustodian-receipt.json").read_text()).keys() == {"source", "digest"}
