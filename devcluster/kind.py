"""Runs a kind cluster with the images loaded, on a Linux host that has a Docker engine."""

import json
import secrets
import subprocess
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from devcluster.cluster import ClusterClient, write_kubeconfig
from devcluster.image import BUILD_ARGUMENTS


@contextmanager
def run_cluster(directory: Path) -> Iterator[ClusterClient]:
    """Run a cluster with one Ready node that has the images, and yield an administrator's client."""
    for tag, arguments in BUILD_ARGUMENTS.items():
        subprocess.run(["docker", "build", f"--tag={tag}", *arguments], check=True)
    kubeconfig = directory / "kind.kubeconfig"
    name_flag = f"--name=kustodian-{secrets.token_hex(3)}"
    cluster_flags = [name_flag, f"--kubeconfig={kubeconfig}"]
    try:
        subprocess.run(["kind", "create", "cluster", *cluster_flags, "--wait=5m"], check=True)
        subprocess.run(["kind", "load", "docker-image", name_flag, *BUILD_ARGUMENTS], check=True)
        yield create_admin_client(kubeconfig)
    finally:
        subprocess.run(["kind", "delete", "cluster", *cluster_flags], check=True)


def get_host_address() -> str:
    """Return the host's IPv4 address on kind's network, at which pods reach test servers."""
    network = json.loads(subprocess.check_output(["docker", "network", "inspect", "kind"]))[0]
    return next(
        str(subnet["Gateway"]) for subnet in network["IPAM"]["Config"] if "." in subnet.get("Gateway", "")
    )


def create_admin_client(kubeconfig: Path) -> ClusterClient:
    """Return a cluster-admin client.

    `ClusterClient` needs a token, but kind's `kubeconfig` has a client certificate.
    """

    def run_kubectl(arguments: str) -> str:
        command = ["kubectl", f"--kubeconfig={kubeconfig}", "--namespace=kube-system", *arguments.split()]
        return subprocess.check_output(command, text=True).strip()

    run_kubectl("create serviceaccount e2e")
    run_kubectl("create clusterrolebinding e2e --clusterrole=cluster-admin --serviceaccount=kube-system:e2e")
    cluster = json.loads(run_kubectl("config view --raw --output=json"))["clusters"][0]["cluster"]
    ca_certificate = b64decode(cluster["certificate-authority-data"]).decode()
    token = run_kubectl("create token e2e --duration=2h")
    return ClusterClient(
        write_kubeconfig(kubeconfig.with_suffix(".json"), cluster["server"], ca_certificate, token)
    )
