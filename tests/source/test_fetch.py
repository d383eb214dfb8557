"""Fetches from current and legacy git servers, into a cache that is small, full or corrupt."""

import hashlib
import random
import shutil
import subprocess
import sys
import textwrap
from contextlib import ExitStack
from pathlib import Path

import pytest

from kustodian.errors import FetchError
from kustodian.source.access.tenant import TenantAccess
from kustodian.source.cache import DiskCache, measure_disk_usage
from kustodian.source.fetch import get_cache_entry
from kustodian.source.git.object_reader import get_object_reader
from kustodian.source.pin import Pin
from kustodian.source.remotes.local_provider import LocalContentProvider


def make_random_bytes(size, seed=0):
    return random.Random(seed).randbytes(size)


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
@pytest.mark.parametrize("is_legacy_server", [False, True])
def test_commit_behind_branch_tip_is_fetched(git_server, open_tree, is_legacy_server, object_format):
    git_server.protocol_v0 = is_legacy_server
    repo = git_server.create_repository(object_format=object_format)
    pinned = repo.commit({"a": "pinned"})
    repo.commit({"a": "later"})

    assert open_tree(repo, pinned).read("/a") == b"pinned"
    assert LocalContentProvider().fetch_ref(repo.url, "main") == repo.head


def test_dumb_http_server_is_supported(git_server, repo, open_tree):
    pinned = repo.commit({"a": "pinned"})
    repo.commit({"a": "later"})
    repo.run_git("update-server-info")
    for file in filter(Path.is_file, (repo.path / ".git").rglob("*")):
        git_server.publish(f"dumb/{file.relative_to(repo.path / '.git')}", file.read_bytes())
    repo.url = f"{git_server.url}/dumb"

    assert open_tree(repo, pinned).read("/a") == b"pinned"


def test_fetch_skips_history_and_cached_objects(repo, cache, create_tenant_fetch):
    repo.commit({"deleted": make_random_bytes(500_000)})
    repo.commit({"deleted": None, "kept": make_random_bytes(300_000, seed=1)})
    create_tenant_fetch(repo.url).fetch_commit(repo.head)
    create_tenant_fetch(repo.url).fetch_commit(repo.commit({"new": "small"}))

    assert 300_000 < measure_disk_usage(get_cache_entry(cache, Pin(repo.url)).directory) < 450_000


@pytest.mark.parametrize("is_legacy_server", [False, True])
def test_unknown_commit_error_is_transient(git_server, repo, create_tenant_fetch, is_legacy_server):
    git_server.protocol_v0 = is_legacy_server
    repo.commit()

    with pytest.raises(FetchError, match=f"no commit {'1' * 40}; is it pushed") as raised:
        create_tenant_fetch(repo.url).fetch_commit("1" * 40)
    assert not raised.value.permanent


def test_tag_object_sha_error_names_its_commit(repo, create_tenant_fetch):
    repo.commit()
    repo.run_git("tag", "-m", "One", "v1")

    with pytest.raises(FetchError, match=f"its commit is {repo.head}"):
        create_tenant_fetch(repo.url).fetch_commit(repo.run_git("rev-parse", "v1"))


def test_missing_repository_and_unreachable_host_have_distinct_errors(git_server, create_tenant_fetch):
    with pytest.raises(FetchError, match="not found"):
        create_tenant_fetch(f"{git_server.url}/missing.git").fetch_commit("1" * 40)
    git_server.stop()
    with pytest.raises(FetchError, match=r"(?i)connect"):
        create_tenant_fetch(f"{git_server.url}/missing.git").fetch_commit("1" * 40)


def test_server_error_page_is_omitted_from_error(git_server, repo, create_tenant_fetch):
    git_server.fail_requests(500, "a page that only the operator can reach")

    with pytest.raises(FetchError, match="500") as raised:
        create_tenant_fetch(repo.url).fetch_commit("1" * 40)
    assert "page" not in str(raised.value)


