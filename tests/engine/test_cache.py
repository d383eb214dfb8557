"""The cache across builds recomputes only what changed, and never affects the output."""

from random import Random

import pytest

from kustodian.engine.build import Engine
from kustodian.engine.cache import Cache
from kustodian.errors import BuildError
from kustodian.manifest.dump import dump_documents
from kustodian.plugins.registry import PluginRegistry
from kustodian.plugins.sops import Keyring, SopsDecryptor
from kustodian.source.remotes.floating import FloatingResolver
from kustodian.source.trees.directory import DirectoryTree
from tests.engine.random_repository import RandomRepository


def run_build(path, cache=None, **options):
    engine = Engine(PluginRegistry(), FloatingResolver(), decryptor=SopsDecryptor(Keyring([])), cache=cache)
    try:
        return dump_documents(engine.build(DirectoryTree(), path, **options)).decode()
    except BuildError as error:
        return str(error)


def make_app(name, value=1):
    return {
        f"{name}/a.yaml": {"apiVersion": "v1", "kind": "Thing", "metadata": {"name": name}, "value": value},
        f"{name}/kustomization.yaml": "resources: [a.yaml]",
    }


def test_cache_invalidates_only_changed_file_and_its_base(project):
    project.write(
        make_app("a") | make_app("b") | make_app("c") | {"kustomization.yaml": "resources: [a, b, c]"}
    )
    cache = Cache()
    run_build(".", cache)
    cache.lookup_counts.clear()
    project.write({"b/a.yaml": make_app("b", 22)["b/a.yaml"]})

    assert "value: 22" in run_build(".", cache)
    counts = cache.lookup_counts
    assert (counts["base", "hit"], counts["base", "miss"], counts["file", "miss"]) == (2, 1, 1)


def test_cache_is_invalidated_by_new_file(project):
    project.write(make_app("a") | {"kustomization.yaml": "resources: [a]"})
    cache = Cache()
    run_build(".", cache)
    project.write({"a/Kustomization": "resources: []"})
    assert "has both" in run_build(".", cache)


@pytest.mark.parametrize("size", [5000, 1 << 20])
def test_cached_build_equals_cold_build_after_random_changes(project, size):
    random, cache = Random(size), Cache(size)
    for _ in range(15):
        repository = RandomRepository(random)
        for _ in range(2):
            project.write(repository.files)
            assert (
                run_build(repository.root, cache)
                == run_build(repository.root, cache)
                == run_build(repository.root)
            )
            name = random.choice([name for name in repository.files if name.endswith("kustomization.yaml")])
            repository.files[name] |= repository.make_settings()


def test_overlay_applies_as_kustomization_over_path(project):
    overlay = {
        "namespace": "shop",
        "namePrefix": "x-",
        "configMapGenerator": [{"name": "c", "literals": ["a=b"]}],
    }
    project.write(make_app("a") | {"over/kustomization.yaml": {"resources": ["../a"], **overlay}})
    assert run_build("a", overlay=overlay) == project.run_kustomize("over")
    assert run_build("a", overlay={"nameSufix": "x"}).startswith("spec.overlay: nameSufix: unknown field")


def test_implicit_kustomization_includes_all_manifests(project):
    manifests = {
        name: content
        for name, content in (make_app("b") | make_app(".hidden")).items()
        if name.endswith("/a.yaml")
    }
    project.write(
        make_app("a")
        | manifests
        | {"a/unlisted.yaml": "kind: No", "values.yaml": "a: b", "README.md": "kind: ["}
    )
    objects = run_build(".", implicit=True)
    project.write({"kustomization.yaml": "resources: [a, b/a.yaml]"})
    assert objects == project.run_kustomize()


def test_implicit_kustomization_skips_virtualenv_and_rejects_chart(project):
    project.write({f"github.com/org/repo/{name}": content for name, content in make_app("a").items()})
    project.write({"venv/pyvenv.cfg": ""})
    (project.path / "venv/python").symlink_to("missing")
    assert "kind: Thing" in run_build(".", implicit=True)
    project.write({"charts/web/Chart.yaml": "apiVersion: v2"})
    assert run_build(".", implicit=True).startswith("charts/web: is a Helm chart")
