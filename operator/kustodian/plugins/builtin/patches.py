"""Implements `patches`, `patchesStrategicMerge` and `patchesJson6902`: loading and target selection."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from kustodian.plugins.builtin import json_patch
from kustodian.plugins.builtin.strategic_merge import ABSENT, StrategicMerge
from kustodian.sdk import (
    BuildError,
    ConfigError,
    Context,
    Document,
    Loader,
    Resource,
    Resources,
    Target,
    Transformer,
    extract_resources,
    load_documents,
    normalize_styles,
    suggest_close_match,
)

_STRINGIFIED_FLAG = "stringified"


class PatchTransformer(Transformer):
    """Applies a strategic merge patch or a JSON patch, from the file `path` or the inline `patch`."""

    path: str = ""
    patch: str = ""
    target: Target | None = None
    options: Mapping[str, bool] = {}

    def transform(self, resources: Resources, context: Context) -> None:
        source = _PatchSource(context.loader, self.path, self.patch.strip())
        documents = source.load_documents()
        if documents and isinstance(documents[0].content, list):
            if not self.target:
                raise ConfigError("a JSON patch needs a target")
            targets = self.target.select(resources)
            for resource in targets:
                resource.record_previous_id()
            _apply_json_patch(source, targets)
            return
        patches = source.load_resources()
        if self.target and len(patches) > 1:
            raise ConfigError("a target allows only one strategic merge patch: use one entry per patch")
        for patch in patches:
            targets = self.target.select(resources) if self.target else [_find_patch_target(patch, resources)]
            _apply_strategic_merge(
                _stringify_patch_metadata(patch) if self.target else patch, targets, resources, self.options
            )


class PatchStrategicMergeTransformer(Transformer):
    """Applies each strategic merge patch to the resource that has the patch's ID."""

    paths: Sequence[str] = ()
    """Each item is a file path or an inline patch."""
    patches: str = ""

    def transform(self, resources: Resources, context: Context) -> None:
        patches = []
        for index, entry in enumerate([*self.paths, self.patches]):
            is_inline = index == len(self.paths) or "\n" in entry or entry.lstrip().startswith("{")
            if not entry.strip():
                continue
            source = _PatchSource(context.loader, *(("", entry) if is_inline else (entry, "")))
            patches += source.load_resources()
        if not patches:
            raise BuildError("patchesStrategicMerge lists only empty patches")
        for patch in patches:
            _apply_strategic_merge(
                _stringify_patch_metadata(patch), [_find_patch_target(patch, resources)], resources, {}
            )


class PatchJson6902Transformer(Transformer):
    """Applies a JSON patch, from the file `path` or the inline `json_op`, to `target`."""

    path: str = ""
    json_op: str = ""
    target: Target = Target()

    def transform(self, resources: Resources, context: Context) -> None:
        if not self.target.name:
            raise ConfigError("is required", "target", "name")
        source = _PatchSource(context.loader, self.path, self.json_op)
        if not source.load_operations():
            raise BuildError("the JSON patch has no operations", file=source.file)
        _apply_json_patch(source, self.target.select(resources))


class _PatchSource:
    """The source of a patch: the file `path` or the inline `text`."""

    def __init__(self, loader: Loader, path: str, text: str) -> None:
        if bool(path) == bool(text):
            raise ConfigError("specify either a path or a patch")
        self._loader, self._path = loader, path
        self._text = text
        self.file = loader.describe(path) if path else None

    def load_documents(self, *, config: bool = False) -> list[Document]:
        if self._path:
            return self._loader.documents(self._path, is_config=config)
        try:
            return [Document(content, 0) for content, _ in load_documents(self._text, config)]
        except BuildError as error:
            raise BuildError(f"in line {error.line or 1} of the patch: {error.message}") from None

    def load_resources(self) -> list[Resource]:
        if self._path:
            return self._loader.resources(self._path)
        return extract_resources(self.load_documents(), None)

    def load_operations(self) -> list[Any]:
        documents = self.load_documents(config=True)
        if documents and not isinstance(documents[0].content, list):
            raise BuildError("a JSON patch must be a list of operations", file=self.file)
        return documents[0].content if documents else []


def _apply_json_patch(source: _PatchSource, targets: Iterable[Resource]) -> None:
    operations = source.load_operations()
    for resource in targets:
        resource.stringify_metadata("annotations")
        # Kustomize stores internal state in annotations, so existing patches rely on that map being present.
        if (resource.previous_ids or resource.needs_hash) and not resource.get("metadata", "annotations"):
            resource.set("metadata", "annotations", to={})
        with _add_patch_error_context(resource, source.file):
            resource.content = normalize_styles(json_patch.apply_json_patch(resource.content, operations))
        resource.shared_nodes = ()


def _apply_strategic_merge(
    patch: Resource, targets: Iterable[Resource], resources: Resources, options: Mapping[str, bool]
) -> None:
    preserved_paths = [("apiVersion",), ("metadata", "namespace")]
    preserved_paths += [] if options.get("allowNameChange") else [("metadata", "name")]
    preserved_paths += [] if options.get("allowKindChange") else [("kind",)]
    for resource in targets:
        if len(preserved_paths) < 4:
            resource.record_previous_id()
        original = resource.copy()
        with _add_patch_error_context(resource, patch.file, patch.line):
            content = StrategicMerge(resources.schema, original, patch).apply()
        if content is ABSENT:
            resources.remove(resource)
            continue
        resource.content = content
        resource.propagate_shared_nodes(original.content, patch.content)
        for path in preserved_paths:
            if not (value := original.get(*path)):
                resource.unset(*path)
            elif resource.get(*path) != value:
                resource.set(*path, to=value)
        if _STRINGIFIED_FLAG in patch.build_flags and "apiVersion" not in original.content:
            resource.set("apiVersion", to=None)


def _stringify_patch_metadata(patch: Resource) -> Resource:
    """Convert the labels and annotations of `patch` to strings, even a `null`, and return `patch`.

    Kustomize does so on most code paths. On those the patch also takes the target's `apiVersion`, so a target
    that has none gets a null one.
    """
    for field in ("labels", "annotations"):
        patch.stringify_metadata(field)
        if not patch.get("metadata", field):
            patch.unset("metadata", field)
    patch.build_flags |= {_STRINGIFIED_FLAG}
    return patch


def _find_patch_target(patch: Resource, resources: Resources) -> Resource:
    """Return the only resource that has, or had, the ID of `patch`."""
    matches = resources.find_by_id(patch.id)
    if len(matches) == 1:
        return matches[0]
    if matches:
        message = f"patch matches {len(matches)} resources: {patch.id}; specify a target"
    elif similar_ids := [other.id for other in resources.named(patch.name) if other.kind == patch.kind]:
        message = f"patch matches no resource: {patch.id.api_version} {patch.id}"
        message += f" (there is {similar_ids[0].api_version} {similar_ids[0]})"
    else:
        same_kind = (resource for resource in resources if resource.kind == patch.kind)
        names = (resource_id.name for resource in same_kind for resource_id in resource.ids)
        message = f"patch matches no resource: {patch.id}{suggest_close_match(patch.name, names)}"
    raise BuildError(message, file=patch.file, line=patch.line or None)


@contextmanager
def _add_patch_error_context(resource: Resource, file: str | None, line: int | None = None) -> Iterator[None]:
    try:
        yield
    except BuildError as error:
        raise BuildError(
            f"cannot patch {resource.id}: {error.message}", file=file, line=line or None
        ) from None
