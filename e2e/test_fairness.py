"""One tenant cannot delay another, and a commit that builds share is fetched once."""

import os

from devcluster.manifests import make_config_map
from devcluster.polling import wait_until


def test_hung_repositories_of_one_tenant_do_not_block_another(new_tenant, new_git_server):
    blocked_tenant, other_tenant = new_tenant(), new_tenant()
    hung_server, healthy_server = new_git_server(), new_git_server()
    hung_server.block_requests()
    blocked_builds = []
    for index in range(20):
        repository = hung_server.create_repository(f"repo-{index}")
        repository.commit({"a.yaml": make_config_map(f"a-{index}")})
        blocked_builds.append(blocked_tenant.deploy(repository, f"app-{index}"))
    wait_until(lambda: hung_server.requests)

    repository = healthy_server.create_repository()
    repository.commit({"a.yaml": make_config_map("a")})
    other_tenant.deploy(repository).wait_until_ready()
    assert {build.reason for build in blocked_builds} <= {None, "Progressing"}


def test_small_build_does_not_queue_behind_a_large_one(new_tenant, git_server):
    busy_tenant, other_tenant = new_tenant(), new_tenant()
    large_repository, small_repository = (
        git_server.create_repository("large"),
        git_server.create_repository("small"),
    )
    large_repository.commit({"all.yaml": [make_config_map(f"c-{index}") for index in range(1500)]})
    small_repository.commit({"a.yaml": make_config_map("a")})
    other_tenant.deploy(small_repository).wait_until_ready()

    build = busy_tenant.deploy(large_repository)
    wait_until(lambda: busy_tenant.list_names("ConfigMap"), "the large build to start writing")
    other_tenant.delete("ConfigMap", "a")
    recreated = other_tenant.wait_until_exists("ConfigMap", "a")
    build.wait_until_ready()
    last_resource_version = max(
        int(item["metadata"]["resourceVersion"]) for item in busy_tenant.list("ConfigMap")
    )
    assert int(recreated["metadata"]["resourceVersion"]) < last_resource_version


def test_builds_that_share_a_commit_fetch_it_once(tenant, repo, git_server):
    repo.commit({f"app-{index}/a.yaml": make_config_map(f"a-{index}") for index in range(10)})
    for build in [tenant.deploy(repo, f"app-{index}", f"app-{index}") for index in range(10)]:
        build.wait_until_ready()
    assert git_server.fetch_count == 1


def test_disk_cache_stays_within_its_size_limit(unserved_tenant, repo, new_operator):
    operator = new_operator(unserved_tenant.name, "--cache-size=2Mi")
    repo.commit({"a.yaml": make_config_map("a")})
    build = unserved_tenant.deploy(repo).wait_until_ready()
    for _ in range(8):
        build.push({"padding.bin": os.urandom(700_000)}).wait_until_ready()

    def get_cache_size():
        return sum(file.stat().st_size for file in operator.cache_dir.rglob("*") if file.is_file())

    wait_until(lambda: get_cache_size() <= 2 << 20, "the cache to shrink")
