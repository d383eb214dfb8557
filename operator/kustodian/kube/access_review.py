"""Asks the API server whether the client's own identity has a permission."""

from kustodian.kube.api_resource import ApiResource
from kustodian.kube.client import Client

_REVIEWS_PATH = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


async def has_permission(client: Client, verb: str, resource: ApiResource, namespace: str, name: str) -> bool:
    """Return whether `client` may use `verb` on the object `name` of `resource` in `namespace`."""
    attributes = {
        "verb": verb,
        "group": resource.group,
        "resource": resource.plural,
        "namespace": namespace,
        "name": name,
    }
    review = await client.request("POST", _REVIEWS_PATH, body={"spec": {"resourceAttributes": attributes}})
    return bool(review["status"]["allowed"])
