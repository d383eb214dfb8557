"""Fetches one commit or one file into the cache.

A commit is fetched shallow, into a temporary repository that has the cached one as a git alternate. The
server therefore sends only the objects that the last few commits lack, and fetches never block each other.
"""

import errno
import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kustodian.errors import FetchError
from kustodian.source.access.remote_access import RemoteAccess
from kustodian.source.cache import CacheEntry, DiskCache, measure_disk_usage
from kustodian.source.cancellation import CancellationCheck, never_cancel
from kustodian.source.git.advertised_refs import BRANCH_PREFIX, TAG_PREFIX, AdvertisedRefs
from kustodian.source.git.command import GitError, init_bare_repository, run_git_in
from kustodian.source.pin import Pin
from kustodian.source.reference import is_commit_sha, strip_credentials

DEFAULT_TIMEOUT_SECONDS = 300.0
_MAX_BASE_COMMITS = 4
_MAX_PACKS = 100
_RECENT_HISTORY_DEPTH = 50

# Content is verified when it is read, so it needs no fsync.
_FETCH_CONFIG = (
    "fetch.unpackLimit=1",
    "core.fsync=none",
    "core.hooksPath=/dev/null",
    "fetch.writeCommitGraph=0",
)
_FETCH_FLAGS = ("--quiet", "--no-tags", "--no-auto-gc", "--no-recurse-submodules")
_REPACK_ARGUMENTS = (
    "repack",
    "--geometric=2",
    "-d",
    "-n",
    "--quiet",
    "--window=0",
    "--no-write-bitmap-index",
)
_ALL_REFSPECS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")

# Fragments of git's standard error.
_LEGACY_SERVER_MESSAGES = ("request for unadvertised object", "does not support shallow", " not valid")
_HASH_MISMATCH_MESSAGES = ("mismatched algorithms", "this repository's object format")
_NO_REF_MESSAGE = "couldn't find remote ref"
_NOT_FOUND_MESSAGES = (_NO_REF_MESSAGE, "not our ref", "Needed a single revision", *_HASH_MISMATCH_MESSAGES)
_DENIED_MESSAGES = ("could not read Username", "Authentication failed", "Permission denied (", "error: 403")
_DISK_FULL_MESSAGES = ("No space left on device", "Disk quota exceeded", "Out of diskspace")


