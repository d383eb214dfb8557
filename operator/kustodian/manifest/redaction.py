"""Redacts secret values from a message, in every encoding in which a program may have echoed them."""

import base64
import json
import operator
import re
from bisect import bisect_left
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import Protocol
from urllib.parse import quote

MASK = "[redacted]"

# A short value such as `1` or `true` occurs in any text by chance. Length therefore decides whether a value
# is masked only in quotes, also as a whole token, also as a substring, or also when truncated.
_MIN_TOKEN_LENGTH = 4
_MIN_SUBSTRING_LENGTH = 8
PREFIX_LENGTH = 16

_MAX_NAME_LENGTH = 253
_BASE64_RUN = re.compile(r"[A-Za-z0-9+/_-]+=*")
_QUOTED_SHORT_VALUE = re.compile(r"""(?s)(["'])(?=(.{1,3}?)\1)""")
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/]+)@(?!sha256:)")
_WORD_REMAINDER = re.compile(r"""(?:\S*[^\s"',;:.)\]}])?""")
_NAME = re.compile(r"[\w.-]*")

Span = tuple[int, int]
"""The start and end offsets of a part of a text."""


class SpanFinder(Protocol):
    """Locates secrets."""

    def find_spans(self, text: str) -> Iterable[Span]:
        """Return the spans of `text` that must be masked. They may overlap."""


class SecretSet(frozenset[str]):
    """Secret values with an index, so that the cost of a search does not grow with their number."""

    def find_spans(self, text: str) -> Iterable[Span]:
        """Return the spans of `text` that contain a secret, in any encoding."""
        return self._index.find_spans(text) if self else ()

    @cached_property
    def _index(self) -> _SecretIndex:
        return _SecretIndex({value for secret in self for value in expand_secret(secret)})


def redact_secrets(text: str, secrets: Iterable[str] = (), public_names: Container[str] = ()) -> str:
    """Return `text` with `secrets` and the passwords in URLs masked, except within `public_names`.

    To redact many texts, pass the same `SecretSet` as `secrets`.
    """
    return mask_spans(text, [to_secret_set(secrets)], public_names.__contains__)


def to_secret_set(secrets: Iterable[str]) -> SecretSet:
    """Return `secrets` as a `SecretSet`, keeping its index if it already is one."""
    return secrets if isinstance(secrets, SecretSet) else SecretSet(secrets)


def mask_spans(text: str, finders: Iterable[SpanFinder], is_public_name: Callable[[str], bool]) -> str:
    """Replace what `finders` find in `text`, and the passwords in URLs, by `MASK`.

    A span is kept if it is within a word for which `is_public_name` is true.
    """
    spans = [
        span
        for finder in finders
        for span in finder.find_spans(text)
        if not ((name := _get_enclosing_name(text, *span)) and is_public_name(name))
    ]
    spans += (match.span(1) for match in _URL_PASSWORD.finditer(text))
    chunks: list[str] = []
    masked_until = 0
    for start, end in sorted(spans):
        if start > masked_until or not chunks:
            chunks += (text[masked_until:start], MASK)
        masked_until = max(masked_until, end)
    return "".join(chunks) + text[masked_until:]


def collect_public_names(identities: Iterable[Iterable[str]]) -> set[str]:
    """Return the words of `identities`, each of which has the kind, namespace and name of an object."""
    return {word for identity in identities for field in identity for word in field.split(":")}


def find_word_end(text: str, offset: int) -> int:
    """Return the end of the word of `text` that continues at `offset`, without closing punctuation."""
    match = _WORD_REMAINDER.match(text, offset)
    return match.end() if match else offset


def _get_enclosing_name(text: str, start: int, end: int) -> str:
    """Return the object name of which `text[start:end]` could be a part, or an empty string."""
    before = _NAME.match(text[max(start - _MAX_NAME_LENGTH, 0) : start][::-1])
    after = _NAME.match(text, start, start + _MAX_NAME_LENGTH + 1)
    return (before[0][::-1] + after[0]).rstrip(".") if before and after and after.end() >= end else ""


