"""The operator and the CLI take over the objects that a release stored. See tests/stored_format/."""

import pytest

from devcluster.cli_runner import CliRunner
from devcluster.control_plane import ControlPlane
from devcluster.operator_process import OperatorProcess
from devcluster.polling import wait_until
from devcluster.tenant import Tenant
from tests.stored_format import fixtures

pytestmark = pytest.mark.own_cluster


@pytest.fixture
def restored_tenant(control_plane: ControlPlane, tmp_path):
    """The recorded namespace with its builds, inventories and objects. No operator is running."""
    tenant = Tenant(control_plane.cluster, fixtures.NAMESPACE)
    tenant.grant_cluster_admin()
    fixtures.create_decryption_secret(tenant)
    for name in ("objects", "inventories", "builds"):
        fixtures.restore_objects(control_plane, fixtures.load_fixture(name))
    with fixtures.serve_recorded_repository(tmp_path / "git"):
        yield tenant


def index_by_name(manifests):
    return {manifest["metadata"]["name"]: fixtures.strip_resource_version(manifest) for manifest in manifests}


def get_tracking_metadata(manifest):
    metadata = manifest["metadata"]
    managers = [(entry["manager"], entry["operation"]) for entry in metadata["managedFields"]]
    return metadata.get("labels"), metadata.get("annotations"), managers


def test_operator_keeps_the_stored_digests_and_rewrites_nothing(restored_tenant: Tenant, tmp_path):
    tenant = restored_tenant
    stored_builds = index_by_name(fixtures.load_fixture("builds"))
    stored_objects = index_by_name(fixtures.load_fixture("objects"))
    # A completed reconcile writes status.objects again, which proves that the build was processed.
    active_names = [name for name, build in stored_builds.items() if not build["spec"].get("suspend")]
    for name in active_names:
        tenant.patch("KustomizeBuild", name, {"status": {"objects": None}}, subresource="status")
    operator = OperatorProcess(tenant, tmp_path / "operator")
    fixtures.restore_plugin(operator.plugin_home)
    audit = operator.start_audit()

    with operator:
        wait_until(lambda: all("objects" in tenant.get_build(name).status for name in active_names))
        operator.wait_until_idle()

        # The inventories hold the object, field, Job, revision and rollback digests.
        inventories = index_by_name(tenant.list("KustomizeInventory"))
        assert inventories == index_by_name(fixtures.load_fixture("inventories"))
        for name, stored in stored_builds.items():
            status = tenant.get_build(name).status
            status.pop("pendingDeletions", None)  # The release did not have this field.
            assert fixtures.mask_free_text(status) == fixtures.mask_free_text(stored["status"]), name
        # The pending plan dry-runs this delete. The audit log has no request body, which holds that option.
        assert {(request.verb, request.name) for request in audit.get_managed_writes()} <= {
            ("delete", "recreated")
        }
        assert tenant.get_uid("ConfigMap", "recreated") == stored_objects["recreated"]["metadata"]["uid"]

        # A reconcile request compares every object with the render. The deleted Job still does not rerun.
        audit = operator.start_audit()
        tenant.get_build("app").reconcile().wait_until_ready()
        operator.wait_until_idle()
        assert audit.get_managed_writes() == []

        plan_id = stored_builds["pending"]["status"]["plan"]["id"]
        tenant.get_build("pending").annotate("approve", plan_id).wait_until_ready()

        tenant.delete("ConfigMap", "protected")
        recreated_object = tenant.wait_until_exists("ConfigMap", "protected")
        assert get_tracking_metadata(recreated_object) == get_tracking_metadata(stored_objects["protected"])


def test_cluster_commands_print_the_recorded_json(restored_tenant: Tenant, tmp_path):
    cli = CliRunner(tmp_path / "home", restored_tenant.kubeconfig)

    for expected in fixtures.load_fixture("cluster-commands"):
        actual = fixtures.run_json_command(cli, expected["command"], expected["files"])
        assert fixtures.mask_free_text(actual) == fixtures.mask_free_text(expected)
