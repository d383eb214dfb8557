"""The base class of `kustodian init` patterns, and the state that they receive. Builtins use it too."""

from kustodian.engine.config import Config


class Scaffold(Config):
    """The state of one `kustodian init`. No file is written until the last pattern has returned it."""

    inputs: dict[str, str]
    """The user's settings, over those detected from the directory: `name`, `url`, `ref` and `folder`."""
    files: dict[str, str]
    """File contents by relative path. A file that begins with `#!` is made executable."""
    next_steps: list[str]
    """Instructions that are printed after the files are written."""


class Pattern(Config):
    """A project template. Its annotated fields are string options, read from the inputs of the same name."""

    def scaffold(self, state: Scaffold) -> Scaffold:
        """Modify, add or remove files in `state`, and return it for the next pattern."""
        raise TypeError(f"{type(self).__name__} must define scaffold()")
