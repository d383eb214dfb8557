"""Records the stored-format fixtures by running a release on a loopback control plane. See README.md."""

import argparse
import hashlib
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from devcluster import manifests
from devcluster.build import BuildHandle
from devcluster.cli_runner import CliRunner
from devcluster.cluster import KubeObject
from devcluster.control_plane import ControlPlane
from devcluster.git_server import GitServer
from devcluster.kubelet import Kubelet
from devcluster.operator_process import NAMESPACE as OPERATOR_NAMESPACE
from devcluster.operator_process import OperatorProcess
from devcluster.polling import wait_until
from devcluster.repository import Repository
from devcluster.tenant import Tenant
from tests.stored_format import fixtures

DIGEST_KEY = "fixed digest key for test fixtures"
# Longer than the limits for a label value, a field manager and the name of an inventory shard.
LONG_BUILD_NAME = "sharded-" + "x" * 235
MANAGED_KINDS = (
    "ClusterRole",
    "ConfigMap",
    "Deployment",
    "Job",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Secret",
    "Service",
)
PLUGIN_SOURCE = """\
from kustodian.sdk import Transformer


class TeamLabel(Transformer):
    team: str

    def transform(self, resources, context):
        for resource in resources:
            resource.set("metadata", "labels", "team", to=self.team)
"""


def make_config_maps(*names: str) -> list[KubeObject]:
    return [manifests.make_config_map(name) for name in names]


def format_yaml(*documents: KubeObject) -> str:
    return yaml.safe_dump_all(documents, default_flow_style=None, width=110)


def commit_revisions(repository: Repository) -> tuple[str, str]:
    """Commit two revisions of each build's directory to `repository`, and return their SHAs."""
    annotate = manifests.add_directives
    app_objects = [
        manifests.make_deployment("web", replicas=0),
        manifests.make_service("web"),
        manifests.make_secret("database", {"password": "example"}),
        manifests.make_pvc("data", storageClassName="local"),
        manifests.make_job("migrate", "migrate:1", ttlSecondsAfterFinished=0),
        manifests.make_job("seed", "seed:1"),
        manifests.make_object(f"{manifests.RBAC_GROUP}/v1", "ClusterRole", "shop-reader"),
        annotate(manifests.make_config_map("protected", region="${REGION}"), prune="disabled"),
        annotate(manifests.make_config_map("applied-once"), apply="once"),
        manifests.add_annotations(manifests.make_job("smoke-test"), {"helm.sh/hook": "test"}),
    ]
    app_kustomization = {
        "resources": ["objects.yaml", f"{repository.url}//base?ref=main"],
        "configMapGenerator": [{"name": "settings", "literals": ["color=green"]}],
        "transformers": ["team.yaml"],
    }

    def make_immutable(version: str) -> KubeObject:
        return annotate(manifests.make_immutable_config_map("recreated", version=version), recreate="enabled")

    first_revision = {
        "base/kustomization.yaml": [{"resources": ["objects.yaml"]}],
        "base/objects.yaml": make_config_maps("remote-base"),
        "app/kustomization.yaml": [app_kustomization],
        "app/team.yaml": [manifests.make_object("example.com/v1", "TeamLabel", "team", team="payments")],
        "app/objects.yaml": [*app_objects, manifests.make_pvc("retained", storageClassName="local")],
        "rolled-back/objects.yaml": make_config_maps("rolled-back"),
        "pending/objects.yaml": [
            *make_config_maps("changed", "deleted"),
            make_immutable("1"),
            annotate(manifests.make_config_map("not-pruned"), prune="disabled"),
        ],
        "drifted/objects.yaml": make_config_maps("drifted"),
        "previous-owner/objects.yaml": make_config_maps("shared"),
        "new-owner/objects.yaml": make_config_maps("released"),
        "unhealthy/objects.yaml": make_config_maps("leaving"),
        "suspended/objects.yaml": make_config_maps("suspended"),
        "sharded/objects.yaml": make_config_maps("shard-000", "shard-250"),
    }
    second_revision = {
        "app/objects.yaml": app_objects,
        "rolled-back/objects.yaml": [
            manifests.make_config_map("rolled-back", key="new"),
            manifests.make_job("failed-upgrade", "upgrade:broken"),
        ],
        "pending/objects.yaml": [
            *make_config_maps("created", "adopted"),
            manifests.make_config_map("changed", key="new"),
            make_immutable("2"),
        ],
        "new-owner/objects.yaml": make_config_maps("shared"),
        "unhealthy/objects.yaml": [
            manifests.make_job("failed-check", "check:broken"),
            annotate(manifests.make_config_map("next-wave"), wave="1"),
        ],
    }

    def commit_revision(revision: dict[str, list[KubeObject]], message: str) -> str:
        files = {path: format_yaml(*documents) for path, documents in revision.items()}
        return repository.commit(
            files | {"plugins/example.com/v1/teamlabel/TeamLabel.py": PLUGIN_SOURCE}, message
        )

    return commit_revision(first_revision, "Add the builds"), commit_revision(second_revision, "Upgrade")


