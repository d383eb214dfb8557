"""Keyed digests, which are safe to store in inventories and to show in a status.

An unkeyed hash of a Secret would let its reader test guesses offline. Each build has its own derived key, so
a tenant cannot use another build to hash guesses either.
"""

from hashlib import blake2b

import orjson

from kustodian.api.names import NamespacedName


class KeyedHasher:
    """Computes digests with a key that is derived from `operator_key` and `build_key`."""

    def __init__(self, operator_key: bytes, build_key: NamespacedName) -> None:
        self._key = blake2b(str(build_key).encode(), key=blake2b(operator_key).digest()).digest()
        self.key_id = self.hash_value("key")

    def hash_value(self, value: object) -> str:
        """Return the digest of the canonical JSON encoding of `value`."""
        return self.hash_bytes(encode_canonical_json(value))

    def hash_bytes(self, content: bytes) -> str:
        """Return the digest of `content`."""
        return blake2b(content, key=self._key, digest_size=10).hexdigest()


def encode_canonical_json(value: object) -> bytes:
    """Encode `value` as JSON with sorted keys. Named tuples become arrays."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS, default=list)


def truncate_name(name: str, max_length: int) -> str:
    """Return `name` if it fits `max_length`, otherwise a prefix of it with a hash that keeps it unique."""
    if len(name) <= max_length:
        return name
    return f"{name[: max_length - 17].rstrip('.')}-{blake2b(name.encode(), digest_size=8).hexdigest()}"
