"""The clients with which one build reads and writes its objects."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from kustodian.delivery.clients.autoscalers import AutoscalerFinder
from kustodian.delivery.clients.batch_reader import ObjectReader
from kustodian.delivery.clients.health_evaluator import HealthEvaluator
from kustodian.delivery.clients.metadata_reader import MetadataReader
from kustodian.delivery.clients.ownership import OwnershipResolver
from kustodian.delivery.model.api_failure import ApiFailure
from kustodian.delivery.model.directives import OWNER_ANNOTATION
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.client import Client
from kustodian.kube.discovery import Discovery
from kustodian.kube.errors import ApiError
from kustodian.kube.object_ref import ObjectRef
from kustodian.manifest.values import JsonObject


class LiveObject(NamedTuple):
    """An object as the API server returned it, and the summary of its metadata."""

    document: JsonObject
    metadata: LiveMetadata


@dataclass(frozen=True)
class TargetClient:
    """One build's access to the cluster to which it deploys."""

    client: Client
    """Has only the permissions of the build's ServiceAccount, or of the CLI user."""
    discovery: Discovery
    metadata_reader: MetadataReader
    ownership_resolver: OwnershipResolver
    object_reader: ObjectReader | None = None
    """Serves `read_object` in place of `client`."""
    health_evaluator: HealthEvaluator = field(default_factory=HealthEvaluator)

    @cached_property
    def autoscalers(self) -> AutoscalerFinder:
        return AutoscalerFinder(self.discovery, self.metadata_reader)

    async def read_object(self, resource: ApiResource, ref: ObjectRef) -> LiveObject | None:
        """Read the object `ref` of `resource` and update the metadata reader. Return None if missing."""
        document = await (self.object_reader or self.client).get(resource, ref.namespace, ref.name)
        metadata = self.metadata_reader.record_response(ref, document and document["metadata"])
        return LiveObject(document, metadata) if document and metadata else None

    async def set_owner_annotation(
        self,
        policy: DeliveryPolicy,
        resource: ApiResource,
        ref: ObjectRef,
        live: LiveMetadata,
        *,
        dry_run: bool = False,
    ) -> JsonObject:
        """Annotate the object `ref`, last read as `live`, as owned by the build of `policy`.

        This is the only write to an existing object that has the directive `apply: once`.
        """
        metadata = {"annotations": {OWNER_ANNOTATION: str(policy.build_key)}} | (
            {} if dry_run else live.preconditions
        )
        return await self.client.patch(
            resource,
            ref.namespace,
            ref.name,
            {"metadata": metadata},
            manager=policy.field_manager,
            dry_run=dry_run,
        )

    async def refresh_caches(self, resource: ApiResource, ref: ObjectRef, error: ApiError) -> None:
        """Refresh the cached metadata of `ref`, or invalidate discovery, if `error` shows it to be stale."""
        if error.is_conflict:
            await self.read_object(resource, ref)
        elif error.is_kind_not_served:
            self.discovery.invalidate()

    async def classify_error(
        self,
        error: ApiError,
        resource: ApiResource,
        ref: ObjectRef,
        secrets: Collection[str] = (),
        sent: JsonObject | None = None,
    ) -> ApiFailure:
        """Convert the `error` of a write of `ref` to a failure. Redact `secrets` and the values of `sent`."""
        try:
            await self.refresh_caches(resource, ref, error)
            # An admission denial may quote the live object, whose values must be redacted too.
            live = await self.read_object(resource, ref) if error.is_admission_denial else None
        except ApiError as read_error:
            return ApiFailure.from_error(read_error)
        return ApiFailure.from_error(error, secrets, sent, live.document if live else None)
