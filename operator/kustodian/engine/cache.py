"""Caches parsed files and rendered bases, within a build and across builds.

The input is constant during one build, so a key identifies an entry. Across builds, an entry records
its dependencies, and is valid only while all of them are unchanged.
"""

from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from kustodian.errors import KustodianError
from kustodian.source.trees.tree import RemoteResolver, Tree

InputKey = tuple[str, str | None]
"""A remote reference (empty for the build's own tree) and a path in it, or a download's URL and None."""

_BYTES_PER_DEPENDENCY = 100


class _CacheEntry(NamedTuple):
    value: Any
    dependencies: dict[InputKey, object]
    size: int


class Cache:
    """An LRU cache that builds share, bounded by about `max_bytes` of input. It holds no decrypted data."""

    def __init__(self, max_bytes: int = 32 << 20) -> None:
        self.lookup_counts: Counter[tuple[str, str]] = Counter()
        """Keyed by `file` or `base`, and by `hit` or `miss`."""
        self._free_bytes = max_bytes
        self._entries: OrderedDict[Hashable, _CacheEntry] = OrderedDict()

    def pop(self, key: Hashable) -> _CacheEntry | None:
        """Remove and return the entry for `key`, if there is one."""
        entry = self._entries.pop(key, None)
        self._free_bytes += entry.size if entry else 0
        return entry

    def put(self, key: Hashable, entry: _CacheEntry) -> None:
        """Store `entry` under `key`, and evict the least recently used entries beyond the size limit."""
        self.pop(key)
        self._entries[key] = entry
        self._free_bytes -= entry.size
        while self._free_bytes < 0:
            self.pop(next(iter(self._entries)))


class DependencyTracker:
    """Gives one build access to its input, and records which inputs each cached computation reads."""

    def __init__(self, tree: Tree, remotes: RemoteResolver, cache: Cache | None, settings: Hashable) -> None:
        self._trees = {"": tree}
        self._remotes = remotes
        self._cache = cache
        self._scope = tree.identity, settings
        self._computed: dict[Hashable, _CacheEntry] = {}
        self._input_states: dict[InputKey, object] = {}
        self._dependencies: dict[InputKey, object] = {}
        self._uncacheable_count = 0

    def get_tree(self, reference: str) -> Tree:
        """Return the tree of the remote `reference`, or the build's own tree if it is empty."""
        if reference not in self._trees:
            self.open_remote(reference)
        return self._trees[reference]

    def open_remote(self, reference: str) -> str:
        """Open the tree of the remote `reference`, and return the path that it names in that tree."""
        self._trees[reference], path = self._remotes.open(reference)
        return path

    def resolve(self, reference: str, path: str) -> tuple[str, str | None]:
        """Return the real path and file type of `path` in the tree of `reference`, as a dependency."""
        result = self.get_tree(reference).resolve(path)
        if self._cache:
            self._dependencies[reference, path] = self._get_input_state((reference, path))
        return result

    def download(self, url: str) -> bytes:
        """Return the content at `url`, and record it as a dependency."""
        content = self._remotes.download(url)
        if self._cache:
            self._dependencies[url, None] = content
        return content

    def fetch_chart(self, repository: str, name: str, version: str) -> bytes:
        """Return the archive of `version` of the Helm chart `name` in `repository`."""
        self.mark_uncacheable()
        return self._remotes.download_chart(repository, name, version)

    def mark_uncacheable(self) -> None:
        """Exclude the running computations from the cache: they use an untracked input, such as a key."""
        self._uncacheable_count += 1

    def get_or_compute[T](self, key: tuple[Hashable, ...], compute: Callable[[], tuple[T, int]]) -> T:
        """Return the value for `key`, which begins with `file` or `base`.

        On a miss, `compute` returns the value and its size in bytes.
        """
        entry = self._computed.get(key) or self._get_valid_entry(key)
        if entry is None:
            outer_dependencies, self._dependencies = self._dependencies, {}
            uncacheable_count = self._uncacheable_count
            try:
                value, size = compute()
                size += _BYTES_PER_DEPENDENCY * len(self._dependencies)
                entry = _CacheEntry(value, self._dependencies, size)
            finally:
                self._dependencies = outer_dependencies
            if uncacheable_count != self._uncacheable_count:
                return value
            if self._cache:
                self._cache.put((self._scope, key), entry)
        self._computed[key] = entry
        self._dependencies.update(entry.dependencies)
        cached_value: T = entry.value
        return cached_value

    def _get_valid_entry(self, key: tuple[Hashable, ...]) -> _CacheEntry | None:
        """Return an earlier build's entry for `key`, if its dependencies are unchanged."""
        if not self._cache:
            return None
        entry = self._cache.pop((self._scope, key))
        try:
            # Dependencies are in read order, so this reads no input that the computation would not read.
            if entry and all(
                self._get_input_state(input_key) == state for input_key, state in entry.dependencies.items()
            ):
                self._cache.put((self._scope, key), entry)
                self._cache.lookup_counts[str(key[0]), "hit"] += 1
                return entry
        except KustodianError:
            pass  # The computation raises the same error, with its location.
        self._cache.lookup_counts[str(key[0]), "miss"] += 1
        return None

    def _get_input_state(self, input_key: InputKey) -> object:
        """Return a value that changes whenever the input `input_key` does."""
        if input_key not in self._input_states:
            reference, path = input_key
            if path is None:
                return self._remotes.download(reference)
            tree = self.get_tree(reference)
            real_path, file_type = tree.resolve(path)
            fingerprint = file_type == "file" and tree.get_fingerprint(real_path)
            self._input_states[input_key] = real_path, file_type, fingerprint
        return self._input_states[input_key]
