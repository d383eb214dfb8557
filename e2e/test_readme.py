"""Runs the README's build manifest and commands unmodified."""

from devcluster.cli_runner import CliRunner
from devcluster.doc_examples import read_examples
from devcluster.manifests import make_config_map


def test_readme_quick_start_reaches_ready(cluster, tenant, repo, tmp_path):
    commit = repo.commit({"overlays/prod/a.yaml": make_config_map("a")})
    cli = CliRunner(tmp_path / "home", cluster.kubeconfig)
    cli.run_shell(f"git clone --quiet {repo.path} . && sed -i s/value/edited/ overlays/prod/a.yaml")
    (build,) = read_examples("README.md", "yaml")
    build = build.replace("https://git.example.com/shop/deploy.git", repo.url)
    metadata = f"{tenant.name}, labels: {tenant.make_build_manifest(repo)['metadata']['labels']}"
    (cli.home / "shop.yaml").write_text(build.replace("team-a", metadata))

    commands = read_examples("README.md", "sh")[1].replace("team-a", tenant.name).splitlines()
    results = [cli.run_shell(command) for command in commands]

    assert [result.exit_code for result in results] == [0, 0, 1], results
    assert "+   data.key: edited" in results[-1].stdout
    assert tenant.get_build("shop").wait_until_ready().status["appliedCommit"] == commit