class _SecretIndex:
    """The encodings of `values`, by prefix."""

    def __init__(self, values: set[str]) -> None:
        self._variants_by_prefix: dict[str, list[str]] = {}
        for variant in sorted({variant for value in values for variant in _get_encoded_variants(value)}):
            self._variants_by_prefix.setdefault(variant[:PREFIX_LENGTH], []).append(variant)
        self._max_lengths = {
            prefix: max(map(len, variants)) for prefix, variants in self._variants_by_prefix.items()
        }
        self._prefix_lengths = _index_lengths(self._variants_by_prefix)
        self._base64_fragments = {fragment for value in values for fragment in _get_base64_fragments(value)}
        self._fragment_lengths = _index_lengths(self._base64_fragments)

    def find_spans(self, text: str) -> Iterator[Span]:
        for quoted in _QUOTED_SHORT_VALUE.finditer(text):
            if quoted[2] in self._variants_by_prefix:
                yield quoted.span(2)
        matched_until: dict[str, int] = {}
        for start, prefix in _iterate_candidates(text, self._prefix_lengths):
            end = start + len(prefix)
            if prefix not in self._variants_by_prefix or end <= matched_until.get(prefix, 0):
                continue
            if len(prefix) == PREFIX_LENGTH:
                end = matched_until[prefix] = self._find_match_end(text, start, prefix)
            is_token = not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())
            if is_token or len(prefix) >= _MIN_SUBSTRING_LENGTH:
                yield start, end
        for run in _BASE64_RUN.finditer(text):
            candidates = _iterate_candidates(run[0], self._fragment_lengths)
            if any(fragment in self._base64_fragments for _, fragment in candidates):
                yield run.span()

    def _find_match_end(self, text: str, start: int, prefix: str) -> int:
        """Return the end of the longest match in `text` at `start` of a variant that begins with `prefix`."""
        variants, window = self._variants_by_prefix[prefix], text[start : start + self._max_lengths[prefix]]
        index = bisect_left(variants, window)
        neighbors = variants[max(index - 1, 0) : index + 1]
        length = max(
            sum(takewhile(bool, map(operator.eq, variant, window, strict=False))) for variant in neighbors
        )
        # After a partial match, the rest of the word may belong to an earlier version of the secret.
        return start + length if window[:length] in neighbors else find_word_end(text, start + length)


def _index_lengths(strings: Iterable[str]) -> dict[str, tuple[int, ...]]:
    """Return the lengths of `strings` by their first `_MIN_TOKEN_LENGTH` characters."""
    lengths: dict[str, tuple[int, ...]] = {}
    for head, length in {(string[:_MIN_TOKEN_LENGTH], len(string)) for string in strings}:
        lengths[head] = (*lengths.get(head, ()), length)
    return lengths


def _iterate_candidates(text: str, lengths: dict[str, tuple[int, ...]]) -> Iterator[tuple[int, str]]:
    """Yield each substring of `text` that has a head and a length in `lengths`, with its offset."""
    for start in range(len(text) - _MIN_TOKEN_LENGTH + 1):
        for length in lengths.get(text[start : start + _MIN_TOKEN_LENGTH], ()):
            yield start, text[start : start + length]


def expand_secret(secret: str) -> set[str]:
    """Return `secret`, its decoded value if it is base64, and the long lines of both."""
    values = [secret]
    try:
        decoded = base64.b64decode("".join(secret.split()), validate=True).decode()
    except ValueError:
        pass
    else:
        values.append(decoded)
    lines = [line.strip() for value in values for line in value.splitlines()]
    return {
        *values,
        *map(str.strip, values),
        *(line for line in lines if len(line) >= _MIN_SUBSTRING_LENGTH),
    } - {""}


def _get_encoded_variants(value: str) -> set[str]:
    data = value.encode(errors="replace")
    json_escaped = json.dumps(value, ensure_ascii=False)[1:-1]
    return {
        value,
        repr(value)[1:-1],
        json.dumps(value)[1:-1],
        json_escaped,
        json.dumps(json_escaped, ensure_ascii=False)[1:-1],  # JSON within a quoted string
        json_escaped.replace("<", r"\u003c").replace(">", r"\u003e").replace("&", r"\u0026"),  # Go's JSON
        quote(data, safe=""),
        base64.b64encode(data).decode(),
        ", ".join(map(hex, data[:64])) if len(data) >= _MIN_TOKEN_LENGTH else value,  # Go's []byte
    }


def _get_base64_fragments(value: str) -> Iterator[str]:
    """Yield the base64 that `value` produces inside longer data, for each of the three alignments."""
    data = value.encode(errors="replace")[:48]
    if len(data) >= _MIN_SUBSTRING_LENGTH:
        for offset in range(3):
            aligned_data = data[offset:]
            yield base64.b64encode(aligned_data[: len(aligned_data) // 3 * 3]).decode()
