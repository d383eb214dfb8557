"""Reads the printer columns of CRDs, and keeps only those: a CRD may be a megabyte."""

import asyncio
from collections import defaultdict

from kustodian.delivery.health.printer_columns import NO_COLUMNS, PrintedStatus, parse_printer_columns
from kustodian.kube.api_resource import CRDS, ApiResource
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.kube.informer import InformerFactory


class PrinterColumnCache:
    """Reads each CRD once with `client`. With `informers`, it reads a CRD again after a change."""

    def __init__(self, client: Client, informers: InformerFactory | None = None) -> None:
        self._client = client
        self._informers = informers
        self._entries: dict[str, tuple[str | None, dict[str, PrintedStatus]]] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get_columns(self, resource: ApiResource) -> PrintedStatus:
        """Return what the CRD of `resource` prints. It is empty without a CRD or permission to list it."""
        name = str(resource)
        async with self._locks[name]:
            version = None
            try:
                if self._informers:
                    version = (await self._informers.get_informer(CRDS)).get_resource_version(None, name)
                if name not in self._entries or self._entries[name][0] != version:
                    # The operator may list every kind, but may not get it.
                    crds = await self._client.list(CRDS, name=name)
                    self._entries[name] = version, parse_printer_columns(crds[0]) if crds else {}
            except ApiError as error:
                if not error.is_forbidden:
                    raise
                self._entries[name] = None, {}
            return self._entries[name][1].get(resource.version, NO_COLUMNS)
