"""Runs patterns in order, each on the state that the previous one returned."""

from collections.abc import Collection, Mapping, Sequence
from inspect import get_annotations
from pathlib import Path

from kustodian.errors import BuildError, KustodianError, suggest_close_match
from kustodian.plugins.scaffold_patterns import find_pattern, list_pattern_names
from kustodian.scaffold.exec_pattern import run_exec_pattern, serialize_state
from kustodian.scaffold.inputs import detect_inputs
from kustodian.scaffold.patterns import BUILTINS
from kustodian.sdk import Pattern, Scaffold

ResolvedPattern = type[Pattern] | str
"""A pattern's class, or the path of an executable."""


def run_patterns(names: Sequence[str], settings: Mapping[str, str], directory: Path) -> Scaffold:
    """Run the patterns `names`, and return the final state.

    The initial inputs are detected from `directory`, and overridden by `settings`.
    """
    patterns = [_resolve_pattern(name) for name in names]
    detected_inputs = detect_inputs(directory)
    # An executable does not declare its options, so any setting may be valid.
    if not any(isinstance(pattern, str) for pattern in patterns):
        _check_settings(settings, set(detected_inputs).union(*map(_get_option_names, patterns)))
    state = Scaffold(inputs={**detected_inputs, **settings}, files={}, next_steps=[])
    for name, pattern in zip(names, patterns, strict=True):
        try:
            state = Scaffold.parse(
                run_exec_pattern(pattern, state)
                if isinstance(pattern, str)
                else _run_class_pattern(pattern, state)
            )
        except KustodianError as error:
            error.set_location(f"pattern {name}")
            raise
    return state


def _resolve_pattern(name: str) -> ResolvedPattern:
    if pattern := BUILTINS.get(name) or find_pattern(name):
        return pattern
    if "/" in name:
        raise BuildError(f"pattern file {name} does not exist")
    available_names = [*BUILTINS, *list_pattern_names()]
    raise BuildError(
        f'unknown pattern "{name}"{suggest_close_match(name, available_names)}; '
        f"use one of {', '.join(available_names)}, or a path such as ./{name}"
    )


def _get_option_names(pattern: ResolvedPattern) -> list[str]:
    classes = [] if isinstance(pattern, str) else pattern.__mro__
    return [name for base in classes if issubclass(base, Pattern) for name in get_annotations(base)]


def _check_settings(settings: Collection[str], option_names: Collection[str]) -> None:
    """Raise `BuildError` if one of `settings` is not in `option_names`."""
    for name in settings:
        if name not in option_names:
            raise BuildError(
                f'unknown option "{name}"{suggest_close_match(name, option_names)}; '
                f"the options are {', '.join(sorted(option_names))}"
            )


def _run_class_pattern(pattern: type[Pattern], state: Scaffold) -> object:
    """Run `pattern` with options from the inputs of `state`, and return the serialized result."""
    options = {name.replace("_", ""): value for name, value in state.inputs.items()}
    try:
        result = pattern.parse(options, lenient=True).scaffold(state)
    except KustodianError:
        raise
    except Exception as error:
        raise BuildError(f"{pattern.__name__} failed: {type(error).__name__}: {error}") from error
    if not isinstance(result, Scaffold):
        raise BuildError("scaffold() must return the state")
    return serialize_state(result)
