"""Provides the engine with plugins, and records which installed plugins a build used.

Most builds use only builtins, so the modules that find and run other plugins are imported on first use.
"""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from kustodian.plugins import builtin
from kustodian.sdk import Context, Plugin, Resource, suggest_close_match

if TYPE_CHECKING:
    from kustodian.plugins.execution_policy import ExecutionPolicy

# The classes of `sops.generators` that replace third-party exec plugins, by API group and kind.
_SOPS_GENERATORS = {
    ("omninonsense.github.io", "SOPSGenerator"): "SOPSGenerator",
    ("omninonsense.github.com", "SOPSGenerator"): "SOPSGenerator",
    ("viaduct.ai", "ksops"): "Ksops",
    ("goabout.com", "SopsSecretGenerator"): "SopsSecretGenerator",
    ("goabout.com", "SopsSecret"): "SopsSecretGenerator",
}

# Shebangs, and the magic numbers of ELF and Mach-O. `#!` alone is also a comment in ytt's YAML.
_EXECUTABLE_PREFIXES = (b"#!/", b"#! /", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


class UsedPlugin(NamedTuple):
    """An installed plugin that a build used. The field order is an input of the stored revision digest."""

    name: str
    version: str
    digest: str


class PluginRegistry:
    """Resolves the plugins of one build.

    `enable_alpha_plugins`, `enable_exec`, `is_operator` and `env` are the fields of `ExecutionPolicy`.
    `classes_by_kind` provides plugin classes that need no installation.
    """

    def __init__(
        self,
        *,
        enable_alpha_plugins: bool = False,
        enable_exec: bool = False,
        is_operator: bool = False,
        env: Sequence[str] = (),
        classes_by_kind: Mapping[str, type[Plugin]] | None = None,
    ) -> None:
        self._policy_fields = enable_alpha_plugins, enable_exec, is_operator, env
        self._classes_by_kind = classes_by_kind or {}
        self._used_plugins: set[UsedPlugin] = set()

    @property
    def used_plugins(self) -> list[UsedPlugin]:
        """The installed plugins that the build has used, sorted."""
        return sorted(self._used_plugins)

    def get_builtin(self, kind: str) -> type[Plugin]:
        """Return the builtin plugin class for `kind`."""
        return builtin.load_builtin_class(kind)

    def create_plugin(self, config: Resource, context: Context) -> Plugin:
        """Return the plugin that `config` names, configured with it."""
        config_id = config.id
        if config_id.api_version == "builtin":
            if builtin_class := builtin.find_configurable_builtin(config_id.kind):
                return builtin_class.from_config(config)
            raise config.error(f"unknown builtin kind{suggest_close_match(config_id.kind, builtin.KINDS)}")
        if class_name := _SOPS_GENERATORS.get((config_id.group, config_id.kind)):
            generator: type[Plugin] = getattr(import_module("kustodian.plugins.sops.generators"), class_name)
            return generator.from_config(config)

        from kustodian.plugins.resolver import resolve_plugin

        plugin, version_and_digest = resolve_plugin(config, self._create_policy(), self._classes_by_kind)
        if version_and_digest:
            name = f"{config_id.api_version}/{config_id.kind}"
            self._used_plugins.add(UsedPlugin(name, *version_and_digest))
        return plugin

    def find_executable_plugin(self, path: str, context: Context) -> Plugin | None:
        """Return the plugin that runs `path`, an entry of `generators`, or None if it is no executable."""
        loader = context.loader
        if loader.resolve(path)[1] != "file":
            return None
        if not loader.read_raw(path).startswith(_EXECUTABLE_PREFIXES):
            return None

        from kustodian.plugins.resolver import create_executable_generator

        return create_executable_generator(path, loader.describe(path), self._create_policy())

    def _create_policy(self) -> ExecutionPolicy:
        from kustodian.plugins.execution_policy import ExecutionPolicy

        return ExecutionPolicy(*self._policy_fields)
