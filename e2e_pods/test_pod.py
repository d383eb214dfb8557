"""The tools, security context and permissions that the image and its Deployment give the operator."""

import json

from devcluster.manifests import make_config_map, make_namespace
from devcluster.ssh_server import SshGitServer

# Sends a SelfSubjectAccessReview with the pod's own token.
ACCESS_REVIEW_SCRIPT = """
import json, os, ssl, sys, urllib.request as http
mount = "/var/run/secrets/kubernetes.io/serviceaccount"
server = "https://{KUBERNETES_SERVICE_HOST}:{KUBERNETES_SERVICE_PORT}".format(**os.environ)
request = http.Request(
    f"{server}/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
    json.dumps({"spec": {"resourceAttributes": json.loads(sys.argv[1])}}).encode(),
    {"Authorization": "Bearer " + open(f"{mount}/token").read(), "Content-Type": "application/json"},
)
response = http.urlopen(request, context=ssl.create_default_context(cafile=f"{mount}/ca.crt"))
print(json.load(response)["status"]["allowed"])
"""


def test_operator_runs_under_tini_as_non_root_with_read_only_filesystem(operator):
    pod = operator.find_leader()

    lines = operator.exec_in_pod(pod, "cat", "/proc/1/status").stdout.splitlines()
    init_status = {name: values for name, *values in map(str.split, lines)}
    assert init_status["Name:"] == ["tini"]
    assert set(init_status["Uid:"]) == {"65532"}
    assert int(init_status["CapBnd:"][0], 16) == 0
    assert "Read-only file system" in operator.exec_in_pod(pod, "touch", "/var/tmp/file").stderr


def test_pod_writes_only_with_tenant_permissions(operator, tenant, repo):
    def review_pod_access(verb):
        attributes = json.dumps({"namespace": tenant.name, "resource": "configmaps", "verb": verb})
        return operator.exec_in_pod(
            operator.find_leader(), "python3", "-c", ACCESS_REVIEW_SCRIPT, attributes
        ).stdout.strip()

    repo.commit({"settings.yaml": make_config_map("settings")})
    build = tenant.deploy(repo).wait_until_ready()

    assert tenant.list_names("ConfigMap") == {"settings"}
    assert (review_pod_access("watch"), review_pod_access("patch")) == ("True", "False")
    build.push({"more.yaml": make_namespace(f"{tenant.name}-more")}).wait_for_reason(
        "ApplyFailed", "deployer"
    )


def test_image_fetches_over_ssh(provider, tenant, tmp_path):
    with SshGitServer(tmp_path, address=provider.get_host_address()) as server:
        repo = server.create_repository()
        repo.commit({"settings.yaml": make_config_map("settings")})

        tenant.deploy(
            repo, source={"secretRef": tenant.apply_secret("git", server.secret_data)}
        ).wait_until_ready()

    assert tenant.list_names("ConfigMap") == {"settings"}


def test_image_renders_a_helm_chart(tenant, repo):
    repo.commit(
        {
            "kustomization.yaml": {"helmCharts": [{"name": "hello", "releaseName": "first"}]},
            "charts/hello/Chart.yaml": {"apiVersion": "v2", "name": "hello", "version": "1.0.0"},
            "charts/hello/values.yaml": {"greeting": "hi"},
            "charts/hello/templates/map.yaml": make_config_map(
                "{{ .Release.Name }}", text="{{ .Values.greeting }}"
            ),
        }
    )

    tenant.deploy(repo).wait_until_ready()

    assert tenant.get("ConfigMap", "first")["data"] == {"text": "hi"}
