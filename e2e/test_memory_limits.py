"""Builds converge although their renders and their objects' metadata exceed the operator's memory budgets."""

from devcluster.manifests import add_annotations, make_config_map
from devcluster.polling import wait_until

# 32 MiB for renders, and 16 MiB for metadata, of which one namespace gets at most half.
SMALL_MEMORY_FLAG = "--render-memory=128Mi"


def test_drift_is_corrected_after_eviction_of_render_and_metadata(unserved_tenant, repo, new_operator):
    tenant = unserved_tenant
    operator = new_operator(tenant.name, SMALL_MEMORY_FLAG)
    # Each render has 9 MB, of which only the ConfigMap `settings` is sent to the API server.
    skipped_hook = add_annotations(make_config_map("data", value="x" * 900_000), {"helm.sh/hook": "test"})
    files = {"base/kustomization.yaml": {"resources": ["a.yaml"]}, "base/a.yaml": skipped_hook}
    copies = [f"copy{index}" for index in range(10)]
    files |= {f"{copy}/kustomization.yaml": {"namePrefix": copy, "resources": ["../base"]} for copy in copies}
    files["settings.yaml"] = add_annotations(make_config_map("settings", a="1"), {"note": "x" * 250_000})
    repo.commit(files | {"kustomization.yaml": {"resources": ["settings.yaml", *copies]}})
    for index in range(36):
        tenant.apply(add_annotations(make_config_map(f"filler-{index}"), {"note": "x" * 250_000}))
    builds = [
        tenant.deploy(repo, f"app{index}", overlay={"namePrefix": f"app{index}-"}) for index in range(5)
    ]
    for build in builds:
        build.wait_until_ready()

    # A new leader has only the truncated metadata in its informer.
    operator.restart()
    operator.wait_until_idle(tenant.name)
    for build in builds:
        tenant.apply(make_config_map(f"{build.name}-settings", a="edited"))
    for build in builds:
        wait_until(lambda name=build.name: tenant.get("ConfigMap", f"{name}-settings")["data"] == {"a": "1"})
        build.wait_until_ready()
