"""Renders a `spec.source.path` that is a Helm chart, as `helm template --include-crds` does."""

import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kustodian.engine.loader import Loader
from kustodian.engine.plugin import Context, Generator
from kustodian.engine.resource import Resource
from kustodian.errors import KustodianError
from kustodian.plugins.builtin.helm_runner import HelmRunner, parse_output
from kustodian.render.chart_dependencies import add_dependencies


class ChartSourceGenerator(Generator):
    """Generates the objects of the chart at the root of the build. Its fields are those of `spec.helm`."""

    release_name: str = ""
    values_files: Sequence[str] = ()
    values: Mapping[str, Any] = {}

    def generate(self, context: Context) -> Iterable[Resource]:
        loader, options = context
        assert options
        values = [*self._read_values_files(loader), json.dumps(self.values, ensure_ascii=False).encode()]
        with TemporaryDirectory(prefix="kustodian-helm-") as temp_directory:
            chart_copy = Path(temp_directory, "chart")
            with loader.export_to_disk() as exported:
                shutil.copytree(exported, chart_copy)
            add_dependencies(loader, chart_copy)
            release_name = self.release_name or options.default_release_name
            output = HelmRunner(options, temp_directory).render_chart(
                release_name, str(chart_copy), values, {"--include-crds": True}
            )
        return parse_output(output, loader.describe("."), uses_helm_dialect=True)

    def _read_values_files(self, loader: Loader) -> Iterable[bytes]:
        for index, path in enumerate(self.values_files):
            try:
                yield loader.read(path)
            except KustodianError as error:
                error.set_location(f"spec.helm.valuesFiles[{index}]")
                raise
