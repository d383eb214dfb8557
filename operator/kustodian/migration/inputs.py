"""Reads the objects to convert from files or from a cluster."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from kustodian.errors import BuildError, KustodianError
from kustodian.kube.client import Client
from kustodian.kube.discovery import Discovery
from kustodian.kube.errors import ApiError, UnknownKindError
from kustodian.manifest.load import decode_text, load_documents
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import plain
from kustodian.migration.objects import GROUPS_BY_KIND, InputObject, is_relevant

_CONVERTED_API_PATTERN = re.compile(r"apiVersion\W+([\w.]+\.fluxcd\.io|argoproj\.io)/")
_CONSULTED_SELECTORS = {
    "Secret": "argocd.argoproj.io/secret-type",
    "Deployment": "app.kubernetes.io/part-of=flux",
}


class Inputs(NamedTuple):
    """The objects that were read, and a message for each input that was skipped."""

    objects: list[InputObject]
    warnings: list[str]


def read_files(paths: Iterable[str], default_namespace: str) -> Inputs:
    """Read `paths`: files, directories, or `-` for stdin. Objects without one get `default_namespace`."""
    inputs = Inputs([], [])
    for path in paths:
        is_directory = os.path.isdir(path)
        for file in _find_manifest_files(path) if is_directory else [path]:
            text = ""
            try:
                text = decode_text(sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes())
                documents = [plain(document.content) for document in load_documents(text, config=True)]
            except OSError as error:
                raise BuildError(f"cannot be read: {error.strerror}", file=file) from None
            except KustodianError as error:
                error.set_location(file)
                is_template = "{{" in text
                if not is_directory or (_CONVERTED_API_PATTERN.search(text) and not is_template):
                    raise
                if _CONVERTED_API_PATTERN.search(text):
                    inputs.warnings.append(f"{file} is a template, and counts only if a parent renders it")
                continue
            for document in documents:
                items = lookup(document, ("items",))
                for item in filter(is_relevant, items if isinstance(items, list) else [document]):
                    inputs.objects.append(InputObject(item, default_namespace, file))
    return inputs


async def read_cluster(client: Client) -> Inputs:
    """Read the objects of both tools in all namespaces, and the Secrets and ConfigMaps that they name."""
    discovery, inputs = Discovery(client), Inputs([], [])
    for kind, group in GROUPS_BY_KIND.items():
        if kind == "ConfigMap":
            continue
        try:
            resource = await discovery.resolve_preferred_version(group, kind)
            items = await client.list(resource, selector=_CONSULTED_SELECTORS.get(kind, ""))
        except UnknownKindError:
            continue
        except ApiError as error:
            if kind not in _CONSULTED_SELECTORS:
                raise
            inputs.warnings.append(f"the {kind}s of the old controller were not read: {error}")
            continue
        type_fields = {"apiVersion": resource.api_version, "kind": kind}
        inputs.objects.extend(map(InputObject, filter(is_relevant, (item | type_fields for item in items))))
    for kind, namespace, name in sorted({key for item in inputs.objects for key in _find_references(item)}):
        try:
            if content := await client.get(await discovery.resolve("v1", kind), namespace, name):
                inputs.objects.append(InputObject(content))
        except ApiError as error:
            inputs.warnings.append(f"{kind} {namespace}/{name} was not read: {error}")
    return inputs


def _find_references(item: InputObject) -> Iterator[tuple[str, str, str]]:
    """Yield the kind, namespace and name of each object whose keys decide how `item` is converted."""
    namespace = item.key.namespace
    if name := item.get("spec", "decryption", "secretRef", "name"):
        yield "Secret", namespace, name
    if item.key.kind == "Provider" and (name := item.get("spec", "secretRef", "name")):
        yield "Secret", namespace, name
    for reference in item.get("spec", "postBuild", "substituteFrom") or ():
        if reference.get("kind") == "ConfigMap":
            yield "ConfigMap", namespace, reference["name"]


def _find_manifest_files(directory: str) -> Iterator[str]:
    for parent, subdirectories, names in os.walk(directory):
        subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
        yield from (
            os.path.join(parent, name) for name in sorted(names) if name.endswith((".yaml", ".yml", ".json"))
        )
