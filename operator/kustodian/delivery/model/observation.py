"""The cluster state from which a plan is computed."""

from dataclasses import dataclass, field

from kustodian.api.inventory import JobResult
from kustodian.api.names import NamespacedName
from kustodian.delivery.model.api_failure import ApiFailure
from kustodian.delivery.model.dry_run_result import DryRunResult
from kustodian.delivery.model.health import Health
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.object_ref import GroupKind, ObjectRef


@dataclass
class Observation:
    """The live state of a build's desired and stale objects. Only `observe_objects` populates it."""

    resources: dict[GroupKind, ApiResource] = field(default_factory=dict)
    live_objects: dict[ObjectRef, LiveMetadata] = field(default_factory=dict)
    """The objects that exist."""
    read_failures: dict[ObjectRef, ApiFailure] = field(default_factory=dict)
    """The objects whose state is unknown."""
    stale_refs: list[ObjectRef] = field(default_factory=list)
    """The objects that are in the inventory and not in the desired state."""
    dry_runs: dict[ObjectRef, DryRunResult] = field(default_factory=dict)
    """A result for each desired object that may need a write."""
    skipped: dict[ObjectRef, str] = field(default_factory=dict)
    """The desired objects that must not be written, each with the reason to report or an empty string."""
    unhealthy: dict[ObjectRef, Health] = field(default_factory=dict)
    health_checked_refs: set[ObjectRef] = field(default_factory=set)
    job_results: list[JobResult] = field(default_factory=list)
    """The results of the desired Jobs that were observed to have finished."""
    bound_pvc_refs: list[ObjectRef] = field(default_factory=list)
    """The desired PersistentVolumeClaims that are bound."""
    conflicting_owners: dict[ObjectRef, NamespacedName] = field(default_factory=dict)
    """The desired objects that another build owns."""
    released_refs: set[ObjectRef] = field(default_factory=set)
    """The desired objects that another build has released."""
    protected_dependents: dict[str, str] = field(default_factory=dict)
    """By UID, the objects whose deletion would cascade to one that must remain, with the kind of that one."""
    data_dependents: dict[str, str] = field(default_factory=dict)
    """The same for a cascade to an object that may hold data."""
    suspended_refs: set[ObjectRef] = field(default_factory=set)
    """The stale builds that another field manager has suspended."""
    child_object_counts: dict[ObjectRef, int] = field(default_factory=dict)
    """The number of objects that each child build owns, transitively."""
    node_ports: dict[object, ObjectRef] = field(default_factory=dict)
    """The node ports that are still allocated to stale Services."""
