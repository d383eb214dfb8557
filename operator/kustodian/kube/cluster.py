"""The handles to one cluster, and the connection that CLI commands use."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Self

from kustodian.kube.client import Client
from kustodian.kube.credentials import ClusterCredentials
from kustodian.kube.discovery import Discovery
from kustodian.kube.informer import InformerFactory
from kustodian.kube.transport import Transport


@dataclass(frozen=True)
class Cluster:
    """A client, with the discovery cache and the informers that all of its users share."""

    client: Client
    discovery: Discovery
    informers: InformerFactory

    @classmethod
    def from_client(cls, client: Client, metadata_limit_bytes: int) -> Self:
        """Create empty caches that read through `client`. The caller must close `informers`.

        The informers together cache at most `metadata_limit_bytes`.
        """
        return cls(client, Discovery(client), InformerFactory(client, metadata_limit_bytes))


@asynccontextmanager
async def connect_cluster(context: str | None = None, kubeconfig: str | None = None) -> AsyncIterator[Client]:
    """Yield a client with the current user's permissions, for `context` in `kubeconfig`."""
    credentials = await ClusterCredentials.load(context, kubeconfig)
    async with credentials.create_session() as session:
        yield Client(Transport(session, credentials.server), credentials.namespace)
