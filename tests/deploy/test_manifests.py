import re
import subprocess
from importlib.metadata import version

import pytest
import yaml

from devcluster import ROOT
from kustodian.api.status import Reason
from kustodian.manager.settings import ManagerSettings


def run_build(executable, directory):
    """Return the output of `executable build directory`."""
    return subprocess.check_output([executable, "build", directory], text=True)


@pytest.fixture(scope="module")
def install_directory(tmp_path_factory):
    """A kustomization of deploy/ with all of its components."""
    directory = tmp_path_factory.mktemp("install")
    (directory / "deploy").symlink_to(ROOT / "deploy")
    components = [f"deploy/components/{path.name}" for path in sorted((ROOT / "deploy/components").iterdir())]
    (directory / "kustomization.yaml").write_text(
        yaml.dump({"resources": ["deploy"], "components": components})
    )
    return directory


@pytest.fixture(scope="module")
def objects(install_directory):
    """The last object of each kind, by kind, and each object by kind and name."""
    manifests = list(yaml.load_all(run_build("kustomize", install_directory), yaml.CSafeLoader))
    return {
        key: manifest
        for manifest in manifests
        for key in (manifest["kind"], (manifest["kind"], manifest["metadata"]["name"]))
    }


def test_installation_render_matches_kustomize(install_directory):
    assert run_build("kustodian", install_directory) == run_build("kustomize", install_directory)


def test_image_tag_matches_package_version(objects):
    [container] = objects["Deployment"]["spec"]["template"]["spec"]["containers"]

    assert container["image"] == f"kustodian:{version('kustodian')}"
    assert f"BASE={container['image']}\n" in (ROOT / "examples/image/Dockerfile").read_text()


def test_service_monitor_targets_operator_port(objects):
    monitor, service, pod = (
        objects["ServiceMonitor"],
        objects["Service", "kustodian"],
        objects["Deployment"]["spec"]["template"],
    )

    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    [endpoint], [port] = monitor["spec"]["endpoints"], service["spec"]["ports"]
    assert endpoint["port"] == port["name"]
    assert port["targetPort"] in {item["name"] for item in pod["spec"]["containers"][0]["ports"]}


def test_webhook_service_targets_the_webhook_listener(objects):
    service, pod = objects["Service", "kustodian-webhooks"], objects["Deployment"]["spec"]["template"]
    [port], [container] = service["spec"]["ports"], pod["spec"]["containers"]
    port_numbers = {item["name"]: item["containerPort"] for item in container["ports"]}

    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    assert {"name": "KUSTODIAN_WEBHOOK_LISTEN", "value": f":{port_numbers[port['targetPort']]}"} in container[
        "env"
    ]


def test_workflows_are_valid():
    subprocess.run(["actionlint", *ROOT.glob(".github/workflows/*")], check=True)


def read_first_column(page):
    """Return the identifiers in the first column of the tables of `page`."""
    return set(re.findall(r"^\| `(\w+)`", (ROOT / page).read_text(), re.MULTILINE))


def test_docs_list_every_setting_reason_and_alert(objects):
    alerts = {
        rule["alert"] for group in objects["PrometheusRule"]["spec"]["groups"] for rule in group["rules"]
    }

    assert read_first_column("docs/install.md") >= {
        f"KUSTODIAN_{name.upper()}" for name in ManagerSettings._fields
    }
    assert read_first_column("docs/operations.md") >= alerts
    assert read_first_column("docs/troubleshooting.md") >= {*Reason}