def test_unresponsive_server_times_out_and_leaves_no_files(
    git_server, repo, create_tenant_fetch, tmp_path, monkeypatch
):
    repo.commit()
    git_server.block_requests()

    with pytest.raises(FetchError, match=r"timed out after 0\.3 s"):
        create_tenant_fetch(repo.url, timeout=0.3).fetch_commit(repo.head)
    with pytest.raises(FetchError, match=r"timed out after 0\.3 s"):
        create_tenant_fetch(git_server.publish("a.yaml", "a"), timeout=0.3).download()
    monkeypatch.setattr(TenantAccess, "first_byte_timeout", 0.2)
    with pytest.raises(FetchError, match="sent no data"):
        create_tenant_fetch(repo.url).fetch_commit(repo.head)
    assert not list(tmp_path.glob("operator/*/*"))


def test_digest_mismatch_error_omits_actual_digest(git_server, create_tenant_fetch):
    url = git_server.publish("a.yaml", "changed")

    with pytest.raises(FetchError, match="does not match the pinned sha256") as raised:
        create_tenant_fetch(url).fetch_file(Pin(url, sha256="0" * 64))
    assert hashlib.sha256(b"changed").hexdigest() not in str(raised.value)


def test_cache_evicts_least_recently_used_entry_at_size_limit(git_server, create_tenant_fetch, tmp_path):
    cache = DiskCache(str(tmp_path / "small"), 1_000_000)
    repos = [git_server.create_repository(f"repo-{index}") for index in range(5)]
    for repo in repos:
        create_tenant_fetch(repo.url, cache=cache).fetch_commit(
            repo.commit({"a": make_random_bytes(250_000)})
        )
        assert get_cache_entry(cache, Pin(repos[0].url)).touch_digest(repos[0].head)
        assert measure_disk_usage(str(tmp_path / "small")) < 1_020_000

    assert not get_cache_entry(cache, Pin(repos[1].url)).touch_digest(repos[1].head)


def test_growing_repository_stays_within_size_limit(repo, create_tenant_fetch, tmp_path):
    cache = DiskCache(str(tmp_path / "small"), 1_000_000)
    for seed in range(6):
        create_tenant_fetch(repo.url, cache=cache).fetch_commit(
            repo.commit({"a": make_random_bytes(250_000, seed)})
        )
        assert measure_disk_usage(str(tmp_path / "small")) < 1_020_000


def test_cache_with_room_keeps_every_commit_when_packs_are_merged(
    repo, create_tenant_fetch, tmp_path, monkeypatch
):
    monkeypatch.setattr("kustodian.source.fetch._MAX_PACKS", 3)
    cache = DiskCache(str(tmp_path / "small"), 1_000_000)
    contents = [make_random_bytes(100_000, seed) for seed in range(7)]
    commits = [
        create_tenant_fetch(repo.url, cache=cache).fetch_commit(repo.commit({"a": content}))
        for content in contents
    ]

    entry = get_cache_entry(cache, Pin(repo.url))
    assert len(list(Path(entry.directory).rglob("*.pack"))) <= 3
    for commit, content in zip(commits, contents, strict=True):
        assert entry.touch_digest(commit)
        assert subprocess.check_output(["git", "-C", entry.directory, "show", f"{commit}:a"]) == content


def test_only_commits_of_branches_and_tags_are_reachable(repo, create_tenant_fetch, monkeypatch):
    monkeypatch.setattr("kustodian.source.fetch._RECENT_HISTORY_DEPTH", 2)
    commits = [repo.commit({"a": str(index)}) for index in range(6)]
    repo.run_git("tag", "--annotate", "--message=Release", "v1", commits[4])
    repo.run_git("update-ref", "refs/pull/1/head", commits[5])
    repo.run_git("reset", "--hard", commits[2])

    for commit in commits[:5]:
        create_tenant_fetch(repo.url).verify_reachable(commit)
    with pytest.raises(FetchError, match="no branch or tag contains") as raised:
        create_tenant_fetch(repo.url).verify_reachable(commits[5])
    assert not raised.value.permanent


