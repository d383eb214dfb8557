"""`kustodian build` accepts kustomize's flags and targets, and common file encodings."""

import json
from pathlib import Path

import pytest
import yaml

OBJECTS = (
    {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": "a"}},
    {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"note": "one\ntwo\n"}},
    {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}},
)
APP = {"app/all.yaml": OBJECTS, "app/kustomization.yaml": {"resources": ["all.yaml"], "namePrefix": "x-"}}


def read_files(directory):
    return {path.name: path.read_text() for path in Path(directory).iterdir()}


@pytest.mark.parametrize(
    "flags",
    [[], ["--reorder=none"], ["--reorder", "legacy"], ["--enable-managedby-label"], ["--stack-trace"]],
)
def test_flags_match_kustomize(project, flags):
    assert len(project.write(APP).assert_matches_kustomize("app", *flags)) == 3


def test_environment_variable_enables_managed_by_label(project, monkeypatch):
    monkeypatch.setenv("KUSTOMIZE_ENABLE_MANAGEDBY_LABEL", "on")
    assert project.write(APP).assert_matches_kustomize("app")[0]["metadata"]["labels"]


def test_file_outside_root_requires_load_restrictor_flag(project):
    project.write(APP | {"other/kustomization.yaml": "resources: [../app/all.yaml]"})
    assert "outside the directory" in project.get_build_error("other")
    assert len(project.assert_matches_kustomize("other", "--load-restrictor", "LoadRestrictionsNone")) == 3


@pytest.mark.parametrize("fields", [{}, {"namespace": "b"}])
def test_output_flag_writes_single_file_or_file_per_object(project, fields):
    project.write(APP | {"kustomization.yaml": {"resources": ["app"], **fields}})
    for name, build in (("actual", project.run_kustodian), ("expected", project.run_kustomize)):
        Path(name).mkdir()
        assert build("-o", name) == build("-o", f"{name}/combined") == ""
    assert read_files("actual") == read_files("expected")
    assert len(read_files("actual")) == 4


def test_output_directory_keeps_objects_whose_names_differ_in_case(project):
    project.write(
        {"kustomization.yaml": {"configMapGenerator": [{"name": "a"}, {"name": "A"}]}, "out/.keep": ""}
    )
    project.run_kustodian("-o", "out")
    assert "".join(read_files("out").values()).count("kind: ConfigMap") == 2


def test_failed_build_preserves_output_file(project):
    project.write({"kustomization.yaml": "resources: [missing]", "out.yaml": "earlier"})
    project.get_build_error("-o", "out.yaml")
    assert Path("out.yaml").read_text() == "earlier"


@pytest.mark.parametrize(
    "arguments", [["app", "app"], ["--reorder=odd", "app"], ["--load-restrictor=odd"], ["--odd"]]
)
def test_invalid_arguments_fail_in_both_tools(project, arguments):
    assert project.write(APP).get_build_error(*arguments)
    assert project.run_kustomize(*arguments) is None


@pytest.mark.parametrize(
    "url",
    [
        "github.com/org/repo/app?ref={commit}",
        "https://github.com/org/repo//app?ref=main",
        "https://github.com/org/repo.git/app",
        "git::https://github.com/org/repo//app?version={commit}&timeout=90s&submodules=false",
        "git@github.com:org/repo.git//app?ref=main",
        "ssh://git@github.com/org/repo/app?ref=main",
    ],
)
def test_git_url_builds_as_target_and_as_base(project, repo, monkeypatch, url):
    commit = repo.commit(
        {
            name: yaml.safe_dump_all(document if type(document) is tuple else [document])
            for name, document in APP.items()
        }
    )
    prefixes = ["https://github.com/", "git@github.com:", "ssh://git@github.com/"]
    url_variants = [f"{prefix}org/repo{suffix}" for prefix in prefixes for suffix in ("", ".git")]
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("GIT_CONFIG_COUNT", str(len(url_variants)))
    for index, variant in enumerate(url_variants):
        monkeypatch.setenv(f"GIT_CONFIG_KEY_{index}", f"url.file://{repo.path}.insteadOf")
        monkeypatch.setenv(f"GIT_CONFIG_VALUE_{index}", variant)
    url = url.format(commit=commit)
    project.write({"kustomization.yaml": {"resources": [url], "buildMetadata": ["originAnnotations"]}})
    assert len(project.assert_matches_kustomize(url)) == len(project.assert_matches_kustomize()) == 3


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: f"---\n# Nothing.\n---\n\n---\n{text}---\n",
        lambda text: text.rstrip("\n"),
        lambda text: "\n---\n".join(
            json.dumps(document, indent="\t") for document in yaml.safe_load_all(text)
        ),
    ],
)
def test_file_encoding_does_not_affect_output(project, encode):
    expected = project.write(APP).run_kustodian("app")
    project.write({name: encode(Path(name).read_text()) for name in APP})
    assert project.run_kustodian("app") == expected, project.stderr


def test_null_items_are_kept_except_in_merged_list(project):
    pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n"
    patch = {"patch": f"{pod}  containers: [{{name: a, image: b}}]"}
    text = f"{pod}  containers:\n  -\n  - {{name: a, args: [a, null]}}"
    project.write({"a.yaml": text, "kustomization.yaml": {"resources": ["a.yaml"], "patches": [patch]}})
    assert project.assert_matches_kustomize()[0]["spec"]["containers"] == [
        {"name": "a", "image": "b", "args": ["a", None]}
    ]