class FetchOperation:
    """One fetch from `url`. It always contacts the server, which proves that `access` is authorized."""

    def __init__(
        self,
        cache: DiskCache,
        access: RemoteAccess,
        url: str,
        *,
        timeout: float | None = None,
        check_cancelled: CancellationCheck = never_cancel,
    ) -> None:
        self._cache = cache
        self._access = access
        self._url = url
        self._timeout = timeout or DEFAULT_TIMEOUT_SECONDS
        self._deadline = time.monotonic() + self._timeout
        self._check_cancelled = check_cancelled

    def fetch_commit(self, ref: str) -> str:
        """Fetch `ref`, which is a commit, branch or tag, into the cache, and return the commit SHA."""
        entry = get_cache_entry(self._cache, Pin(self._url, commit=ref))
        with self._translate_errors(ref):
            commit = self._cache.update_entry(entry, lambda: self._fetch_into_entry(entry, ref))
        _merge_small_packs(entry)
        return commit

    def verify_reachable(self, commit: str) -> None:
        """Raise unless a branch or a tag contains `commit`. A forge also serves the commits of forks."""
        with self._translate_errors(commit):
            tips = self._access.run_git(["ls-remote", "--heads", "--tags"], self._url, [], self._check_active)
        if any(line.startswith(f"{commit}\t") for line in tips.splitlines()):
            return
        for depth in (_RECENT_HISTORY_DEPTH, None):
            with self.fetch_history([commit], depth, all_refs=True) as git_dir:
                # Naming a missing `commit` would make git fetch it, as the repository is a partial clone.
                if commit in run_git_in(git_dir, "rev-list", "--branches", "--tags").split():
                    return
                if not os.path.exists(f"{git_dir}/shallow"):
                    break
        raise self._build_error(
            f"no branch or tag contains the commit {commit}, so it may belong to a fork; merge or tag it"
        )

    def resolve_ref(self, ref: str) -> str:
        """Return the commit SHA of the branch or tag `ref`, without fetching objects."""
        with self._translate_errors(ref):
            output = self._access.run_git(["ls-remote"], self._url, [ref, f"{ref}^{{}}"], self._check_active)
            commits = {name: commit for commit, name in map(str.split, output.splitlines())}
            # As in git, a tag takes precedence over a branch of the same name.
            for name in (ref, f"refs/{ref}", f"refs/tags/{ref}", f"refs/heads/{ref}"):
                if name in commits:
                    return commits.get(f"{name}^{{}}", commits[name])
            raise GitError(_NO_REF_MESSAGE)

    def list_refs(self, *, include_head: bool) -> AdvertisedRefs:
        """Return all branches and tags. With `include_head`, the server also sends refs of pull requests."""
        options = ["--symref"] if include_head else ["--heads", "--tags"]
        patterns = ["HEAD", f"{BRANCH_PREFIX}*", f"{TAG_PREFIX}*"]
        with self._translate_errors("HEAD"):
            output = self._access.run_git(["ls-remote", *options], self._url, patterns, self._check_active)
        return AdvertisedRefs.parse(output)

    @contextmanager
    def fetch_history(
        self, commits: list[str], depth: int | None = None, *, all_refs: bool = False
    ) -> Iterator[str]:
        """Yield a temporary repository with the ancestors of `commits`, or of `all_refs`, up to `depth`.

        It has no trees or blobs if the server supports filters.
        """
        options = ["--filter=tree:0", *([f"--depth={depth}"] if depth else [])]
        with (
            self._translate_errors(" or ".join(commits)),
            self._cache.create_temporary_directory() as git_dir,
        ):
            init_bare_repository(git_dir, is_sha256=any(map(_is_sha256_commit, commits)))
            try:
                self._run_git_fetch(git_dir, options, list(_ALL_REFSPECS) if all_refs else commits)
            except GitError as error:
                if not error.has_message(*_LEGACY_SERVER_MESSAGES):
                    raise
                self._run_git_fetch(git_dir, [], list(_ALL_REFSPECS))
            yield git_dir

    def download(self, chart_version: str | None = None, sha256: str = "") -> bytes:
        """Return the file at the URL, or the archive of the chart at `chart_version`, without caching it.

        `sha256` is the expected digest of a chart, which may save the download of the repository's index.
        """
        client = self._access.create_http_client(self._check_active)
        if chart_version is None:
            return client.get(self._url)
        from kustodian.source.http.helm_repository import download_chart

        return download_chart(client, self._url, chart_version, sha256)

    def fetch_file(self, pin: Pin) -> None:
        """Download a file or chart into the cache, if its digest matches `pin`."""
        content, sha256 = self.download(pin.ref or None, pin.sha256), pin.sha256
        if hashlib.sha256(content).hexdigest() != sha256:
            # The actual digest is omitted: it could disclose a page that only the operator can reach.
            raise self._build_error(
                f"the content does not match the pinned sha256 {sha256}; "
                "if the change is expected, remove the pin and run `kustodian pin`",
                permanent=True,
            )
        self._check_size(len(content))
        entry = get_cache_entry(self._cache, pin)

        def write_file() -> None:
            with self._cache.create_temporary_directory() as directory:
                with open(f"{directory}/{sha256}", "wb") as file:
                    file.write(content)
                os.makedirs(entry.directory, exist_ok=True)
                os.replace(f"{directory}/{sha256}", get_cached_path(entry, pin))
                entry.add_digest(sha256)

        with self._translate_errors(""):
            self._cache.update_entry(entry, write_file)

    def _fetch_into_entry(self, entry: CacheEntry, ref: str) -> str:
        """Fetch `ref` into `entry` with the cheapest method that the server and the cached objects allow."""
        base_commits = entry.list_digests()[:_MAX_BASE_COMMITS]
        try:
            return self._fetch_shallow(entry, ref, base_commits)
        except GitError as error:
            if error.has_message(*_HASH_MISMATCH_MESSAGES) and not is_commit_sha(ref):
                return self.fetch_commit(self.resolve_ref(ref))
            if error.has_message(*_LEGACY_SERVER_MESSAGES):
                return self._fetch_full_history(entry, ref)
            if not (base_commits and _is_corrupt(entry, base_commits)):
                raise
        self._cache.evict(entry)
        return self._fetch_shallow(entry, ref, [])

    def _fetch_shallow(self, entry: CacheEntry, ref: str, base_commits: list[str]) -> str:
        """Fetch `ref` at depth 1, except for the objects of `base_commits`, which `entry` already has."""
        with self._cache.create_temporary_directory() as git_dir:
            init_bare_repository(git_dir, is_sha256=_is_sha256_commit(ref))
            if base_commits:
                _add_alternates(git_dir, entry, base_commits)
            self._run_git_fetch(git_dir, ["--depth=1"], [ref])
            return _move_into_cache(git_dir, entry, ref)

    def _fetch_full_history(self, entry: CacheEntry, ref: str) -> str:
        """Fetch `ref` from a server that serves only advertised refs, or does not support shallow fetches."""
        with self._cache.create_temporary_directory() as git_dir:
            init_bare_repository(git_dir, is_sha256=_is_sha256_commit(ref))
            self._run_git_fetch(git_dir, [], list(_ALL_REFSPECS) if is_commit_sha(ref) else [ref])
            return _move_into_cache(git_dir, entry, ref)

    def _run_git_fetch(self, git_dir: str, options: list[str], refs: list[str]) -> None:
        start_time, initial_size = time.monotonic(), measure_disk_usage(f"{git_dir}/objects")
        first_byte_timeout = self._access.first_byte_timeout

        def check_limits() -> None:
            self._check_active()
            size = measure_disk_usage(f"{git_dir}/objects")
            self._check_size(size)
            if not self._cache.try_reserve_space(git_dir, size):
                raise self._build_error("concurrent fetches exceed the cache size; this one will be retried")
            if size == initial_size and time.monotonic() - start_time > first_byte_timeout:
                raise self._build_error(f"the server sent no data for {first_byte_timeout:g} s")

        config_flags = [argument for setting in _FETCH_CONFIG for argument in ("-c", setting)]
        arguments = [f"--git-dir={git_dir}", *config_flags, "fetch", *_FETCH_FLAGS, *options]
        self._access.run_git(arguments, self._url, refs, check_limits)
        check_limits()

    def _check_active(self) -> None:
        """Raise if the fetch is cancelled or past its deadline."""
        self._check_cancelled()
        if time.monotonic() > self._deadline:
            raise self._build_error(f"timed out after {self._timeout:g} s")

    def _check_size(self, size: int) -> None:
        if size > self._cache.max_fetch_bytes:
            limit = f"{self._cache.max_fetch_bytes / (1 << 20):.4g} MiB"
            raise self._build_error(f"the content is larger than the limit of {limit}", permanent=True)

    @contextmanager
    def _translate_errors(self, ref: str) -> Iterator[None]:
        """Convert git and file system errors to `FetchError`, and free space if the disk is full.

        None of them is permanent, because `ref` may be pushed or a key authorized later.
        """
        try:
            yield
            return
        except GitError as error:
            is_disk_full = error.has_message(*_DISK_FULL_MESSAGES)
            message = self._describe_git_error(error, ref)
        except OSError as error:
            is_disk_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            message = f"cannot write to the cache: {error}"
        if is_disk_full:
            self._cache.evict_half()
            message = "no space left on the cache volume; increase its size"
        raise self._build_error(message) from None

    def _describe_git_error(self, error: GitError, ref: str) -> str:
        if error.has_message(*_NOT_FOUND_MESSAGES):
            if is_commit_sha(ref):
                return f"the repository has no commit {ref}; is it pushed?"
            return f'the repository has no ref "{ref}"'
        if error.has_message(*_DENIED_MESSAGES):
            return f"authentication failed; {self._access.credentials_hint}"
        if error.has_message("Host key verification failed"):
            return f"known_hosts has no matching key for this host; {self._access.credentials_hint}"
        return error.summarize_errors().replace(self._url, strip_credentials(self._url))

    def _build_error(self, message: str, *, permanent: bool = False) -> FetchError:
        return FetchError(f"cannot fetch {strip_credentials(self._url)}: {message}", permanent=permanent)


