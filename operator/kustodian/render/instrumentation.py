"""Records which plugins a render runs and for how long, for status and metrics."""

from collections import defaultdict

from kustodian.plugins.registry import PluginRegistry
from kustodian.sdk import Plugin

_HELM_KIND = "HelmChartInflationGenerator"


class InstrumentedRegistry(PluginRegistry):
    """A plugin registry that collects the statistics of one render."""

    def __init__(self, *, is_operator: bool) -> None:
        super().__init__(is_operator=is_operator)
        self.seconds_by_kind: dict[str, float] = defaultdict(float)
        """The run time of each kind that a kustomization lists as a generator, transformer or validator."""
        self._has_helm_charts = False

    @property
    def is_deterministic(self) -> bool:
        """Whether neither Helm nor an external plugin has run."""
        return not (self.used_plugins or self._has_helm_charts or _HELM_KIND in self.seconds_by_kind)

    def get_builtin(self, kind: str) -> type[Plugin]:
        self._has_helm_charts |= kind == _HELM_KIND
        return super().get_builtin(kind)

    def record_plugin_run(self, kind: str, seconds: float) -> None:
        """Add `seconds` to the run time of `kind`. This is the engine's `on_plugin_run` hook."""
        self.seconds_by_kind[kind] += seconds
