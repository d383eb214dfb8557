"""Runs `kustodian operator` as a child process, with only the RBAC permissions of deploy/."""

import os
import shutil
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import urllib3
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from devcluster.audit import AuditLog
from devcluster.cluster import ApiError, ClusterClient, write_kubeconfig
from devcluster.polling import wait_until
from devcluster.process import LOOPBACK, LOOPBACK_HOSTS, Process, find_free_port

NAMESPACE = "kustodian-system"
SERVICE_ACCOUNT = "kustodian"
SHARD_LABEL = "e2e.kustodian.dev/shard"
KUSTODIAN_EXECUTABLE = Path(sys.executable).with_name("kustodian")


class OperatorProcess:
    """Runs while the context is entered. `directory` is its $HOME, with its keys, cache and log."""

    def __init__(
        self,
        cluster: ClusterClient,
        directory: Path,
        *flags: str,
        env: Mapping[str, str] | None = None,
        server: str | None = None,
        command: Sequence[str | Path] = (KUSTODIAN_EXECUTABLE,),
    ) -> None:
        """`server` overrides the URL of the API server, for example with that of a proxy."""
        self.cluster = cluster
        self.directory = directory
        self.flags = list(flags)
        self.env = dict(env or {})
        self.server = server
        self.command = list(command)
        self.keys_dir, self.cache_dir = directory / "keys", directory / "cache"
        self.plugin_home = directory / "plugins"
        for path in (self.keys_dir, self.cache_dir, self.plugin_home, directory / "tmp"):
            path.mkdir(parents=True, exist_ok=True)
        self.listen_address = f"{LOOPBACK}:{find_free_port()}"
        self._token = cluster.create_token(SERVICE_ACCOUNT, NAMESPACE)
        self.kubeconfig = directory / "kubeconfig"
        self._log_path = directory / "operator.log"
        self._lifetime_audit = self.start_audit()
        self._process: Process | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def process(self) -> Process:
        assert self._process, "the operator has not been started"
        return self._process

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.exit_code is None

    def start(self, *, wait: bool = True) -> None:
        """Start the process. With `wait`, block until /readyz succeeds."""
        server = self.server or self.cluster.server
        write_kubeconfig(self.kubeconfig, server, self.cluster.ca_certificate, self._token, NAMESPACE)
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.directory),
            "TMPDIR": str(self.directory / "tmp"),
            "KUBECONFIG": str(self.kubeconfig),
            "KUSTOMIZE_PLUGIN_HOME": str(self.plugin_home),
            "KUSTODIAN_ALLOW_PRIVATE_HOST": ",".join(LOOPBACK_HOSTS),
        }
        instance_flags = [
            f"--keys-dir={self.keys_dir}",
            f"--cache-dir={self.cache_dir}",
            f"--listen={self.listen_address}",
        ]
        self._process = Process(
            [*self.command, "operator", *instance_flags, *self.flags], self._log_path, environment | self.env
        )
        if wait:
            wait_until(self._is_ready, "the operator's /readyz", timeout=120)

    def _is_ready(self) -> bool:
        self.process.check_running()
        with suppress(urllib3.exceptions.HTTPError):
            return self.http_get("/readyz").status == 200
        return False

    def stop(self) -> int:
        """Send SIGTERM, and return the exit code."""
        return self.process.terminate()

    def kill(self) -> None:
        """Send SIGKILL to the process group. The Lease is not released."""
        if self._process:
            self._process.kill()

    def crash(self) -> None:
        """Kill the process and delete its Lease, so that a test need not wait for the Lease to expire."""
        self.kill()
        for name in {
            request.name for request in self._lifetime_audit.get_requests() if request.resource == "leases"
        } - {""}:
            with suppress(ApiError):
                self.cluster.delete("Lease", name, NAMESPACE)

    def restart(self) -> None:
        self.stop()
        self.start()

    def clear_cache(self) -> None:
        """Empty the cache directory, as it is in a new pod."""
        shutil.rmtree(self.cache_dir)
        self.cache_dir.mkdir()

    def start_audit(self, namespace: str | None = None) -> AuditLog:
        """Return a log of the API requests that this operator sends from now on, in `namespace` if set."""
        return AuditLog(self.cluster.kubeconfig.parent / "audit.log", self._token, namespace)

    def wait_until_idle(self, namespace: str | None = None, idle_seconds: float = 1) -> None:
        """Wait until the operator sends only Lease and watch requests for `idle_seconds`."""

        def is_idle() -> bool:
            audit = self.start_audit(namespace)
            time.sleep(idle_seconds)
            requests = [
                request
                for request in audit.get_requests()
                if request.resource != "leases" and request.verb != "watch"
            ]
            assert not requests, requests[-5:]
            return True

        wait_until(is_idle, "the operator to become idle")

    def read_log(self) -> str:
        return self._log_path.read_text(errors="replace")

    def read_files(self) -> dict[str, bytes]:
        """Return the content of each file under `directory`: the log, the cache and temporary files."""
        contents = {}
        for path in self.directory.rglob("*"):
            with suppress(FileNotFoundError, IsADirectoryError):
                contents[str(path)] = path.read_bytes()
        return contents

    def http_get(self, path: str) -> urllib3.BaseHTTPResponse:
        """Request `path` from the operator's HTTP server."""
        return urllib3.request("GET", f"http://{self.listen_address}{path}", retries=False, timeout=30)

    def get_metric_value(self, metric: str, **labels: str) -> float | None:
        """Return the value of the first sample of `metric` that has `labels`, or None."""
        samples = (sample for sample in self.scrape_metrics() if sample.name == metric)
        return next((sample.value for sample in samples if labels.items() <= sample.labels.items()), None)

    def scrape_metrics(self) -> list[Sample]:
        """Return all samples of /metrics."""
        families = text_string_to_metric_families(self.http_get("/metrics").data.decode())
        return [sample for family in families for sample in family.samples]
