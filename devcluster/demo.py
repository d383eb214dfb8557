"""`make demo`: deploy examples/demo, push a release and a broken commit, and show the notifications."""

import argparse
import secrets
import shlex
import shutil
import signal
import tempfile
import textwrap
from contextlib import ExitStack, suppress
from pathlib import Path

import yaml

from devcluster import ROOT, manifests, tools
from devcluster.cluster import KubeObject
from devcluster.control_plane import ControlPlane
from devcluster.encryption import AgeKey
from devcluster.fleet import serve_fleet
from devcluster.git_server import GitServer
from devcluster.kubelet import Kubelet
from devcluster.mock_services import MockSlack
from devcluster.operator_process import KUSTODIAN_EXECUTABLE, SHARD_LABEL, OperatorProcess
from devcluster.polling import wait_until
from devcluster.repository import Repository
from devcluster.tenant import DEPLOYER, Tenant

KUSTOMIZATION_FILE = "production/kustomization.yaml"


def print_heading(heading: str) -> None:
    print(f"\n==> {heading}", flush=True)


def run_kubectl(tenant: Tenant, *arguments: str, input: str | None = None) -> None:
    """Print a kubectl command line, run it, and print its output."""
    print(f"\n$ kubectl {shlex.join(arguments)}")
    print(tenant.run_kubectl(*arguments, input=input).stdout.rstrip(), flush=True)


def apply_manifest(tenant: Tenant, manifest: KubeObject) -> None:
    """Print `manifest`, and apply it with kubectl."""
    manifest_yaml = yaml.safe_dump(manifest, sort_keys=False)
    print(f"\n{manifest_yaml}", end="")
    run_kubectl(tenant, "apply", "-f", "-", input=manifest_yaml)


def print_status(tenant: Tenant) -> None:
    """Wait until the build is Ready, and print it and its objects."""
    run_kubectl(tenant, "wait", "--for=condition=Ready", "kustomizebuild/shop", "--timeout=2m")
    run_kubectl(tenant, "get", "kustomizebuilds")
    run_kubectl(tenant, "get", "deployments", "--output=wide")
    run_kubectl(tenant, "get", "services,configmaps,secrets", "--output=name")


def deploy_example(tenant: Tenant, repository: Repository, operator: OperatorProcess) -> None:
    """Commit examples/demo with an encrypted password to `repository`, and deploy it for `tenant`."""
    print_heading("Committing examples/demo, with a password that sops encrypts for a new age key")
    key, password = AgeKey(), secrets.token_urlsafe(12)
    (operator.keys_dir / f"{tenant.name}.agekey").write_text(key.identity)
    (repository.path / "production").mkdir()
    (repository.path / "production/database.env").write_text(key.encrypt(f"PASSWORD={password}\n", "dotenv"))
    repository.commit_directory(ROOT / "examples/demo", "Add the shop")

    print_heading("Creating a build that follows the branch")
    build = tenant.make_tracked_manifest(repository, "shop", "production", source={"ref": "main"})
    del build["metadata"]["labels"]
    apply_manifest(tenant, build)
    print_status(tenant)
    (secret,) = tenant.list("Secret")
    assert manifests.decode_secret_data(secret) == {"PASSWORD": password}
    print("\nThe Secret contains the decrypted password.")


def create_notifier(tenant: Tenant, slack: MockSlack) -> None:
    """Create a notifier that sends the transitions of the builds of `tenant` to `slack`."""
    print_heading("Creating a notifier, with a local mock of Slack as its address")
    secret_ref = tenant.apply_secret("slack", {"address": slack.url})
    spec = {"type": "Slack", "secretRef": secret_ref, "serviceAccountName": DEPLOYER}
    notifier = manifests.make_object("kustodian.dev/v1alpha1", "KustomizeNotifier", "chat", spec=spec)
    apply_manifest(tenant, notifier)
    run_kubectl(tenant, "wait", "--for=condition=Ready", "kustomizenotifier/chat", "--timeout=2m")


def print_notification(slack: MockSlack, commit: str) -> None:
    """Wait until `slack` has received a message about `commit`, and print it."""
    message = wait_until(
        lambda: next(
            (request.document for request in slack.accepted if commit[:12] in request.body.decode()), None
        ),
        f"the notification for {commit}",
    )
    text = "\n".join(block["text"]["text"] for block in message["blocks"])
    print(f"\nSlack received:\n{textwrap.indent(text, '  | ')}", flush=True)


