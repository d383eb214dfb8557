"""`buildMetadata`: the annotations that record each resource's origin and transformations."""

import posixpath
from collections.abc import Iterable
from typing import NamedTuple

from kustodian.engine.resource import Resource
from kustodian.engine.resource_set import Resources
from kustodian.manifest.dump import dump_documents
from kustodian.manifest.identity import ResourceId
from kustodian.manifest.load import load_documents
from kustodian.manifest.values import JsonObject, QuotedString, get_source_text
from kustodian.source.reference import is_remote, parse_reference

ORIGIN_ANNOTATION = "config.kubernetes.io/origin"
TRANSFORMATIONS_ANNOTATION = "alpha.config.kubernetes.io/transformations"


class Origin(NamedTuple):
    """A file or directory, relative to the build's root. With `plugin`, that plugin's configuration file."""

    path: str = ""
    repo: str = ""
    ref: str = ""
    plugin: ResourceId | None = None
    records_transformations: bool = False
    """Whether each transformer is recorded on each resource, as `transformerAnnotations` requests."""

    def for_plugin(self, config: Resource) -> Origin:
        """Return the origin of the output of the plugin that `config` configures."""
        documents = load_documents(config.annotations.get(ORIGIN_ANNOTATION, ""))
        fields: JsonObject = documents[0].content if documents else {}
        path, repo, ref = (get_source_text(fields.get(name, "")) for name in ("path", "repo", "ref"))
        return self._replace(path=path, repo=repo, ref=ref, plugin=config.id)

    def join(self, entry: str, *, is_file: bool = False) -> Origin:
        """Return the origin of `entry`, a URL or a path relative to this origin."""
        reference = parse_reference(entry) if is_remote(entry) and not is_file else None
        if reference:
            return self._replace(path=reference.path, repo=reference.url, ref=reference.ref)
        if is_remote(entry):
            return self._replace(path=entry, repo="", ref="")
        return self._replace(path=posixpath.normpath(f"{self.path}/{entry}" if self.path else entry))

    def annotate(self, resources: Iterable[Resource]) -> None:
        """Set the origin annotation of `resources`."""
        value = QuotedString("".join(self._format_lines()))
        for resource in resources:
            resource.set("metadata", "annotations", ORIGIN_ANNOTATION, to=value)

    def annotate_transformed(self, resources: Resources) -> None:
        """Record this transformer on `resources`. It is the origin of any resource that has none yet."""
        entry = "- " + "  ".join(self._format_lines())
        for resource in resources if self.records_transformations else resources.modified:
            # Kustomize rebuilds the annotations here, so they no longer share nodes.
            resource.shared_nodes = tuple(
                groups.exclude_prefix("metadata", "annotations") for groups in resource.shared_nodes
            )
            if resource.get("metadata", "annotations", ORIGIN_ANNOTATION) is None:
                self.annotate([resource])
            elif self.records_transformations:
                value = resource.annotations.get(TRANSFORMATIONS_ANNOTATION, "") + entry
                resource.set("metadata", "annotations", TRANSFORMATIONS_ANNOTATION, to=QuotedString(value))

    def _format_lines(self) -> list[str]:
        plugin = self.plugin
        if not plugin:
            return _format_fields("", path=self.path, repo=self.repo, ref=self.ref)
        return [
            *_format_fields("", repo=self.repo, ref=self.ref, configuredIn=self.path),
            "configuredBy:\n",
            *_format_fields(
                "  ",
                apiVersion=plugin.api_version,
                kind=plugin.kind,
                name=plugin.name,
                namespace=plugin.namespace,
            ),
        ]


def _format_fields(indent: str, **fields: str) -> list[str]:
    """Return a YAML line for each of `fields` that is not empty."""
    return [indent + dump_documents([{key: value}]).decode() for key, value in fields.items() if value]
