"""The fixes from kustomize 5.8.3 in docs/differences.md, and the name of a Helm hook."""

import pytest

from devcluster.manifests import make_object

CLAIM_TEMPLATE = {"metadata": {"name": "data"}}


def build_object(project, manifest, **fields):
    project.write({"a.yaml": manifest, "kustomization.yaml": {"resources": ["a.yaml"], **fields}})
    return project.assert_differs_from_kustomize()[0]


@pytest.mark.parametrize(
    ("image", "override", "expected"),
    [
        ("shop@sha512:ab12", {"newTag": "2"}, "shop:2"),
        ("shop:1@sha512:ab12", {"newName": "store"}, "store:1@sha512:ab12"),
        ("shop@multihash+base58:Qm12", {"digest": "sha256:cd34"}, "shop@sha256:cd34"),
    ],
)
def test_image_matches_digest_of_any_algorithm(project, image, override, expected):
    containers = [{"name": "a", "image": image}, {"name": "b", "image": "shop-admin@sha512:ab12"}]
    pod = make_object("v1", "Pod", "a", spec={"containers": containers})

    spec = build_object(project, pod, images=[{"name": "shop", **override}])["spec"]

    assert [container["image"] for container in spec["containers"]] == [expected, "shop-admin@sha512:ab12"]


def test_image_volume_of_cron_job_is_updated(project):
    def make_spec(reference):
        volumes = [{"name": "a", "image": {"reference": reference}}, {"name": "b", "emptyDir": {}}]
        return {"jobTemplate": {"spec": {"template": {"spec": {"volumes": volumes}}}}}

    cron_job = make_object("batch/v1", "CronJob", "a", spec=make_spec("assets:1"))

    rendered = build_object(project, cron_job, images=[{"name": "assets", "newTag": "2"}])

    assert rendered["spec"] == make_spec("assets:2")


@pytest.mark.parametrize("kind", ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"])
def test_admission_policy_is_cluster_scoped(project, kind):
    policy = make_object("admissionregistration.k8s.io/v1", kind, "a")

    assert build_object(project, policy, namespace="shop")["metadata"] == {"name": "a"}


@pytest.mark.parametrize(
    ("options", "expected_claim_labels", "expected_pod_labels"),
    [
        ({"includeVolumeClaimTemplates": True}, {"team": "a"}, None),
        ({"includeVolumeClaimTemplates": False}, None, None),
        ({"includeVolumeClaimTemplates": True, "includeTemplates": True}, {"team": "a"}, {"team": "a"}),
        ({"includeVolumeClaimTemplates": False, "includeTemplates": True}, {"team": "a"}, {"team": "a"}),
    ],
)
def test_labels_include_volume_claim_templates(project, options, expected_claim_labels, expected_pod_labels):
    spec = {"template": {"metadata": {"name": "pod"}}, "volumeClaimTemplates": [CLAIM_TEMPLATE]}
    stateful_set = make_object("apps/v1", "StatefulSet", "a", spec=spec)

    rendered = build_object(project, stateful_set, labels=[{"pairs": {"team": "a"}, **options}])

    assert rendered["metadata"]["labels"] == {"team": "a"}
    assert rendered["spec"]["volumeClaimTemplates"][0]["metadata"].get("labels") == expected_claim_labels
    assert rendered["spec"]["template"]["metadata"].get("labels") == expected_pod_labels
    assert "selector" not in rendered["spec"]


def test_helm_hook_is_named_after_generate_name(project):
    annotations = {"helm.sh/hook": "pre-upgrade"}
    job = {"apiVersion": "batch/v1", "kind": "Job"}
    job["metadata"] = {"generateName": "seed-db-", "annotations": annotations}

    assert build_object(project, job)["metadata"] == {"name": "seed-db", "annotations": annotations}
