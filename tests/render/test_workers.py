"""A render that hangs, exhausts memory or crashes affects no other, and neither does a slow server."""

import hashlib
import os
from pathlib import Path

import pytest

from devcluster.manifests import make_config_map
from devcluster.polling import wait_until
from kustodian.errors import BuildError
from kustodian.render.service import fetcher, worker_pool


@pytest.fixture
def valid_repo(new_git_server):
    repo = new_git_server().create_repository()
    repo.commit({"a.yaml": make_config_map("a")})
    return repo


def make_blocking_script(directory):
    """Return a script that links `<pid>.pid` in `directory` to a temporary file, and then blocks."""
    return (
        "import os, tempfile, time\n"
        f"os.symlink(tempfile.mkstemp()[1], f'{directory}/{{os.getpid()}}.pid')\n"
        "time.sleep(100)"
    )


def is_cleaned_up(pid_marker):
    return not Path(f"/proc/{pid_marker.stem}").exists() and not os.path.exists(pid_marker)


def test_render_is_killed_at_timeout(start_service, repo, make_script_build):
    repo.commit(make_script_build("while True: pass"))

    with pytest.raises(BuildError, match=r"timed out after 0\.5 s.*--render-timeout"):
        start_service(timeout=0.5).render(repo)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("buffer = [bytes([1]) * 999 * n for n in range(999)]", "more than 128 MiB of memory"),
        (
            "import os, sys; buffer = 'import time; buffer = bytes([1]) * 90_000_000; time.sleep(30)'\n"
            "os.system(f'for n in 1 2 3; do {sys.executable} -c \"{buffer}\" & done; wait')",
            "its subprocesses exceeded --render-memory",
        ),
        ("import os; os.abort()", r"crashed twice \(Aborted\)"),
    ],
)
def test_worker_crash_fails_only_its_render(
    start_service, repo, valid_repo, make_script_build, script, message
):
    service = start_service(memory_limit=128 << 20)
    repo.commit(make_script_build(script))

    with pytest.raises(BuildError, match=message):
        service.render(repo)
    assert service.render_names(valid_repo) == ["a"]


def test_render_is_evicted_and_retried_when_workers_exceed_memory_limit(
    start_service, repo, make_script_build, tmp_path
):
    service = start_service(memory_limit=256 << 20)
    # Each holds its memory until the first one is evicted and restarted.
    repo.commit(
        make_script_build(
            "import glob, os, time\n"
            f"os.mkdir(f'{tmp_path}/{{os.getpid()}}.pid')\n"
            "buffer = b'1' * (190 << 20)\n"
            f"while len(glob.glob('{tmp_path}/*.pid')) < 3: time.sleep(0.01)"
        )
    )

    renders = [service.start_render(repo, namespace) for namespace in ("team-a", "team-b")]

    assert [render.result(30).objects for render in renders] == [[], []]


def test_oversized_result_is_rejected(start_service, repo):
    copies = [make_config_map(f"c{index}") for index in range(20)]
    patch = {"target": {"kind": "ConfigMap"}, "path": "large.yaml"}
    repo.commit(
        {
            "kustomization.yaml": {"resources": ["all.yaml"], "patches": [patch]},
            "all.yaml": copies,
            "large.yaml": make_config_map("any", text="x" * 1_000_000),
        }
    )

    with pytest.raises(BuildError, match="more than 128 MiB of memory"):
        start_service(memory_limit=128 << 20).render(repo)


@pytest.mark.parametrize(("megabytes", "worker_count"), [(0, 1), (70, 2)])
def test_worker_is_recycled_by_its_own_memory_usage(
    start_service, repo, make_script_build, tmp_path, megabytes, worker_count
):
    _parent_allocation = b"1" * (70 << 20)
    service = start_service(memory_limit=128 << 20)
    pid_marker = f"os.makedirs(f'{tmp_path}/{{os.getpid()}}.pid', exist_ok=True)"
    repo.commit(make_script_build(f"import os; os.buffer = b'1' * ({megabytes} << 20); {pid_marker}"))

    service.render(repo)
    service.render(repo)

    assert len(list(tmp_path.glob("*.pid"))) == worker_count


