"""KRM functions: executables that read a `ResourceList` from stdin and write one to stdout."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from kustodian.manifest.quoting import UNLIMITED_WIDTH
from kustodian.plugins.annotations.internal import (
    INDEX_ANNOTATIONS,
    add_path_annotations,
    replace_annotations,
)
from kustodian.plugins.exec.base import ExecPlugin, Invocation
from kustodian.plugins.exec.legacy import write_plugin_config
from kustodian.sdk import BuildError, Config, Context, Document, JsonObject, Resource, dump_documents

RESOURCE_LIST_HEADER = {"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList"}

_LOCAL_CONFIG_KEY = "config.kubernetes.io/local-config"
_MAX_REPORTED_RESULTS = 20
_ANNOTATIONS_BLOCK = re.compile(rb"^metadata:\n(?:(?:  .*)?\n)*?  annotations:\n(?:(?:    .*)?\n)*", re.M)


class _ResourceRef(Config):
    kind: str = ""
    namespace: str = ""
    name: str = ""


class _FieldRef(Config):
    path: str = ""


class _FunctionResult(Config):
    """An item of the `results` of a `ResourceList`."""

    message: str = ""
    severity: str = ""
    resource_ref: _ResourceRef = _ResourceRef()
    field: _FieldRef = _FieldRef()

    def __str__(self) -> str:
        ref = self.resource_ref
        name = f"{ref.namespace}/{ref.name}".removeprefix("/")
        parts = [self.severity, f'{ref.kind} "{name}"' if name else ref.kind, self.field.path, self.message]
        return ": ".join(filter(None, parts))


class KrmFunction(ExecPlugin):
    """Runs a KRM function and reports its `results`. As in kustomize, only the exit code signals failure."""

    def run_executable(self, objects: list[JsonObject] | None, context: Context) -> list[Resource]:
        with self._prepare_invocation(context) as invocation:
            arguments, variables = self._prepare_extra_inputs(invocation, is_generator=objects is None)
            process = invocation.run(arguments, _serialize_resource_list(objects, self._config), variables)
        if process.exit_code:
            results = []
            with suppress(BuildError):  # The exit code is more useful than a parse error in truncated output.
                results = _summarize_results(self._parse_documents(process.stdout))
            raise process.build_error(*results)
        documents = self._parse_documents(process.stdout)
        invocation.print_diagnostics(
            "".join(f"{process.name}: {result}\n" for result in _summarize_results(documents))
        )
        if _is_resource_list(documents) and "items" not in documents[0].content:
            if objects:
                raise BuildError(f"{process.name} returned a ResourceList without items")
            return []
        resources = self._extract_resources(documents)
        for resource in resources:
            resource.content = add_path_annotations(resource)
        return resources

    def _prepare_extra_inputs(
        self, invocation: Invocation, *, is_generator: bool
    ) -> tuple[Sequence[str], dict[str, str]]:
        """Return additional arguments and environment variables for `invocation`."""
        return (), {}


class InstalledKrmFunction(KrmFunction):
    """An installed executable that replaces the container or executable of a function annotation.

    A generator does not need stdin, so it also receives the legacy configuration file and may implement
    either protocol.
    """

    def _prepare_extra_inputs(
        self, invocation: Invocation, *, is_generator: bool
    ) -> tuple[Sequence[str], dict[str, str]]:
        config_path, variables = write_plugin_config(self._config, invocation)
        return [config_path] if is_generator else [], variables


def _serialize_resource_list(objects: list[JsonObject] | None, config: Resource) -> bytes:
    """Serialize `objects` and `config` byte for byte as kustomize does, since many functions use `sed`."""
    local_config = {_LOCAL_CONFIG_KEY: "true"}
    config_yaml = _dump_without_indexes(
        replace_annotations(config.content, config.annotations | local_config)
    )
    if _LOCAL_CONFIG_KEY not in config.annotations:
        config_yaml = config_yaml.replace(f'    {_LOCAL_CONFIG_KEY}: "true"\n'.encode(), b"")
        config_yaml = _append_annotations(config_yaml, local_config)
    # With no objects to transform, a function receives its own configuration as the only item.
    items = [_dump_without_indexes(content) for content in objects or ()] or [config_yaml]
    chunks = [dump_documents([RESOURCE_LIST_HEADER]), b"items:\n"]
    for index, item in enumerate(items):
        numbered = _append_annotations(item, {key: index + start for key, start in INDEX_ANNOTATIONS.items()})
        chunks.append(b"-" + _indent_yaml(numbered)[1:])
    return b"".join([*chunks, b"functionConfig:\n", _indent_yaml(config_yaml)])


def _dump_without_indexes(content: JsonObject) -> bytes:
    """Serialize `content` without index annotations, which a file that kpt wrote already has."""
    annotations = content["metadata"]["annotations"]
    retained = {key: value for key, value in annotations.items() if key not in INDEX_ANNOTATIONS}
    return dump_documents([replace_annotations(content, retained)], width=UNLIMITED_WIDTH)


def _append_annotations(document: bytes, annotations: JsonObject) -> bytes:
    """Insert `annotations`, single-quoted, after the last annotation of the YAML `document`."""
    lines = "".join(f"    {key}: '{value}'\n" for key, value in annotations.items()).encode()
    return _ANNOTATIONS_BLOCK.sub(lambda match: match[0] + lines, document, count=1)


def _indent_yaml(document: bytes) -> bytes:
    return re.sub(rb"(?m)^(?=.)", b"  ", document)


def _is_resource_list(documents: Sequence[Document]) -> bool:
    content = documents[0].content if len(documents) == 1 else None
    return isinstance(content, dict) and content.get("kind") == "ResourceList"


def _summarize_results(documents: Sequence[Document]) -> list[str]:
    """Return one line for each result in `documents`, up to `_MAX_REPORTED_RESULTS`."""
    lines = list(_format_results(documents[0].content.get("results"))) if _is_resource_list(documents) else []
    omitted_count = len(lines) - _MAX_REPORTED_RESULTS
    return [*lines[:_MAX_REPORTED_RESULTS], f"and {omitted_count} more"] if omitted_count > 0 else lines


def _format_results(results: Any) -> Iterator[str]:
    # Before version 1 of the specification, results were the `items` of a mapping.
    items = results.get("items") if isinstance(results, dict) else results
    for item in items if isinstance(items, list) else ():
        with suppress(BuildError):
            yield str(_FunctionResult.parse(item, lenient=True))