def push_release(tenant: Tenant, repository: Repository, slack: MockSlack) -> None:
    """Commit a new image and remove a Service, and wait for the operator to deploy that."""
    print_heading("Pushing a commit with a new image and without the preview Service; nothing else is needed")
    updated_content = (
        (repository.path / KUSTOMIZATION_FILE)
        .read_text()
        .replace("1.0.0", "1.1.0")
        .replace("  - preview.yaml\n", "")
    )
    commit = repository.commit(
        {KUSTOMIZATION_FILE: updated_content, "production/preview.yaml": None}, "Release 1.1.0"
    )
    run_kubectl(tenant, "wait", "--for=delete", "service/shop-preview", "--timeout=2m")
    print_status(tenant)
    print_notification(slack, commit)


def push_broken_commit(tenant: Tenant, repository: Repository, slack: MockSlack) -> None:
    """Commit a misspelled file name, show that the release keeps running, and revert the commit."""
    print_heading("Pushing a broken commit, which is reported and not deployed")
    content = (repository.path / KUSTOMIZATION_FILE).read_text()
    broken_content = content.replace("database.yaml", "databse.yaml")
    print_notification(slack, repository.commit({KUSTOMIZATION_FILE: broken_content}, "Misspell a file"))
    run_kubectl(tenant, "get", "kustomizebuilds")
    print_heading("Reverting it")
    repository.commit({KUSTOMIZATION_FILE: content}, "Revert the misspelling")
    run_kubectl(tenant, "wait", "--for=condition=UpToDate", "kustomizebuild/shop", "--timeout=2m")
    run_kubectl(tenant, "events", "--for=kustomizebuild/shop")


def wait_for_interrupt(directory: Path, repository: Repository, operator: OperatorProcess) -> None:
    """Print usage instructions for the running cluster, and block until SIGINT or SIGTERM."""
    print_heading("The cluster runs until you press Ctrl-C. In another terminal:")
    print(
        f"""
  export KUBECONFIG={directory}/kubeconfig PATH={KUSTODIAN_EXECUTABLE.parent}:{tools.PREFIX}/bin:$PATH
  kustodian status -n shop
  kubectl -n shop delete service shop     # drift correction recreates it
  cd {repository.path}     # edit a manifest, then:
  git commit -am "Try it"     # each commit on main deploys

Any repository in {repository.path.parent}/NAME is served as {repository.url.rpartition("/")[0]}/NAME.git.
Put keys in {operator.keys_dir}/NAMESPACE.agekey, and plugins in {operator.plugin_home}.
The operator logs to {operator.directory}/operator.log, and serves http://{operator.listen_address}/metrics.""",
        flush=True,
    )
    with suppress(KeyboardInterrupt):
        signal.pause()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep the cluster running, with its files in DIR"
    )
    state_directory = parser.parse_args().keep
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        if state_directory and state_directory.exists():
            parser.error(f"{state_directory} exists: stop the cluster that uses it, or remove it")
        directory = (
            state_directory.resolve() if state_directory else Path(tempfile.mkdtemp(prefix="kustodian-demo-"))
        )
        stack.callback(shutil.rmtree, directory)

        print_heading("Starting etcd, kube-apiserver, kube-controller-manager and a git server on loopback")
        control_plane = stack.enter_context(ControlPlane(directory))
        git_server = stack.enter_context(GitServer(directory / "git"))
        repository = git_server.create_repository("shop")
        print("There is no node: a simulated kubelet reports each pod as running.")
        # Tests that use a --keep cluster simulate the kubelet for their own namespaces.
        stack.enter_context(Kubelet(control_plane.cluster, excluded_namespaces="t-[0-9a-f]{8}.*"))

        print_heading("Installing the CRDs, and starting the operator with its role from deploy/")
        control_plane.install()
        # Tests that use a --keep cluster start their own operators for builds with this label.
        operator = OperatorProcess(
            control_plane.cluster, directory / "operator", f"--shard-selector=!{SHARD_LABEL}"
        )
        stack.enter_context(operator)

        tenant = Tenant(control_plane.cluster, "shop")
        deploy_example(tenant, repository, operator)
        slack = stack.enter_context(MockSlack())
        create_notifier(tenant, slack)
        push_release(tenant, repository, slack)
        push_broken_commit(tenant, repository, slack)
        if state_directory:
            print_heading("Deploying a fleet with healthy, failing and waiting builds")
            stack.enter_context(serve_fleet(control_plane.cluster, git_server, directory))
            wait_for_interrupt(directory, repository, operator)
        print_heading("Cleaning up")


if __name__ == "__main__":
    main()
