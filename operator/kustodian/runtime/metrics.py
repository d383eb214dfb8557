"""The Prometheus registry, and the metrics that belong to no particular kind."""

from collections.abc import Collection, Iterable

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import GaugeMetricFamily

from kustodian.runtime.work_queue import ReconcileOutcome

METRIC_PREFIX = "kustodian"

_DURATION_BUCKETS_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900)


class RuntimeMetrics:
    """Owns the registry of the process, and counts reconciles and API requests."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._reconcile_seconds = self.create_histogram(
            "reconcile_duration_seconds", "Duration of a reconcile."
        )
        self._reconciles = self.create_counter("reconciles", "Reconciles, by result.", "result")
        self._api_requests = self.create_counter(
            "api_requests", "Requests to the API server. Code 0 is a connection error.", "method", "code"
        )
        # rate() misses the first increase of a series that did not exist before.
        for outcome in ReconcileOutcome:
            self._reconciles.labels(outcome)

    def observe_reconcile(self, outcome: ReconcileOutcome, duration_seconds: float) -> None:
        """Count a reconcile that ended with `outcome` after `duration_seconds`."""
        self._reconciles.labels(outcome).inc()
        self._reconcile_seconds.observe(duration_seconds)

    def count_api_response(self, method: str, status_code: int) -> None:
        """Count a `method` request that the API server answered with `status_code`."""
        self._api_requests.labels(method, status_code).inc()

    def create_counter(self, name: str, help_text: str, *label_names: str) -> Counter:
        """Register the counter `kustodian_<name>_total`."""
        return Counter(name, help_text, label_names, METRIC_PREFIX, registry=self.registry)

    def create_histogram(self, name: str, help_text: str, *label_names: str) -> Histogram:
        """Register the histogram of durations `kustodian_<name>`."""
        return Histogram(
            name,
            help_text,
            label_names,
            METRIC_PREFIX,
            registry=self.registry,
            buckets=_DURATION_BUCKETS_SECONDS,
        )


def build_gauge(
    name: str, help_text: str, label_names: Collection[str], samples: Iterable[tuple[Iterable[str], float]]
) -> GaugeMetricFamily:
    """Build the gauge `kustodian_<name>` for one scrape from `samples`, pairs of label values and a value."""
    family = GaugeMetricFamily(f"{METRIC_PREFIX}_{name}", help_text, labels=list(label_names))
    for label_values, value in samples:
        family.add_metric(list(label_values), float(value))
    return family
