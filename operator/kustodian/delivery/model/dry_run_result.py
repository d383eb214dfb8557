"""The result of reading one object and running its apply as a server-side dry run."""

from dataclasses import dataclass, field

from kustodian.delivery.model.api_failure import ApiFailure
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.model.paths import FieldPath
from kustodian.delivery.model.update_options import UpdateOptions
from kustodian.manifest.values import JsonObject

_DEFAULT_OPTIONS = UpdateOptions()


@dataclass(frozen=True, slots=True)
class DryRunResult:
    """The predicted effect of applying one object."""

    live: LiveMetadata | None
    """None if the object does not exist or could not be read."""
    failure: ApiFailure | None = None
    changed_paths: tuple[FieldPath, ...] = ()
    """The paths that the apply would change, excluding the tracking metadata of deployment tools."""
    modifies_live_values: bool = False
    """Whether the apply does more than add labels or annotations."""
    needs_write: bool = True
    """True even without changed paths if the build has to take ownership of fields."""
    conflicting_manager: str = ""
    """The other field manager of a changed path."""
    is_suspended: bool = False
    """Whether the object is a build that another field manager has suspended."""
    needs_recreation: bool = False
    """Whether an immutable field changes, and a replacement object would be valid."""
    update_options: UpdateOptions = _DEFAULT_OPTIONS
    can_apply_unmodified: bool = False
    """Whether the rendered object can be applied without another read, at the observed resourceVersion."""
    warnings: tuple[str, ...] = field(default=(), repr=False)
    """The unredacted warnings of the API server."""
    before: JsonObject | None = field(default=None, repr=False)
    after: JsonObject | None = field(default=None, repr=False)
    """The unredacted object before and after the apply. Retained only for `kustodian diff`."""
