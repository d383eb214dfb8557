"""Selects the implementation for a configuration that names no builtin, under the execution policy.

The `exec` package is imported on first use, since a Python plugin does not need it.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from kustodian.errors import suggest_close_match
from kustodian.plugins.discovery.lookup import (
    FilePlugin,
    find_plugin,
    format_plugin_name,
    get_candidate_paths,
)
from kustodian.plugins.discovery.search_path import PLUGIN_GROUP, EntryPointPlugin
from kustodian.plugins.execution_policy import ExecutionPolicy
from kustodian.plugins.python.isolation import IsolatedPlugin
from kustodian.plugins.python.loader import load_class_from_entry_point, load_class_from_file
from kustodian.sdk import BuildError, Config, Plugin, Resource, load_documents

_FUNCTION_ANNOTATIONS = ("config.kubernetes.io/function", "config.k8s.io/function")


class _ExecSpec(Config):
    path: str = ""
    args: Sequence[str] = ()
    envs: Sequence[str] = ()


class _ContainerSpec(Config):
    image: str = ""


class _FunctionSpec(Config):
    exec: _ExecSpec = _ExecSpec()
    container: _ContainerSpec = _ContainerSpec()


class ResolvedPlugin(NamedTuple):
    """A configured plugin."""

    plugin: Plugin
    version_and_digest: tuple[str, str] | None = None
    """Set only for an installed plugin."""


def resolve_plugin(
    config: Resource, policy: ExecutionPolicy, classes_by_kind: Mapping[str, type[Plugin]]
) -> ResolvedPlugin:
    """Return the plugin for `config`, or raise if `policy` forbids it. `classes_by_kind` takes precedence."""
    if config.kind in classes_by_kind:
        return ResolvedPlugin(IsolatedPlugin(classes_by_kind[config.kind], config))
    function = _parse_function_spec(config)
    if function and function.exec.path and not policy.is_operator:
        return ResolvedPlugin(_create_krm_function(function.exec, config, policy))
    installed = find_plugin(config.id)
    if installed is None:
        raise _build_not_installed_error(config, function)
    if isinstance(installed, FilePlugin):
        policy.check_file_plugin(installed.path)
    version, digest = installed.version, installed.compute_digest()
    plugin: Plugin
    if isinstance(installed, EntryPointPlugin):
        plugin = IsolatedPlugin(load_class_from_entry_point(installed, Plugin), config)
    elif installed.is_python:
        plugin = IsolatedPlugin(load_class_from_file(installed.path, Plugin, digest), config)
    else:
        plugin = _create_installed_exec_plugin(installed.path, config, policy, is_function=bool(function))
    return ResolvedPlugin(plugin, (version, digest))


def create_executable_generator(path: str, display_path: str, policy: ExecutionPolicy) -> Plugin:
    """Return the plugin for the executable `path` listed under `generators`. Errors show `display_path`."""
    from kustodian.plugins.exec.base import Executable, ExecutableGenerator

    policy.check_repository_executable(path)
    executable = Executable([os.path.join(".", path)], policy.is_operator, policy.env, is_in_repository=True)
    return ExecutableGenerator.from_executable(executable, Resource({}, file=display_path))


def _create_installed_exec_plugin(
    path: str, config: Resource, policy: ExecutionPolicy, *, is_function: bool
) -> Plugin:
    from kustodian.plugins.exec.base import Executable
    from kustodian.plugins.exec.krm_function import InstalledKrmFunction
    from kustodian.plugins.exec.legacy import LegacyExecPlugin

    plugin_class = InstalledKrmFunction if is_function else LegacyExecPlugin
    return plugin_class.from_executable(Executable([path], policy.is_operator, policy.env), config)


def _create_krm_function(spec: _ExecSpec, config: Resource, policy: ExecutionPolicy) -> Plugin:
    from kustodian.plugins.exec.base import Executable
    from kustodian.plugins.exec.krm_function import KrmFunction

    policy.check_repository_executable(spec.path)
    is_in_repository = "/" in spec.path and not os.path.isabs(spec.path)
    command, env = [spec.path, *spec.args], [*spec.envs, *policy.env]
    return KrmFunction.from_executable(Executable(command, policy.is_operator, env, is_in_repository), config)


def _parse_function_spec(config: Resource) -> _FunctionSpec | None:
    """Return the KRM function that `config` declares in an annotation or in `metadata.configFn`, if any."""
    annotations = config.annotations
    spec: Any = config.get("metadata", "configFn")
    try:
        if spec_yaml := next(filter(None, map(annotations.get, _FUNCTION_ANNOTATIONS)), None):
            spec = next((document.content for document in load_documents(spec_yaml)), {})
        elif not spec and (image := annotations.get("config.kubernetes.io/container")):
            spec = {"container": {"image": image}}
        return None if spec is None else _FunctionSpec.parse(spec, lenient=True)
    except BuildError as error:
        raise BuildError(f"the annotation {_FUNCTION_ANNOTATIONS[0]}: {error.message}") from None


def _build_not_installed_error(config: Resource, function: _FunctionSpec | None) -> BuildError:
    """List the locations searched for the plugin of `config`, after the reason why `function` cannot run."""
    from kustodian.plugins.install.installer import list_installed_plugins

    name = format_plugin_name(config.id)
    suggestion = suggest_close_match(name, [plugin.name for plugin in list_installed_plugins()])
    locations = [*get_candidate_paths(config.id), f'the entry point "{name}" in the group {PLUGIN_GROUP}']
    message = "\n    ".join([f"no plugin is installed for {name}{suggestion}; searched:", *locations])
    if function is None:
        return BuildError(message)
    if function.exec.path:
        reason = f"the operator does not run executables specified by a repository ({function.exec.path})"
    elif function.container.image:
        reason = f"container functions are not supported ({function.container.image})"
    else:
        reason = "the function specifies neither exec.path nor container.image"
    return BuildError(f"{reason}, and {message}")
