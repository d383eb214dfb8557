"""Size limits for YAML and JSON input. docs/limits.md states the same figures."""

from kustodian.errors import BuildError

MAX_BYTES = 64 * 2**20
MAX_DEPTH = 200
MAX_ALIASED_BYTES = 16 * 2**20
"""The most that aliases may add to one text. Each value counts as its length plus `NODE_BYTES`."""
NODE_BYTES = 16


def build_depth_error(line: int | None = None) -> BuildError:
    """Return the error for nesting deeper than `MAX_DEPTH` at `line`."""
    return BuildError(f"maps and lists are nested more than {MAX_DEPTH} deep, which is the limit", line=line)