def test_oversized_commit_is_rejected(repo, create_tenant_fetch, tmp_path):
    repo.commit({"a": make_random_bytes(300_000)})

    with pytest.raises(FetchError, match="larger than the limit") as raised:
        create_tenant_fetch(repo.url, cache=DiskCache(str(tmp_path / "small"), 200_000)).fetch_commit(
            repo.head
        )
    assert raised.value.permanent


def test_largest_fetch_aborts_when_concurrent_fetches_exceed_cache_size(repo, create_tenant_fetch, tmp_path):
    cache = DiskCache(str(tmp_path / "small"), 1_000_000)
    repo.commit({"a": make_random_bytes(300_000)})

    with ExitStack() as other_fetches:
        assert all(
            cache.try_reserve_space(other_fetches.enter_context(cache.create_temporary_directory()), 200_000)
            for _ in range(4)
        )
        with pytest.raises(FetchError, match="concurrent fetches exceed the cache size") as raised:
            create_tenant_fetch(repo.url, cache=cache).fetch_commit(repo.head)
    assert not raised.value.permanent
    assert create_tenant_fetch(repo.url, cache=cache).fetch_commit(repo.head) == repo.head


def overwrite_file(file, content):
    file.chmod(0o600)
    file.write_bytes(content)


def flip_byte(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 0xFF
    overwrite_file(file, content)


CORRUPTIONS = {
    "flipped": lambda entry: [flip_byte(file) for file in entry.rglob("*.pack")],
    "truncated": lambda entry: [overwrite_file(file, b"") for file in entry.rglob("*") if file.is_file()],
    "garbage": lambda entry: [
        overwrite_file(file, make_random_bytes(99)) for file in entry.rglob("*") if file.is_file()
    ],
    "no index": lambda entry: [file.unlink() for file in entry.rglob("*.idx")],
    "no head": lambda entry: (entry / "HEAD").unlink(),
    "stray marker": lambda entry: (entry / "held" / "junk").touch(),
    "no cache": lambda entry: shutil.rmtree(entry.parent.parent),
    "a file": lambda entry: (shutil.rmtree(entry), entry.touch()),
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
@pytest.mark.parametrize("has_new_commit", [False, True])
def test_corrupt_cache_entry_is_refetched(repo, open_tree, corruption, has_new_commit):
    repo.commit({"a": make_random_bytes(50_000)})
    entry = LocalContentProvider().fetch_to_cache(Pin(repo.url, commit=repo.head))
    CORRUPTIONS[corruption](Path(entry))
    get_object_reader.cache_clear()
    if has_new_commit:
        repo.commit({"b": "new"})

    assert open_tree(repo).read("/a") == make_random_bytes(50_000)


def test_entry_evicted_during_render_is_refetched(repo, open_tree):
    repo.commit({"a": "one", "b": "two"})
    tree = open_tree(repo)
    entry = LocalContentProvider().fetch_to_cache(Pin(repo.url, commit=repo.head))
    shutil.rmtree(entry)
    get_object_reader(entry).close()

    assert tree.read("/b") == b"two"


def test_full_disk_is_reported_and_next_fetch_succeeds(git_server, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    tmpfs_prefix = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=1m none "$0" && exec "$@"', disk]
    if subprocess.run([*tmpfs_prefix, "true"], capture_output=True).returncode:
        pytest.skip("cannot mount a small file system")
    first, second = git_server.create_repository("first"), git_server.create_repository("second")
    pins = [(repo.url, repo.commit({"a": make_random_bytes(600_000)})) for repo in (first, second)]
    script = f"""
        from kustodian.errors import FetchError
        from kustodian.source.access.user import UserAccess
        from kustodian.source.cache import DiskCache
        from kustodian.source.fetch import FetchOperation

        cache = DiskCache({str(disk)!r})
        for url, commit in {[*pins, pins[1]]}:
            try:
                print(FetchOperation(cache, UserAccess(), url).fetch_commit(commit))
            except FetchError as error:
                print(error)
    """

    output = subprocess.check_output(
        [*tmpfs_prefix, sys.executable, "-c", textwrap.dedent(script)], text=True
    )

    before, failure, after = output.splitlines()
    assert (before, after) == (first.head, second.head)
    assert "no space left" in failure
