"""Decides which plugin code a build may run."""

from collections.abc import Sequence
from typing import NamedTuple

from kustodian.errors import BuildError


class ExecutionPolicy(NamedTuple):
    """The plugin permissions of one build."""

    enable_alpha_plugins: bool
    """Allows the plugins in the plugin root directories."""
    enable_exec: bool
    """With `enable_alpha_plugins`, also allows executables that a repository specifies."""
    is_operator: bool
    """Allows all installed plugins and nothing else, regardless of the two flags."""
    env: Sequence[str]
    """Additional environment of exec plugins: `NAME=value`, or a `NAME` to inherit."""

    def check_file_plugin(self, path: str) -> None:
        """Raise unless the plugin at `path`, in a plugin root directory, may run."""
        if not (self.enable_alpha_plugins or self.is_operator):
            raise BuildError(f"the plugin {path} runs only with --enable-alpha-plugins")

    def check_repository_executable(self, path: str) -> None:
        """Raise unless the executable `path`, which a repository specifies, may run."""
        if self.is_operator:
            raise BuildError(
                f"the operator does not run executables specified by a repository ({path}): "
                "ask its administrator to install the executable as a plugin"
            )
        flags = {"--enable-alpha-plugins": self.enable_alpha_plugins, "--enable-exec": self.enable_exec}
        if missing_flags := [flag for flag, is_set in flags.items() if not is_set]:
            raise BuildError(f"the executable {path} runs only with {' and '.join(missing_flags)}")
