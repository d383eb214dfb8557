"""Converts the documents of a file to resources: expands lists and validates each object."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from kustodian.engine.resource import Resource
from kustodian.errors import BuildError
from kustodian.manifest.load import Document, load_documents
from kustodian.manifest.values import QuotedString, plain


def parse_resources(data: bytes | str, file: str | None = None) -> list[Resource]:
    """Return the objects in the YAML or JSON `data`. Errors name `file` as their location."""
    return extract_resources(load_documents(data), file)


def extract_resources(documents: Sequence[Document], file: str | None) -> list[Resource]:
    """Return the objects in `documents`, with lists expanded. Errors name `file` as their location."""
    resources = []
    # As in kustomize, a list's items follow the file's other documents, which is visible in FIFO order.
    queue = deque(documents)
    while queue:
        content, line = queue.popleft()
        if not content and not isinstance(content, str | int | float):
            continue
        if not isinstance(content, dict):
            raise BuildError("expected a Kubernetes object, which is a map", file=file, line=line)
        resource = Resource(content, file=file, line=line)
        is_list = resource.kind.endswith("List")
        if is_list and "items" in content:
            items = content["items"] or []
            if not isinstance(items, list):
                raise resource.error("items must be a list")
            is_wrapper = len(documents) == 1 and resource.kind in ("List", "ResourceList")
            queue.extend(Document(item if is_wrapper else _quote_strings(item), line) for item in items)
            continue
        if not resource.kind:
            raise BuildError("the object has no kind", file=file, line=line)
        if not resource.name:
            _set_hook_name(resource)
        if not resource.name and not is_list:
            raise BuildError(f"the {resource.kind} has no metadata.name", file=file, line=line)
        resources.append(resource)
    return resources


def _set_hook_name(resource: Resource) -> None:
    """Name a hook after its `generateName`. With a fixed name, it reruns only when it changes."""
    name_prefix = resource.get("metadata", "generateName")
    if isinstance(name_prefix, str) and {"argocd.argoproj.io/hook", "helm.sh/hook"} & set(
        resource.annotations
    ):
        resource.set("metadata", "name", to=name_prefix.rstrip("-"))
        resource.unset("metadata", "generateName")


def _quote_strings(node: Any) -> Any:
    """Copy `node` with every string quoted: kustomize round-trips the items of a list through JSON."""
    if isinstance(node, dict):
        return {key: _quote_strings(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_quote_strings(item) for item in node]
    return QuotedString(node) if isinstance(node, str) else plain(node)
