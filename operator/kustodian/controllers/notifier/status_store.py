"""Updates the status of a notifier with optimistic concurrency, because all shards write it."""

from collections.abc import Callable

from kustodian.api.names import FIELD_MANAGER
from kustodian.api.notifier import KustomizeNotifier, NotifierStatus
from kustodian.kube.api_resource import NOTIFIERS
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.manifest.values import JsonObject
from kustodian.runtime.cancellation import SupersededError
from kustodian.runtime.object_cache import ObjectCache

_MAX_CONFLICTS = 5

StatusTransform = Callable[[KustomizeNotifier], NotifierStatus]


class StatusStore:
    """Writes through `client`, and keeps `notifiers` up to date with the responses."""

    def __init__(self, client: Client, notifiers: ObjectCache[KustomizeNotifier]) -> None:
        self._client = client
        self._notifiers = notifiers

    async def update_status(
        self, notifier: KustomizeNotifier, transform: StatusTransform
    ) -> KustomizeNotifier:
        """Store the result of `transform`, if it is a change, and return the stored `notifier`.

        After a conflict, `transform` is called again with the current version.
        """
        conflict_count = 0
        while (status := transform(notifier)) != notifier.status:
            try:
                return await self._write_status(notifier, status)
            except ApiError as error:
                conflict_count += 1
                if not error.is_conflict or conflict_count > _MAX_CONFLICTS:
                    raise
            stored = await self._client.get(NOTIFIERS, *notifier.key)
            if not stored or stored["metadata"]["uid"] != notifier.metadata.uid:
                raise SupersededError
            self._notifiers.record_response(stored)
            notifier = KustomizeNotifier.parse(stored)
        return notifier

    async def _write_status(self, notifier: KustomizeNotifier, status: NotifierStatus) -> KustomizeNotifier:
        patch: list[JsonObject] = [
            {
                "op": "replace",
                "path": "/metadata/resourceVersion",
                "value": notifier.metadata.resource_version,
            },
            {"op": "add", "path": "/status", "value": status.to_api_dict()},
        ]
        stored = await self._client.patch(
            NOTIFIERS, *notifier.key, patch, manager=FIELD_MANAGER, subresource="status"
        )
        self._notifiers.record_response(stored)
        return KustomizeNotifier.parse(stored)
