"""The annotations and labels that control the delivery of an object."""

import re

import pytest

from devcluster import ROOT
from kustodian.delivery.model.directives import (
    DEFAULT_DIRECTIVES,
    POST_HOOK_PHASE,
    PRE_HOOK_PHASE,
    parse_directives,
    validate_directives,
)
from kustodian.delivery.model.order import get_stage
from kustodian.errors import BuildError
from kustodian.kube.object_ref import ObjectRef

HELM, ARGO, WAVE = "helm.sh/hook", "argocd.argoproj.io/hook", "kustodian.dev/wave"


def parse_annotations(annotations):
    return parse_directives({"annotations": annotations})


def test_documented_third_party_directives_match_kustodian_equivalents():
    page = (ROOT / "docs/migrating.md").read_text().partition("## Annotations")[2].partition("## Hooks")[0]
    rows = re.findall(r"^\| `(\S+)` \| (.+) \| `(\S+): (\S+)` \|$", page, re.MULTILINE)
    assert len(rows) == page.count("\n| `")
    for third_party_key, values, own_key, own_value in rows:
        for value in re.findall("`(.+?)`", values):
            for section in ("labels", "annotations"):
                assert (
                    parse_directives({section: {third_party_key: value}})
                    == parse_annotations({own_key: own_value})
                    != DEFAULT_DIRECTIVES
                )


def test_option_is_parsed_from_case_insensitive_list():
    assert (
        parse_annotations({"argocd.argoproj.io/sync-options": "Validate=false, prune=FALSE"}).prune is False
    )


def test_kustodian_annotation_takes_precedence():
    assert (
        parse_annotations({"kustodian.dev/prune": "enabled", "helm.sh/resource-policy": "keep"}).prune is True
    )
    assert parse_annotations({"argocd.argoproj.io/sync-wave": "1", WAVE: "2"}).wave == 2


@pytest.mark.parametrize(
    ("annotations", "phase"),
    [
        ({HELM: "post-install, pre-upgrade"}, PRE_HOOK_PHASE),
        ({HELM: "post-upgrade,post-rollback"}, POST_HOOK_PHASE),
        ({HELM: "pre-delete", ARGO: "Sync"}, 0),
    ],
)
def test_hook_with_several_phases_uses_earliest_supported_phase(annotations, phase):
    directives = parse_annotations(annotations)
    assert (directives.is_hook, directives.phase, directives.unsupported_hook) == (True, phase, "")


def test_unknown_hook_is_unsupported():
    assert parse_annotations({HELM: "pre-uninstall"}).unsupported_hook == "pre-uninstall"


@pytest.mark.parametrize(("name", "value"), [("prune", "false"), ("apply", "never"), ("wave", "1.5")])
def test_invalid_kustodian_annotation_is_rejected(name, value):
    with pytest.raises(BuildError, match=name):
        validate_directives({"annotations": {f"kustodian.dev/{name}": value}})


def test_stages_sort_by_phase_then_wave_then_kind():
    order = [
        ("", "Namespace", {}),
        ("batch", "Job", {HELM: "pre-install", "helm.sh/hook-weight": "-5"}),
        ("batch", "Job", {ARGO: "PreSync", WAVE: "99"}),
        ("apps", "Deployment", {WAVE: "-99"}),
        ("", "ServiceAccount", {}),
        ("rbac.authorization.k8s.io", "RoleBinding", {}),
        ("apps", "Deployment", {}),
        ("example.com", "Widget", {}),
        ("admissionregistration.k8s.io", "MutatingWebhookConfiguration", {}),
        ("apiextensions.k8s.io", "CustomResourceDefinition", {WAVE: "1"}),
        ("batch", "Job", {ARGO: "PostSync", WAVE: "-99"}),
    ]
    stages = [
        get_stage(ObjectRef(group, kind, "", "a"), parse_annotations(annotations))
        for group, kind, annotations in order
    ]
    assert stages == sorted(set(stages))
