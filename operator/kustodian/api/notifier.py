"""The KustomizeNotifier model. Its status is the durable record of what was observed and what was sent."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Literal, Self

from pydantic import ConfigDict, Field, ValidationError

from kustodian.api.model import Metadata, Model
from kustodian.api.names import NamespacedName
from kustodian.api.spec import Name, SecretRef
from kustodian.api.status import Condition
from kustodian.errors import BuildError
from kustodian.manifest.selectors import Requirement
from kustodian.manifest.values import JsonObject

_OPERATORS = {"In": "in", "NotIn": "notin", "Exists": "exists", "DoesNotExist": "absent"}
# Otherwise managedFields would repeat every key of the map.
_ATOMIC_MAP: JsonObject = {"x-kubernetes-map-type": "atomic"}


class EventType(StrEnum):
    """A transition of a build."""

    DEPLOYED = "Deployed"
    FAILED = "Failed"
    RECOVERED = "Recovered"
    AWAITING_APPROVAL = "AwaitingApproval"
    ROLLED_BACK = "RolledBack"
    DRIFTED = "Drifted"


class CommitState(StrEnum):
    """The result of deploying a commit."""

    PENDING = "Pending"
    SUCCESS = "Success"
    FAILURE = "Failure"
    CANCELED = "Canceled"


class NotifierReason(StrEnum):
    """The reason of a notifier's Ready condition."""

    SUCCEEDED = "Succeeded"
    INVALID_CONFIGURATION = "InvalidConfiguration"
    DELIVERY_FAILED = "DeliveryFailed"
    RATE_LIMITED = "RateLimited"


class LabelExpression(Model):
    """A requirement on one label."""

    model_config = ConfigDict(
        json_schema_extra={
            "x-kubernetes-validations": [
                {
                    "rule": "(self.operator in ['In', 'NotIn']) == "
                    "(has(self.values) && size(self.values) > 0)",
                    "message": "In and NotIn need values, and Exists and DoesNotExist take none",
                }
            ]
        }
    )

    key: str
    """The name of the label."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """The relation of the label to `values`."""
    values: list[str] = Field([], max_length=100)
    """The values for In and NotIn."""


class Selector(Model):
    """A Kubernetes label selector. An empty one matches everything."""

    match_labels: dict[str, str] = {}
    """Labels that must have these values."""
    match_expressions: list[LabelExpression] = Field(default=[], max_length=100)
    """Requirements that must all hold."""

    def matches(self, labels: Mapping[str, str]) -> bool:
        """Return whether `labels` satisfy this selector."""
        return self.match_labels.items() <= labels.items() and all(
            Requirement(item.key, _OPERATORS[item.operator], frozenset(item.values)).matches(labels)
            for item in self.match_expressions
        )


class NotifierSpec(Model):
    """The builds to report on, and the destination."""

    type: Literal["Slack", "Teams", "Discord", "Alertmanager", "Webhook", "GitHub", "GitLab", "Gitea"]
    """The service. GitHub, GitLab and Gitea get commit statuses, and the others get messages."""
    secret_ref: SecretRef
    """A Secret with the keys address and token, or with the keys of a GitHub App."""
    service_account_name: Name
    """The ServiceAccount in the notifier's namespace that the operator impersonates to read the Secret."""
    selector: Selector = Field(default_factory=Selector)
    """Selects builds by their labels. Defaults to all builds."""
    namespace_selector: Selector | None = None
    """Selects the namespaces of the builds by their labels. It is honoured only in the operator's namespace.
    Defaults to the notifier's own namespace."""
    events: list[EventType] = Field([event for event in EventType if event is not EventType.DRIFTED])
    """The transitions to send. A commit status does not depend on it."""
    context: str = Field("kustodian", min_length=1, max_length=255)
    """The name of the commit status, such as kustodian/staging."""


