"""Finds the builds that a notifier selects, and enqueues the notifiers that a change concerns."""

import time
from collections import deque
from collections.abc import Iterator

from kustodian.api.build import KustomizeBuild
from kustodian.api.events import EventReason
from kustodian.api.names import NamespacedName
from kustodian.api.notifier import EventType, KustomizeNotifier, NotificationEvent
from kustodian.controllers.head_verdicts import HeadVerdicts
from kustodian.controllers.notifier.attempts import format_time
from kustodian.controllers.notifier.label_index import LabelIndex
from kustodian.controllers.notifier.observation import BuildVersions
from kustodian.kube.api_resource import BUILDS, NAMESPACES, SECRETS
from kustodian.kube.cluster import Cluster
from kustodian.kube.informer import WatchEvent
from kustodian.runtime.object_cache import ObjectCache
from kustodian.runtime.reverse_index import ReverseIndex
from kustodian.runtime.work_queue import WorkQueue

# Limits a notifier to two status writes a second, however many builds change.
_COALESCING_SECONDS = 0.5
_MAX_BUFFERED_VERSIONS = 16
_ALL_NAMESPACES = "*"


class BuildSelector:
    """Indexes the labels of the builds of all shards. It starts no informer until a notifier exists.

    `builds` and `verdicts` cover this shard, and `queue` is that of the notifiers.
    """

    def __init__(
        self, cluster: Cluster, builds: ObjectCache[KustomizeBuild], verdicts: HeadVerdicts, queue: WorkQueue
    ) -> None:
        self._cluster = cluster
        self._builds = builds
        self._queue = queue
        self._build_labels = LabelIndex(cluster.client, BUILDS, self._enqueue_notifiers)
        self._namespace_labels = LabelIndex(cluster.client, NAMESPACES, self._enqueue_notifiers)
        self._notifiers_by_namespace: ReverseIndex[str] = ReverseIndex()
        self._notifiers_by_secret: ReverseIndex[tuple[str, str]] = ReverseIndex()
        self._buffers: dict[NamespacedName, dict[NamespacedName, deque[KustomizeBuild]]] = {}
        self._corrections: dict[NamespacedName, dict[NamespacedName, NotificationEvent]] = {}
        builds.add_handler(self._buffer_build)
        verdicts.add_handler(lambda key: self._enqueue_notifiers(key.namespace))

    async def select_builds(self, notifier: KustomizeNotifier) -> list[NamespacedName]:
        """Return the builds that `notifier` selects, and enqueue it from now on when one may have changed."""
        namespace, spec = notifier.metadata.namespace, notifier.spec
        selector = spec.namespace_selector if namespace == self._cluster.client.namespace else None
        self._notifiers_by_namespace.set_values(notifier.key, [_ALL_NAMESPACES if selector else namespace])
        await self._build_labels.wait_for_sync()
        namespaces = [namespace]
        if selector:
            await self._namespace_labels.wait_for_sync()
            namespaces = self._namespace_labels.find_names("", selector)
        return [
            NamespacedName(namespace, name)
            for namespace in sorted(namespaces)
            for name in sorted(self._build_labels.find_names(namespace, spec.selector))
        ]

    def take_build_versions(self, notifier_key: NamespacedName, keys: list[NamespacedName]) -> BuildVersions:
        """Return, and release, the versions of the builds `keys` that `notifier_key` has not seen."""
        buffer = self._buffers.pop(notifier_key, {})
        return {
            key: [*buffer.get(key, ()), build] if (build := self._builds.get(key)) else [] for key in keys
        }

    def buffer_drift_correction(self, key: NamespacedName, message: str) -> None:
        """Keep the `message` of a drift correction in the build `key` for the notifiers of its namespace."""
        if not (build := self._builds.get(key)):
            return
        event = NotificationEvent(
            type=EventType.DRIFTED,
            namespace=key.namespace,
            name=key.name,
            commit=build.status.applied_commit or "",
            reason=EventReason.DRIFT_CORRECTED,
            message=message,
            time=format_time(time.time()),
        )
        for notifier_key in self._find_notifiers(key.namespace):
            self._corrections.setdefault(notifier_key, {})[key] = event
        self._enqueue_notifiers(key.namespace)

    def take_drift_corrections(self, notifier_key: NamespacedName) -> list[NotificationEvent]:
        """Return, and release, the latest drift correction of each build that `notifier_key` may select."""
        return list(self._corrections.pop(notifier_key, {}).values())

    async def watch_secret(self, notifier: KustomizeNotifier) -> str | None:
        """Return the version of the Secret of `notifier`, and enqueue it from now on when that changes."""
        secret = notifier.metadata.namespace, notifier.spec.secret_ref.name
        self._notifiers_by_secret.set_values(notifier.key, [secret])
        informer = await self._cluster.informers.get_informer(SECRETS)
        informer.add_handler(self._handle_secret_event)
        return informer.get_resource_version(*secret)

    def evict(self, notifier_key: NamespacedName) -> None:
        """Stop watching for the notifier `notifier_key`."""
        self._notifiers_by_namespace.set_values(notifier_key, ())
        self._notifiers_by_secret.set_values(notifier_key, ())
        self._buffers.pop(notifier_key, None)
        self._corrections.pop(notifier_key, None)

    async def close(self) -> None:
        """Stop the watches of labels."""
        await self._build_labels.close()
        await self._namespace_labels.close()

    def _handle_secret_event(self, event: WatchEvent) -> None:
        for notifier_key in self._notifiers_by_secret.get_keys((event.namespace, event.name)):
            self._queue.enqueue(notifier_key)

    def _buffer_build(self, key: NamespacedName) -> None:
        """Keep each version of the build `key`, so that a failure between two reconciles is reported too."""
        if build := self._builds.get(key):
            for notifier_key in self._find_notifiers(key.namespace):
                buffer = self._buffers.setdefault(notifier_key, {})
                buffer.setdefault(key, deque(maxlen=_MAX_BUFFERED_VERSIONS)).append(build)
            self._enqueue_notifiers(key.namespace)

    def _enqueue_notifiers(self, namespace: str) -> None:
        for notifier_key in self._find_notifiers(namespace):
            self._queue.enqueue_after(notifier_key, _COALESCING_SECONDS)

    def _find_notifiers(self, namespace: str) -> Iterator[NamespacedName]:
        for scope in {namespace, _ALL_NAMESPACES}:
            yield from self._notifiers_by_namespace.get_keys(scope)
