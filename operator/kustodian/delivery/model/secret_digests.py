"""Recognizes the secrets of earlier renders by keyed digests, which the inventory can store.

A live object or its conditions may quote a value long after git or a variable has replaced it, and the
operator may have restarted since.
"""

import re
from collections.abc import Collection, Iterable, Iterator

from kustodian.delivery.model.digest import KeyedHasher
from kustodian.manifest.redaction import PREFIX_LENGTH, Span, expand_secret, find_word_end

MAX_SECRET_DIGESTS = 4000

# A shorter value, such as `true` or a port, would mask unrelated text for the lifetime of the build.
_MIN_SECRET_LENGTH = 6
_DIGEST_LENGTH = 10
_TOKEN_START = re.compile(r"(?<![^\W_])\S")
_LINE_REMAINDER = re.compile(".*")


def compute_secret_digests(secrets: Iterable[str], hasher: KeyedHasher) -> list[str]:
    """Return the sorted digests of the prefixes of `secrets`. They reveal neither content nor length."""
    return sorted(
        {
            _hash_prefix(value[:PREFIX_LENGTH], hasher, has_spaces=len(value.split(maxsplit=1)) > 1)
            for secret in secrets
            for value in expand_secret(secret)
            if len(value) >= _MIN_SECRET_LENGTH
        }
    )


class RetiredSecrets:
    """Finds the secrets for which `compute_secret_digests` returned `digests` with `hasher`."""

    def __init__(self, digests: Collection[str], hasher: KeyedHasher) -> None:
        self._digests = digests
        self._hasher = hasher

    def find_spans(self, text: str) -> Iterator[Span]:
        """Yield the spans of `text` that begin like a secret.

        The length of a long secret is unknown, so its span ends with the word, or with the line if the
        secret has spaces.
        """
        for token in _TOKEN_START.finditer(text) if self._digests else ():
            start = token.start()
            for end in range(start + _MIN_SECRET_LENGTH, min(start + PREFIX_LENGTH, len(text)) + 1):
                is_prefix = end - start == PREFIX_LENGTH
                if not is_prefix and text[end : end + 1].isalnum():
                    continue
                if _hash_prefix(text[start:end], self._hasher, has_spaces=True) in self._digests:
                    line = _LINE_REMAINDER.match(text, end)
                    yield start, line.end() if line and is_prefix else end
                elif _hash_prefix(text[start:end], self._hasher, has_spaces=False) in self._digests:
                    yield start, find_word_end(text, end) if is_prefix else end


def _hash_prefix(prefix: str, hasher: KeyedHasher, *, has_spaces: bool) -> str:
    return hasher.hash_bytes(f"secret {has_spaces} {prefix}".encode(errors="replace"))[:_DIGEST_LENGTH]
