"""The permissions of the roles in deploy/, as the API server's authorizer evaluates them."""

import secrets

import pytest

from devcluster.manifests import make_namespace
from devcluster.operator_process import NAMESPACE, SERVICE_ACCOUNT
from devcluster.polling import wait_until

WRITE_VERBS = ("create", "update", "patch", "delete", "deletecollection")


def get_allowed_verbs(cluster, username, verbs, resource, **attributes):
    """Return the `verbs` that `username` may use on `resource`, given as plural.group/subresource."""
    resource, _, subresource = resource.partition("/")
    plural, _, group = resource.partition(".")
    target = {"resource": plural, "group": group, "subresource": subresource, **attributes}

    def review_access(verb):
        review = {"spec": {"user": username, "resourceAttributes": {"verb": verb, **target}}}
        return cluster.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]

    return {verb for verb in verbs if review_access(verb)["allowed"]}


@pytest.mark.parametrize(
    "resource",
    [
        "secrets",
        "deployments.apps",
        "namespaces",
        "pods/exec",
        "nodes/proxy",
        "serviceaccounts/token",
        "clusterrolebindings.rbac.authorization.k8s.io",
        "customresourcedefinitions.apiextensions.k8s.io",
        "leases.coordination.k8s.io",
        "users",
        "groups",
    ],
)
def test_operator_can_neither_get_nor_write_managed_resources(cluster, resource):
    operator = f"system:serviceaccount:{NAMESPACE}:{SERVICE_ACCOUNT}"

    assert (
        get_allowed_verbs(
            cluster, operator, ("get", "impersonate", *WRITE_VERBS), resource, namespace="default"
        )
        == set()
    )


@pytest.mark.parametrize(
    ("role", "write_verbs"), [("view", ()), ("edit", WRITE_VERBS), ("admin", WRITE_VERBS)]
)
def test_builtin_roles_cover_builds_and_never_write_a_status_or_an_inventory(cluster, role, write_verbs):
    name = f"t-{secrets.token_hex(4)}"
    cluster.apply(make_namespace(name))
    cluster.run_kubectl("create", "rolebinding", role, f"--clusterrole={role}", "--user=someone", "-n", name)

    def get_user_verbs(resource):
        return get_allowed_verbs(cluster, "someone", ("get", *WRITE_VERBS), resource, namespace=name)

    assert wait_until(lambda: get_user_verbs("kustomizebuilds.kustodian.dev") == {"get", *write_verbs})
    assert get_user_verbs("kustomizebuilds.kustodian.dev/status") == {"get"}
    assert get_user_verbs("kustomizeinventories.kustodian.dev") == {"get"}
