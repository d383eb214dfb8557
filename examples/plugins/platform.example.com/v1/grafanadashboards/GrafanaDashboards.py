#!/usr/bin/env -S kustodian plugin run
"""Generates a ConfigMap for each dashboard, labelled so that Grafana's sidecar loads it."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from kustodian.sdk import BuildError, Context, Generator, Resource

REQUIRES_SDK = "1.0"


class GrafanaDashboards(Generator):
    files: Sequence[str]
    folder: str = "General"

    def generate(self, context: Context) -> Iterator[Resource]:
        for file in self.files:
            name = re.sub(r"[^a-z0-9]+", "-", PurePosixPath(file).stem.lower()).strip("-")
            metadata = {
                "name": f"dashboard-{name}",
                "labels": {"grafana_dashboard": "1"},
                "annotations": {"grafana_folder": self.folder},
            }
            data = {f"{name}.json": load_dashboard(file, context)}
            yield Resource({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})


def load_dashboard(file: str, context: Context) -> str:
    """Return the dashboard in `file` without the fields that are specific to one Grafana instance."""
    location = context.loader.describe(file)
    try:
        dashboard = json.loads(context.loader.read(file))
    except json.JSONDecodeError as error:
        raise BuildError(error.msg, file=location, line=error.lineno) from None
    if not isinstance(dashboard, dict) or not dashboard.get("uid"):
        raise BuildError("the dashboard needs a uid, or its links break whenever it is loaded", file=location)
    portable_fields = {
        key: value for key, value in dashboard.items() if key not in ("id", "version", "iteration")
    }
    return json.dumps(portable_fields, separators=(",", ":"), sort_keys=True)
