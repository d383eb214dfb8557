"""An upgrade alone does not revert the replica count that another scaler has set."""

from devcluster.manifests import make_deployment
from devcluster.polling import wait_until


def test_replicas_of_another_scaler_are_kept_until_the_next_commit(tenant, repo, operator):
    def scale_deployment(replica_count, manager):
        scale = {"spec": {"replicas": replica_count}}
        tenant.patch("Deployment", "web", scale, manager=manager, subresource="scale")

    def get_replica_count():
        return tenant.get("Deployment", "web")["spec"]["replicas"]

    repo.commit({"web.yaml": make_deployment("web", replicas=1)})
    build = tenant.deploy(repo, wait=False).wait_until_ready()
    operator.stop()
    # Version 0.1 did not record its version.
    tenant.patch("KustomizeInventory", "app.0", {"record": {"operatorVersion": None}})
    scale_deployment(4, "kubectl")
    operator.start()
    wait_until(lambda: get_replica_count() == 1)

    scale_deployment(3, "scheduled-scaler")
    build.reconcile().wait_until_ready()
    assert get_replica_count() == 3

    build.push({"web.yaml": make_deployment("web", "app:2", replicas=1)}).wait_until_ready()
    assert get_replica_count() == 1
