"""Masking of secret values in a diff."""

from base64 import b64encode

import pytest

from kustodian.api.names import NamespacedName
from kustodian.diff.fields import find_changed_fields
from kustodian.diff.masking import mask_report, mask_secrets
from kustodian.diff.report import DiffAction, Difference, DiffReport
from kustodian.diff.secret_tracker import LiveObject, SecretTracker
from kustodian.kube.object_ref import ObjectRef
from kustodian.render.result import RenderResult


def get_masked_changes(kind, before, after, secrets=()):
    difference = Difference(
        ObjectRef("", kind, "team-a", "a"), DiffAction.CHANGE, find_changed_fields(before, after)
    )
    tracker = SecretTracker()
    tracker.values.update(secrets)
    return {field.path: field[1:] for field in mask_secrets([difference], tracker)[0].fields}


def test_secret_diff_shows_changed_keys_and_labels():
    before = {"metadata": {"labels": {"tier": "a"}}, "data": {"same": "YQ==", "password": "Yg=="}}
    after = {"metadata": {"labels": {"tier": "b"}}, "data": {"same": "YQ==", "password": "Yw=="}}
    assert get_masked_changes("Secret", before, after) == {
        "data.password": ("*** (before)", "*** (after)"),
        "metadata.labels.tier": ("a", "b"),
    }


@pytest.mark.parametrize(
    "fields",
    [
        {"data": {"a": "canary"}},
        {"stringData": {"a": ["canary"]}},
        {"dta": {"a": "canary"}},
        {"metadata": {"annotations": {"kapp.k14s.io/original": '{"data": {"a": "canary"}}'}}},
    ],
)
def test_secret_value_is_masked_in_every_field(fields):
    for before, after in ((None, fields), ({}, fields), (fields, {})):
        changes = get_masked_changes("Secret", before, after)
        assert changes and "canary" not in str(changes)


@pytest.mark.parametrize(
    ("secret", "value"),
    [
        ("hunter2-new", "postgres://app:hunter2-new@db"),
        ("hunter2-new", b64encode(b"app:hunter2-new").decode()),
        ("ab", "ab"),
        ("4711", 4711),
    ],
)
def test_decrypted_value_and_previous_value_are_masked_in_any_kind(secret, value):
    before, after = {"data": {"url": "old", "mode": "slow"}}, {"data": {"url": value, "mode": "fast"}}
    assert get_masked_changes("ConfigMap", before, after, {secret}) == {
        "data.mode": ("slow", "fast"),
        "data.url": ("*** (before)", "*** (after)"),
    }
    assert get_masked_changes("ConfigMap", None, after, {secret})["data"][1] == {"url": "***", "mode": "fast"}


def test_live_values_and_keys_of_earlier_variable_are_masked():
    def make_document(token, **data):
        data = {"url": f"db/{token}", token: "admin", **data}
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data}

    live, rendered = make_document("old.canary", level="info"), make_document("new-canary", level="info")
    tracker, ref = SecretTracker(), ObjectRef.from_object(live)
    tracker.add_render(
        RenderResult([rendered], {}, [], frozenset({"new-canary"})),
        RenderResult([make_document("placeholder", level="info")], {}, [], frozenset()),
    )
    tracker.add_live_objects([LiveObject(ref, live, rendered, is_edited=True)], ())
    fields = find_changed_fields(live, make_document("new-canary", level="debug"))
    difference = Difference(ref, DiffAction.CHANGE, fields, "denied: new-canary")
    warnings = ['adopting it would change data["old.canary"]']
    report = mask_report(DiffReport(NamespacedName("shop", "app"), "", "", [difference], warnings), tracker)
    assert "canary" not in repr(report)
    assert ("data.level", "info", "debug") in report.differences[0].fields
