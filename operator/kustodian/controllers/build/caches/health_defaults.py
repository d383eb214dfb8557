"""Watches the ConfigMap with the cluster's default health checks."""

import logging
from collections.abc import Callable

from kustodian.api.health_check import HealthCheck
from kustodian.delivery.clients.cel.checks import DEFAULTS_CONFIG_MAP, parse_default_checks
from kustodian.errors import KustodianError
from kustodian.kube.api_resource import CONFIG_MAPS
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.kube.informer import Informer, WatchEvent

log = logging.getLogger(__name__)


class HealthDefaults:
    """The checks in the namespace of `client`. Calls `on_change` when they change."""

    def __init__(self, client: Client, on_change: Callable[[], None]) -> None:
        self._client = client
        self._on_change = on_change
        self._informer: Informer | None = None
        self._is_loaded = False
        self._checks: tuple[HealthCheck, ...] = ()

    async def get_checks(self) -> tuple[HealthCheck, ...]:
        """Return the current checks. The first call starts the watch."""
        if not self._informer:
            self._informer = Informer(
                self._client,
                CONFIG_MAPS,
                self._client.namespace,
                name=DEFAULTS_CONFIG_MAP,
                metadata_only=False,
                versions_only=True,
            )
            self._informer.add_handler(self._handle_event)
        if not self._is_loaded:
            try:
                await self._informer.wait_for_sync()
            except ApiError as error:
                # The informer logs a missing permission, and keeps trying.
                if not error.is_forbidden:
                    raise
            self._is_loaded = True
        return self._checks

    def close(self) -> None:
        """Stop the watch."""
        if self._informer:
            self._informer.task.cancel()

    def _handle_event(self, event: WatchEvent) -> None:
        try:
            checks = () if event.is_deleted else tuple(parse_default_checks(event.object))
        except KustodianError as error:
            log.error("The ConfigMap %s is invalid, so its previous checks stay: %s", event.name, error)
            return
        if checks != self._checks:
            self._checks = checks
            self._on_change()