def deploy_builds(tenant: Tenant, repository: Repository, first_commit: str, second_commit: str) -> None:
    """Bring one build into each state that the stored format can represent."""

    def deploy_build(name: str, source: KubeObject | None = None, **spec: Any) -> BuildHandle:
        return tenant.deploy(repository, name, name, source={"commit": first_commit} | (source or {}), **spec)

    tenant.apply(manifests.make_persistent_volume("local", storageClassName="local"))
    tenant.apply(manifests.make_persistent_volume("local-2", storageClassName="local"))
    tenant.apply(manifests.make_config_map("adopted", key="live"))
    base_pin = {"url": repository.url, "ref": "main", "commit": first_commit}
    # An existing source of variables would add its resourceVersion, which is not restored, to the digests.
    substitute = {"vars": {"REGION": "eu"}, "from": [{"kind": "ConfigMap", "name": "none", "optional": True}]}
    overlay = {"images": [{"name": "app", "newTag": "2"}]}
    app = deploy_build("app", {"ref": "main", "pins": [base_pin]}, overlay=overlay, substitute=substitute)
    app.wait_until_ready().pin(second_commit).wait_until_ready()

    # The rollback digest covers each field of the spec that differs from its default.
    file_pin = {"url": f"{repository.url}/file.yaml", "sha256": hashlib.sha256().hexdigest()}
    credentials = tenant.apply_secret("git-credentials", {"username": "example", "password": "example"})
    target = {"group": "apps", "version": "v1", "kind": "Deployment", "namespace": "shop", "name": "web"}
    rolled_back = deploy_build(
        "rolled-back",
        {"ref": "main", "secretRef": credentials, "pins": [base_pin, file_pin]},
        overlay=overlay,
        substitute=substitute,
        decryption={"secretRef": fixtures.create_decryption_secret(tenant)},
        prune="All",
        deletionPolicy="Orphan",
        approval="Manual",
        drift="Report",
        ignore=[{"target": target, "paths": ["/spec/replicas"]}],
        timeout="10m",
        rollback=True,
        dependsOn=[{"name": "app", "namespace": tenant.name}],
    )
    rolled_back.approve().wait_until_ready().pin(second_commit).approve().wait_for_reason("RolledBack")
    tenant.wait_until_deleted("Job", "failed-upgrade")

    deploy_build("pending", approval="Manual").approve().wait_until_ready().pin(
        second_commit
    ).wait_for_reason("AwaitingApproval")

    drifted = deploy_build("drifted", drift="Report").wait_until_ready()
    tenant.patch("ConfigMap", "drifted", {"data": {"key": "edited"}})
    wait_until(lambda: drifted.get_status_entries("drifted"))

    deploy_build("previous-owner").wait_until_ready().reconcile().wait_until_ready()
    deploy_build("new-owner").wait_until_ready().pin(second_commit).wait_for_reason("OwnershipConflict")
    deploy_build("unhealthy").wait_until_ready().pin(second_commit).wait_for_reason("Unhealthy")
    deploy_build("suspended", wait=False).wait_until_ready().suspend()


def deploy_sharded_build(tenant: Tenant, server: GitServer, repository: Repository) -> None:
    """Leave a build with two inventory shards of one entry each. An entry never changes its shard."""
    names = [f"shard-{index:03}" for index in range(251)]
    large_repository = server.create_repository("large")
    large_repository.commit({"sharded/objects.yaml": make_config_maps(*names)})
    build = tenant.deploy(large_repository, LONG_BUILD_NAME, "sharded").wait_until_ready()
    build.update(source={"url": repository.url, "commit": repository.head}).approve().wait_until_ready()
    wait_until(lambda: not tenant.list_names("ConfigMap").intersection(names[1:-1]))


def record_objects(tenant: Tenant) -> None:
    """Save the builds, their inventories, and the objects that they manage or read."""
    objects = [
        manifest
        for kind in MANAGED_KINDS
        for manifest in tenant.list(kind)
        if manifest["metadata"]["name"] not in ("kube-root-ca.crt", fixtures.DECRYPTION_SECRET)
        and (kind != "ClusterRole" or manifest["metadata"]["name"] == "shop-reader")
    ]
    objects.append(tenant.get("Secret", "kustodian-digest-key", OPERATOR_NAMESPACE))
    for name, items in (
        ("builds", tenant.list("KustomizeBuild")),
        ("inventories", tenant.list("KustomizeInventory")),
        ("objects", objects),
    ):
        for manifest in items if name != "objects" else ():
            # They are no input of a digest, and would double the size of the fixture.
            del manifest["metadata"]["managedFields"]
        save_fixture(name, [fixtures.strip_resource_version(manifest) for manifest in items])