def fetch_pinned(
    cache: DiskCache,
    access: RemoteAccess,
    pin: Pin,
    force_refetch: bool,
    check_cancelled: CancellationCheck = never_cancel,
    *,
    must_be_reachable: bool = False,
) -> None:
    """Fetch the commit or file of `pin` into `cache`. `force_refetch` evicts its entry first.

    With `must_be_reachable`, raise unless the commit is on a branch or a tag.
    """
    if force_refetch:
        cache.evict(get_cache_entry(cache, pin))
    operation = FetchOperation(cache, access, pin.url, check_cancelled=check_cancelled)
    if pin.commit:
        operation.fetch_commit(pin.commit)
        if must_be_reachable:
            operation.verify_reachable(pin.commit)
    else:
        operation.fetch_file(pin)


def get_cache_entry(cache: DiskCache, pin: Pin) -> CacheEntry:
    """Return the entry of `cache` that stores the content of `pin`."""
    kind = "file" if pin.sha256 else "git256" if _is_sha256_commit(pin.commit) else "git"
    return cache.get_entry(kind, strip_credentials(pin.url))


def get_cached_path(entry: CacheEntry, pin: Pin) -> str:
    """Return the path in `entry` of the file or bare repository for `pin`."""
    return f"{entry.directory}/{pin.sha256}" if pin.sha256 else entry.directory


