"""The errors that a user can fix. Any other exception is a bug in Kustodian."""

from collections.abc import Iterable


class KustodianError(Exception):
    """An error with a location, a cause and a remedy. It is printed verbatim, so it must contain no secret.

    The code that detects an error seldom knows the source file, so callers add the location with
    `set_location` as the error propagates.
    """

    def __init__(self, cause: str, *, file: str | None = None, line: int | None = None) -> None:
        super().__init__(cause)
        self.message = cause
        self.file = file
        self.line = line
        self.included_from: list[str] = []

    def set_location(self, file: str, line: int | None = None) -> None:
        """Set `file` and `line`, unless the error already has a more precise location."""
        if self.file is None:
            self.file = file
            self.line = self.line or line

    def __str__(self) -> str:
        location = f"{self.file}:{self.line}" if self.file and self.line else self.file
        summary = f"{location}: {self.message}" if location else self.message
        return "\n  included from ".join([summary, *self.included_from])


class BuildError(KustodianError):
    """The input cannot be rendered. A retry cannot succeed until the input changes."""


class RenderAbortedError(BuildError):
    """A render timed out or crashed. Unlike other build errors, it may depend on the load of the operator."""


class FetchError(KustodianError):
    """A repository or a remote file could not be fetched.

    It is `permanent` when only a change of the spec or the credentials can fix it, as for a rejected URL.
    """

    def __init__(self, cause: str, *, permanent: bool = False) -> None:
        super().__init__(cause)
        self.permanent = permanent


def suggest_close_match(name: str, candidates: Iterable[str]) -> str:
    """Return a message suffix that suggests the closest of `candidates` to `name`, if any is close."""
    from difflib import get_close_matches

    matches = get_close_matches(name, list(candidates), n=1)
    return f' (did you mean "{matches[0]}"?)' if matches else ""
