"""Reads the values of the Secrets that a build uses, so that logs and messages can be redacted."""

import asyncio
from base64 import b64decode
from collections import defaultdict

from kustodian.api.build import KustomizeBuild
from kustodian.builds.input_references import VARIABLES_FIELD, get_input_references
from kustodian.builds.object_tree import ObjectTree
from kustodian.builds.pod_specs import iterate_secret_names
from kustodian.delivery.clients.batch_reader import read_objects
from kustodian.kube.api_resource import SECRETS
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.kube.object_ref import SECRET


async def read_secret_values(client: Client, build: KustomizeBuild, tree: ObjectTree) -> set[str]:
    """Return the values of the Secrets that `build` applies or substitutes, or a Pod in `tree` references.

    A Secret that `client` may not read is omitted. Any other error is raised, so that text is never shown
    unredacted because of a transient failure.
    """
    names: defaultdict[str, set[str]] = defaultdict(set)
    for reference in get_input_references(build.spec):
        if reference.field == VARIABLES_FIELD and reference.resource is SECRETS:
            names[build.key.namespace].add(reference.name)
    for node in tree.iterate_nodes():
        ref = node.status.ref
        if ref.group_kind == SECRET:
            names[ref.namespace].add(ref.name)
        elif node.document:
            names[ref.namespace].update(iterate_secret_names(node.document.get("spec")))
    results = await asyncio.gather(*(_read_values(client, *item) for item in names.items()))
    return set().union(*results)


async def _read_values(client: Client, namespace: str, names: set[str]) -> set[str]:
    try:
        secrets = await read_objects(client, SECRETS, namespace, names, metadata_only=False)
    except ApiError as error:
        if not (error.is_forbidden or error.is_bad_request):
            raise
        # A role may permit some of the names.
        single_names = names if len(names) > 1 else ()
        return set().union(
            *await asyncio.gather(*(_read_values(client, namespace, {n}) for n in single_names))
        )
    return {
        b64decode(value or "").decode(errors="replace")
        for secret in secrets.values()
        for value in (secret.get("data") or {}).values()
    }
