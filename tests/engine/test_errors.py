"""An error names the file, the line, the cause, the chain of includes and a close match."""

import pytest

WEB = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n"


def test_error_names_file_suggestion_and_include_chain(project):
    project.write(
        {
            "eu/kustomization.yaml": "namespace: eu\nresources:\n- ../prod\n",
            "prod/kustomization.yaml": "resources: [web.yaml]\npatches:\n- path: replicas.yaml\n",
            "prod/web.yaml": WEB,
            "prod/replicas.yaml": "# More.\n\n" + WEB.replace("web", "wbe"),
        }
    )
    assert project.get_build_error("eu").splitlines() == [
        'prod/replicas.yaml:3: patch matches no resource: Deployment "wbe" (did you mean "web"?)',
        "  included from prod/kustomization.yaml:3",
        "  included from eu/kustomization.yaml:3",
    ]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("namPrefix: a", 'kustomization.yaml:2: namPrefix: unknown field (did you mean "namePrefix"?)'),
        (
            "images:\n- name: a\n  newTg: b",
            'kustomization.yaml:4: images[0].newTg: unknown field (did you mean "newTag"?)',
        ),
        (
            "images:\n- {name: a, newTag: 1.2}",
            "kustomization.yaml:3: images[0].newTag: must be a string: put it in quotes",
        ),
        ("bases:\n- web.yml", 'kustomization.yaml:3: "web.yml" does not exist (did you mean "web.yaml"?)'),
        ("bases: [web.yaml]", 'web.yaml:1: Deployment "web": is in the build twice'),
        ("bases: [../outside.yaml]", '"../outside.yaml" is outside the directory of the kustomization'),
        ("components: [web.yaml]", '"web.yaml" is a file, but a component must be a directory'),
        ("replicas: [{name: webb, count: 1}]", 'is named "webb" (did you mean "web"?)'),
        (
            "configMapGenerator: [{name: a, literals: [b]}]",
            "configMapGenerator[0].literals[0]: must be key=value",
        ),
        ("configMapGenerator: [{name: a, behavior: merge}]", 'cannot merge ConfigMap "a": not found'),
        ("patches: [{patch: '[{op: remove, path: /metadata/nam}]', target: {}}]", '(did you mean "name"?)'),
        (
            "patches: [{patch: '[{op: remove, path: /a}]', target: {name: '('}}]",
            "is not a regular expression",
        ),
        ("vars: [{name: A, objref: {kind: Pod, name: a}}]", "the var A refers to no object"),
        ("helmCharts: [{name: a}]", "--enable-helm"),
        ("namespace: [a", "kustomization.yaml:"),
    ],
)
def test_invalid_kustomization_fails_in_both_tools(project, monkeypatch, fields, message):
    project.write(
        {
            "app/kustomization.yaml": f"resources: [web.yaml]\n{fields}\n",
            "app/web.yaml": WEB,
            "outside.yaml": WEB,
        }
    )
    monkeypatch.chdir("app")
    assert message in project.get_build_error()
    assert project.run_kustomize() is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: b\n c: d\n", "web.yaml:7: "),
        ("kind: Pod\nkind: Pod\n", "web.yaml:7: "),
        ("apiVersion: v1\nmetadata: {name: a}\n", "web.yaml:6: the object has no kind"),
        ("kind: Pod\n", "web.yaml:6: the Pod has no metadata.name"),
        ("just text\n", "web.yaml:6: expected a Kubernetes object"),
    ],
)
def test_resource_error_names_line(project, text, message):
    project.write({"kustomization.yaml": "resources: [web.yaml]", "web.yaml": f"{WEB}---\n{text}"})
    assert message in project.get_build_error()
    assert project.run_kustomize() is None


def test_missing_kustomization_error_suggests_close_match(project):
    project.write({"app/kustomisation.yaml": "resources: []"})
    assert (
        project.get_build_error("app")
        == 'app: has no kustomization.yaml (did you mean "kustomisation.yaml"?)'
    )
    assert '"ap" does not exist (did you mean "app"?)' in project.get_build_error("ap")
