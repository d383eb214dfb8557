"""Deploys two public repositories from the conformance corpus."""

import json
import tarfile
import time
from contextlib import contextmanager

import pytest

from devcluster.manifests import get_main_container, make_config_map, make_sops_generator
from devcluster.polling import assert_remains_true, wait_until

MOJALOOP_BASE = "github.com/partiallyordered/bases/mysql?ref=cc2d320bc69a6b42a8dd014f7c19d5f8c0c07584"


def commit_archive(archive, repo):
    with tarfile.open(archive) as files:
        files.extractall(repo.path, filter="data")
    return repo.commit()


@pytest.fixture
def measure_step(record_property):
    """Return a context manager that reports a step's duration (shown with -rP). No test asserts on it."""

    @contextmanager
    def measure_duration(name):
        start = time.monotonic()
        yield
        record_property(name, seconds := round(time.monotonic() - start, 2))
        print(f"{name}: {seconds} s")

    return measure_duration


def commit_mojaloop(corpus, repo, bases, key):
    commit_archive(corpus / "mojaloop-bases.tar.xz", bases)
    commit_archive(corpus / "mojaloop.tar.xz", repo)
    for file in repo.path.glob("base/**/kustomization.yaml"):
        file.write_text(file.read_text().replace(MOJALOOP_BASE, f"{bases.url}//mysql?ref={bases.head}"))
    repo.commit(
        {
            "live/kustomization.yaml": {"resources": ["../base/mojaloop"], "generators": ["secret.yaml"]},
            "live/secret.yaml": make_sops_generator("operator-login", envs=["login.env"]),
            "live/login.env": key.encrypt("PASSWORD=hunter2\n", "dotenv"),
        }
    )


def test_mojaloop_is_installed_upgraded_and_deleted_and_a_restart_rewrites_nothing(
    corpus, tenant, repo, git_server, age_key, operator, measure_step
):
    commit_mojaloop(corpus, repo, git_server.create_repository("bases"), age_key)
    build = tenant.get_build("app", repo)

    with measure_step("install"):
        tenant.run_kubectl(
            "apply", "-f", "-", input=json.dumps(tenant.make_build_manifest(repo, path="live", wait=False))
        )
        build.wait_until_ready()
    assert build.status["objects"] == 51
    objects = [entry.split("/") for entry in build.get_inventory_entries()]
    assert len(objects) == 51 and all(tenant.find(kind, name) for kind, name in objects)
    assert "POD_NAME" in wait_until(lambda: build.list_events("DuplicateEntry"))[0]["message"]

    deployment_name = min(name for kind, name in objects if kind == "Deployment")
    image = get_main_container(tenant.get("Deployment", deployment_name))["image"].rpartition(":")[0]
    (secret_name,) = (name for name in tenant.list_names("Secret") if name.startswith("operator-login"))
    overlay = {"resources": ["../base/mojaloop"], "images": [{"name": image, "newTag": "next"}]}
    commit = repo.commit({"live/kustomization.yaml": overlay})
    with measure_step("new commit"):
        build.pin(commit).wait_until_ready()
    with measure_step("prune"):
        tenant.wait_until_deleted("Secret", secret_name)
    assert get_main_container(tenant.get("Deployment", deployment_name))["image"] == f"{image}:next"

    operator.wait_until_idle(tenant.name)
    audit = operator.start_audit(tenant.name)
    with measure_step("restart"):
        operator.restart()
    build.reconcile()
    operator.wait_until_idle(tenant.name, idle_seconds=3)
    assert build.reason == "Succeeded"
    assert not audit.get_managed_writes()

    with measure_step("delete"):
        tenant.run_kubectl("delete", "kb/app", "--timeout=90s")
    wait_until(
        lambda: {kind for kind, name in objects if tenant.find(kind, name)} <= {"PersistentVolumeClaim"}
    )
    assert not build.list_inventories()


@pytest.mark.own_cluster
def test_kube_prometheus_installs_without_failures_and_is_not_rewritten(
    corpus, admin_tenant, new_tenant, repo, git_server, operator, measure_step
):
    commit_archive(corpus / "kube-prometheus.tar.xz", repo)

    with measure_step("install"):
        build = admin_tenant.deploy(repo, wait=False)
        wait_until(lambda: build.reason not in (None, "Progressing"), timeout=200)
    assert build.reason == "Succeeded", build.get_condition("Ready")
    assert not [event for event in build.list_events() if event["reason"].endswith("Failed")]
    assert admin_tenant.find("Prometheus", "k8s", "monitoring")
    (available_condition,) = wait_until(
        lambda: admin_tenant.get("APIService", "v1beta1.metrics.k8s.io").get("status", {}).get("conditions")
    )
    assert available_condition["status"] == "False"

    operator.wait_until_idle(idle_seconds=2)
    audit = operator.start_audit()
    assert_remains_true(lambda: not audit.get_writes(), "no writes", duration_seconds=5)

    other_repository = git_server.create_repository("other")
    other_repository.commit({"a.yaml": make_config_map("a"), "b.yaml": make_config_map("b")})
    other_tenant = new_tenant()
    other_tenant.deploy(other_repository).wait_until_ready().push({"b.yaml": None}).wait_until_ready()
    other_tenant.wait_until_deleted("ConfigMap", "b")
    assert {request.namespace for request in audit.get_writes()} == {other_tenant.name}
