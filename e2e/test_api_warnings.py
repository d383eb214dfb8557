"""The warnings of the API server reach the user."""

from devcluster.cli_runner import CliRunner
from devcluster.manifests import make_deployment
from devcluster.polling import wait_until


def test_warning_is_shown_by_diff_and_recorded_once_for_all_objects(tenant, repo, tmp_path):
    deployments = [make_deployment(name, replicas=0) for name in ("api", "web")]
    for deployment in deployments:
        deployment["spec"]["template"]["spec"]["nodeSelector"] = {"beta.kubernetes.io/os": "linux"}
    repo.commit({"all.yaml": deployments})
    cli = CliRunner(tmp_path / "home", tenant.write_deployer_kubeconfig(tmp_path))
    expected = f"Deployment {tenant.name}/api, Deployment {tenant.name}/web: spec.template.spec.nodeSelector"

    result = cli.run_diff(tenant.make_build_manifest(repo))
    assert expected in result.stdout + result.stderr

    build = tenant.deploy(repo, wait=False).wait_until_ready()
    (event,) = wait_until(lambda: build.list_events("ApiWarning"))
    assert event["type"] == "Warning" and event["message"].startswith(expected)
    assert event["message"].endswith('use "kubernetes.io/os" instead')
