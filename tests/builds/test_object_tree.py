"""Dependents are linked by ownerReferences, and Pod specs yield their images and Secrets."""

from devcluster.manifests import add_owner_reference, make_deployment, make_object, merge_metadata
from kustodian.builds.object_status import ObjectStatus
from kustodian.builds.object_tree import ObjectTree, link_dependents
from kustodian.builds.pod_specs import iterate_secret_names, list_images
from kustodian.kube.object_ref import ObjectRef


def make_live(api_version, kind, name, owner=None, **fields):
    live = merge_metadata(make_object(api_version, kind, name, **fields), namespace="shop", uid=name)
    return add_owner_reference(live, owner) if owner else live


def test_custom_resource_leads_to_its_pods_despite_a_cycle_and_without_old_replica_sets():
    database = make_live("example.com/v1", "Database", "db")
    deployment = make_live("apps/v1", "Deployment", "deployment", database)
    replica_set = make_live("apps/v1", "ReplicaSet", "current", deployment, spec={"replicas": 1})
    pod = make_live("v1", "Pod", "pod", replica_set)
    deployment["metadata"]["ownerReferences"] += add_owner_reference(deployment, pod)["metadata"][
        "ownerReferences"
    ]
    old_replica_set = make_live("apps/v1", "ReplicaSet", "old", deployment, spec={"replicas": 0})
    documents = [pod, make_live("v1", "Pod", "unrelated"), old_replica_set, replica_set, deployment]

    tree = ObjectTree(
        link_dependents([ObjectStatus(ObjectRef.from_object(database), "Healthy")], documents), []
    )
    assert [node.status.ref.name for node in tree.iterate_nodes()] == ["db", "deployment", "current", "pod"]
    assert [node.document for node in tree.list_pods()] == [pod]


def test_images_of_a_cron_job_include_init_containers():
    job_spec = make_deployment("task", "task:1")["spec"]
    job_spec["template"]["spec"]["initContainers"] = [
        {"name": "a", "image": "init:1"},
        {"name": "b", "image": "task:1"},
    ]
    assert list_images({"spec": {"jobTemplate": {"spec": job_spec}}}) == ["task:1", "init:1"]


def test_secret_names_come_from_variables_and_volumes():
    container = {
        "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "variable", "key": "a"}}}],
        "envFrom": [{"secretRef": {"name": "all"}}, {"configMapRef": {"name": "public"}}],
    }
    volumes = [
        {"secret": {"secretName": "volume"}},
        {"projected": {"sources": [{"secret": {"name": "projected"}}]}},
    ]
    names = set(iterate_secret_names({"containers": [container], "volumes": volumes}))
    assert names == {"variable", "all", "volume", "projected"}
