"""The fields and builtins that the random repositories omit, compared with the real kustomize."""

import json

import pytest

CACHE = """\
apiVersion: example.com/v1
kind: Cache
metadata: {name: main}
spec:
  login: {name: password}
  selector: {}
  nodes:
  - {id: a, size: 1}
  - {id: b, size: 1}
"""
PATCH = {"patch": CACHE.partition("spec:")[0] + "spec: {nodes: [{id: b, size: 2}]}"}
MERGED = [{"id": "b", "size": 2}, {"id": "a", "size": 1}]
BY_ID = {"type": "array", "x-kubernetes-patch-merge-key": "id", "x-kubernetes-patch-strategy": "merge"}
SECRET = {"secretGenerator": [{"name": "password"}], "commonLabels": {"app": "shop"}}


def build_objects(project, fields, files=None, text=CACHE):
    kustomization = {"resources": ["cache.yaml"], **fields}
    project.write({"cache.yaml": text, "kustomization.yaml": kustomization, **(files or {})})
    return {resource["kind"]: resource for resource in project.assert_matches_kustomize()}


def make_builtin_config(kind, **fields):
    return json.dumps({"apiVersion": "builtin", "kind": kind, "metadata": {"name": "step"}, **fields})


def test_patch_replaces_list_of_unknown_kind(project):
    assert build_objects(project, {"patches": [PATCH]})["Cache"]["spec"]["nodes"] == MERGED[:1]


def test_openapi_defines_merge_keys(project):
    definition = {
        "x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Cache"}],
        "properties": {"spec": {"properties": {"nodes": BY_ID | {"items": {"type": "object"}}}}},
    }
    files = {"schema.json": json.dumps({"definitions": {"v1.Cache": definition}})}
    objects = build_objects(project, {"patches": [PATCH], "openapi": {"path": "schema.json"}}, files)
    assert objects["Cache"]["spec"]["nodes"] == MERGED


def test_schema_comment_defines_merge_keys(project):
    text = CACHE.replace("nodes:", f"nodes: # {json.dumps(BY_ID | {'items': {'type': 'object'}})}")
    assert build_objects(project, {"patches": [PATCH]}, text=text)["Cache"]["spec"]["nodes"] == MERGED


def test_configurations_add_name_reference_and_label_fields(project):
    tables = {
        "nameReference": [{"kind": "Secret", "fieldSpecs": [{"kind": "Cache", "path": "spec/login/name"}]}],
        "commonLabels": [{"kind": "Cache", "path": "spec/selector"}],
    }
    objects = build_objects(project, SECRET | {"configurations": ["tables.yaml"]}, {"tables.yaml": tables})
    assert objects["Cache"]["spec"]["login"]["name"] == objects["Secret"]["metadata"]["name"] != "password"
    assert objects["Cache"]["spec"]["selector"] == {"app": "shop"}


def test_crds_add_name_reference_and_label_fields(project):
    header = {"apiVersion": {}, "kind": {}, "metadata": {}}
    login = {"x-kubernetes-object-ref-api-version": "v1", "x-kubernetes-object-ref-kind": "Secret"}
    types = {
        "v1.Cache": {"Schema": {"properties": header | {"spec": {"$ref": "v1.Spec"}}}},
        "v1.Spec": {
            "Schema": {"properties": {"login": login, "selector": {"x-kubernetes-label-selector": ""}}}
        },
    }
    objects = build_objects(project, SECRET | {"crds": ["types.json"]}, {"types.json": json.dumps(types)})
    assert objects["Cache"]["spec"]["login"]["name"] == objects["Secret"]["metadata"]["name"] != "password"
    assert objects["Cache"]["spec"]["selector"] == {"app": "shop"}


def test_value_add_transformer_inserts_path_segment(project):
    target = {"selector": {"kind": "Cache"}, "fieldPath": "spec/login/name", "filePathPosition": 1}
    objects = build_objects(
        project, {"transformers": [make_builtin_config("ValueAddTransformer", value="eu", targets=[target])]}
    )
    assert objects["Cache"]["spec"]["login"]["name"] == "eu/password"


def test_iam_policy_generator_creates_service_account(project):
    accounts = {
        "kubernetesService": {"name": "web"},
        "serviceAccount": {"name": "reader", "projectId": "shop"},
    }
    objects = build_objects(
        project, {"generators": [make_builtin_config("IAMPolicyGenerator", cloud="gke", **accounts)]}
    )
    assert "reader@shop" in str(objects["ServiceAccount"]["metadata"]["annotations"])


