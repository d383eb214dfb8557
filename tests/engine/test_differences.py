"""Each rule of docs/differences.md: Kustodian's output, and that kustomize's still differs."""

import base64
import json

import pytest

CUSTOM_RESOURCE = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a}\n"
POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n"
SERVICE = "apiVersion: v1\nkind: Service\nmetadata: {name: a}\n"


def write_resource(project, text, **fields):
    return project.write({"a.yaml": text, "kustomization.yaml": {"resources": ["a.yaml"], **fields}})


def write_patch(project, header, spec, patch):
    return write_resource(project, f"{header}spec: {spec}", patches=[{"patch": f"{header}spec: {patch}"}])


def write_replacement(project, spec, source, target, **options):
    targets = [{"select": {"kind": "Thing"}, "fieldPaths": [f"spec.{target}"], "options": options}]
    replacement = {"source": {"kind": "Thing", "fieldPath": f"spec.{source}"}, "targets": targets}
    return write_resource(project, f"{CUSTOM_RESOURCE}spec: {spec}", replacements=[replacement])


def write_generator(project, content, **entry):
    return project.write(
        {"input": content, "kustomization.yaml": {"configMapGenerator": [{"name": "a", **entry}]}}
    )


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("{day: 2031-12-24}", {"day": "2031-12-24"}),
        ("{9000: shop/web}", {"9000": "shop/web"}),
        ("{blank: , b: 1}", {"blank": None, "b": 1}),
    ],
)
def test_scalars_and_keys_keep_their_types(project, spec, expected):
    assert (
        write_resource(project, f"{CUSTOM_RESOURCE}spec: {spec}").assert_differs_from_kustomize()[0]["spec"]
        == expected
    )


def test_json_patch_preserves_large_integer(project):
    patch = {"target": {"kind": "Thing"}, "patch": '[{"op": "add", "path": "/spec/b", "value": 1}]'}
    write_resource(project, f"{CUSTOM_RESOURCE}spec: {{id: {2**62 + 1}}}", patches=[patch])
    assert project.assert_differs_from_kustomize()[0]["spec"]["id"] == 2**62 + 1


def make_json_object(name, text=""):
    return json.dumps({"apiVersion": "v1", "kind": "Thing", "metadata": {"name": name}, "text": text})


@pytest.mark.parametrize("text", ["https://a/b", "\U0001f680"])
def test_json_escapes_are_decoded(project, text):
    write_resource(project, make_json_object("a", text).replace("/", r"\/"))
    assert project.assert_differs_from_kustomize()[0]["text"] == text


@pytest.mark.parametrize(
    "content",
    [
        f"{make_json_object('a')}\n{make_json_object('b')}",
        f"{CUSTOM_RESOURCE}---\n{SERVICE}".encode("utf-16"),
    ],
)
def test_multi_document_file_yields_all_documents(project, content):
    assert len(write_resource(project, content).assert_differs_from_kustomize()) == 2


def test_generate_name_is_accepted_only_for_hook(project):
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"generateName": "migrate-"}}
    assert "has no metadata.name" in write_resource(project, job).get_build_error()
    job["metadata"]["annotations"] = {"argocd.argoproj.io/hook": "PreSync"}
    assert write_resource(project, job).assert_differs_from_kustomize()[0]["metadata"]["name"] == "migrate"


def test_generator_accepts_numeric_and_boolean_keys(project):
    write_generator(project, "", literals=["503=down", "false=no"])
    assert project.assert_differs_from_kustomize()[0]["data"] == {"503": "down", "false": "no"}


def test_env_file_rejects_multiline_value(project):
    write_generator(project, 'KEY="-----BEGIN\nab/cd\n-----END"\n', envs=["input"])
    assert "input:2: the line does not start with a key" in project.get_build_error()
    assert project.run_kustomize()


def test_env_file_accepts_long_line(project):
    write_generator(project, f"A={'x' * 70_000}\nB=1\n", envs=["input"])
    assert project.assert_differs_from_kustomize()[0]["data"] == {"A": "x" * 70_000, "B": "1"}


@pytest.mark.parametrize("text", ["\tall:\n\tmake\n", "a\x9bb", "a\x85b"])
def test_generator_preserves_file_content(project, text):
    assert write_generator(project, text, files=["input"]).assert_differs_from_kustomize()[0]["data"] == {
        "input": text
    }


