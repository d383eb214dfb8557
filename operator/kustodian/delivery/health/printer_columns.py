"""Reads from the printer columns of a CRD which parts of the status its controller writes.

A status subresource does not show that: many CRDs declare one that nothing writes.
"""

import re
from typing import NamedTuple

from kustodian.delivery.health.fields import list_mappings
from kustodian.manifest.values import JsonObject

_CONDITION_PATH = re.compile(r"""\.status\.conditions\[\?\(@\.type *== *['"]([^'"]+)['"]\)\]\.\w+""")
_FIELD_PATH = re.compile(r"\.(status(?:\.\w+)+)")
_PHASE_NAMES = ("phase", "state", "status", "health", "ready")


class PrintedStatus(NamedTuple):
    """What `kubectl get` prints of the status of one version of a custom resource."""

    condition_types: tuple[str, ...] = ()
    phase_paths: tuple[str, ...] = ()
    """The dotted paths of the fields that summarize the object's state."""


NO_COLUMNS = PrintedStatus()


def parse_printer_columns(crd: JsonObject) -> dict[str, PrintedStatus]:
    """Return what each version of `crd` prints, by version name."""
    return {
        str(version.get("name")): _parse_columns(list_mappings(version, "additionalPrinterColumns"))
        for version in list_mappings(crd, "spec.versions")
    }


def _parse_columns(columns: list[JsonObject]) -> PrintedStatus:
    condition_types, phase_paths = [], []
    for column in columns:
        path = str(column.get("jsonPath"))
        if match := _CONDITION_PATH.fullmatch(path):
            condition_types.append(match[1])
        # A numeric READY column counts replicas, and is omitted when the count is zero.
        elif (match := _FIELD_PATH.fullmatch(path)) and column.get("type") in ("string", "boolean"):
            names = str(column.get("name")).lower(), path.rpartition(".")[2].lower()
            if any(name in _PHASE_NAMES for name in names) and not names[1].endswith("replicas"):
                phase_paths.append(match[1])
    return PrintedStatus(tuple(dict.fromkeys(condition_types)), tuple(phase_paths))
