"""`kustodian diff` against the cluster, with only a tenant's permissions."""

import json
from base64 import b64encode

import pytest

from devcluster.cli_runner import CliRunner
from devcluster.manifests import (
    make_config_map,
    make_deployment,
    make_pvc,
    make_secret,
    make_service,
    make_sops_generator,
)


@pytest.fixture
def cli(tenant, tmp_path):
    return CliRunner(tmp_path / "home", tenant.write_deployer_kubeconfig(tmp_path))


def parse_differences(result):
    """Map `action Kind/name` of each object in `result` to the old and new value of each field."""
    (report,) = result.parse_json()["items"]
    return {
        f"{entry['action']} {entry['kind']}/{entry['name']}": {
            field["path"]: (field.get("before"), field.get("after")) for field in entry["fields"]
        }
        for entry in report["objects"]
    }


def test_diff_predicts_the_operators_changes_and_writes_nothing(cli, tenant, repo):
    files = {
        "web.yaml": make_deployment("web"),
        "svc.yaml": make_service("web"),
        "data.yaml": make_pvc("data"),
    }
    repo.commit(files | {"old.yaml": make_config_map("old")})
    build = tenant.deploy(repo, wait=False).wait_until_ready()
    assert cli.run_diff(tenant.make_build_manifest(repo)) == (0, "", "")
    resource_version = tenant.get("Deployment", "web")["metadata"]["resourceVersion"]
    repo.commit(
        {
            "web.yaml": make_deployment("web", "app:2"),
            "new.yaml": make_config_map("new"),
            "old.yaml": None,
            "data.yaml": None,
        }
    )

    result = cli.run_diff(tenant.make_build_manifest(repo), "-o", "json")

    assert result.exit_code == 1
    assert parse_differences(result) == {
        "change Deployment/web": {"spec.template.spec.containers[name=main].image": ("app:1", "app:2")},
        "create ConfigMap/new": {"data": (None, {"key": "value"})},
        "delete ConfigMap/old": {},
        "retain PersistentVolumeClaim/data": {},
    }
    assert tenant.get("Deployment", "web")["metadata"]["resourceVersion"] == resource_version
    assert tenant.list_names("ConfigMap") == {"old"}

    build.pin(repo.head).wait_until_ready()
    tenant.wait_until_deleted("ConfigMap", "old")
    assert cli.run_diff(tenant.make_build_manifest(repo)).exit_code == 0


def test_diff_reports_every_invalid_object_with_the_valid_changes(cli, tenant, repo):
    repo.commit({"theirs/a.yaml": make_config_map("conflicting")})
    tenant.deploy(repo, "other", "theirs").wait_until_ready()
    objects = [
        make_deployment("web", replicas=-1),
        make_service("web", 99999),
        make_config_map("conflicting"),
        make_config_map("valid"),
    ]
    repo.commit({"ours/all.yaml": objects})

    result = cli.run_diff(tenant.make_build_manifest(repo, path="ours"))

    assert result.exit_code == 2 and "3 objects cannot be applied" in result.stderr
    for expected_text in ("spec.replicas", "spec.ports[0].port", f"{tenant.name}/other", "create ConfigMap"):
        assert expected_text in result.stdout


def test_diff_omits_ignored_fields_and_shows_the_changes_of_an_adoption(cli, tenant, repo):
    tenant.run_kubectl(
        "apply", "-f", "-", input=json.dumps(make_config_map("a", colour="red", size="9", removed="x"))
    )
    repo.commit({"a.yaml": make_config_map("a", colour="blue", size="1")})

    result = cli.run_diff(tenant.make_build_manifest(repo, ignore=[{"paths": ["/data/size"]}]), "-o", "json")

    assert parse_differences(result) == {
        "adopt ConfigMap/a": {"data.colour": ("red", "blue"), "data.removed": ("x", None)}
    }
    assert "approval" in result.parse_json()["items"][0]["remarks"][0]


