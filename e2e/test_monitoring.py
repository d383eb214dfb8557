"""The dashboard and the alerts, on a real Prometheus that scrapes the operator."""

import json
import re
from contextlib import suppress

import pytest
import urllib3
import yaml

from devcluster import ROOT
from devcluster.manifests import make_config_map
from devcluster.polling import wait_until
from devcluster.process import LOOPBACK, Process, find_free_port

COMPONENTS = ROOT / "deploy/components"
DASHBOARD = json.loads((COMPONENTS / "dashboard/kustodian.json").read_text())
RULE_FILE = yaml.safe_load((COMPONENTS / "alerts/rules.yaml").read_text())["spec"]

PLUGIN_SCRIPT = """#!/bin/sh
echo '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "generated"}}'
"""


@pytest.fixture
def query_prometheus(operator, tmp_path):
    """Return a function that maps a PromQL expression to the label sets of its non-NaN series."""
    scrape_config = {"job_name": "kustodian", "static_configs": [{"targets": [operator.listen_address]}]}
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": [scrape_config],
    }
    (tmp_path / "prometheus.yaml").write_text(json.dumps(settings))
    (tmp_path / "rules.yaml").write_text(json.dumps(RULE_FILE))
    address = f"{LOOPBACK}:{find_free_port()}"
    flags = [f"--config.file={tmp_path}/prometheus.yaml", f"--storage.tsdb.path={tmp_path}/data"]
    prometheus = Process(
        ["prometheus", *flags, f"--web.listen-address={address}"], tmp_path / "prometheus.log"
    )

    def run_query(expression):
        prometheus.check_running()
        with suppress(urllib3.exceptions.HTTPError):
            response = urllib3.request("GET", f"http://{address}/api/v1/query", fields={"query": expression})
            assert response.status == 200, response.data
            return [
                series["metric"]
                for series in response.json()["data"]["result"]
                if series["value"][1] != "NaN"
            ]
        return []

    yield run_query
    prometheus.kill()


def test_every_panel_has_data_and_a_failing_build_triggers_its_alert(
    query_prometheus, operator, tenant, repo
):
    plugin = operator.plugin_home / "monitoring.example.com/v1/constant/Constant"
    plugin.parent.mkdir(parents=True)
    plugin.write_text(PLUGIN_SCRIPT)
    plugin.chmod(0o755)
    repo.commit(
        {
            "kustomization.yaml": {"resources": ["settings.yaml"], "generators": ["constant.yaml"]},
            "constant.yaml": {
                "apiVersion": "monitoring.example.com/v1",
                "kind": "Constant",
                "metadata": {"name": "a"},
            },
            "settings.yaml": make_config_map("settings", colour="red"),
            "tracked/tracked.yaml": make_config_map("tracked"),
        }
    )
    build = tenant.deploy(repo).wait_until_ready()
    tenant.apply(tenant.make_tracked_manifest(repo, "tracked", "tracked"))
    tenant.get_build("tracked").wait_until_ready().wait_for_tracking("Current")
    tenant.delete("ConfigMap", "settings")
    tenant.wait_until_exists("ConfigMap", "settings")
    tenant.deploy(repo, "failing", "nonexistent").wait_for_reason("BuildFailed")
    # A rate needs one sample before the reconcile and one after it.
    wait_until(
        lambda: query_prometheus(f'kustodian_build_ready{{build_namespace="{tenant.name}", build="failing"}}')
    )
    build.push({"settings.yaml": make_config_map("settings", colour="blue")}).wait_until_ready()

    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            expression = target["expr"].replace("$namespace", tenant.name).replace("$__rate_interval", "5m")
            wait_until(lambda: query_prometheus(expression), f"data for {panel['title']}")  # noqa: B023 - called at once

    def list_alerts():
        return {
            (series["alertname"], series["build"])
            for series in query_prometheus(f'ALERTS{{build_namespace="{tenant.name}"}}')
        }

    wait_until(lambda: list_alerts() == {("KustomizeBuildNotReady", "failing")}, "one alert")
    scraped_names = {series["__name__"] for series in query_prometheus('{__name__=~"kustodian_.+"}')}
    assert set(re.findall(r"kustodian_\w+", json.dumps([RULE_FILE, DASHBOARD]))) <= scraped_names
    documented_names = set(
        re.findall(r"^\| `(kustodian_\w+)", (ROOT / "docs/operations.md").read_text(), re.MULTILINE)
    )
    assert documented_names == {re.sub("_(bucket|sum|count)$", "", name) for name in scraped_names}
