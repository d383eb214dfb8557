"""A custom resource is updated in place through nulls, emptied maps and changes of its API version."""

from devcluster.manifests import add_directives, make_crd, make_object


def make_widget_crd(group, versions, **properties):
    """Return a CRD whose first version has the spec `properties`. The others have only `size` and `old`."""
    crd = make_crd(group, versions=versions, size="integer", old="string")
    first = crd["spec"]["versions"][0]
    spec = {
        "type": "object",
        "properties": {"size": {"type": "integer"}, "old": {"type": "string"}, **properties},
    }
    first["schema"] = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    return crd


def make_widget(group, version, **spec):
    return add_directives(make_object(f"{group}/{version}", "Widget", "one", spec=spec), recreate="enabled")


def test_nulls_and_emptied_maps_give_the_result_of_a_create(admin_tenant, repo, operator):
    group, strings = (
        f"{admin_tenant.name}.example.com",
        {"type": "object", "additionalProperties": {"type": "string"}},
    )
    values = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    crd = make_widget_crd(group, ("v1",), limits=strings, labels=strings, values=values)
    original = make_widget(group, "v1", size=1, old=None, limits={"cpu": "1"}, labels={"a": "b"})
    repo.commit({"all.yaml": [crd, original]})
    build = admin_tenant.deploy(repo, wait=False).wait_until_ready()
    uid = admin_tenant.get_uid(f"Widget.{group}", "one")

    for spec, expected in (
        ({"size": 2, "limits": {}, "labels": None}, {"size": 2, "limits": {}}),
        (
            {"limits": {"cpu": "2"}, "values": {"tag": None}},
            {"limits": {"cpu": "2"}, "values": {"tag": None}},
        ),
        ({"limits": {"cpu": None}, "values": {}}, {"limits": {}, "values": {}}),
    ):
        build.push({"all.yaml": [crd, make_widget(group, "v1", **spec)]}).wait_until_ready()
        live = admin_tenant.get(f"Widget.{group}", "one")
        assert (live["metadata"]["uid"], live["spec"]) == (uid, expected)
        assert [entry["operation"] for entry in live["metadata"]["managedFields"]] == ["Apply"]

    audit = operator.start_audit(admin_tenant.name)
    build.reconcile().wait_until_ready()
    assert not audit.get_managed_writes()


def test_fields_are_removed_after_a_move_from_a_removed_api_version(admin_tenant, repo):
    group, mode = f"{admin_tenant.name}.example.com", {"type": "string", "default": "fast"}
    old_crd, new_crd = (
        make_widget_crd(group, versions, mode=mode) for versions in (("v1", "v1beta1"), ("v1",))
    )
    repo.commit({"all.yaml": [old_crd, make_widget(group, "v1beta1", size=1, old="x")]})
    build = admin_tenant.deploy(repo, wait=False).wait_until_ready()
    path = admin_tenant.build_path("Widget", "one", api_version=f"{group}/v1").replace("/v1/", "/v1beta1/")
    headers = {"Content-Type": "application/merge-patch+json"}
    admin_tenant.request(
        "PATCH", path, {"metadata": {"labels": {"a": "b"}}}, headers, fieldManager="controller"
    )

    for crd, size in (old_crd, 2), (new_crd, 3):
        build.push({"all.yaml": [crd, make_widget(group, "v1", size=size)]}).wait_until_ready()
        live = admin_tenant.get(f"Widget.{group}", "one")
        assert (live["spec"], live["metadata"]["labels"]) == ({"size": size, "mode": "fast"}, {"a": "b"})