def test_diff_masks_secret_values_and_shows_the_changed_keys(cli, tenant, repo, age_key):
    cli.env["SOPS_AGE_KEY"] = age_key.identity
    tenant.apply_secret("vars", {"TOKEN": "canary-variable"})
    substitute = {"from": [{"kind": "Secret", "name": "vars"}]}

    def make_files(password, **settings):
        return {
            "db.yaml": age_key.encrypt_secret(
                make_secret("db", {"user": "canary-user", "password": password})
            ),
            "settings.yaml": age_key.encrypt_secret(make_config_map("settings", **settings)),
        }

    repo.commit(make_files("canary-old", kept="canary-kept", dropped="canary-dropped"))
    tenant.deploy(repo, substitute=substitute).wait_until_ready()
    repo.commit(
        make_files("canary-new", kept="canary-kept")
        | {"url.yaml": make_config_map("url", to="https://${TOKEN}@x")}
    )

    result = cli.run_diff(tenant.make_build_manifest(repo, substitute=substitute), "-o", "json")

    assert parse_differences(result) == {
        "change Secret/db": {"data.password": ("*** (before)", "*** (after)")},
        "change ConfigMap/settings": {"data.dropped": ("***", None)},
        "create ConfigMap/url": {"data": (None, {"to": "***"})},
    }
    assert "canary" not in result.stdout and b64encode(b"canary").decode() not in result.stdout


def test_diff_without_a_decryption_key_shows_only_real_changes(cli, tenant, repo, age_key):
    def make_web_deployment(image):
        return make_deployment("web", image, {"envFrom": [{"secretRef": {"name": "env"}}]})

    repo.commit(
        {
            "kustomization.yaml": {
                "resources": ["web.yaml", "db.yaml", "port.yaml"],
                "generators": ["env.yaml"],
            },
            "web.yaml": make_web_deployment("app:1"),
            "db.yaml": age_key.encrypt_secret(make_secret("db", {"password": "canary-old"})),
            "port.yaml": age_key.encrypt(make_service("db", 54321), "yaml", "--encrypted-regex=^port$"),
            "env.yaml": make_sops_generator("env", envs=["secret.env"]),
            "secret.env": age_key.encrypt("TOKEN=canary-token\n", "dotenv"),
        }
    )
    tenant.deploy(repo, wait=False).wait_until_ready()
    assert cli.run_diff(tenant.make_build_manifest(repo)).exit_code == 0
    repo.commit(
        {
            "web.yaml": make_web_deployment("app:2"),
            "db.yaml": age_key.encrypt_secret(make_secret("db", {"password": "canary"})),
        }
    )

    result = cli.run_diff(tenant.make_build_manifest(repo), "-o", "json")

    assert parse_differences(result) == {
        "change Deployment/web": {"spec.template.spec.containers[name=main].image": ("app:1", "app:2")},
        "change Secret/db": {"data.password": ("*** (before)", "*** (after)")},
    }
    assert "secret.env" in result.parse_json()["items"][0]["remarks"][0]


def test_diff_without_a_decryption_key_masks_a_live_binary_file(cli, tenant, repo, age_key):
    generator = {"name": "store", "files": ["keys.jks"], "options": {"disableNameSuffixHash": True}}
    encrypted = age_key.encrypt(b"\xff\xff\xffcanary", "binary")
    repo.commit({"kustomization.yaml": {"secretGenerator": [generator]}, "keys.jks": encrypted})
    tenant.deploy(repo).wait_until_ready()
    repo.commit({"kustomization.yaml": {"secretGenerator": [generator | {"files": []}]}})

    result = cli.run_diff(tenant.make_build_manifest(repo), "-o", "json")

    assert parse_differences(result) == {"change Secret/store": {'data["keys.jks"]': ("***", None)}}


def test_diff_of_many_objects_of_one_kind_shows_changes_and_drift(cli, tenant, repo):
    config_maps = [make_config_map(f"map-{index}") for index in range(30)]
    repo.commit({"all.yaml": config_maps})
    tenant.deploy(repo, drift="Report").wait_until_ready()
    tenant.run_kubectl("patch", "configmap/map-1", "--patch", '{"data": {"key": "edited"}}')
    tenant.run_kubectl("delete", "configmap/map-2")
    repo.commit({"all.yaml": [make_config_map("map-0", key="new"), *config_maps[1:]]})

    assert parse_differences(cli.run_diff(tenant.make_build_manifest(repo), "-o", "json")) == {
        "change ConfigMap/map-0": {"data.key": ("value", "new")},
        "change ConfigMap/map-1": {"data.key": ("edited", "value")},
        "create ConfigMap/map-2": {"data": (None, {"key": "value"})},
    }
