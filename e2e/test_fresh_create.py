"""After any sequence of edits, each object equals the one that a create of its manifest would give.

CONVERGENCE_EDITS and CONVERGENCE_SEED configure the test.
"""

import os
import random
import tarfile
from copy import deepcopy

import yaml

from devcluster import ROOT
from devcluster.cluster import ApiError
from devcluster.manifests import add_directives, make_object, make_service

EDIT_COUNT = int(os.environ.get("CONVERGENCE_EDITS") or 60)
SEED = int(os.environ.get("CONVERGENCE_SEED") or 1)
WORKLOAD_KINDS = ("CronJob", "DaemonSet", "Deployment", "StatefulSet")
REMOVED = object()

# The values to choose from for each field. Most are the input of a default, or conflict with one.
CONTAINER_VALUES = {
    "image": ["app:1", "app:latest", "registry.example.com:5000/app", f"app@sha256:{'0' * 64}"],
    "imagePullPolicy": ["Never", REMOVED],
    "livenessProbe": [{"httpGet": {"port": 80}}, {"exec": {"command": ["true"]}}, {"grpc": {"port": 80}}],
    "ports": [[{"containerPort": 53}], [{"containerPort": 53, "protocol": "UDP"}, {"containerPort": 53}]],
    "env": [
        [{"name": "A", "value": "1"}, {"name": "B", "value": "$(A)"}],
        [{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
    ],
    "resources": [{}, {"limits": {"cpu": "0.5"}}, None],
}
POD_VALUES = {
    "serviceAccountName": ["one", "two", REMOVED],
    "serviceAccount": ["three", "four", REMOVED],
    "hostNetwork": [True, REMOVED],
    "nodeSelector": [{"zone": "a"}, {}, None],
    "initContainers": [[{"name": name, "image": "init"} for name in names] for names in ("ab", "ba", "cab")],
}
VOLUME_SOURCES = [
    {},
    {"emptyDir": {"medium": "Memory"}},
    {"configMap": {"name": "a"}},
    {"secret": {"secretName": "a"}},
]
ROLLING_UPDATE = {"rollingUpdate": {"maxUnavailable": 2}}
SPEC_VALUES = {
    "CronJob": {"suspend": [True, REMOVED]},
    "DaemonSet": {"updateStrategy": [{"type": "OnDelete"}, ROLLING_UPDATE, REMOVED]},
    "Deployment": {"strategy": [{"type": "Recreate"}, ROLLING_UPDATE, {}, REMOVED]},
    "StatefulSet": {"updateStrategy": [{"type": "OnDelete"}, {"rollingUpdate": {"partition": 1}}, REMOVED]},
    "Service": {
        "type": ["NodePort", "LoadBalancer", REMOVED],
        "clusterIP": ["None", REMOVED],
        "ipFamilyPolicy": ["PreferDualStack", REMOVED],
        "sessionAffinity": ["ClientIP", REMOVED],
        "ports": [[{"port": 80}], [{"name": "a", "port": 81, "targetPort": 1}, {"name": "b", "port": 80}]],
    },
    "NetworkPolicy": {"egress": [[{}], REMOVED], "policyTypes": [["Egress"], REMOVED]},
}


def get_pod_spec(manifest):
    spec = manifest["spec"]
    return spec.get("jobTemplate", {"spec": spec})["spec"]["template"]["spec"]


def list_collections(node):
    """Return `node` and the non-empty maps and lists in it."""
    if not isinstance(node, dict | list) or not node:
        return []
    children = node.values() if isinstance(node, dict) else node
    return [node, *(collection for child in children for collection in list_collections(child))]


def set_random_field(rng, parent, values_by_field):
    field = rng.choice(list(values_by_field))
    if (value := rng.choice(values_by_field[field])) is REMOVED:
        parent.pop(field, None)
    else:
        parent[field] = deepcopy(value)


def edit_manifest(rng, original):
    """Return a copy of `original` with one random edit, which may be invalid."""
    manifest = deepcopy(original)
    kind = manifest["kind"]
    edit = rng.choice(["spec", "container", "container", "pod", "volume", "remove", "shuffle"])
    if kind not in WORKLOAD_KINDS or edit == "spec":
        set_random_field(rng, manifest["spec"], SPEC_VALUES[kind])
        return manifest
    pod_spec = get_pod_spec(manifest)
    collection = rng.choice(list_collections(pod_spec))
    if edit == "container":
        set_random_field(rng, rng.choice(pod_spec["containers"]), CONTAINER_VALUES)
    elif edit == "pod":
        set_random_field(rng, pod_spec, POD_VALUES)
    elif edit == "volume":
        volumes = pod_spec["volumes"] = pod_spec.get("volumes") or [{"name": "extra"}]
        index = rng.randrange(len(volumes))
        volumes[index] = {"name": volumes[index]["name"], **deepcopy(rng.choice(VOLUME_SOURCES))}
    elif isinstance(collection, dict):
        del collection[rng.choice(list(collection))]
    elif edit == "remove":
        del collection[rng.randrange(len(collection))]
    else:
        rng.shuffle(collection)
    return manifest


def normalize_spec(node):
    """Return `node` without allocated addresses and ports, and without empty maps."""
    if isinstance(node, list):
        return [normalize_spec(item) for item in node]
    if not isinstance(node, dict):
        return node
    fields = {
        name: value == "None" if name == "clusterIP" else normalize_spec(value)
        for name, value in node.items()
        if name not in ("clusterIPs", "nodePort", "healthCheckNodePort")
    }
    return {name: value for name, value in fields.items() if value != {} or name == "emptyDir"}


def check_edits(manifests, tenant, empty_tenant, repo, operator):
    """Deploy EDIT_COUNT edits of `manifests`, and compare each result with a create in `empty_tenant`."""
    rng = random.Random(SEED)

    def create_fresh(manifest):
        path = empty_tenant.build_path(manifest["kind"], api_version=manifest["apiVersion"])
        return empty_tenant.request("POST", path, manifest, dryRun="All", fieldValidation="Strict")

    def make_valid_edit(manifest):
        while True:
            if (edited := edit_manifest(rng, manifest)) != manifest:
                try:
                    return edited, create_fresh(edited)
                except ApiError as error:
                    assert error.status == 422, error

    for manifest in manifests:
        manifest["metadata"].pop("namespace", None)
        if manifest["kind"] in ("Deployment", "StatefulSet"):
            manifest["spec"]["replicas"] = 0
    # Only a Service has an immutable field among those that are edited.
    manifests = [
        add_directives(item, recreate="enabled") if item["kind"] == "Service" else item for item in manifests
    ]
    repo.commit({"all.yaml": manifests})
    build = tenant.deploy(repo, wait=False).wait_until_ready()
    for _ in range(0, EDIT_COUNT, len(manifests)):
        previous, (manifests, expected_objects) = (
            manifests,
            zip(*map(make_valid_edit, manifests), strict=True),
        )
        build.push({"all.yaml": list(manifests)}).wait_until_ready()
        for before, after, expected in zip(previous, manifests, expected_objects, strict=True):
            live = tenant.get(expected["kind"], expected["metadata"]["name"])
            assert normalize_spec(live["spec"]) == normalize_spec(expected["spec"]), f"{before=}\n{after=}"

    audit = operator.start_audit(tenant.name)
    build.reconcile().wait_until_ready()
    assert not audit.get_managed_writes()


def test_edited_objects_of_each_workload_kind_equal_a_fresh_create(tenant, new_tenant, repo, operator):
    deployment = yaml.safe_load((ROOT / "deploy/operator/deployment.yaml").read_text())
    template = deployment["spec"]["template"] | {"metadata": {"labels": {"app": "app"}}}
    spec = {"selector": {"matchLabels": {"app": "app"}}, "template": template}
    job_template = {"spec": {"template": deepcopy(spec["template"])}}
    job_template["spec"]["template"]["spec"]["restartPolicy"] = "Never"
    manifests = [
        *(make_object("apps/v1", kind, "app", spec=deepcopy(spec)) for kind in WORKLOAD_KINDS[1:]),
        make_object(
            "batch/v1", "CronJob", "app", spec={"schedule": "0 0 30 2 *", "jobTemplate": job_template}
        ),
        make_object("networking.k8s.io/v1", "NetworkPolicy", "app", spec={"podSelector": {}}),
        make_service("app"),
    ]

    check_edits(manifests, tenant, new_tenant(), repo, operator)


def test_edited_objects_of_kube_prometheus_equal_a_fresh_create(corpus, tenant, new_tenant, repo, operator):
    with tarfile.open(corpus / "kube-prometheus.tar.xz") as archive:
        documents = [
            yaml.safe_load(archive.extractfile(name))
            for name in sorted(archive.getnames())
            if "manifests/" in name
            and name.endswith(("-deployment.yaml", "-daemonset.yaml", "-service.yaml"))
        ]
    assert len(documents) > 10

    check_edits(documents, tenant, new_tenant(), repo, operator)
