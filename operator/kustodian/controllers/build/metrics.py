"""The counters and histograms of the build controller. `collector.py` has its gauges."""

from contextlib import AbstractContextManager, suppress

from prometheus_client import Summary

from kustodian.api.names import NamespacedName
from kustodian.render.result import RenderResult
from kustodian.runtime.metrics import METRIC_PREFIX, RuntimeMetrics
from kustodian.runtime.work_queue import ReconcileOutcome

# Not `namespace`, which Prometheus sets to the namespace of the scraped Pod.
BUILD_LABELS = ("build_namespace", "build")


class BuildMetrics:
    """Registered once in the registry of `runtime`, so the series outlive a leadership period."""

    def __init__(self, runtime: RuntimeMetrics) -> None:
        self.runtime = runtime
        self._phase_seconds = runtime.create_histogram(
            "phase_duration_seconds", "Duration of a phase of a reconcile.", "phase"
        )
        self._objects = runtime.create_counter("objects", "Written objects, by action.", "action")
        self._drift_corrections = runtime.create_counter(
            "drift_corrections", "Objects whose drift was corrected.", *BUILD_LABELS
        )
        self._cache_requests = runtime.create_counter("cache_requests", "Cache lookups.", "cache", "result")
        self._tracker_reconciles = runtime.create_counter(
            "tracker_reconciles", "Evaluations of tracked builds, by result.", "result"
        )
        for outcome in ReconcileOutcome:
            self._tracker_reconciles.labels(outcome)
        self._plugin_seconds = Summary(
            "plugin_duration_seconds",
            "Time in a plugin.",
            ["plugin"],
            METRIC_PREFIX,
            registry=runtime.registry,
        )

    def time_phase(self, phase: str) -> AbstractContextManager[object]:
        """Measure a block as `phase`."""
        return self._phase_seconds.labels(phase).time()

    def observe_phase(self, phase: str, duration_seconds: float) -> None:
        """Record that `phase` took `duration_seconds`."""
        self._phase_seconds.labels(phase).observe(duration_seconds)

    def observe_render(self, result: RenderResult) -> None:
        """Record the durations and cache lookups of `result`."""
        for phase, duration_seconds in result.phase_seconds.items():
            self.observe_phase(phase, duration_seconds)
        for plugin, duration_seconds in result.plugin_seconds.items():
            self._plugin_seconds.labels(plugin).observe(duration_seconds)
        for labels, lookup_count in result.cache_lookups.items():
            self._cache_requests.labels(*labels).inc(lookup_count)

    def observe_tracker_reconcile(self, outcome: ReconcileOutcome, duration_seconds: float) -> None:
        """Count an evaluation of a tracked build that ended with `outcome` after `duration_seconds`."""
        self._tracker_reconciles.labels(outcome).inc()
        self.observe_phase("track", duration_seconds)

    def count_objects(self, action: str, object_count: int) -> None:
        """Count `object_count` objects that were written with `action`."""
        self._objects.labels(action).inc(object_count)

    def count_drift_corrections(self, key: NamespacedName, object_count: int) -> None:
        """Count `object_count` corrected objects of the build `key`."""
        self._drift_corrections.labels(*key).inc(object_count)

    def evict(self, key: NamespacedName) -> None:
        """Remove the series of the build `key`."""
        with suppress(KeyError):
            self._drift_corrections.remove(*key)
