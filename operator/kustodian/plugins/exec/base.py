"""The base class of plugins that run as subprocesses: their environment, and the parsing of their output."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

from kustodian.engine.subprocess_runner import ProcessResult, run_program
from kustodian.errors import KustodianError
from kustodian.plugins.annotations.generator import apply_generator_annotations
from kustodian.plugins.annotations.internal import add_internal_annotations, restore_build_state
from kustodian.sdk import (
    BuildError,
    Context,
    Document,
    Generator,
    JsonObject,
    Resource,
    Resources,
    Transformer,
    Validator,
    extract_resources,
    load_documents,
)

_INHERITED_VARIABLES = ("PATH", "LANG", "LC_ALL", "TZ", "TMPDIR", "KUSTOMIZE_PLUGIN_HOME")
_CLI_ONLY_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")


class Executable(NamedTuple):
    """The command line and environment settings of an exec plugin."""

    command: Sequence[str]
    is_operator: bool
    env: Sequence[str]
    """Each item is `NAME=value`, or a `NAME` to inherit."""
    is_in_repository: bool = False
    """Whether `command[0]` is a path relative to the kustomization's directory."""


class Invocation(NamedTuple):
    """One run of an executable, whose working directory is that of the kustomization."""

    executable: Executable
    command: Sequence[str]
    working_directory: str
    temporary_directory: str

    def run(self, arguments: Sequence[str], stdin: bytes, variables: Mapping[str, str]) -> ProcessResult:
        """Run the command with `arguments` and `stdin`, adding `variables` to its environment."""
        environment = {"HOME": self.temporary_directory, **self._build_environment(), **variables}
        command = [*self.command, *arguments]
        result = run_program(command, stdin=stdin, environment=environment, directory=self.working_directory)
        if not result.exit_code:
            self.print_diagnostics(result.stderr)
        return result

    def print_diagnostics(self, diagnostics: str) -> None:
        """Write `diagnostics` to stderr, except in the operator, whose log must not contain tenant data."""
        if not self.executable.is_operator:
            sys.stderr.write(diagnostics)

    def _build_environment(self) -> dict[str, str]:
        entries = [
            *_INHERITED_VARIABLES,
            *(() if self.executable.is_operator else _CLI_ONLY_VARIABLES),
            *os.environ.get("KUSTODIAN_PLUGIN_ENV", "").replace(",", " ").split(),
            *self.executable.env,
        ]
        environment = {}
        for name, separator, value in (entry.partition("=") for entry in entries):
            if separator or name in os.environ:
                environment[name] = value if separator else os.environ[name]
        return environment


class ExecPlugin(Generator, Transformer, Validator, ABC):
    """Runs an executable in whichever role the kustomization lists it. A subclass implements one protocol."""

    _executable: Executable
    _config: Resource

    @classmethod
    def from_executable(cls, executable: Executable, config: Resource) -> Self:
        """Create a plugin that runs `executable` with the configuration object `config`."""
        return cls(kind=config.kind or executable.command[0], _executable=executable, _config=config)

    @abstractmethod
    def run_executable(self, objects: list[JsonObject] | None, context: Context) -> list[Resource]:
        """Pass `objects`, which is None for a generator, to the executable and return its parsed output."""

    def generate(self, context: Context) -> Iterable[Resource]:
        outputs = self.run_executable(None, context)
        return [apply_generator_annotations(_restore_own_state(output)) for output in outputs]

    def transform(self, resources: Resources, context: Context) -> None:
        # As in kustomize, an object that is returned with a different name is new, and moves to the end.
        outputs = self._collect_outputs(resources, context)
        for resource in resources:
            if output := outputs.pop(_get_resource_key(resource, resources), None):
                restore_build_state(resource, output.content)
                resource.shared_nodes = ()
            else:
                resources.remove(resource)
        for output in outputs.values():
            resources.add(_restore_own_state(output))

    def validate(self, resources: Resources, context: Context) -> Iterable[Exception]:
        # A validator's output is optional. Any change in it is applied, so that the engine can reject it.
        outputs = self._collect_outputs(resources, context)
        for resource in resources:
            output = outputs.get(_get_resource_key(resource, resources))
            if output and _restore_own_state(output).content != _restore_own_state(resource.copy()).content:
                resource.content = output.content
        return ()

    @contextmanager
    def _prepare_invocation(self, context: Context) -> Iterator[Invocation]:
        """Put the kustomization's directory and the executable on disk, and create a temporary directory."""
        loader, command = context.loader, self._executable.command
        with ExitStack() as stack:
            directory = stack.enter_context(loader.export_to_disk())
            if self._executable.is_in_repository and not os.path.exists(os.path.join(directory, command[0])):
                # For a remote base, only the kustomization's own directory is on disk.
                path, file_type = loader.resolve(command[0])
                if file_type is None:
                    raise loader.build_not_found_error(command[0])
                command = [stack.enter_context(loader.tree.export_to_disk(path)), *command[1:]]
            temporary_directory = TemporaryDirectory(prefix="kustodian-", ignore_cleanup_errors=True)
            yield Invocation(self._executable, command, directory, stack.enter_context(temporary_directory))

    def _parse_documents(self, output: bytes) -> list[Document]:
        with self._add_output_context():
            return load_documents(output)

    def _extract_resources(self, documents: Sequence[Document]) -> list[Resource]:
        """Return the resources in `documents`, with the location of the plugin's configuration."""
        with self._add_output_context():
            resources = extract_resources(documents, None)
        for resource in resources:
            resource.file, resource.line = self._config.file, self._config.line
        return resources

    @contextmanager
    def _add_output_context(self) -> Iterator[None]:
        """Prefix a parse error with the executable's name and the line of its output."""
        try:
            yield
        except KustodianError as error:
            location = f"line {error.line} of " if error.line else ""
            name = os.path.basename(self._executable.command[0])
            raise BuildError(f"{location}the output of {name}: {error.message}") from None

    def _collect_outputs(self, resources: Resources, context: Context) -> dict[Hashable, Resource]:
        """Run the executable on `resources`, and return its output by resource key."""
        objects = [add_internal_annotations(resource, resources.schema) for resource in resources]
        outputs: dict[Hashable, Resource] = {}
        for output in self.run_executable(objects, context):
            if outputs.setdefault(_get_resource_key(output, resources), output) is not output:
                raise output.error(f"appears twice in the output of {self._config.id}")
        return outputs


class ExecutableGenerator(ExecPlugin):
    """An executable that is listed directly under `generators`. It receives no arguments and no input."""

    def run_executable(self, objects: list[JsonObject] | None, context: Context) -> list[Resource]:
        with self._prepare_invocation(context) as invocation:
            variables = {"KUSTOMIZE_PLUGIN_CONFIG_ROOT": invocation.working_directory}
            output = invocation.run([], b"", variables).output()
        return self._extract_resources(self._parse_documents(output))


def _restore_own_state(resource: Resource) -> Resource:
    """Restore the build state of `resource` from its own internal annotations, and return it."""
    restore_build_state(resource, resource.content)
    return resource


def _get_resource_key(resource: Resource, resources: Resources) -> Hashable:
    """Return the id of `resource` with its namespace normalized by the schema of `resources`."""
    return resource.id._replace(namespace=resources.schema.get_scope(resource.id))
