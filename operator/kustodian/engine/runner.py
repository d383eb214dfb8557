"""Runs one plugin on an accumulator, as a generator, a transformer or a validator."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from time import perf_counter

from kustodian.engine.accumulator import ResourceAccumulator
from kustodian.engine.config import ConfigError
from kustodian.engine.origin import Origin
from kustodian.engine.plugin import Context, Generator, Plugin, Transformer, Validator, has_role
from kustodian.engine.resource import Resource
from kustodian.engine.resource_set import Resources
from kustodian.errors import BuildError, KustodianError
from kustodian.manifest.limits import build_depth_error
from kustodian.manifest.paths import remove_value
from kustodian.manifest.values import JsonObject

_MAX_REPORTED_VIOLATIONS = 50

DurationCallback = Callable[[float], None]


def run_plugin(
    role: str,
    plugin: Plugin,
    accumulator: ResourceAccumulator,
    context: Context,
    origin: Origin | None = None,
    on_duration: DurationCallback | None = None,
    config: JsonObject | None = None,
) -> None:
    """Run `plugin` on `accumulator`. `role` is the kustomization field that lists it.

    `origin` is recorded on the plugin's output. `on_duration` receives the seconds spent in the plugin's
    method, unless that raises. Any exception but `MemoryError` is raised as a `KustodianError`.
    `config` is what `plugin` was parsed from, which enters the name hash of decrypted output.
    """
    name = plugin.kind or type(plugin).__name__
    resources = accumulator.resources
    try:
        if role == "generators" and has_role(plugin, Generator):
            hash_inputs = context.loader.options.name_hash_inputs if config else None
            if hash_inputs:
                hash_inputs.begin_generator()
            with _measure_duration(on_duration):
                generated = list(plugin.generate(context))
            if hash_inputs and config:
                hash_inputs.end_generator(config, generated)
            if origin:
                origin.annotate(generated)
            for resource in generated:
                accumulator.merge_generated(resource)
        elif role == "transformers" and has_role(plugin, Transformer):
            with _measure_duration(on_duration):
                plugin.transform(resources, context)
            if origin:
                origin.annotate_transformed(resources)
        elif role != "generators" and has_role(plugin, Validator):
            with _forbid_changes(name, resources), _measure_duration(on_duration):
                _raise_violations(name, plugin.validate(resources, context))
        elif role != "generators" and has_role(plugin, Transformer):
            with _forbid_changes(name, resources), _measure_duration(on_duration):
                plugin.transform(resources, context)
        else:
            raise BuildError(f"{name} cannot be listed under {role}")
        resources.commit_changes()
    except KustodianError, MemoryError:
        raise
    except RecursionError:
        raise build_depth_error() from None
    except Exception as error:
        raise _build_crash_error(name, error) from error


@contextmanager
def add_config_location(config: Resource | None) -> Iterator[None]:
    """Locate a plugin's error at its configuration object `config`."""
    try:
        yield
    except KustodianError as error:
        if config and config.file:
            error.set_location(config.file, config.line)
        elif isinstance(error, ConfigError) and not error.file:
            # Its path is relative to an inline configuration, not to the kustomization.
            raise BuildError(error.message) from None
        raise


@contextmanager
def _measure_duration(on_duration: DurationCallback | None) -> Iterator[None]:
    start_time = perf_counter()
    yield
    if on_duration:
        on_duration(perf_counter() - start_time)


@contextmanager
def _forbid_changes(name: str, resources: Resources) -> Iterator[None]:
    """Raise if the validator `name` changes `resources` within the block."""
    before = {resource.id: _strip_validated_by(resource.copy().content) for resource in resources}
    yield
    after = {resource.id: _strip_validated_by(resource.content) for resource in resources}
    for resource_id in before | after:
        if before.get(resource_id) != after.get(resource_id):
            raise BuildError(f"the validator {name} changed {resource_id}: list it under transformers")


def _raise_violations(name: str, violations: Iterable[Exception]) -> None:
    """Raise one error that lists the `violations` of the validator `name`, if there are any."""
    if messages := [str(violation) for violation in violations]:
        omitted_count = len(messages) - _MAX_REPORTED_VIOLATIONS
        if omitted_count > 0:
            messages[_MAX_REPORTED_VIOLATIONS:] = [f"and {omitted_count} more"]
        raise BuildError("\n  ".join([f"{name} rejects the build:", *messages]))


def _strip_validated_by(content: JsonObject) -> JsonObject:
    """Return `content` without the label `validated-by`, the only field that a validator may set."""
    content = remove_value(content, ["metadata", "labels", "validated-by"])
    if content.get("metadata", {}).get("labels"):
        return content
    return remove_value(content, ["metadata", "labels"])


def _build_crash_error(name: str, error: Exception) -> BuildError:
    from traceback import extract_tb

    frame = extract_tb(error.__traceback__)[-1]
    return BuildError(f"{name} failed at {frame.filename}:{frame.lineno}: {type(error).__name__}: {error}")
