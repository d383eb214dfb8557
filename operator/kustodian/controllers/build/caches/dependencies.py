"""Looks up the builds in `spec.dependsOn`, and enqueues a build when one of its dependencies changes."""

from kustodian.api.build import KustomizeBuild
from kustodian.api.names import NamespacedName
from kustodian.errors import BuildError
from kustodian.kube.api_resource import BUILDS
from kustodian.kube.cluster import Cluster
from kustodian.kube.informer import WatchEvent
from kustodian.runtime.object_cache import ObjectCache
from kustodian.runtime.reverse_index import ReverseIndex
from kustodian.runtime.work_queue import WorkQueue


class DependencyTracker:
    """Indexes the `builds` of this shard by their dependencies."""

    def __init__(
        self, cluster: Cluster, builds: ObjectCache[KustomizeBuild], queue: WorkQueue, *, is_sharded: bool
    ) -> None:
        self._cluster = cluster
        self._builds = builds
        self._queue = queue
        self._is_sharded = is_sharded
        self._dependents: ReverseIndex[NamespacedName] = ReverseIndex()
        builds.add_handler(self._handle_cached_build)

    async def watch_dependencies(self, build: KustomizeBuild) -> None:
        """Start watching the builds of other shards, if `build` may depend on one."""
        if self._is_sharded and build.dependencies:
            (await self._cluster.informers.get_informer(BUILDS)).add_handler(self._handle_watch_event)

    async def get_build(self, key: NamespacedName) -> KustomizeBuild | None:
        """Return the build `key`, also if it is in another shard or not cached yet."""
        return self._builds.get(key) or await self.read_build(key)

    async def read_build(self, key: NamespacedName) -> KustomizeBuild | None:
        """Read the build `key` from the API server, whose version may be newer than the cached one."""
        stored = await self._cluster.client.get(BUILDS, *key)
        try:
            return KustomizeBuild.parse(stored) if stored else None
        except BuildError:
            # The operator of its shard logs the error.
            return None

    def _handle_cached_build(self, key: NamespacedName) -> None:
        build = self._builds.get(key)
        self._dependents.set_values(key, build.dependencies if build else ())
        self._enqueue_dependents(key)

    def _handle_watch_event(self, event: WatchEvent) -> None:
        self._enqueue_dependents(NamespacedName(event.namespace, event.name))

    def _enqueue_dependents(self, key: NamespacedName) -> None:
        for dependent_key in self._dependents.get_keys(key):
            self._queue.enqueue(dependent_key)
