"""Deploys each example of docs/kustomizebuild.md."""

import hashlib
import re

import yaml

from devcluster import ROOT
from devcluster.doc_examples import read_examples
from devcluster.encryption import AgeKey
from devcluster.manifests import get_main_container, make_config_map, make_deployment, merge_metadata
from devcluster.polling import wait_until
from devcluster.repository import encode_content
from kustodian.api.spec import BuildSpec, Source
from kustodian.api.status import BuildStatus

PAGE = "docs/kustomizebuild.md"


def test_every_spec_and_status_field_is_documented():
    specs = [yaml.safe_load(text)["spec"] for text in read_examples(PAGE, "yaml")]
    assert {name for spec in specs for name in spec} == BuildSpec.model_json_schema()["properties"].keys()
    source_fields = {name for spec in specs for name in spec.get("source", ())}
    assert source_fields == Source.model_json_schema()["properties"].keys()
    documented_fields = set(re.findall(r"`(\w+)`", (ROOT / PAGE).read_text().partition("\n## Status")[2]))
    assert documented_fields >= BuildStatus.model_json_schema()["properties"].keys()


def publish_example_sources(git_server):
    """Serve the examples' sources on `git_server`, and map each placeholder pattern to its real value."""
    base, shop = git_server.create_repository("base"), git_server.create_repository("shop/deploy")
    base.commit({"kustomization.yaml": {"resources": ["base.yaml"]}, "base.yaml": make_config_map("base")})
    limits = make_config_map("limits")
    remotes = [f"{base.url}?ref=v1.2.0", git_server.publish("limits.yaml", limits)]
    shop.commit(
        {
            "kustomization.yaml": {"resources": ["overlays/prod"]},
            "overlays/prod/kustomization.yaml": {"resources": ["web.yaml"]},
            "overlays/prod/web.yaml": [
                make_deployment("web", "shop:1", replicas=1),
                make_config_map("web", region="${REGION}"),
            ],
            "overlays/remote/kustomization.yaml": {"resources": ["../prod", *remotes]},
            "charts/web/Chart.yaml": {"apiVersion": "v2", "name": "web", "version": "1.0.0"},
            "charts/web/values-prod.yaml": {"region": "prod"},
            "charts/web/templates/web.yaml": make_config_map("web", region="{{ .Values.region }}"),
        }
    )
    return {
        r"https://git\.example\.com": git_server.url,
        r"\b9f2c\w{36}\b": shop.head,
        r"\b41d0\w{36}\b": base.head,
        r"\b7be1\w{60}\b": hashlib.sha256(encode_content(limits)).hexdigest(),
    }


def test_every_example_deploys(tenant, repo, git_server, kubelet):
    combined_yaml = "---\n".join(read_examples(PAGE, "yaml"))
    for pattern, replacement in publish_example_sources(git_server).items():
        combined_yaml = re.sub(pattern, replacement, combined_yaml)
    combined_yaml = re.sub(r"(?<=defaultNamespace: )\w+", tenant.name, combined_yaml)
    full_manifest, *fragments = yaml.safe_load_all(combined_yaml)
    full_manifest = merge_metadata(full_manifest, namespace=tenant.name, labels=tenant.labels)
    tenant.apply_secret("git", {"username": "shop", "password": "correct-horse"})
    tenant.apply_secret("charts", {"bearerToken": "battery-staple"})
    tenant.apply_secret("sops-keys", {"shop.agekey": AgeKey().identity})
    tenant.apply(make_config_map("settings", REGION="us"))
    repo.commit({"database.yaml": make_config_map("database")})
    tenant.deploy(repo, "database")
    field_checks = {
        "pins": lambda: tenant.list_names("ConfigMap") >= {"base", "limits"},
        "overlay": lambda: get_main_container(tenant.get("Deployment", "web"))["image"] == "shop:2.1",
        "helm": lambda: tenant.get("ConfigMap", "web")["data"] == {"region": "prod"},
        "substitute": lambda: tenant.get("ConfigMap", "web")["data"] == {"region": "eu"},
    }

    tenant.apply(full_manifest)
    build = tenant.get_build("shop").wait_until_ready()
    for script in read_examples(PAGE, "sh"):
        for command in script.splitlines():
            assert "shop" in tenant.run_kubectl(*command.split()[1:]).stdout
    for spec in (fragment["spec"] for fragment in fragments):
        source = full_manifest["spec"]["source"] | spec.get("source", {})
        tenant.apply(full_manifest | {"spec": full_manifest["spec"] | spec | {"source": source}})
        if not spec.get("suspend"):
            build.wait_until_ready()
        for field in {*spec, *source} & field_checks.keys():
            wait_until(field_checks.pop(field), field)
    assert not field_checks