def test_validator_that_modifies_resources_is_rejected(project):
    step = make_builtin_config("PrefixTransformer", prefix="a-", fieldSpecs=[{"path": "spec/login/name"}])
    project.write(
        {"cache.yaml": CACHE, "kustomization.yaml": {"resources": ["cache.yaml"], "validators": [step]}}
    )
    assert 'the validator PrefixTransformer changed Cache "main"' in project.get_build_error()
    assert project.run_kustomize() is None


def test_lists_are_expanded_and_local_config_is_dropped(project):
    local = {"name": "a", "annotations": {"config.kubernetes.io/local-config": "true"}}
    items = [{"kind": "Local", "metadata": local}, {"kind": "Kept", "metadata": {"name": "a"}}]
    text = f"{CACHE}---\n{json.dumps({'kind': 'ThingList', 'items': items})}"
    assert set(build_objects(project, {}, text=text)) == {"Cache", "Kept"}


def test_legacy_sort_order_accepts_custom_kind_lists(project):
    options = {"order": "legacy", "legacySortOptions": {"orderFirst": ["Cache"], "orderLast": []}}
    assert list(build_objects(project, SECRET | {"sortOptions": options})) == ["Cache", "Secret"]


def test_patch_changes_name_and_kind_when_allowed(project):
    options = {"allowNameChange": True, "allowKindChange": True}
    patch = {"target": {"kind": "Cache"}, "options": options, "patch": "kind: Store\nmetadata: {name: new}"}
    assert build_objects(project, {"patches": [patch]})["Store"]["metadata"]["name"] == "new"


@pytest.mark.parametrize(
    ("operation", "ids"),
    [
        ({"op": "move", "from": "/spec/nodes/0", "path": "/spec/nodes/-"}, "ba"),
        ({"op": "copy", "from": "/spec/nodes/1", "path": "/spec/nodes/0"}, "bab"),
        ({"op": "remove", "path": "/spec/nodes/-1"}, "a"),
        ({"op": "test", "path": "/spec/nodes/0", "value": {"id": "a", "size": 1}}, "ab"),
    ],
)
def test_json_patch_operations_match_kustomize(project, operation, ids):
    objects = build_objects(
        project, {"patches": [{"target": {"name": "main"}, "patch": json.dumps([operation])}]}
    )
    assert "".join(node["id"] for node in objects["Cache"]["spec"]["nodes"]) == ids


@pytest.mark.parametrize(
    ("selector", "is_selected"),
    [
        *(
            (text, True)
            for text in ("n=2", "n==2,!m", "n in (1, 2)", "m notin (1)", "m!=1", "n>1", " n , n<3 ")
        ),
        *((text, False) for text in ("n!=2", "m", "!n", "n notin (2)", "n>2", "n=", "m<1")),
    ],
)
def test_label_selectors_match_kustomize(project, selector, is_selected):
    patch = {"target": {"labelSelector": selector}, "patch": '[{"op": "remove", "path": "/spec"}]'}
    text = CACHE.replace("name: main", "name: main, labels: {'n': '2'}")
    assert ("spec" not in build_objects(project, {"patches": [patch]}, text=text)["Cache"]) == is_selected


def test_replacement_from_file_updates_all_list_items(project):
    target = {"select": {"kind": "Cache"}, "fieldPaths": ["spec.nodes.*.size"]}
    replacement = {"source": {"kind": "Cache", "fieldPath": "spec.nodes.[id=b].size"}, "targets": [target]}
    text = CACHE.replace("b, size: 1", "b, size: 5")
    objects = build_objects(
        project, {"replacements": [{"path": "copy.yaml"}]}, {"copy.yaml": replacement}, text
    )
    assert [node["size"] for node in objects["Cache"]["spec"]["nodes"]] == [5, 5]


@pytest.mark.parametrize("text", ["8080", "true", "1.5"])
def test_field_created_by_replacement_becomes_string_after_patch(project, text):
    target = {"select": {"kind": "Cache"}, "fieldPaths": ["spec.new"], "options": {"create": True}}
    objects = build_objects(project, {"replacements": [{"sourceValue": text, "targets": [target]}]})
    assert objects["Cache"]["spec"]["new"] == json.loads(text)
    project.write(
        {"base/cache.yaml": CACHE, "base/Kustomization": (project.path / "kustomization.yaml").read_text()}
    )
    assert build_objects(project, {"resources": ["base"], "patches": [PATCH]})["Cache"]["spec"]["new"] == text
