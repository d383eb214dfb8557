"""Runs a `RenderService` with real workers, on an event loop in a background thread."""

import asyncio
import hashlib
import subprocess
import threading
from contextlib import ExitStack

import pytest

from devcluster.process import LOOPBACK_HOSTS
from kustodian.api.spec import BuildSpec
from kustodian.render.request import RenderRequest
from kustodian.render.service.renderer import RenderService
from kustodian.source.access.egress_policy import EgressPolicy

# Executes the script in its configuration, in the worker process.
_SCRIPTED_PLUGIN = """
from kustodian.sdk import Generator

class Scripted(Generator):
    script: str

    def generate(self, context):
        exec(self.script, {"context": context})
        return []
"""


def _make_spec(repo, source=None, **fields):
    source = {"url": repo.url, "commit": repo.head} | (source or {})
    return BuildSpec.model_validate({"source": source, "serviceAccountName": "deployer", **fields})


class RenderServiceHarness:
    """Calls `renderer`, which runs on `loop`, from the test's thread."""

    def __init__(self, loop, renderer):
        self.renderer = renderer
        self._loop = loop

    def submit(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def start_render(self, repo, namespace="team-a", secret=None, version="", inputs=None, **fields):
        credentials = {key: value.encode() for key, value in (secret or {}).items()}
        request = RenderRequest(namespace, _make_spec(repo, **fields), credentials, version, **inputs or {})
        return self.submit(self.renderer.render(request))

    def render(self, repo, *arguments, **fields):
        return self.start_render(repo, *arguments, **fields).result()

    def render_names(self, repo, *arguments, **fields):
        return [content["metadata"]["name"] for content in self.render(repo, *arguments, **fields).objects]


@pytest.fixture
def make_spec():
    return _make_spec


@pytest.fixture
def keys_dir(tmp_path):
    (tmp_path / "keys").mkdir()
    return tmp_path / "keys"


@pytest.fixture
def make_script_build(tmp_path, monkeypatch):
    """Install a plugin, and return a factory of build files that make it execute `script`."""
    directory = tmp_path / "plugins/example.com/v1/scripted"
    directory.mkdir(parents=True)
    (directory / "Scripted.py").write_text(_SCRIPTED_PLUGIN)
    monkeypatch.setenv("KUSTOMIZE_PLUGIN_HOME", str(tmp_path / "plugins"))
    header = {"apiVersion": "example.com/v1", "kind": "Scripted", "metadata": {"name": "it"}}
    return lambda script: {
        "kustomization.yaml": {"generators": ["it.yaml"]},
        "it.yaml": header | {"script": script},
    }


@pytest.fixture
def start_service(tmp_path, keys_dir, make_script_build, monkeypatch):
    """Return a factory of render services. They share one cache, so a second one simulates a restart."""
    monkeypatch.setattr("kustodian.render.service.renderer._SCAN_INTERVAL_SECONDS", 0.05)
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def start(allowed_sources=(), **options):
        options["egress_policy"] = EgressPolicy(allowed_sources, LOOPBACK_HOSTS)
        service = RenderServiceHarness(
            loop, RenderService(cache_dir=str(tmp_path / "operator"), keys_dir=str(keys_dir), **options)
        )
        service.submit(service.renderer.__aenter__()).result()
        stack.callback(lambda: service.submit(service.renderer.__aexit__()).result())
        return service

    with ExitStack() as stack:
        stack.callback(loop.close)
        stack.callback(thread.join)
        stack.callback(loop.call_soon_threadsafe, loop.stop)
        yield start


@pytest.fixture
def service(start_service):
    return start_service()


@pytest.fixture
def remote_server(new_git_server):
    return new_git_server()


@pytest.fixture
def chart(tmp_path, remote_server):
    """Publish a chart packaged and indexed by helm, and return the archive's URL and digest."""
    directory = tmp_path / "app"
    (directory / "templates").mkdir(parents=True)
    (directory / "Chart.yaml").write_text("{apiVersion: v2, name: app, version: 1.2.3}")
    (directory / "templates/a.yaml").write_text(
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: charted}}"
    )
    for command in (
        ["package", "app", "-d", "packed"],
        ["repo", "index", "packed", "--url", f"{remote_server.url}/files"],
    ):
        subprocess.run(["helm", *command], cwd=tmp_path, check=True, capture_output=True)
    archive = (tmp_path / "packed/app-1.2.3.tgz").read_bytes()
    remote_server.publish("charts/index.yaml", (tmp_path / "packed/index.yaml").read_bytes())
    return remote_server.publish("files/app-1.2.3.tgz", archive), hashlib.sha256(archive).hexdigest()
