"""`kustodian diff` compares child builds with the cluster."""

from devcluster.build import BUILD_KIND
from devcluster.cli_runner import CliRunner
from devcluster.manifests import make_config_map


def test_diff_reports_the_children_that_a_merge_would_change(tenant, repo, tmp_path):
    def make_child(name):
        manifest = tenant.make_build_manifest(repo, name, name)
        del manifest["spec"]["source"]["commit"]
        return manifest

    def make_files(version, *names):
        return {f"{name}/all.yaml": make_config_map(name, version=version) for name in names}

    kept_names = ["changed", "unchanged", "held", "broken"]
    held_commit = repo.commit(make_files("1", *kept_names, "removed"))
    repo.commit({"root/all.yaml": list(map(make_child, [*kept_names, "removed"]))})
    root = tenant.make_tracked_manifest(repo, "root", "root", source={"ref": "main"})
    tenant.apply(root)
    tenant.get_build("root").wait_for_commit(repo.head)
    tenant.patch(BUILD_KIND, "held", {"spec": {"source": {"commit": held_commit}}})
    tenant.get_build("held").wait_for_commit(held_commit)
    cli = CliRunner(tmp_path / "home", tenant.write_deployer_kubeconfig(tmp_path))
    assert cli.run_diff(root) == (0, "", "")

    repo.run_git("switch", "--quiet", "--create", "proposal")
    children = list(map(make_child, [*kept_names, "added"]))
    repo.commit(
        make_files("2", "changed", "held", "added") | {"broken/all.yaml": "a: [", "root/all.yaml": children}
    )
    result = cli.run_diff(root, "--to=proposal", "--output=json")

    assert result.exit_code == 2, result
    assert {
        report["name"]: [f"{item['action']} {item['kind']} {item['name']}" for item in report["objects"]]
        for report in result.parse_json()["items"]
    } == {
        "root": ["create KustomizeBuild added", "delete KustomizeBuild removed"],
        "added": ["create ConfigMap added"],
        "changed": ["change ConfigMap changed"],
        "removed": ["delete ConfigMap removed"],
        "broken": ["invalid KustomizeBuild broken"],
    }
