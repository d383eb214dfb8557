"""A commit that changes a render always changes a path that the render read."""

import random

from devcluster.manifests import make_config_map
from kustodian.api.spec import BuildSpec
from kustodian.engine.cache import Cache
from kustodian.errors import BuildError
from kustodian.render.job import RenderJob
from kustodian.render.local import DEFAULT_OPTIONS
from kustodian.render.pipeline import render_job
from kustodian.source.git.changed_paths import list_changed_paths
from kustodian.source.remotes.pinned import PinnedResolver

FILES = {
    "overlay/kustomization.yaml": {
        "resources": ["../base", "../link"],
        "configMapGenerator": [{"name": "settings", "files": ["../shared/settings.txt"]}],
    },
    "base/kustomization.yaml": {"resources": ["base.yaml"]},
    "base/base.yaml": make_config_map("base"),
    "shared/settings.txt": "text",
    "first/kustomization.yaml": {"resources": ["../plain/a.yaml"]},
    "second/kustomization.yaml": {"resources": ["../plain/nested/b.yaml"]},
    "plain/a.yaml": make_config_map("a"),
    "plain/nested/b.yaml": make_config_map("b"),
}
OPTIONAL_FILES = {
    "README.md": "text",
    "base/unlisted.yaml": make_config_map("unlisted"),
    "base/kustomization.yml": {"resources": []},
    "plain/new/deep/c.yaml": make_config_map("c"),
    "plain/nested/kustomization.yaml": {"resources": ["b.yaml"], "namePrefix": "x-"},
}
EDITED_FILES = ["base/base.yaml", "shared/settings.txt", "plain/a.yaml", "plain/nested/b.yaml"]


class WorkTreeProvider:
    def __init__(self, repo):
        self.git_dir = str(repo.path / ".git")

    def fetch_to_cache(self, pin, force_refetch=False):
        return self.git_dir


def commit_random_change(repo, generator, step):
    name = generator.choice([*OPTIONAL_FILES, *EDITED_FILES, "link"])
    if name == "link":
        target = {"first": "second", "second": "first"}[str((repo.path / name).readlink())]
        (repo.path / name).unlink()
        (repo.path / name).symlink_to(target)
        return repo.commit()
    if name in OPTIONAL_FILES:
        return repo.commit({name: None if (repo.path / name).exists() else OPTIONAL_FILES[name]})
    return repo.commit({name: make_config_map(f"step-{step}")})


def test_render_is_equal_unless_a_read_path_changed(repo):
    (repo.path / "link").symlink_to("first")
    repo.commit(FILES)
    provider, cache, generator = WorkTreeProvider(repo), Cache(), random.Random(1)

    def render_path(path):
        source = {"url": repo.url, "commit": repo.head, "path": path}
        job = RenderJob.from_spec(BuildSpec(source=source, service_account_name="deployer"), {}, ())
        dependencies = DEFAULT_OPTIONS.create_dependencies()._replace(cache=cache)
        try:
            return render_job(job, PinnedResolver(provider, []), dependencies)
        except BuildError:
            return None

    baselines = {path: (repo.head, render_path(path)) for path in ("overlay", "plain")}
    skipped_count = 0
    for step in range(50):
        commit = commit_random_change(repo, generator, step)
        for path, (old_commit, old_result) in baselines.items():
            result = render_path(path)
            if not list_changed_paths(provider.git_dir, old_commit, commit).intersects(old_result.read_paths):
                assert result and result.objects == old_result.objects, (step, path)
                skipped_count += 1
            if result:
                baselines[path] = commit, result

    assert skipped_count > 20
