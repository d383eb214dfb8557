"""Reads and verifies the objects of a cached repository through one long-lived `git cat-file` process."""

import hashlib
import os
import subprocess
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from kustodian.source.git.command import build_isolated_environment, start_git
from kustodian.source.trees.content_checks import check_file_size

TreeEntries = dict[str, tuple[int, str]]
"""The mode and object ID of each entry of a git tree, by name."""

_MAX_CACHED_TREE_ENTRIES = 50_000


class CorruptObjectError(Exception):
    """An object is missing, or its content does not match its ID."""


class GitObjectReader:
    """A thread-safe reader of the bare repository in `directory`."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None
        self._stop_process: Callable[[], object] = lambda: None
        self._repository_mtime_ns = 0
        self._trees_by_path: dict[str, tuple[str, TreeEntries]] = {}
        self._cached_entry_count = 0

    def read_object(self, oid: str, display_path: str) -> bytes:
        """Return the content of the object `oid`. An error about its size names `display_path`."""
        with self._lock:
            try:
                return self._request_object(oid, display_path)
            except BaseException:
                self.close()
                raise

    def read_tree(self, oid: str, display_path: str) -> TreeEntries:
        """Return the entries of the tree `oid`.

        The last tree at each `display_path` is cached, because consecutive commits share most trees.
        """
        if self._cached_entry_count > _MAX_CACHED_TREE_ENTRIES:
            self._trees_by_path, self._cached_entry_count = {}, 0
        cached_oid, cached_entries = self._trees_by_path.get(display_path, ("", {}))
        if oid == cached_oid:
            return cached_entries
        entries = _parse_tree(self.read_object(oid, display_path), len(oid) // 2)
        self._trees_by_path[display_path] = oid, entries
        self._cached_entry_count += len(entries) - len(cached_entries) + (not cached_oid)
        return entries

    def close_if_replaced(self) -> None:
        """Stop git if the repository was evicted and recreated, so that its open packs free their space."""
        with suppress(OSError):
            mtime_ns = os.stat(f"{self._directory}/refs").st_mtime_ns
            if mtime_ns != self._repository_mtime_ns:
                self._repository_mtime_ns = mtime_ns
                self.close()

    def close(self) -> None:
        """Stop git. The next read restarts it."""
        with self._lock:
            self._stop_process()
            self._process = None

    def _request_object(self, oid: str, display_path: str) -> bytes:
        process = self._process or self._start_process()
        assert process.stdin and process.stdout
        try:
            os.write(process.stdin.fileno(), f"{oid}\n".encode())
            _, object_type, size = process.stdout.readline().split()
        except OSError, ValueError:
            raise CorruptObjectError from None
        check_file_size(int(size), display_path)
        content = process.stdout.read(int(size))
        process.stdout.read(1)
        digest = hashlib.new("sha1" if len(oid) == 40 else "sha256", b"%s %s\0" % (object_type, size))
        digest.update(content)
        if digest.hexdigest() != oid:
            raise CorruptObjectError
        return content

    def _start_process(self) -> subprocess.Popen[bytes]:
        arguments = [f"--git-dir={self._directory}", "cat-file", "--batch"]
        self._process = start_git(
            arguments, build_isolated_environment(), stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self._stop_process = weakref.finalize(self, _kill_process, self._process)
        return self._process


@lru_cache(maxsize=8)
def get_object_reader(directory: str) -> GitObjectReader:
    """Return the shared reader of `directory`. Do not retain it: eviction bounds the git processes."""
    return GitObjectReader(directory)


def _kill_process(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()


def _parse_tree(content: bytes, oid_size: int) -> TreeEntries:
    entries = {}
    start = 0
    while (end := content.find(b"\0", start)) >= 0:
        mode, _, raw_name = content[start:end].partition(b" ")
        start = end + 1 + oid_size
        name = os.fsdecode(raw_name)
        # git does not check out these names, which would allow path traversal when written to disk.
        if "/" not in name and name.lower() not in ("", ".", "..", ".git"):
            entries[name] = int(mode, 8), content[end + 1 : start].hex()
    return entries
