"""Runs etcd, kube-apiserver and kube-controller-manager as child processes. `kubelet.py` simulates a node."""

import json
import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from urllib3.exceptions import HTTPError

from devcluster import ROOT, audit
from devcluster.certificates import Certificates
from devcluster.cluster import ApiError, ClusterClient, write_kubeconfig
from devcluster.polling import wait_until
from devcluster.process import LOOPBACK, Process, find_free_port

KUBERNETES_SERVICE_IP = "10.96.0.1"

# The controllers that act on applied objects. The others manage nodes and networks, and only use CPU.
CONTROLLERS = (
    "clusterrole-aggregation,cronjob,daemonset,deployment,disruption,garbagecollector,job,namespace,"
    "persistentvolume-binder,pv-protection,pvc-protection,replicaset,resourcequota,root-ca-cert-publisher,"
    "serviceaccount,statefulset,ttl-after-finished"
)


class ControlPlane:
    """Runs while the context is entered, and keeps its state and logs in `directory`."""

    def __init__(self, directory: Path, *, address: str = LOOPBACK, controllers: str = CONTROLLERS) -> None:
        self.directory = directory
        self.address = address
        self.certificates = Certificates(directory / "pki")
        self._controllers = controllers
        self._port = find_free_port(address)
        self.etcd_url = f"http://{LOOPBACK}:{find_free_port()}"
        self._processes: dict[str, Process] = {}

        token = secrets.token_hex(16)
        self.certificates.issue(address, KUBERNETES_SERVICE_IP)
        (directory / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        (directory / "audit-policy.json").write_text(json.dumps(audit.AUDIT_POLICY))
        server, ca_certificate = (
            f"https://{address}:{self._port}",
            self.certificates.ca_certificate.read_text(),
        )
        self.kubeconfig = write_kubeconfig(directory / "kubeconfig", server, ca_certificate, token)
        self.cluster = ClusterClient(self.kubeconfig)

    def __enter__(self) -> Self:
        try:
            self._start_etcd()
            self.start_api_server()
            self._start_controller_manager()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        while self._processes:
            self._processes.popitem()[1].kill()

    def install(self) -> None:
        """Install the CRDs and the operator's ServiceAccount and RBAC, but not its Deployment."""
        deploy_directory = ROOT / "deploy"
        self.cluster.run_kubectl("apply", "--server-side", "-f", deploy_directory / "namespace.yaml")
        for directory in (ROOT / "crds", deploy_directory / "rbac"):
            self.cluster.run_kubectl("apply", "--server-side", "-k", directory)
        self._wait_for_probe(
            lambda: "kustomizebuilds" in str(self.cluster.get("ClusterRole", "admin")["rules"])
        )
        for kind in ("KustomizeBuild", "KustomizeInventory"):
            self._wait_for_probe(lambda: self.cluster.list(kind) is not None)  # noqa: B023 - called immediately

    def stop_api_server(self) -> None:
        self._processes.pop("kube-apiserver").kill()

    def restart_api_server(self) -> None:
        """Restart kube-apiserver and kube-controller-manager. etcd keeps running."""
        self.stop_api_server()
        # If left running, it would back off for up to a minute, which delays rollouts.
        self._processes.pop("kube-controller-manager").kill()
        self.start_api_server()
        self._start_controller_manager()

    def start_api_server(self) -> None:
        """Start kube-apiserver, and wait until it is ready."""
        self._start_process(
            "kube-apiserver",
            f"--etcd-servers={self.etcd_url}",
            f"--bind-address={self.address}",
            f"--advertise-address={self.address}",
            f"--secure-port={self._port}",
            f"--endpoint-reconciler-type={'none' if self.address == LOOPBACK else 'lease'}",
            f"--tls-cert-file={self.certificates.certificate}",
            f"--tls-private-key-file={self.certificates.key}",
            f"--token-auth-file={self.directory / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self.certificates.key}",
            f"--service-account-signing-key-file={self.certificates.key}",
            f"--service-cluster-ip-range={KUBERNETES_SERVICE_IP}/16",
            # Webhooks and aggregated APIs are then routed to endpoints. Without pods there are none, so
            # calls fail immediately, and never connect to a cluster IP that the host may route elsewhere.
            "--enable-aggregator-routing",
            "--allow-privileged",
            f"--audit-policy-file={self.directory / 'audit-policy.json'}",
            f"--audit-log-path={self.directory / 'audit.log'}",
            "--audit-log-maxsize=10000",
            "--profiling=false",
        )
        self._wait_for_probe(lambda: self.cluster.request("GET", "/readyz"))

    def _start_etcd(self) -> None:
        client_url, peer_url = self.etcd_url, f"http://{LOOPBACK}:{find_free_port()}"
        self._start_process(
            "etcd",
            f"--data-dir={self.directory / 'etcd'}",
            f"--listen-client-urls={client_url}",
            f"--advertise-client-urls={client_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            # Without this flag, a watch with no resourceVersion times out after 3 s. Each notification is
            # sent to the watch of every kind, so a shorter interval uses CPU on an idle control plane.
            "--experimental-watch-progress-notify-interval=1s",
        )

    def _start_controller_manager(self) -> None:
        self._start_process(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={self._controllers}",
            f"--root-ca-file={self.certificates.ca_certificate}",
            f"--service-account-private-key-file={self.certificates.key}",
            f"--flex-volume-plugin-dir={self.directory / 'flexvolume'}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
            "--pvclaimbinder-sync-period=2s",
        )
        self._wait_for_probe(lambda: self.cluster.get("ClusterRole", "admin").get("rules"))

    def _start_process(self, executable: str, *flags: str) -> None:
        # Trade memory for CPU: collect garbage less often than Go's default.
        environment = {"PATH": os.environ["PATH"], "GOGC": "300"}
        self._processes[executable] = Process(
            [executable, *flags], self.directory / f"{executable}.log", environment
        )

    def _wait_for_probe(self, probe: Callable[[], object]) -> None:
        """Wait until `probe` returns a truthy value. Fail immediately if a process exits."""

        def run_probe() -> object:
            for process in self._processes.values():
                process.check_running()
            with suppress(ApiError, HTTPError):
                return probe()
            return None

        wait_until(run_probe, f"the control plane in {self.directory}", timeout=180)