def test_downloads_of_one_namespace_share_concurrency_limit(service, git_server, valid_repo):
    renders = []
    git_server.block_requests()
    for index in range(fetcher.MAX_FETCHES_PER_URL + 1):
        url = git_server.publish(f"{index}.yaml", "")
        pins = [{"url": url, "sha256": hashlib.sha256().hexdigest()}]
        renders.append(service.start_render(valid_repo, source={"pins": pins}, overlay={"resources": [url]}))
    wait_until(lambda: len(git_server.requests) == fetcher.MAX_FETCHES_PER_URL, "the downloads to hang")
    assert service.render_names(valid_repo) == ["a"]

    assert len(git_server.requests) == fetcher.MAX_FETCHES_PER_URL
    git_server.recover()
    assert all(render.result().objects for render in renders)


def test_render_is_retried_after_one_worker_crash(service, repo, make_script_build, tmp_path):
    repo.commit(
        make_script_build(f"import os\nif not os.path.exists(m := '{tmp_path}/m'): os.mkdir(m); os._exit(9)")
    )

    assert service.render(repo).objects == []


def test_blocked_renders_do_not_delay_other_namespaces_and_can_be_cancelled(
    service, repo, valid_repo, make_script_build, tmp_path, monkeypatch
):
    monkeypatch.setattr(worker_pool, "MAX_WORKER_COUNT", 4)
    repo.commit(make_script_build(make_blocking_script(tmp_path)))
    renders = [service.start_render(repo, "busy-team") for _ in range(worker_pool.MAX_WORKER_COUNT + 2)]
    wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == 2, "two blocked workers")

    assert service.render_names(valid_repo) == ["a"]

    pid_markers = list(tmp_path.glob("*.pid"))
    assert len(pid_markers) == 2
    for render in reversed(renders):
        render.cancel()
    wait_until(lambda: all(map(is_cleaned_up, pid_markers)), "the workers and their files to be deleted")
    assert service.render_names(valid_repo, "busy-team") == ["a"]


def test_unresponsive_server_does_not_delay_other_builds(service, git_server, repo, valid_repo):
    commits = [
        repo.commit({"a.yaml": make_config_map(f"a{index}")})
        for index in range(fetcher.MAX_CONCURRENT_FETCHES + 2)
    ]
    git_server.block_requests()
    renders = [
        service.start_render(repo, f"team-{index}", source={"commit": commit})
        for index, commit in enumerate(commits)
    ]
    wait_until(lambda: len(git_server.requests) == len(commits), "every fetch to hang")

    assert service.render_names(valid_repo, "team-0") == ["a"]

    git_server.recover()
    assert [len(render.result().objects) for render in renders] == [1] * len(commits)


def test_render_waiting_for_slow_fetch_releases_its_worker(
    service, git_server, repo, valid_repo, monkeypatch
):
    monkeypatch.setattr(worker_pool, "MAX_WORKER_COUNT", 1)
    repo.commit({"kustomization.yaml": {"resources": ["b.yaml"]}, "b.yaml": make_config_map("b")})
    commit_without_base = valid_repo.head
    valid_repo.commit({"kustomization.yaml": {"resources": [f"{repo.url}?ref={repo.head}"]}})
    git_server.block_requests()
    deferred_render = service.start_render(valid_repo)
    wait_until(lambda: git_server.requests, "the fetch to hang")

    assert service.render_names(valid_repo, source={"commit": commit_without_base}) == ["a"]

    git_server.recover()
    assert deferred_render.result().objects == [make_config_map("b")]
    assert git_server.fetch_count == 1


def test_cancelling_render_stops_its_fetch(service, git_server, repo, tmp_path):
    repo.commit()
    git_server.block_requests()
    render = service.start_render(repo)
    wait_until(lambda: git_server.requests, "the fetch to hang")

    render.cancel()

    wait_until(lambda: not list(tmp_path.glob("operator/scratch/*")), "git to exit")


def test_changed_plugin_is_detected_and_reloaded(service, repo, make_script_build, tmp_path):
    repo.commit(make_script_build("pass"))
    result, before = service.render(repo), service.renderer.get_fingerprint("team-a")
    assert [plugin.name for plugin in result.plugins] == ["example.com/v1/Scripted"]
    assert not result.is_deterministic

    (source,) = tmp_path.glob("plugins/**/Scripted.py")
    source.write_text(source.read_text().replace("return []", "raise ValueError('the new version')"))

    wait_until(lambda: service.renderer.get_fingerprint("team-a") != before, "the change to be detected")
    with pytest.raises(BuildError, match="the new version"):
        service.render(repo)