def test_secret_merge_preserves_type_and_string_data(project):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ntype: x/y\nstringData: {kept: '1', new: old}"
    write_resource(
        project, secret, secretGenerator=[{"name": "a", "behavior": "merge", "literals": ["new=2"]}]
    )
    (merged,) = project.assert_differs_from_kustomize()
    assert (merged["type"], merged["stringData"]) == ("x/y", {"kept": "1"})
    assert base64.b64decode(merged["data"]["new"]) == b"2"


def test_port_without_protocol_merges_as_tcp(project):
    ports = "{ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]}"
    write_patch(project, SERVICE, ports, "{ports: [{port: 53, name: dns}]}")
    assert project.assert_differs_from_kustomize()[0]["spec"]["ports"] == [
        {"port": 53, "protocol": "UDP"},
        {"port": 53, "protocol": "TCP", "name": "dns"},
    ]


@pytest.mark.parametrize(
    "volumes", [[{"name": "v", "n": 1}, {"name": "v", "n": 2}], [{"name": "v"}, {"n": 2}]]
)
def test_patch_preserves_list_that_it_omits(project, volumes):
    write_patch(project, POD, json.dumps({"volumes": volumes}), "{hostname: a}")
    assert project.assert_differs_from_kustomize()[0]["spec"]["volumes"] == volumes


def test_patch_of_duplicate_merge_key_updates_last_item(project):
    write_patch(project, POD, "{volumes: [{name: v, a: 1}, {name: v, a: 2}]}", "{volumes: [{name: v, b: 3}]}")
    assert project.assert_differs_from_kustomize()[0]["spec"]["volumes"] == [{"name": "v", "a": 2, "b": 3}]


def test_replace_directive_replaces_list_item(project):
    write_patch(project, POD, "{volumes: [{name: v, a: 1}]}", "{volumes: [{name: v, b: 2, $patch: replace}]}")
    assert project.assert_differs_from_kustomize()[0]["spec"]["volumes"] == [{"name": "v", "b": 2}]


@pytest.mark.parametrize(
    ("header", "patch", "message"),
    [
        (POD, "{volumes: [{b: 2}]}", "each item of the patch needs its name"),
        (
            CUSTOM_RESOURCE,
            "{volumes: [{name: v, $patch: delete}]}",
            "this list has no merge key",
        ),
        (POD, "{$setElementOrder/volumes: [{name: v}]}", "does not support the directive $setElementOrder"),
        (POD, "{$retainKeys: [volumes]}", "does not support the directive $retainKeys"),
    ],
)
def test_unsupported_patch_is_rejected(project, header, patch, message):
    assert message in write_patch(project, header, "{volumes: [{name: v}]}", patch).get_build_error()
    assert project.run_kustomize()


def test_tag_suffix_is_appended_once(project):
    write_resource(
        project,
        f"{POD}spec: {{containers: [{{image: 'web:3'}}]}}",
        images=[{"name": "web", "tagSuffix": "-rc"}],
    )
    assert project.assert_differs_from_kustomize()[0]["spec"]["containers"] == [{"image": "web:3-rc"}]


@pytest.mark.parametrize("text", ["2.20", "0755", "1e3"])
def test_replacement_preserves_numeric_string(project, text):
    write_replacement(project, f"{{a: '{text}'}}", "a", "b", create=True)
    assert project.assert_differs_from_kustomize()[0]["spec"]["b"] == text


def test_replacement_overwrites_number_with_string(project):
    assert (
        write_replacement(project, "{a: http, b: 80}", "a", "b").assert_differs_from_kustomize()[0]["spec"][
            "b"
        ]
        == "http"
    )


def test_replacement_delimiter_applies_in_embedded_yaml(project):
    write_replacement(project, r'{a: new, b: "image: web:old\n"}', "a", "b.image", delimiter=":", index=1)
    assert project.assert_differs_from_kustomize()[0]["spec"]["b"].strip() == "image: web:new"


def test_replacement_rejects_map_for_string_target(project):
    assert (
        "the source is a map or a list"
        in write_replacement(project, "{a: {c: 1}, b: text}", "a", "b").get_build_error()
    )
    assert project.run_kustomize()