class NotificationEvent(Model):
    """One transition of one build."""

    type: EventType
    """The transition."""
    namespace: str
    """The namespace of the build."""
    name: str
    """The name of the build."""
    commit: str
    """The commit that the transition concerns. Empty if the build has none."""
    reason: str
    """The reason of the build's condition."""
    message: str
    """The message of the build's condition."""
    time: str
    """The time at which the operator observed the transition."""


class ReportedState(Model):
    """The last state of a build that was turned into events."""

    deployed: str | None = None
    """The commit at which the build was last Ready."""
    failed: str | None = None
    """The pinned commit that failed, until the build recovers."""
    failed_head: str | None = None
    """The commit of the tracked ref that failed, until the build recovers."""
    rolled_back: str | None = None
    """The commit that was rolled back, until the build recovers."""
    plan: str | None = None
    """The ID of the plan that awaits approval."""
    drifted: bool | None = None
    """Whether any object has drifted."""


class CommitResult(Model):
    """The part of one build in a commit status."""

    repository: str
    """The URL of the repository, without credentials."""
    commit: str
    """The commit that the build deploys, or the newer one that it was compared with."""
    state: CommitState
    """The result for `commit`."""
    pin: str | None = None
    """The pinned commit, if that is not `commit` but renders the same objects."""
    ref: str | None = None
    """Equal for the builds that follow the same commits of the repository."""
    held: bool | None = None
    """Whether the build does not follow `ref` at present."""
    unverified: bool | None = None
    """Whether the build is in another namespace, and is not known to have access to `commit`."""
    abandoned: dict[str, CommitState] | None = None
    """The commits that the build left without success, while other builds are still at them."""


class PostedStatus(Model):
    """A commit status that the forge has accepted."""

    repository: str
    """The URL of the repository, without credentials."""
    commit: str
    """The commit."""
    context: str
    """The name of the status."""
    state: CommitState
    """The state of the status."""
    description: str
    """The description of the status."""


class DeliveryState(Model):
    """The progress of sending."""

    inputs_version: str | None = None
    """Identifies the spec, the Secret and the unposted statuses after the last attempt."""
    failure_count: int = 0
    """The number of consecutive attempts that failed."""
    retry_time: str | None = None
    """The earliest time of the next attempt."""
    holder: str | None = None
    """The Lease of the shard that is sending."""
    hold_expiry_time: str | None = None
    """The time from which another shard may send."""


class NotifierStatus(Model):
    """What the notifier has observed and sent."""

    observed_generation: int = -1
    """The generation of the spec that the status describes."""
    conditions: list[Condition] = []
    """The Ready condition, which is False while the configuration is invalid or delivery fails."""
    last_delivery_time: str | None = None
    """The time of the last successful delivery."""
    delivery: DeliveryState = Field(default_factory=DeliveryState)
    """The progress of sending."""
    pending_events: list[NotificationEvent] = []
    """The events that have not been delivered, oldest first."""
    dropped_events: int | None = None
    """The number of events that were discarded because `pendingEvents` was full."""
    reported: dict[str, ReportedState] = Field(default={}, json_schema_extra=_ATOMIC_MAP)
    """The last reported state of each selected build, by namespace/name."""
    results: dict[str, CommitResult] = Field(default={}, json_schema_extra=_ATOMIC_MAP)
    """For a forge, the result of each selected build, by namespace/name."""
    commit_statuses: list[PostedStatus] = []
    """The statuses of recent commits, oldest first."""


class KustomizeNotifier(Model):
    """Reports the transitions of builds to a chat service or a webhook, or as a commit status."""

    metadata: Metadata
    spec: NotifierSpec
    status: NotifierStatus = Field(default_factory=NotifierStatus)

    @classmethod
    def parse(cls, document: JsonObject) -> Self:
        """Parse the stored notifier `document`, ignoring fields that a later release added."""
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            fields = ", ".join(".".join(map(str, detail["loc"])) for detail in error.errors())
            raise BuildError(f"not a valid KustomizeNotifier: check {fields}") from None

    @property
    def key(self) -> NamespacedName:
        return NamespacedName(self.metadata.namespace, self.metadata.name)
