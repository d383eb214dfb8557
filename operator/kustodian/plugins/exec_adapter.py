"""Implements `kustodian plugin run`: runs a Python plugin as an exec plugin or KRM function of kustomize."""

from pathlib import Path

from kustodian.engine.accumulator import ResourceAccumulator
from kustodian.engine.cache import DependencyTracker
from kustodian.engine.loader import Decryptor, LoaderOptions
from kustodian.engine.plugin import has_role
from kustodian.engine.runner import run_plugin
from kustodian.plugins.annotations.generator import add_generator_annotations
from kustodian.plugins.annotations.internal import add_internal_annotations, restore_build_state
from kustodian.plugins.exec.krm_function import RESOURCE_LIST_HEADER
from kustodian.plugins.python.isolation import IsolatedPlugin
from kustodian.plugins.python.loader import load_class_from_file
from kustodian.sdk import (
    BuildError,
    Context,
    Generator,
    JsonObject,
    Loader,
    Plugin,
    Resource,
    Schema,
    Transformer,
    dump_documents,
    load_documents,
    parse_resources,
)
from kustodian.source.remotes.floating import FloatingResolver
from kustodian.source.trees.directory import DirectoryTree


def run_as_exec_plugin(plugin_path: str, config_path: str | None, stdin: bytes) -> bytes:
    """Run the Python plugin at `plugin_path` on `stdin`, and return its output.

    The protocol is the legacy one if `config_path` is set, and that of KRM functions otherwise.
    """
    resources = parse_resources(stdin)
    if config_path:
        config = Resource(_parse_single_mapping(Path(config_path).read_bytes()))
        return dump_documents(_run_plugin_file(plugin_path, config, resources))
    config = Resource(_parse_single_mapping(stdin).get("functionConfig") or {})
    # With no objects to transform, kustomize passes a function its own configuration as the only item.
    resources = [resource for resource in resources if resource.id != config.id]
    return dump_documents(
        [{**RESOURCE_LIST_HEADER, "items": _run_plugin_file(plugin_path, config, resources)}]
    )


def _run_plugin_file(path: str, config: Resource, resources: list[Resource]) -> list[JsonObject]:
    """Run the plugin at `path` in the role that its class and `resources` imply, and return the objects."""
    plugin = IsolatedPlugin(load_class_from_file(path, Plugin), config)
    context, accumulator = _create_context(), ResourceAccumulator(Schema())
    if has_role(plugin, Generator) and not (resources and has_role(plugin, Transformer)):
        return [
            *(resource.content for resource in resources),
            *map(add_generator_annotations, plugin.generate(context)),
        ]
    for resource in resources:
        restore_build_state(resource, resource.content)
        accumulator.resources.add(resource)
    run_plugin("transformers", plugin, accumulator, context)
    if has_role(plugin, Transformer):
        schema = accumulator.resources.schema
        return [add_internal_annotations(resource, schema) for resource in accumulator.resources]
    # Kustomize rejects a validator that echoes its input, and ignores any other object. Under `transformers`,
    # empty output would silently empty the build, whereas this object cannot be applied.
    return [{"kind": "MisplacedValidator", "metadata": {"name": f"list-{config.kind}-under-validators"}}]


def _parse_single_mapping(data: bytes) -> JsonObject:
    match load_documents(data):
        case [(dict() as content, _)]:
            return content
    raise BuildError("expected the path of a configuration file as an argument, or a ResourceList on stdin")


def _create_context() -> Context:
    """Create a context for the working directory, which kustomize sets to that of the kustomization."""
    tracker = DependencyTracker(DirectoryTree(), FloatingResolver(), None, ())
    options = LoaderOptions(tracker, _create_user_decryptor, decrypt_all=False, restricted=True)
    return Context(Loader(options, str(Path.cwd())), helm=None)


def _create_user_decryptor() -> Decryptor:
    from kustodian.plugins.sops import SopsDecryptor, load_user_keyring

    return SopsDecryptor(load_user_keyring())