def _is_sha256_commit(ref: str) -> bool:
    return len(ref) == 64 and is_commit_sha(ref)


def _add_alternates(git_dir: str, entry: CacheEntry, commits: list[str]) -> None:
    """Make the objects of `commits` in `entry` available to the repository `git_dir`."""
    files = {
        "objects/info/alternates": [f"{entry.directory}/objects"],
        "shallow": commits,
        "packed-refs": [f"{commit} refs/held/{commit}" for commit in commits],
    }
    for name, lines in files.items():
        with open(f"{git_dir}/{name}", "w") as file:
            file.writelines(f"{line}\n" for line in lines)


def _is_corrupt(entry: CacheEntry, commits: list[str]) -> bool:
    """Return whether an object of `commits` in `entry` is missing or corrupt, which also fails a fetch."""
    rev_list = ["rev-list", "--no-walk", "--verify-objects", "--quiet", *commits]
    try:
        run_git_in(entry.directory, "-c", "core.commitGraph=false", *rev_list)
    except GitError:
        return True
    return False


def _merge_small_packs(entry: CacheEntry) -> None:
    """Merge the packs of `entry` if there are many: each fetch adds one, and git searches them all.

    A geometric repack keeps every object, although no ref points to it. If it fails, the old packs remain.
    """
    with suppress(OSError, GitError):
        if sum(name.endswith(".pack") for name in os.listdir(f"{entry.directory}/objects/pack")) > _MAX_PACKS:
            run_git_in(entry.directory, *_REPACK_ARGUMENTS)


def _move_into_cache(git_dir: str, entry: CacheEntry, ref: str) -> str:
    """Move the objects fetched into `git_dir` to `entry`, and return the commit SHA of `ref`."""
    revision = ref if is_commit_sha(ref) else "FETCH_HEAD"
    commit = run_git_in(git_dir, "rev-parse", "--verify", f"{revision}^{{commit}}").strip()
    if is_commit_sha(ref) and commit != ref:
        raise GitError(f"{ref} is a tag, not a commit; its commit is {commit}")
    init_bare_repository(entry.directory, is_sha256=_is_sha256_commit(commit))
    with suppress(FileNotFoundError):
        os.remove(f"{git_dir}/objects/info/alternates")
    for subdirectory in os.listdir(f"{git_dir}/objects"):
        source, target = f"{git_dir}/objects/{subdirectory}", f"{entry.directory}/objects/{subdirectory}"
        os.makedirs(target, exist_ok=True)
        # git uses a pack as soon as its index exists, so indexes are moved last.
        for name in sorted(os.listdir(source), key=lambda name: name.endswith(".idx")):
            os.replace(f"{source}/{name}", f"{target}/{name}")
    entry.add_digest(commit)
    return commit
