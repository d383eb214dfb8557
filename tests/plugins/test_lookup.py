"""Plugin discovery and the SDK version check."""

import subprocess
import sys

import pytest

from kustodian.plugins.discovery.search_path import compute_plugins_fingerprint
from kustodian.plugins.scaffold_patterns import find_pattern, list_pattern_names

PYTHON_PLUGIN = """
from kustodian.sdk import Generator, Resource

class Tool(Generator):
    def generate(self, context):
        yield Resource({"kind": "Generated", "metadata": {"name": "%s"}})
"""
SHELL_PLUGIN = "#!/bin/sh\necho '{kind: Generated, metadata: {name: %s}}'\n"


@pytest.fixture(autouse=True)
def _write_tool_kustomization(workspace):
    workspace.write_kustomization("generators", "Tool")


def get_plugin_roots(workspace):
    fallback_roots = ["xdg/kustomize/plugin", "user/.config/kustomize/plugin", "user/kustomize/plugin"]
    return [workspace.plugin_root, *(workspace.root / path for path in fallback_roots)]


@pytest.fixture
def install_package(workspace, monkeypatch):
    """Return a function that installs a Python package with one module and its entry points."""
    site = workspace.root / "site"

    def install(source, entry_points="[kustodian.plugins]\nexample.com/v1/Tool = acme_tool:Tool\n"):
        metadata = "Metadata-Version: 2.1\nName: acme\nVersion: 2.3\n"
        files = {"METADATA": metadata, "entry_points.txt": entry_points}
        workspace.write_files(files, site / "acme-2.3.dist-info")
        workspace.write_files({"acme_tool.py": source}, site)
        monkeypatch.syspath_prepend(site)

    yield install
    sys.modules.pop("acme_tool", None)


def test_lookup_follows_root_order_and_prefers_executable(workspace):
    for index, root in reversed(list(enumerate(get_plugin_roots(workspace)))):
        workspace.install_plugin("Tool.py", PYTHON_PLUGIN % f"python-{index}", root)
        assert f"name: python-{index}" in workspace.build()
        workspace.install_plugin("Tool", SHELL_PLUGIN % f"shell-{index}", root)
        assert f"name: shell-{index}" in workspace.build()


def test_missing_plugin_error_lists_searched_paths_and_close_match(workspace):
    workspace.install_plugin("Tools", SHELL_PLUGIN)
    error = workspace.get_build_error()
    for root in get_plugin_roots(workspace):
        assert f"{root}/example.com/v1/tool/Tool\n" in error
        assert f"{root}/example.com/v1/tool/Tool.py\n" in error
    assert "kustodian.plugins" in error
    assert 'did you mean "example.com/v1/Tools"' in error


def test_go_plugin_is_rejected_with_remedy(workspace):
    path = workspace.install_plugin("Tool.so", "")
    error = workspace.get_build_error()
    assert str(path) in error
    assert "rebuild it as an exec plugin" in error


def test_missing_executable_bit_is_reported(workspace):
    workspace.install_plugin("Tool", SHELL_PLUGIN).chmod(0o644)
    assert "is not executable (chmod +x)" in workspace.get_build_error()


def test_entry_point_plugin_requires_no_flag_and_is_listed(workspace, install_package):
    install_package(PYTHON_PLUGIN % "packaged")
    assert "name: packaged" in workspace.build([])
    assert workspace.run_cli("plugin", "list").stdout.splitlines()[1].split()[:2] == [
        "example.com/v1/Tool",
        "2.3",
    ]


@pytest.mark.parametrize("is_packaged", [False, True])
@pytest.mark.parametrize(
    ("required", "hint"), [("1.99", "Kustodian"), ("2.0", "Kustodian"), ("0.1", "the plugin")]
)
def test_incompatible_sdk_version_is_reported_without_running_plugin(
    workspace, install_package, is_packaged, required, hint
):
    source = f'from kustodian.sdk import FutureClass\nREQUIRES_SDK = "{required}"\n'
    install_package(source) if is_packaged else workspace.install_plugin("Tool.py", source)
    line, _included_from = workspace.get_build_error().splitlines()
    assert line.endswith(f"requires SDK {required}, but this is SDK 1.0: upgrade {hint}")


@pytest.mark.parametrize("source", ["def (", "import nonexistent", "raise SystemExit(0)", "Tool = 3"])
def test_broken_plugin_fails_only_builds_that_use_it(workspace, install_package, source):
    install_package(source, "[kustodian.plugins]\nexample.com/v1/Packaged = acme_tool:Tool\n")
    workspace.install_plugin("File.py", source)
    workspace.install_plugin("Tool.py", PYTHON_PLUGIN % "valid")

    assert "name: valid" in workspace.build()
    assert workspace.run_cli("plugin", "list").exit_code == 0
    for kind in ("Packaged", "File"):
        workspace.write_kustomization("generators", kind)
        assert "config.yaml:1: " in workspace.get_build_error()


def test_fingerprint_depends_only_on_content(workspace, install_package):
    fingerprints = [compute_plugins_fingerprint()]
    workspace.install_plugin("Tool.py", PYTHON_PLUGIN % "one")
    fingerprints.append(compute_plugins_fingerprint())
    workspace.install_plugin("Tool.py", PYTHON_PLUGIN % "three")
    fingerprints.append(compute_plugins_fingerprint())
    install_package(PYTHON_PLUGIN % "packaged")
    fingerprints.append(compute_plugins_fingerprint())
    assert len(set(fingerprints)) == 4

    workspace.install_plugin("Tool.py", PYTHON_PLUGIN % "three")
    workspace.build()
    assert compute_plugins_fingerprint() == fingerprints[-1]


def test_patterns_are_found_in_plugin_roots_and_entry_points(workspace, install_package):
    source = "from kustodian.sdk import Pattern\nclass Mine(Pattern): ...\n"
    install_package(source, "[kustodian.patterns]\npackaged = acme_tool:Mine\n")
    workspace.write_files({"file/file.py": source}, workspace.plugin_root / "patterns")
    executable = workspace.write_files({"run/run": "#!/bin/sh\ncat\n"}, workspace.plugin_root / "patterns")

    assert list_pattern_names() == ["file", "packaged", "run"]
    assert [find_pattern(name).__name__ for name in ("packaged", "file")] == ["Mine", "Mine"]
    assert (find_pattern("run"), find_pattern("other")) == (str(executable), None)


def test_builtin_only_build_does_not_import_plugin_resolver(workspace):
    workspace.write_files({"kustomization.yaml": "resources: [objects.yaml]\nnamePrefix: x-"})
    script = (
        "import sys; from kustodian.cli.main import run_command_line; "
        "run_command_line(['build', 'repo']); print(*sys.modules)"
    )
    module_names = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "x-a" in module_names
    assert not module_names & {"subprocess", "importlib.metadata", "kustodian.plugins.resolver"}
