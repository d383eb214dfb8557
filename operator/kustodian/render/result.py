"""The output of a render, which is the same plain value in the operator and in the CLI."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from kustodian.manifest.values import JsonObject
from kustodian.source.git.changed_paths import PathSet
from kustodian.source.pin import Pin

if TYPE_CHECKING:
    from kustodian.plugins.registry import UsedPlugin


@dataclass(frozen=True)
class RenderResult:
    """The rendered objects, with the metadata that status, redaction and metrics need."""

    objects: list[JsonObject] = field(repr=False)
    """JSON values, in kustomize's order. The caller may mutate them."""
    generated_base_names: dict[int, str]
    """The name without its hash suffix of each object that has one, by index in `objects`."""
    plugins: list[UsedPlugin]
    """The external plugins that ran."""
    secrets: frozenset[str] = field(repr=False)
    """The values to redact from messages: decrypted values, credentials and variables from Secrets."""
    is_deterministic: bool = True
    """False if Helm or an external plugin ran. Every render runs them again, and their output may differ."""
    size_bytes: int = 0
    """The size of `objects` as JSON. Only the operator's workers measure it."""
    undecrypted_files: tuple[str, ...] = ()
    """The files that no key could decrypt, if the caller allowed placeholders."""
    used_pins: tuple[Pin, ...] = ()
    """The pins of the remote inputs that the render read."""
    read_paths: PathSet = field(default_factory=PathSet)
    """What the render read of its own commit. A commit that changes none of it gives the same objects."""
    phase_seconds: dict[str, float] = field(default_factory=dict)
    """The durations of the phases `fetch` and `render`."""
    plugin_seconds: dict[str, float] = field(default_factory=dict)
    """The share of the `render` phase that each plugin kind took."""
    cache_lookups: dict[tuple[str, str], int] = field(default_factory=dict)
    """Lookup counts, by cache name and by `hit` or `miss`."""
