"""The size-limited disk cache, with one entry for each repository or downloaded file.

Threads and processes share it without locks. Writers prepare content in a temporary directory and rename it
into the entry. Readers verify its digest, and refetch on a mismatch. An entry can therefore be evicted at
any time, and a crash or a full disk leaves no trusted partial content.

    sources/<kind>-<hash of URL>/                an entry: a bare repository, or files named by SHA-256
    sources/<entry>/held/<digest>                marks a complete commit or file
    sources/<entry>/granted/<digest>.<reader>    marks that the server sent it to those credentials
    scratch/                                     temporary directories
"""

import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

DEFAULT_CACHE_BYTES = 2 << 30
MAX_FETCH_BYTES = 512 << 20
_TEMPORARY_DIRECTORY_TTL_SECONDS = 3600


class CacheEntry:
    """The cached commits or files of one URL, identified by digest."""

    def __init__(self, directory: str) -> None:
        self.directory = directory

    def touch_digest(self, digest: str) -> bool:
        """Mark `digest` and the entry as recently used, and return whether `digest` is cached."""
        try:
            os.utime(f"{self.directory}/held/{digest}")
            os.utime(self.directory)
        except OSError:
            return False
        return True

    def list_digests(self) -> list[str]:
        """Return the cached digests, most recently used first."""
        try:
            with os.scandir(f"{self.directory}/held") as markers:
                return [item.name for item in sorted(markers, key=lambda item: -item.stat().st_mtime_ns)]
        except OSError:
            return []

    def add_digest(self, digest: str) -> None:
        """Record that the content of `digest` is completely cached."""
        self._create_marker("held", digest)

    def has_grant(self, digest: str, reader_id: str) -> bool:
        """Return whether the server has sent `digest` to `reader_id`."""
        return os.path.exists(f"{self.directory}/granted/{digest}.{reader_id}")

    def add_grant(self, digest: str, reader_id: str) -> None:
        """Record that the server sent `digest` to `reader_id`. A failed write costs one more request."""
        if not self.has_grant(digest, reader_id):
            with suppress(OSError):
                self._create_marker("granted", f"{digest}.{reader_id}")

    def _create_marker(self, subdirectory: str, name: str) -> None:
        os.makedirs(f"{self.directory}/{subdirectory}", exist_ok=True)
        open(f"{self.directory}/{subdirectory}/{name}", "w").close()


