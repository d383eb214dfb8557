"""The labels of all objects of one resource. The shared informers drop labels when memory is short."""

import asyncio
from collections.abc import Callable, Mapping

from kustodian.api.notifier import Selector
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.client import Client
from kustodian.kube.informer import Informer, WatchEvent


class LabelIndex:
    """Watches `resource` from its first use, and calls `on_change` with the namespace of each change."""

    def __init__(self, client: Client, resource: ApiResource, on_change: Callable[[str], None]) -> None:
        self._client = client
        self._resource = resource
        self._on_change = on_change
        self._informer: Informer | None = None
        self._labels_by_namespace: dict[str, dict[str, Mapping[str, str]]] = {}

    async def wait_for_sync(self) -> None:
        """Start the watch unless it runs, and wait until the index is complete."""
        if not self._informer:
            self._informer = Informer(self._client, self._resource, versions_only=True)
            self._informer.add_handler(self._handle_watch_event)
        await self._informer.wait_for_sync()

    def find_names(self, namespace: str, selector: Selector) -> list[str]:
        """Return the names of the objects in `namespace` that match `selector`."""
        labels_by_name = self._labels_by_namespace.get(namespace, {})
        return [name for name, labels in labels_by_name.items() if selector.matches(labels)]

    async def close(self) -> None:
        """Stop the watch."""
        if self._informer:
            self._informer.task.cancel()
            await asyncio.gather(self._informer.task, return_exceptions=True)

    def _handle_watch_event(self, event: WatchEvent) -> None:
        labels_by_name = self._labels_by_namespace.setdefault(event.namespace, {})
        old_labels = labels_by_name.pop(event.name, None)
        if not event.is_deleted:
            labels_by_name[event.name] = event.metadata.get("labels") or {}
        elif not labels_by_name:
            del self._labels_by_namespace[event.namespace]
        if labels_by_name.get(event.name) != old_labels:
            self._on_change(event.namespace)
