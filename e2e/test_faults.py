"""The operator tolerates a hung git server, a corrupt cache and a full disk."""

import random
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from devcluster.manifests import make_config_map
from devcluster.polling import wait_until


def test_hung_git_server_blocks_neither_other_builds_nor_a_new_spec(tenant, repo, git_server, new_git_server):
    repo.commit({"a.yaml": make_config_map("hung")})
    git_server.block_requests()
    blocked_build = tenant.deploy(repo, "blocked")
    wait_until(lambda: git_server.requests)
    healthy_repository = new_git_server().create_repository()
    healthy_repository.commit({"one/a.yaml": make_config_map("one"), "two/a.yaml": make_config_map("two")})

    tenant.deploy(healthy_repository, "other", path="one").wait_until_ready()
    blocked_build.update(
        source={"url": healthy_repository.url, "commit": healthy_repository.head, "path": "two"}
    ).wait_until_ready()

    assert tenant.list_names("ConfigMap") == {"one", "two"}


@pytest.mark.parametrize(
    "corrupt_data", [lambda data: b"", lambda data: data[:32] + data[:31:-1]], ids=["emptied", "garbled"]
)
def test_corrupt_cache_is_fetched_again(tenant, repo, operator, corrupt_data):
    repo.commit({"one/a.yaml": make_config_map("one"), "two/a.yaml": make_config_map("two")})
    first_build = tenant.deploy(repo, "one", path="one").wait_until_ready()

    operator.stop()
    for file in filter(Path.is_file, operator.cache_dir.rglob("*")):
        file.chmod(0o600)
        file.write_bytes(corrupt_data(file.read_bytes()))
    operator.start()

    tenant.deploy(repo, "two", path="two").wait_until_ready()
    first_build.reconcile().wait_until_ready()
    assert tenant.list_names("ConfigMap") == {"one", "two"}


def test_full_disk_fails_only_the_fetch_until_space_is_freed(tenant, repo, operator):
    mount_script = 'mount -t tmpfs -o size=2m tmpfs "$0" && exec "$@"'
    small_disk_command = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        mount_script,
        operator.cache_dir,
    ]
    if subprocess.run([*small_disk_command, "true"], capture_output=True).returncode:
        pytest.skip("a size-limited tmpfs needs a mount namespace, which this machine does not allow")
    operator.command = [*small_disk_command, *operator.command]
    operator.restart()
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()
    padding_file = Path(f"/proc/{operator.process.pid}/root{operator.cache_dir}/padding")
    with suppress(OSError):
        padding_file.write_bytes(bytes(2 << 20))

    random_bytes = random.Random(1).randbytes(500_000)
    build.push({"a.yaml": make_config_map("a", key="new"), "random.bin": random_bytes}).wait_for_reason(
        "FetchFailed", "space"
    )
    tenant.delete("ConfigMap", "a")
    wait_until(lambda: tenant.get_config_map_data("a") == {"key": "value"})

    padding_file.unlink()
    build.wait_until_ready()
    assert tenant.get_config_map_data("a") == {"key": "new"}