def record_commands(cli: CliRunner, tenant: Tenant, repository: Repository, first_commit: str) -> None:
    """Save the output of each command that has `-o json`."""

    def make_build_file(name: str, commit: str, **spec: Any) -> dict[str, str]:
        manifest = tenant.make_build_manifest(repository, name, name, **spec)
        manifest["spec"]["source"] |= {"commit": commit, "ref": "main"}
        return {"build.yaml": format_yaml(manifest)}

    pending_file = make_build_file("pending", repository.head, approval="Manual")
    cluster_commands = [
        ("status -n shop", {}),
        ("status -n shop app", {}),
        ("status -n shop drifted", {}),
        ("status -n shop new-owner", {}),
        ("status -n shop unhealthy", {}),
        ("diff -f build.yaml", pending_file),
        ("approve -n shop pending --yes", {}),
        ("suspend -n shop app", {}),
        ("resume -n shop app", {}),
    ]
    local_commands = [
        (f"plugin install {repository.url}//plugins?ref={first_commit}", {}),
        ("plugin list", {}),
        (f"diff -f build.yaml --from {first_commit}", pending_file),
        ("pin build.yaml --check --enable-alpha-plugins", make_build_file("app", first_commit)),
        ("pin build.yaml --enable-alpha-plugins", make_build_file("app", first_commit)),
        (f"pin build.yaml --ref {first_commit}", pending_file),
        ("plugin remove TeamLabel", {}),
        (f"init --dry-run --name web --set url={repository.url}", {}),
    ]
    for name, commands in (("cluster-commands", cluster_commands), ("local-commands", local_commands)):
        save_fixture(name, [fixtures.run_json_command(cli, command, files) for command, files in commands])


def install_plugin(cli: CliRunner, source: str, plugin_directory: Path) -> None:
    """Install the plugin at `source` into `plugin_directory`, and save the installed files."""
    result = cli.run_shell(f"KUSTOMIZE_PLUGIN_HOME='{plugin_directory}' kustodian plugin install '{source}'")
    assert result.exit_code == 0, result.stderr
    files = sorted(path for path in plugin_directory.rglob("*") if path.is_file())
    save_fixture(
        "installed-plugin", {str(path.relative_to(plugin_directory)): path.read_text() for path in files}
    )


def save_fixture(name: str, content: object) -> None:
    flow_style = None if name == "objects" else False
    text = yaml.safe_dump(content, default_flow_style=flow_style, sort_keys=False, width=110)
    (fixtures.FIXTURE_DIRECTORY / f"{name}.yaml").write_text(text)


def record_fixtures(release: Path, directory: Path) -> None:
    """Run the checkout `release` with its state in `directory`, and overwrite all fixtures."""
    fixtures.FIXTURE_DIRECTORY.mkdir(exist_ok=True)
    save_fixture("crd-fields", fixtures.list_crd_fields(release / "crds"))
    executable = release / ".venv/bin/kustodian"
    with (
        ControlPlane(directory / "control-plane") as control_plane,
        fixtures.start_git_server(directory / "git") as server,
    ):
        control_plane.install()
        cluster = control_plane.cluster
        cluster.run_kubectl("apply", "--server-side", "-k", release / "crds")
        digest_key = manifests.make_secret("kustodian-digest-key", {"key": DIGEST_KEY}, encoded=True)
        cluster.create(manifests.merge_metadata(digest_key, namespace=OPERATOR_NAMESPACE))
        tenant = Tenant(cluster, fixtures.NAMESPACE)
        tenant.grant_cluster_admin()
        cli = CliRunner(directory / "home", cluster.kubeconfig)
        cli.env["PATH"] = f"{executable.parent}{os.pathsep}{cli.env['PATH']}"

        repository = server.create_repository(fixtures.REPOSITORY_NAME)
        first_commit, second_commit = commit_revisions(repository)
        stream = repository.run_git("fast-export", "main") + "\n"
        (fixtures.FIXTURE_DIRECTORY / "repository.fast-export").write_text(stream)

        operator = OperatorProcess(cluster, directory / "operator", command=[executable])
        install_plugin(cli, f"{repository.url}//plugins?ref={first_commit}", operator.plugin_home)
        with operator, Kubelet(tenant, tenant.name):
            deploy_sharded_build(tenant, server, repository)
            deploy_builds(tenant, repository, first_commit, second_commit)
            operator.wait_until_idle(idle_seconds=5)
        record_objects(tenant)
        record_commands(cli, tenant, repository, first_commit)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="a checkout of the release, with its .venv")
    with TemporaryDirectory(prefix="stored-format-") as temporary_directory:
        record_fixtures(parser.parse_args().release.resolve(), Path(temporary_directory))
