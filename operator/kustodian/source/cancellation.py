"""Cooperative cancellation of blocking network operations."""

from collections.abc import Callable

CancellationCheck = Callable[[], None]
"""Called periodically while an operation blocks. It cancels the operation by raising."""


def never_cancel() -> None:
    """Do nothing. This is the default `CancellationCheck`."""
