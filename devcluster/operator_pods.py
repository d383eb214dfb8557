"""Controls the operator's Deployment from deploy/, on a cluster that has a kubelet."""

import subprocess

import yaml

from devcluster.build import BuildHandle
from devcluster.cluster import ClusterClient
from devcluster.doc_examples import read_examples
from devcluster.operator_process import NAMESPACE
from devcluster.polling import wait_until
from devcluster.repository import Repository

INSTALL_PAGE = "docs/install.md"
ALLOW_TEST_SERVERS_PATCH = {
    "target": {"kind": "Deployment"},
    "patch": """
- op: add
  path: /spec/template/spec/containers/0/env/-
  value: {name: KUSTODIAN_ALLOW_PRIVATE_HOST, value: 0.0.0.0/0}
""",
}
"""A kustomize patch of deploy/. The servers of the tests listen on a private address of the host."""

_SELECTOR = "app.kubernetes.io/name=kustodian"


class OperatorPods(ClusterClient):
    """An administrator's client whose default namespace is the operator's."""

    def __init__(self, cluster: ClusterClient) -> None:
        super().__init__(cluster.kubeconfig, NAMESPACE)

    def wait_until_rolled_out(self) -> None:
        """Wait until the rollout is complete and the old pods are deleted."""
        self.run_kubectl("rollout", "status", "deployment/kustodian", "--timeout=4m")
        wait_until(lambda: len(self.list_names("Pod")) == 2, "the old pods to be deleted")

    def find_leader(self) -> str:
        """Wait until a pod's metrics report that it holds the Lease, and return its name."""

        def is_leader(pod: str) -> bool:
            metrics = self.exec_in_pod(pod, "python3", "-c", _SCRAPE_SCRIPT).stdout
            return 'kustodian_leader{lease="kustodian"} 1' in metrics

        return wait_until(lambda: next(filter(is_leader, self.list_names("Pod")), None), "a leader")

    def deploy_self_management(self, repository: Repository) -> BuildHandle:
        """Apply the documented self-management build for install/ at the head of `repository`."""
        documents = list(
            yaml.safe_load_all(*read_examples(INSTALL_PAGE, "yaml", "Let Kustodian manage itself"))
        )
        documents[-1]["spec"]["source"] |= {"url": repository.url, "commit": repository.head}
        for document in documents:
            self.apply(document)
        return BuildHandle(self, "kustodian", repository)

    def list_remaining_objects(self) -> list[str]:
        """Return `Kind/name` of each of Kustodian's cluster-scoped objects that still exists."""
        kinds = ("CustomResourceDefinition", "Namespace", "ClusterRole", "ClusterRoleBinding")
        return [f"{kind}/{name}" for kind in kinds for name in self.list_names(kind) if "kustodian" in name]

    def exec_in_pod(self, pod: str, *command: str) -> subprocess.CompletedProcess[str]:
        """Run `command` in `pod`, without checking its exit code."""
        return self.run_kubectl("exec", pod, "--", *command, check=False)

    def describe(self) -> str:
        """Return the pods, events and recent logs, for a failure report."""
        commands = ("get pods", "events", f"logs --selector={_SELECTOR} --prefix --tail=40")
        return "\n".join(self.run_kubectl(*command.split(), check=False).stdout for command in commands)


_SCRAPE_SCRIPT = (
    "import urllib.request as r; print(r.urlopen('http://127.0.0.1:8080/metrics').read().decode())"
)
