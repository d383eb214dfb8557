"""Reads the Secrets and ConfigMaps that a spec references, for both the operator and the CLI."""

from base64 import b64decode
from typing import NamedTuple

from kustodian.api.build import KustomizeBuild
from kustodian.api.spec import BuildSpec, SecretRef
from kustodian.errors import BuildError, FetchError
from kustodian.kube.api_resource import CONFIG_MAPS, SECRETS, ApiResource
from kustodian.kube.client import Client
from kustodian.kube.errors import IMPERSONATION_HINT, ApiError
from kustodian.manifest.values import JsonObject
from kustodian.render.request import RenderRequest, ScopedSecret
from kustodian.render.variables import VariableSource, merge_variables

CREDENTIALS_FIELD = "spec.source.secretRef"
SCOPED_CREDENTIALS_FIELD = "spec.source.credentials"
KEYS_FIELD = "spec.decryption.secretRef"
VARIABLES_FIELD = "spec.substitute.from"


class InputReference(NamedTuple):
    """A Secret or ConfigMap in the build's namespace, and the spec `field` that references it."""

    field: str
    resource: ApiResource
    name: str
    optional: bool = False
    url: str = ""
    """The URL prefix of an entry of `spec.source.credentials`."""


def get_input_references(spec: BuildSpec) -> list[InputReference]:
    """Return the Secrets and ConfigMaps that `spec` references."""
    references = []
    if spec.source.secret_ref:
        references.append(InputReference(CREDENTIALS_FIELD, SECRETS, spec.source.secret_ref.name))
    for entry in spec.source.credentials or ():
        references.append(
            InputReference(SCOPED_CREDENTIALS_FIELD, SECRETS, entry.secret_ref.name, url=entry.url)
        )
    if spec.decryption and spec.decryption.secret_ref:
        references.append(InputReference(KEYS_FIELD, SECRETS, spec.decryption.secret_ref.name))
    for source in spec.substitute.from_ if spec.substitute else ():
        resource = SECRETS if source.kind == SECRETS.kind else CONFIG_MAPS
        references.append(InputReference(VARIABLES_FIELD, resource, source.name, source.optional))
    return references


async def load_render_request(client: Client, namespace: str, spec: BuildSpec) -> RenderRequest:
    """Return the request to render `spec`, with the data of its references read from `namespace`."""
    credentials: dict[str, bytes] = {}
    credentials_version = ""
    scoped_secrets = []
    keys: dict[str, bytes] = {}
    variable_sources: list[VariableSource] = []
    for reference in get_input_references(spec):
        document = await _read_input(client, namespace, reference)
        data = document.get("data") or {}
        if reference.resource is CONFIG_MAPS:
            variable_sources.append(VariableSource(data, is_secret=False))
            continue
        data = _decode_secret(document)
        if reference.field == CREDENTIALS_FIELD:
            credentials = data
            credentials_version = _get_version(document)
        elif reference.field == SCOPED_CREDENTIALS_FIELD:
            scoped_secrets.append(ScopedSecret(reference.url, data, _get_version(document)))
        elif reference.field == KEYS_FIELD:
            keys = data
        else:
            entries = {name: _decode_variable(value, name, reference) for name, value in data.items()}
            variable_sources.append(VariableSource(entries, is_secret=True))
    variables, secret_names = merge_variables(variable_sources)
    return RenderRequest(
        namespace,
        spec,
        credentials,
        credentials_version,
        keys,
        variables,
        secret_names,
        scoped_secrets=scoped_secrets,
    )


async def read_secret(
    client: Client, build: KustomizeBuild, field: str, reference: SecretRef
) -> dict[str, bytes]:
    """Return the data of the Secret `reference` in `field` of `build`, read as the build's ServiceAccount."""
    client = client.impersonate(build.metadata.namespace, build.spec.service_account_name)
    document = await _read_input(
        client, client.namespace, InputReference(field, SECRETS, reference.name, True)
    )
    if not document:
        raise FetchError(f"{field}: Secret {client.namespace}/{reference.name} does not exist")
    return _decode_secret(document)


def _get_version(document: JsonObject) -> str:
    return "{uid}/{resourceVersion}".format_map(document["metadata"])


def _decode_secret(document: JsonObject) -> dict[str, bytes]:
    return {name: b64decode(value or "") for name, value in (document.get("data") or {}).items()}


async def _read_input(client: Client, namespace: str, reference: InputReference) -> JsonObject:
    """Return the object that `reference` names, or an empty dict if it is optional and does not exist."""
    location = f"{reference.field}: {reference.resource.kind} {namespace}/{reference.name}"
    try:
        document = await client.get(reference.resource, namespace, reference.name)
    except ApiError as error:
        # A 403 is retried too, because granting a permission does not trigger a reconcile.
        hint = "; grant the build's ServiceAccount permission to get it" if error.is_forbidden else ""
        if error.is_impersonation_denied:
            hint = f"; {IMPERSONATION_HINT}"
        raise FetchError(f"{location} cannot be read: {error.message}{hint}") from None
    if document or reference.optional:
        return document or {}
    message = f"{location} does not exist; the build is reconciled as soon as it is created"
    is_credentials = reference.field in (CREDENTIALS_FIELD, SCOPED_CREDENTIALS_FIELD)
    raise FetchError(message, permanent=True) if is_credentials else BuildError(message)


def _decode_variable(value: bytes, name: str, reference: InputReference) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        raise BuildError(f"{reference.field}: {name} in Secret {reference.name} is not UTF-8 text") from None
