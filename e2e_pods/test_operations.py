"""Runs the commands of docs/operations.md."""

from devcluster.doc_examples import run_examples
from devcluster.manifests import make_config_map
from devcluster.polling import wait_until
from devcluster.tenant import Tenant

PAGE = "docs/operations.md"


def test_documented_commands_show_build_status_events_and_logs(cluster, operator, repo):
    commit = repo.commit({"settings.yaml": make_config_map("settings")})
    build = Tenant(cluster, "team-a").deploy(repo, "shop").wait_until_ready()
    wait_until(lambda: build.list_events("Applied"))

    overview = run_examples(PAGE, "Operations", cluster)

    assert all(expected in overview for expected in ("Succeeded", "KustomizeBuild/shop", "Leading"))
    assert f'"commit":"{commit}"' in run_examples(PAGE, "Logs", cluster)
