"""The gauges of builds. They are computed at each scrape, so no series outlives its build."""

from collections.abc import Callable, Collection, Iterator

from prometheus_client.core import GaugeMetricFamily

from kustodian.api.build import KustomizeBuild
from kustodian.api.readiness import get_readiness_for_metrics
from kustodian.api.tracking import get_tracking_condition, is_behind_ref
from kustodian.controllers.build.metrics import BUILD_LABELS
from kustodian.runtime.metrics import build_gauge

_GAUGES: dict[str, tuple[str, Callable[[KustomizeBuild], int]]] = {
    "build_stalled": (
        "Whether the build waits for a changed input.",
        lambda build: build.status.get_condition("Stalled") is not None,
    ),
    "build_suspended": ("Whether the build is suspended.", lambda build: build.spec.suspend),
    "build_objects": ("Objects that the build manages.", lambda build: build.status.object_count or 0),
    "build_drifted_objects": (
        "Objects that differ from the render.",
        lambda build: build.status.drifted_count,
    ),
}


def collect_build_gauges(builds: Collection[KustomizeBuild]) -> Iterator[GaugeMetricFamily]:
    """Yield each gauge, with one sample for each of `builds`."""
    readiness = [(build.key, *get_readiness_for_metrics(build)) for build in builds]
    yield build_gauge(
        "build_ready",
        "Whether the build is Ready for its current spec.",
        [*BUILD_LABELS, "reason"],
        (([*key, reason], is_ready) for key, is_ready, reason in readiness),
    )
    yield build_gauge(
        "build_info",
        "The commit of the build's spec, and the applied commit.",
        [*BUILD_LABELS, "commit", "applied_commit"],
        (([*build.key, build.spec.source.commit, build.status.applied_commit or ""], 1) for build in builds),
    )
    yield build_gauge(
        "build_behind",
        "Whether a tracked build is behind its ref.",
        [*BUILD_LABELS, "reason"],
        (
            ([*build.key, condition.reason], is_behind_ref(condition))
            for build in builds
            if (condition := get_tracking_condition(build))
        ),
    )
    for name, (help_text, get_value) in _GAUGES.items():
        yield build_gauge(name, help_text, BUILD_LABELS, ((build.key, get_value(build)) for build in builds))
