"""One leadership period. Every cache starts empty, because another leader may have written in between."""

from collections.abc import Callable, Iterator

from prometheus_client.core import Metric

from kustodian.concurrency.tasks import run_until_first_completed
from kustodian.controllers.build.collector import collect_build_gauges
from kustodian.controllers.build.controller import BuildController
from kustodian.controllers.build.metrics import BuildMetrics
from kustodian.controllers.head_verdicts import HeadVerdicts
from kustodian.controllers.notifier.controller import NotifierController
from kustodian.controllers.tracker.controller import TrackerController
from kustodian.kube.client import Client
from kustodian.kube.cluster import Cluster
from kustodian.kube.credentials import ClusterCredentials
from kustodian.manager.settings import ManagerSettings
from kustodian.render.service.renderer import RenderService
from kustodian.runtime.kopf_source import KopfEventSource
from kustodian.runtime.metrics import build_gauge
from kustodian.source.access.egress_policy import EgressPolicy

# Cached metadata gets an eighth of --render-memory.
_METADATA_BUDGET_DIVISOR = 8


class LeaderSession:
    """Owns the informers, the controllers and their event sources for one leadership period."""

    def __init__(
        self,
        credentials: ClusterCredentials,
        client: Client,
        renderer: RenderService,
        metrics: BuildMetrics,
        settings: ManagerSettings,
        egress_policy: EgressPolicy,
        lease_name: str,
        restore_signal_handlers: Callable[[], None],
    ) -> None:
        self._cluster = Cluster.from_client(client, settings.render_memory // _METADATA_BUDGET_DIVISOR)
        self._controller = BuildController(
            self._cluster, renderer, metrics, is_sharded=bool(settings.shard_selector)
        )
        self._head_verdicts = HeadVerdicts()
        self._notifier_controller = NotifierController(
            self._cluster,
            self._controller.cache,
            self._head_verdicts,
            egress_policy,
            metrics.runtime,
            lease_name,
        )
        self._controller.event_recorder.add_handler(self._notifier_controller.handle_build_event)
        self._tracker = TrackerController(
            self._cluster, renderer, self._controller, metrics, egress_policy, self._head_verdicts
        )
        self._event_source = KopfEventSource(
            credentials,
            self._cluster.discovery,
            self._controller.cache,
            label_selector=settings.shard_selector,
            watch_timeout_seconds=settings.lease_duration,
            restore_signal_handlers=restore_signal_handlers,
        )

    async def run(self) -> None:
        """Reconcile until cancelled, and then stop all tasks of the session."""
        try:
            await run_until_first_completed(self._event_source.run(), self._controller.poll_inputs())
        finally:
            await self._tracker.close()
            await self._controller.close()
            await self._notifier_controller.close()
            await self._cluster.informers.close()

    def find_dead_watches(self) -> list[str]:
        """Return the resources whose watch needs a restart. One that the server rejects is still retried."""
        informers = [*self._cluster.informers.list_informers(), self._notifier_controller.informer]
        resources = [str(informer.resource) for informer in informers if informer.task.done()]
        return resources if self._event_source.is_alive() else [str(self._event_source.resource), *resources]

    def collect_gauges(self) -> Iterator[Metric]:
        """Yield the gauges of the work queue, the informers and the builds."""
        queue = self._controller.queue
        for name, help_text, value in (
            ("queue_depth", "Builds that wait for a reconcile to start.", queue.depth),
            ("active_reconciles", "Builds that are being reconciled.", queue.active_count),
            ("queue_retrying", "Builds that are in backoff after a failure.", queue.retry_count),
            (
                "queue_longest_run_seconds",
                "Age of the oldest running reconcile.",
                queue.longest_reconcile_seconds,
            ),
        ):
            yield build_gauge(name, help_text, [], [([], value)])
        errors = [informer.last_error for informer in self._cluster.informers.list_informers()]
        failing_count = sum(error is not None and not error.is_not_found for error in errors)
        samples = [(["live"], len(errors) - failing_count), (["failing"], failing_count)]
        yield build_gauge("watches", "Kinds that are watched.", ["state"], samples)
        yield from collect_build_gauges(self._controller.cache.list_objects())
