"""Fetches in the calling process with the user's credentials, as every CLI command does."""

from kustodian.errors import BuildError
from kustodian.source.access.user import UserAccess
from kustodian.source.cache import open_user_cache
from kustodian.source.fetch import FetchOperation, fetch_pinned, get_cache_entry, get_cached_path
from kustodian.source.git.work_tree import WorkTreeSnapshot
from kustodian.source.pin import Pin
from kustodian.source.reference import is_commit_sha


class LocalContentProvider:
    """A `ContentProvider` on the user's cache, which also fetches unpinned content."""

    def __init__(self) -> None:
        self._cache = open_user_cache()

    def fetch_ref(self, url: str, ref: str, timeout: float | None = None) -> str:
        """Fetch the branch, tag or commit `ref` from `url`, and return its current commit SHA."""
        if not (url + ref).isprintable():
            raise BuildError(f"{url + ref!a} contains a control character")
        if is_commit_sha(ref):
            ref = ref.lower()
            if get_cache_entry(self._cache, Pin(url, commit=ref)).touch_digest(ref):
                return ref
        return FetchOperation(self._cache, UserAccess(), url, timeout=timeout).fetch_commit(ref or "HEAD")

    def download(self, url: str, chart_version: str | None = None) -> bytes:
        """Return the current content at `url`, or the archive of the chart at `url` and `chart_version`."""
        return FetchOperation(self._cache, UserAccess(), url).download(chart_version)

    def fetch_to_cache(self, pin: Pin, force_refetch: bool = False) -> str:
        entry = get_cache_entry(self._cache, pin)
        if force_refetch or not entry.touch_digest(pin.digest):
            fetch_pinned(self._cache, UserAccess(), pin, force_refetch)
        return get_cached_path(entry, pin)


class WorkTreeContentProvider(LocalContentProvider):
    """Also provides the commit of `snapshot`, which no server has."""

    def __init__(self, snapshot: WorkTreeSnapshot) -> None:
        super().__init__()
        self._snapshot = snapshot

    def fetch_to_cache(self, pin: Pin, force_refetch: bool = False) -> str:
        if pin.commit == self._snapshot.commit:
            return self._snapshot.git_dir
        return super().fetch_to_cache(pin, force_refetch)


class ReachableContentProvider(LocalContentProvider):
    """Provides only commits that are on a branch or a tag. It asks the server even for a cached one."""

    def __init__(self) -> None:
        super().__init__()
        self._reachable_commits: set[tuple[str, str]] = set()

    def fetch_to_cache(self, pin: Pin, force_refetch: bool = False) -> str:
        path = super().fetch_to_cache(pin, force_refetch)
        if pin.commit and (pin.url, pin.commit) not in self._reachable_commits:
            FetchOperation(self._cache, UserAccess(), pin.url).verify_reachable(pin.commit)
            self._reachable_commits.add((pin.url, pin.commit))
        return path
