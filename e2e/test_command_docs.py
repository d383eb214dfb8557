"""Runs the examples of docs/commands.md and docs/ci.md unmodified."""

import pytest
import yaml

from devcluster.cli_runner import CliRunner
from devcluster.cluster import write_kubeconfig
from devcluster.doc_examples import read_examples
from devcluster.manifests import make_config_map, make_role_binding, make_service_account


@pytest.fixture
def cli(tenant, repo, tmp_path):
    """A CLI runner in a clone of a repository with two release tags."""
    for version in ("v1.3.0", "v1.4.0"):
        files = {
            "kustomization.yaml": {"resources": ["a.yaml"]},
            "a.yaml": make_config_map("a", version=version),
        }
        repo.commit(
            {f"overlays/prod/{name}": content for name, content in files.items()}, f"Release {version}"
        )
        repo.run_git("tag", version)
    cli = CliRunner(tmp_path / "home", tenant.write_deployer_kubeconfig(tmp_path))
    assert cli.run_shell(f"git clone --quiet {repo.path} .").exit_code == 0
    return cli


def write_build_files(cli, tenant, repo, files, **spec):
    source = {"ref": "main", "commit": repo.run_git("rev-parse", "v1.3.0")}
    for file, name in files.items():
        build = tenant.make_build_manifest(repo, name, "overlays/prod", source=source, **spec)
        (cli.home / file).write_text(yaml.safe_dump(build))


def run_section(cli, page, heading):
    result = cli.run_shell("\n".join(read_examples(page, "sh", heading)))
    assert result.exit_code == 0, result
    return result.stdout


def test_commands_page_examples_succeed(cli, tenant, repo):
    page = "docs/commands.md"
    write_build_files(cli, tenant, repo, {"shop.yaml": "shop", "staging.yaml": "staging"}, approval="Manual")

    assert "version: v1.3.0" in run_section(cli, page, "build")
    assert "Release v1.4.0" in run_section(cli, page, "pin")
    assert "+   data.version: v1.4.0" in run_section(cli, page, "diff")
    cli.run_shell("kubectl apply -f shop.yaml")
    assert "Approved" in run_section(cli, page, "approve")
    assert "ConfigMap a" in run_section(cli, page, "status")
    assert "resumed" in run_section(cli, page, "suspend and resume")
    run_section(cli, page, "init")
    run_section(cli, page, "Completion")
    assert tenant.get_config_map_data("a") == {"version": "v1.4.0"}
    assert list((cli.home / "blog").rglob("kustomization.yaml"))


def test_ci_page_examples_need_only_the_documented_role(cli, tenant, repo, tmp_path):
    page = "docs/ci.md"
    (role,) = read_examples(page, "yaml")
    for manifest in (
        make_service_account("ci"),
        yaml.safe_load(role),
        make_role_binding("ci", "ci", "ci", tenant.name),
    ):
        tenant.apply(manifest)
    kubeconfig = write_kubeconfig(
        tmp_path / "ci", tenant.server, tenant.ca_certificate, tenant.create_token("ci"), tenant.name
    )
    cli.env |= {"KUBECONFIG": str(kubeconfig), "COMMIT": repo.head, "BASE": "main"}
    write_build_files(cli, tenant, repo, {"production.yaml": "shop", "staging.yaml": "staging"})
    cli.run_shell("git add *.yaml && git commit -m 'Add the builds'")

    run_section(cli, page, "Update staging after a merge")
    assert "Release v1.4.0" in cli.run_shell("git log -1 --format=%b").stdout
    run_section(cli, page, "Promote to production")
    cli.run_shell("sed -i s/v1.4.0/edited/ overlays/prod/a.yaml")
    run_section(cli, page, "Review a pull request")
    assert "+   data.version: edited" in (cli.home / "diff.md").read_text()
    run_section(cli, page, "Review a change of a pin")
    assert "+   data.version: v1.4.0" in (cli.home / "diff.md").read_text()
    run_section(cli, page, "Deploy and wait for the rollout")
    assert tenant.get_config_map_data("a") == {"version": "v1.4.0"}

    cli.run_shell("kustodian pin production.yaml --ref v1.3.0")
    run_section(cli, page, "Roll back")
    assert repo.head in (cli.home / "production.yaml").read_text()
