"""Health checks and rollback of a Deployment whose pods run on a real kubelet."""

from devcluster.image import OPERATOR_IMAGE
from devcluster.manifests import get_main_container, make_deployment
from devcluster.polling import wait_until

SERVER_COMMAND = ["python3", "-m", "http.server", "8000"]
CRASHING_COMMAND = ["python3", "-c", "raise SystemExit(1)"]


def make_web_files(command):
    probe = {"httpGet": {"port": 8000}, "periodSeconds": 1}
    manifest = make_deployment("web", OPERATOR_IMAGE, {"command": command, "readinessProbe": probe})
    manifest["spec"]["progressDeadlineSeconds"] = 45
    manifest["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 1
    return {"web.yaml": manifest}


def test_deployment_becomes_ready_fails_and_is_rolled_back(tenant, repo):
    healthy_commit = repo.commit(make_web_files(SERVER_COMMAND))
    build = tenant.deploy(repo, rollback=True).wait_until_ready()
    assert tenant.get("Deployment", "web")["status"]["availableReplicas"] == 1
    healthy_pods = tenant.list_names("Pod")

    message = build.push(make_web_files(CRASHING_COMMAND)).wait_for_reason("RolledBack", timeout=120)

    assert "web" in message
    assert (build.status["attemptedCommit"], build.status["healthyCommit"]) == (repo.head, healthy_commit)
    assert get_main_container(tenant.get("Deployment", "web"))["command"] == SERVER_COMMAND
    wait_until(lambda: tenant.list_names("Pod") == healthy_pods, "only the original pod to remain")
