"""Isolates the engine from an in-process Python plugin, so that the plugin's bugs affect no other build."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from kustodian.engine.plugin import PluginProxy
from kustodian.manifest.limits import MAX_DEPTH
from kustodian.manifest.values import KeywordScalar
from kustodian.plugins.annotations.generator import apply_generator_annotations
from kustodian.plugins.python.loader import wrap_plugin_errors
from kustodian.sdk import BuildError, Context, Document, Loader, Plugin, Resource, Resources

_SCALAR_TYPES = (str, int, float, KeywordScalar, type(None))


class IsolatedPlugin(PluginProxy):
    """Runs `plugin_class`, configured with `config`, on copies of shared state, and validates its output."""

    wrapped: Any

    def __init__(self, plugin_class: type[Plugin], config: Resource) -> None:
        with wrap_plugin_errors(config.kind):
            super().__init__(plugin_class.from_config(config))
        self._name = config.kind

    def generate(self, context: Context) -> list[Resource]:
        with wrap_plugin_errors(self._name):
            resources = list(self.wrapped.generate(_isolate_context(context)))
        for resource in resources:
            if not isinstance(resource, Resource):
                raise self._build_contract_error(
                    f"generate() must yield Resource objects, but yielded a {type(resource).__name__}"
                )
            self._check_output(resource)
        # Copied, since the plugin may keep the resources for its next build.
        return [apply_generator_annotations(resource.copy()) for resource in resources]

    def transform(self, resources: Resources, context: Context) -> None:
        with self._isolate_resources(resources):
            result = self.wrapped.transform(resources, _isolate_context(context))
        if result is not None and result is not resources:
            raise self._build_contract_error("transform() must modify the resources in place and return None")
        for resource in resources:
            self._check_output(resource)
            resource.shared_nodes = ()

    def validate(self, resources: Resources, context: Context) -> list[Exception]:
        with self._isolate_resources(resources):
            return list(self.wrapped.validate(resources, _isolate_context(context)) or ())

    @contextmanager
    def _isolate_resources(self, resources: Resources) -> Iterator[None]:
        """Let the plugin modify `resources` in place, and commit its changes afterwards."""
        _unshare_content(resources)
        with wrap_plugin_errors(self._name):
            yield
        resources.commit_changes()

    def _check_output(self, resource: Resource) -> None:
        if not isinstance(resource.content, dict) or not (resource.kind and resource.name):
            raise self._build_contract_error("an object has no kind or no metadata.name")
        if description := _find_unserializable_value(resource.content, MAX_DEPTH):
            raise self._build_contract_error(f"{resource.id} has {description[1:]}")

    def _build_contract_error(self, detail: str) -> BuildError:
        return BuildError(f"the plugin {self._name} produced invalid output: {detail}")


class _CopyingLoader(Loader):
    """Returns copies of the parsed files that the engine caches."""

    def documents(self, path: str, *, is_config: bool = False) -> list[Document]:
        return deepcopy(super().documents(path, is_config=is_config))

    def resources(self, path: str) -> list[Resource]:
        return _unshare_content(super().resources(path))


def _unshare_content[R: (Resources, list[Resource])](resources: R) -> R:
    """Give each of `resources` its own content, which the engine shares between resources and builds."""
    for resource in resources:
        _ = resource.data  # The first access makes the copy.
    return resources


def _isolate_context(context: Context) -> Context:
    loader = context.loader
    return context._replace(loader=_CopyingLoader(loader.options, loader.root, loader.remote))


def _find_unserializable_value(node: dict[Any, Any] | list[Any], max_depth: int) -> str:
    """Describe the first value in `node` that YAML cannot represent, or return an empty string.

    The description starts with the value's path, or with a space if `node` is deeper than `max_depth`.
    """
    if not max_depth:
        return " a reference cycle or excessive nesting"
    is_mapping = isinstance(node, dict)
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if is_mapping and not isinstance(key, str):
            return f".{key!r} as a key that is not a string"
        if isinstance(value, _SCALAR_TYPES):
            continue
        if not isinstance(value, (dict, list)):
            return f".{key} as a {type(value).__name__}, which YAML cannot represent"
        if description := _find_unserializable_value(value, max_depth - 1):
            return description if description.startswith(" ") else f".{key}{description}"
    return ""
