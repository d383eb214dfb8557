"""Lists the Kubernetes events of a set of objects."""

import asyncio
from collections.abc import Collection
from typing import NamedTuple

from kustodian.kube.api_resource import EVENTS
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.kube.object_ref import ObjectRef
from kustodian.manifest.values import JsonObject


class ObjectEvent(NamedTuple):
    """One event about the object `ref`, which last occurred at `time`."""

    time: str
    ref: ObjectRef
    is_warning: bool
    reason: str
    message: str
    occurrence_count: int


async def list_events(client: Client, refs: Collection[ObjectRef]) -> tuple[list[ObjectEvent], list[str]]:
    """Return the events of the namespaced `refs`, newest first, and an error for each failed list."""
    errors = []

    async def list_namespace(namespace: str) -> list[JsonObject]:
        try:
            return await client.list(EVENTS, namespace)
        except ApiError as error:
            cause = "no permission to list them" if error.is_forbidden else error.message
            errors.append(f"Events in {namespace}: {cause}")
            return []

    lists = await asyncio.gather(*map(list_namespace, {ref.namespace for ref in refs} - {""}))
    events = (_parse_event(document) for documents in lists for document in documents)
    return sorted((event for event in events if event.ref in refs), reverse=True), sorted(errors)


def _parse_event(document: JsonObject) -> ObjectEvent:
    """Parse `document`, which has `series` and `eventTime` if it was written through events.k8s.io."""
    involved, series = document["involvedObject"], document.get("series") or {}
    return ObjectEvent(
        time=series.get("lastObservedTime")
        or document.get("lastTimestamp")
        or document.get("eventTime")
        or document["metadata"]["creationTimestamp"],
        ref=ObjectRef(
            involved.get("apiVersion", "").rpartition("/")[0],
            *(involved.get(field, "") for field in ("kind", "namespace", "name")),
        ),
        is_warning=document.get("type") == "Warning",
        reason=document.get("reason", ""),
        message=document.get("message", ""),
        occurrence_count=series.get("count") or document.get("count") or 1,
    )
