"""The key of all digests in inventories: a Secret in the operator's namespace, created on first use."""

import asyncio
from base64 import b64encode
from secrets import token_bytes

from kustodian.api.names import FIELD_MANAGER
from kustodian.kube.api_resource import SECRETS
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError

_SECRET_NAME = "kustodian-digest-key"


class DigestKeyProvider:
    """Reads the digest key once for each leadership period."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._key = b""
        self._lock = asyncio.Lock()

    async def get_key(self) -> bytes:
        """Return the key, and create its Secret if it does not exist."""
        async with self._lock:
            while not self._key:
                if secret := await self._client.get(SECRETS, self._client.namespace, _SECRET_NAME):
                    self._key = secret["data"]["key"].encode()
                else:
                    await self._create_secret()
        return self._key

    async def _create_secret(self) -> None:
        metadata = {"namespace": self._client.namespace, "name": _SECRET_NAME}
        secret = {"metadata": metadata, "immutable": True, "data": {"key": b64encode(token_bytes()).decode()}}
        try:
            await self._client.create(SECRETS, secret, manager=FIELD_MANAGER)
        except ApiError as error:
            # A conflict means that another shard created it first.
            if not error.is_conflict:
                raise
