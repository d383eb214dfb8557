"""A source path without a kustomization includes every manifest under it, or fails."""

import pytest

from devcluster.manifests import make_config_map
from kustodian.errors import BuildError
from kustodian.render.local import render_spec


@pytest.mark.parametrize(
    ("name", "target", "expected_error"),
    [
        ("linked.yaml", "missing.yaml", "symlink does not exist"),
        ("shared", "missing", "symlink does not exist"),
        ("kustomization.yaml", "missing.yaml", "symlink does not exist"),
        ("shared", "../shared", "outside the repository"),
        ("loop", "loop", "too many levels"),
    ],
)
def test_unresolvable_symlink_fails_build(repo, make_spec, name, target, expected_error):
    (repo.path / name).symlink_to(target)
    repo.commit({"a.yaml": make_config_map("a")})
    with pytest.raises(BuildError, match=expected_error) as raised:
        render_spec(make_spec(repo))
    assert raised.value.file.endswith(name)


@pytest.mark.parametrize(
    ("name", "content", "expected_error"),
    [
        ("b.json", '[{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b"}}]', "which is a map"),
        ("b.yaml", "ApiVersion: v1\nKind: Secret\n", "has no kind"),
        ("Kustomization.yaml", "resources: [a.yaml]\n", "in lowercase"),
    ],
)
def test_malformed_manifest_fails_build(repo, make_spec, name, content, expected_error):
    repo.commit({"a.yaml": make_config_map("a"), name: content})
    with pytest.raises(BuildError, match=expected_error):
        render_spec(make_spec(repo))


def test_sourceignore_negation_includes_file_under_excluded_directory(repo, make_spec):
    files = {f"apps/{name}/a.yaml": make_config_map(name) for name in ("prod", "test")}
    repo.commit(files | {".sourceignore": "/*\n!/apps/prod/\n"})
    assert [item["metadata"]["name"] for item in render_spec(make_spec(repo)).objects] == ["prod"]


def test_path_without_manifest_fails_build(repo, make_spec):
    repo.commit({"tsconfig.json": '{\n  // Options: all.\n  "strict": true\n}'})
    with pytest.raises(BuildError, match="has no manifest"):
        render_spec(make_spec(repo))