class DiskCache:
    """A cache of at most `max_bytes` under `directory`, which evicts the least recently used entries."""

    def __init__(self, directory: str, max_bytes: int = DEFAULT_CACHE_BYTES) -> None:
        self._entries_root = os.path.abspath(f"{directory}/sources")
        self._temporary_root = os.path.abspath(f"{directory}/scratch")
        self._max_bytes = max_bytes
        self._entry_sizes: dict[str, int] = {}
        self._reserved_sizes: dict[str, int] = {}
        # One fetch must leave room for the entries of other repositories.
        self.max_fetch_bytes = min(MAX_FETCH_BYTES, max_bytes // 2)

    def get_entry(self, kind: str, url: str) -> CacheEntry:
        """Return the entry for content of `kind` from `url`. Its directory may not exist yet."""
        return CacheEntry(f"{self._entries_root}/{kind}-{hashlib.sha256(os.fsencode(url)).hexdigest()[:32]}")

    @contextmanager
    def create_temporary_directory(self) -> Iterator[str]:
        """Yield an empty directory from which files can be renamed into an entry."""
        for root in (self._temporary_root, self._entries_root):
            os.makedirs(root, mode=0o700, exist_ok=True)
        directory = self._generate_temporary_path()
        os.mkdir(directory)
        try:
            yield directory
        finally:
            self._reserved_sizes.pop(directory, None)
            shutil.rmtree(directory, ignore_errors=True)

    def try_reserve_space(self, temporary_directory: str, size: int) -> bool:
        """Record that `temporary_directory` uses `size` bytes, and return whether its fetch may continue.

        Running fetches may together use the size of the cache. Above that, the largest must abort.
        """
        self._reserved_sizes[temporary_directory] = size
        sizes = list(self._reserved_sizes.values())
        return sum(sizes) <= self._max_bytes or size < max(sizes)

    def update_entry[T](self, entry: CacheEntry, write: Callable[[], T]) -> T:
        """Return the result of `write`, which adds content to `entry`. Evict only if the cache is full.

        An `entry` with over half of a full cache is emptied and written again, so that it displaces no other.
        """
        if os.path.isfile(entry.directory):
            self.evict(entry)
        had_content = os.path.isdir(entry.directory)
        result = write()
        size = self._entry_sizes[entry.directory] = measure_disk_usage(entry.directory)
        if had_content and size > self._max_bytes // 2 and self._measure_total() > self._max_bytes:
            self.evict(entry)
            result = write()
        self._evict_to_size(self._max_bytes, retained_directory=entry.directory)
        return result

    def evict(self, entry: CacheEntry) -> None:
        """Delete `entry`. It is renamed first, so that no reader sees it partly deleted."""
        self._entry_sizes.pop(entry.directory, None)
        path_to_delete = self._generate_temporary_path()
        try:
            os.rename(entry.directory, path_to_delete)
        except OSError:
            path_to_delete = entry.directory
        shutil.rmtree(path_to_delete, ignore_errors=True)

    def evict_half(self) -> None:
        """Evict half of the cached bytes, for a disk that filled before the cache reached its limit."""
        self._evict_to_size(self._measure_total() // 2, retained_directory="")

    def _evict_to_size(self, target_bytes: int, *, retained_directory: str) -> None:
        for directory in _list_children(self._temporary_root):
            if _get_last_use_time(directory) < time.time() - _TEMPORARY_DIRECTORY_TTL_SECONDS:
                shutil.rmtree(directory, ignore_errors=True)
        sizes = self._measure_entries()
        excess_bytes = sum(sizes.values()) - target_bytes
        if excess_bytes <= 0:
            return
        for directory in sorted(sizes, key=_get_last_use_time):
            if excess_bytes > 0 and directory != retained_directory:
                excess_bytes -= sizes[directory]
                self.evict(CacheEntry(directory))

    def _measure_total(self) -> int:
        return sum(self._measure_entries().values())

    def _measure_entries(self) -> dict[str, int]:
        known_sizes = self._entry_sizes
        self._entry_sizes = {
            path: known_sizes.get(path) or measure_disk_usage(path)
            for path in _list_children(self._entries_root)
        }
        return dict(self._entry_sizes)

    def _generate_temporary_path(self) -> str:
        return f"{self._temporary_root}/{os.urandom(8).hex()}"


def open_user_cache() -> DiskCache:
    """Open the CLI's cache, or a temporary one if it is not writable, as in many CI containers."""
    directory = f"{os.environ.get('XDG_CACHE_HOME') or os.path.expanduser('~/.cache')}/kustodian"
    with suppress(OSError):
        os.makedirs(directory, mode=0o700, exist_ok=True)
    if not os.access(directory, os.W_OK):
        import atexit
        import tempfile

        directory = tempfile.mkdtemp(prefix="kustodian-")
        atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return DiskCache(directory)


def measure_disk_usage(directory: str) -> int:
    """Return the bytes allocated to everything under `directory`."""
    total_bytes = 0
    for parent, subdirectories, files in os.walk(directory):
        for name in (*subdirectories, *files):
            with suppress(OSError):
                total_bytes += os.lstat(f"{parent}/{name}").st_blocks * 512
    return total_bytes


def _list_children(directory: str) -> list[str]:
    try:
        return [f"{directory}/{name}" for name in os.listdir(directory)]
    except OSError:
        return []


def _get_last_use_time(directory: str) -> float:
    try:
        return os.stat(directory).st_mtime
    except OSError:
        return 0
