"""Loads the class of a Python plugin, after checking that it is compatible with this SDK version."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from types import ModuleType

from kustodian import sdk
from kustodian.errors import BuildError, KustodianError
from kustodian.plugins.discovery.search_path import EntryPointPlugin

_STDOUT_FD, _STDERR_FD = 1, 2
_SDK_REQUIREMENT = re.compile(rb"^REQUIRES_SDK\b[^=\n]*=\s*([^\s#]*)", re.MULTILINE)


def load_class_from_file[T](path: str, base: type[T], digest: str = "") -> type[T]:
    """Return the subclass of `base` that is named after the file `path`, or else the only one it defines.

    The file's directory becomes a package, so relative imports work and module names cannot collide between
    plugins. With the `digest` of that directory, the module is cached across builds.
    """
    path = os.path.abspath(path)
    name = os.path.basename(path).removesuffix(".py")
    module_name = f"_kustodian_plugin_{abs(hash((path, digest)))}"
    with wrap_plugin_errors(name):
        module = (digest and sys.modules.get(module_name)) or _execute_module(path, module_name, name)
    classes = [
        value for value in vars(module).values() if isinstance(value, type) and issubclass(value, base)
    ]
    local_classes = {cls for cls in classes if cls.__module__ == module_name}
    named_classes = [cls for cls in classes if cls is getattr(module, name, None)]
    if not named_classes and len(local_classes) != 1:
        raise BuildError(f"{path} must define a class {name} that derives from the SDK's {base.__name__}")
    return next(iter(named_classes or local_classes))


def load_class_from_entry_point[T](entry_point: EntryPointPlugin, base: type[T]) -> type[T]:
    """Import and return the subclass of `base` that `entry_point` refers to."""
    package, version, module_name, attribute = entry_point
    name = f"{attribute or module_name} of the package {package} {version}"
    with wrap_plugin_errors(name):
        # The top-level package's requirement is checked first, because finding a submodule imports it.
        for checked_module in dict.fromkeys([module_name.partition(".")[0], module_name]):
            if (spec := find_spec(checked_module)) and spec.origin and os.path.isfile(spec.origin):
                check_sdk_version(spec.origin, name)
        cls = getattr(import_module(module_name), attribute or "", None)
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise BuildError(f"the plugin {name} is not a class that derives from the SDK's {base.__name__}")
    return cls


def check_sdk_version(path: str, name: str) -> None:
    """Raise if `REQUIRES_SDK` in the file `path` of the plugin `name` is incompatible with this SDK.

    The source is not executed, since a plugin for another SDK version may fail at its first import.
    """
    with open(path, "rb") as file:
        match = _SDK_REQUIREMENT.search(file.read())
    if not match:
        return
    version = match[1].decode(errors="replace").strip("\"'")
    if not re.fullmatch(r"[0-9]{1,9}\.[0-9]{1,9}", version):
        raise BuildError(f'the plugin {name} must set REQUIRES_SDK to a version, such as "{sdk.VERSION}"')
    required, current = ([int(part) for part in string.split(".")] for string in (version, sdk.VERSION))
    if required[0] != current[0] or required > current:
        hint = "upgrade Kustodian" if required > current else "upgrade the plugin"
        raise BuildError(f"the plugin {name} requires SDK {version}, but this is SDK {sdk.VERSION}: {hint}")


@contextmanager
def wrap_plugin_errors(name: str) -> Iterator[None]:
    """Convert exceptions of the plugin `name` to `BuildError`, and keep its stdout out of the manifests."""
    try:
        with _redirect_stdout_to_stderr():
            yield
    except KustodianError, MemoryError:
        raise
    except (Exception, SystemExit) as error:
        description = f"{type(error).__name__}: {error}".removesuffix(": ")
        raise BuildError(f"the plugin {name} failed{_format_error_location(error)}: {description}") from error


@contextmanager
def _redirect_stdout_to_stderr() -> Iterator[None]:
    """Redirect `sys.stdout` and its file descriptor, which a plugin's child processes inherit."""
    sys.stdout.flush()
    original_fd = os.dup(_STDOUT_FD)
    try:
        os.dup2(_STDERR_FD, _STDOUT_FD)
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(original_fd, _STDOUT_FD)
        os.close(original_fd)


def _execute_module(path: str, module_name: str, name: str) -> ModuleType:
    check_sdk_version(path, name)
    # The suffix only selects the import loader. The source is compiled here, so stale bytecode is never used.
    directory = os.path.dirname(path)
    location = f"{directory}/{name}.py"
    spec = spec_from_file_location(module_name, location, submodule_search_locations=[directory])
    assert spec
    module = sys.modules[module_name] = module_from_spec(spec)
    module.__file__ = path
    try:
        with open(path, "rb") as file:
            exec(compile(file.read(), path, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[module_name]
        raise
    return module


def _format_error_location(error: BaseException) -> str:
    """Return ` at FILE:LINE` for the innermost frame of `error` outside Kustodian and the stdlib."""
    from traceback import walk_tb

    for frame, line in reversed(list(walk_tb(error.__traceback__))):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package != "kustodian" and package not in sys.stdlib_module_names:
            return f" at {frame.f_code.co_filename}:{line}"
    return ""
