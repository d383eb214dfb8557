"""Loads the stored-format fixtures, and restores the repository, plugin and cluster that they describe."""

import json
import subprocess
from base64 import b64encode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import urllib3
import yaml

from devcluster.cli_runner import CliRunner
from devcluster.cluster import KubeObject
from devcluster.control_plane import ControlPlane
from devcluster.encryption import AgeKey
from devcluster.git_server import GitServer
from devcluster.polling import wait_until
from devcluster.repository import build_git_environment
from devcluster.tenant import Tenant

FIXTURE_DIRECTORY = Path(__file__).parent / "v1alpha1"
NAMESPACE = "shop"
REPOSITORY_NAME = "shop"
DECRYPTION_SECRET = "sops-keys"
# The repository's URL is an input of the stored digests, so the port is fixed. It is above the ports that
# devcluster allocates and below the ephemeral range.
GIT_PORT = 32480
# The plugin directory, relative to the user's home directory.
PLUGIN_DIRECTORY = ".config/kustomize/plugin"

_FREE_TEXT_KEYS = ("message", "remarks", "nextSteps")


def load_fixture(name: str) -> Any:
    """Return the parsed content of the fixture `name`.yaml."""
    return yaml.load((FIXTURE_DIRECTORY / f"{name}.yaml").read_text(), yaml.CSafeLoader)


@contextmanager
def start_git_server(directory: Path) -> Iterator[GitServer]:
    """Serve `directory` on `GIT_PORT`, once any concurrent test has released that port."""
    server = GitServer(directory, port=GIT_PORT)
    with ExitStack() as stack:

        def try_to_bind() -> GitServer | None:
            with suppress(OSError):
                return stack.enter_context(server)
            return None

        yield wait_until(try_to_bind, f"port {GIT_PORT} to be free", timeout=240)


@contextmanager
def serve_recorded_repository(directory: Path) -> Iterator[None]:
    """Serve the recorded commits from `directory`, under their recorded URL and SHAs."""
    with start_git_server(directory) as server:
        path = server.create_repository(REPOSITORY_NAME).path
        stream = (FIXTURE_DIRECTORY / "repository.fast-export").read_bytes()
        command = ["git", "fast-import", "--quiet"]
        subprocess.run(command, input=stream, cwd=path, env=build_git_environment(), check=True)
        yield


def create_decryption_secret(tenant: Tenant) -> KubeObject:
    """Create a Secret with a new age key in `tenant` and return a reference to it. No key is recorded."""
    return tenant.apply_secret(DECRYPTION_SECRET, {"unused.agekey": AgeKey().identity})


def restore_plugin(plugin_directory: Path) -> None:
    """Write the recorded plugin and its installation receipt into `plugin_directory`."""
    write_files(plugin_directory, load_fixture("installed-plugin"))


def write_files(directory: Path, files: dict[str, str]) -> None:
    """Write `files`, which maps relative paths to text, into `directory`."""
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def restore_objects(control_plane: ControlPlane, objects: list[KubeObject]) -> None:
    """Write `objects` to the etcd of `control_plane`, as an upgrade leaves them.

    The API server would assign new UIDs and managedFields timestamps, which are inputs of the digests.
    """
    for manifest in objects:
        kind, metadata = manifest["kind"], manifest["metadata"]
        plural = control_plane.cluster.build_path(kind).rpartition("/")[2]
        prefix = "kustodian.dev/" if manifest["apiVersion"].startswith("kustodian.dev/") else ""
        resource = "services/specs" if kind == "Service" else prefix + plural
        key = "/".join(filter(None, ("/registry", resource, metadata.get("namespace"), metadata["name"])))
        body = {"key": _encode_base64(key), "value": _encode_base64(json.dumps(manifest))}
        response = urllib3.request("POST", f"{control_plane.etcd_url}/v3/kv/put", json=body, timeout=60)
        assert response.status == 200, response.data
        control_plane.cluster.wait_until_exists(kind, metadata["name"], metadata.get("namespace"))


def _encode_base64(text: str) -> str:
    return b64encode(text.encode()).decode()


def strip_resource_version(manifest: KubeObject) -> KubeObject:
    """Return `manifest` without metadata.resourceVersion, which etcd assigns."""
    metadata = {key: value for key, value in manifest["metadata"].items() if key != "resourceVersion"}
    return manifest | {"metadata": metadata}


def run_json_command(cli: CliRunner, command: str, files: dict[str, str]) -> KubeObject:
    """Run `kustodian COMMAND -o json` through `cli`, with `files` in the working directory.

    Return a record of the call in the format of the command fixtures.
    """
    write_files(cli.home, files)
    result = cli.run_kustodian(*command.split(), "-o", "json")
    assert result.stdout, f"kustodian {command} printed no JSON: {result.stderr}"
    output = json.loads(result.stdout.replace(str(cli.home), "$HOME"))
    return {"command": command, "files": files, "exitCode": result.exit_code, "output": output}


def mask_free_text(value: Any, key: str = "") -> Any:
    """Return the JSON `value` of `key` with each free-text message masked, since wording may change."""
    if isinstance(value, dict):
        return {name: mask_free_text(item, name) for name, item in value.items()}
    if isinstance(value, list):
        items = [mask_free_text(item, key) for item in value]
        # The number of sentences in a list of instructions is wording too.
        return list(dict.fromkeys(items)) if key == "nextSteps" else items
    # The reason of a condition is a constant. The reason of a listed object is a sentence.
    is_free_text = key in _FREE_TEXT_KEYS or (key == "reason" and " " in str(value))
    return "<text>" if value and is_free_text else value


def list_crd_fields(crd_directory: Path) -> list[str]:
    """Return `Kind.path: type` for each field of the CRDs in `crd_directory`."""

    def walk_schema(path: str, schema: KubeObject) -> Iterator[str]:
        yield f"{path}: {schema.get('type')}"
        for name, child in schema.get("properties", {}).items():
            yield from walk_schema(f"{path}.{name}", child)
        if "items" in schema:
            yield from walk_schema(f"{path}[]", schema["items"])

    specs = [yaml.safe_load(file.read_text())["spec"] for file in sorted(crd_directory.glob("*.yaml"))]
    return [
        field
        for spec in specs
        for version in spec["versions"]
        if version["name"] == FIXTURE_DIRECTORY.name
        for field in walk_schema(spec["names"]["kind"], version["schema"]["openAPIV3Schema"])
    ]
