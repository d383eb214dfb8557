"""The tracker's pure decisions: which ref is followed, who owns the commit, and when a window is open."""

import json
from datetime import datetime

import pytest

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.commit_ownership import LAST_APPLIED_ANNOTATION
from kustodian.api.spec import Window
from kustodian.api.tracking import is_pinned_manually
from kustodian.controllers.tracker.windows import find_next_opening
from kustodian.errors import BuildError, FetchError
from kustodian.pinning.heads import Head, select_head, validate_head
from kustodian.source.git.advertised_refs import AdvertisedRefs
from kustodian.source.git.commit_graph import list_first_parents

A, B, C, D = (letter * 40 for letter in "abcd")
REFS = AdvertisedRefs.parse(
    f"ref: refs/heads/main\tHEAD\n{A}\tHEAD\n{B}\trefs/heads/feature/main\n{A}\trefs/heads/main\n"
    f"{B}\trefs/tags/main\n{D}\trefs/tags/v1\n{C}\trefs/tags/v1^{{}}\n"
)
COMMIT_FIELD = {"f:spec": {"f:source": {"f:commit": {}}}}
ANNOTATION_FIELD = {"f:metadata": {"f:annotations": {f"f:{names.TRACKED_COMMIT}": {}}}}


def make_build(ref=None, annotations=None, managed_fields=()):
    metadata = {"name": "app", "annotations": annotations or {}, "managedFields": list(managed_fields)}
    source = {"url": "https://git.example.com/app", "commit": A, "ref": ref}
    return KustomizeBuild.parse(
        {"metadata": metadata, "spec": {"source": source, "track": {}, "serviceAccountName": "deployer"}}
    )


@pytest.mark.parametrize(
    ("ref", "expected"),
    [
        (None, Head("refs/heads/main", A)),
        ("main", Head("refs/heads/main", A)),
        ("refs/tags/main", Head("refs/tags/main", B)),
        ("v1", Head("refs/tags/v1", C)),
    ],
)
def test_branch_wins_over_tag_and_annotated_tag_gives_its_commit(ref, expected):
    assert select_head(make_build(ref).spec, REFS) == expected


def test_tag_does_not_replace_a_deleted_branch():
    build = make_build("main", {names.TRACKED_REF: "refs/heads/main"})
    with pytest.raises(FetchError, match="the branch main was deleted"):
        validate_head(build, Head("refs/tags/main", B))


@pytest.mark.parametrize(
    ("annotations", "fields", "expected"),
    [
        ({}, {}, False),
        ({}, COMMIT_FIELD | ANNOTATION_FIELD, False),  # restored from a backup
        ({}, COMMIT_FIELD, True),
        ({names.TRACKED_COMMIT: B}, {}, True),
        ({names.ROLLBACK_COMMIT: A}, {}, True),
        ({LAST_APPLIED_ANNOTATION: json.dumps({"spec": {"source": {"commit": A}}})}, {}, True),
        ({LAST_APPLIED_ANNOTATION: "not JSON"}, {}, False),
    ],
)
def test_commit_of_any_other_writer_is_a_manual_pin(annotations, fields, expected):
    managed_fields = [{"manager": "other", "fieldsV1": fields}]
    build = make_build(None, {names.TRACKED_COMMIT: A} | annotations, managed_fields)
    assert is_pinned_manually(build) == expected


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ("2027-01-04T07:59:59Z", "2027-01-04T08:00:00Z"),
        ("2027-01-04T08:00:00Z", None),
        ("2027-01-04T15:59:59.9Z", None),
        ("2027-01-04T16:00:00Z", "2027-01-05T08:00:00Z"),
        ("2027-03-26T12:00:00Z", "2027-03-29T07:00:00Z"),  # a Friday before the clock change
    ],
)
def test_window_includes_its_start_and_excludes_its_end(now, expected):
    window = Window(schedule="0 9 * * 1-4", duration="8h", time_zone="Europe/Berlin")
    opening = find_next_opening([window], datetime.fromisoformat(now))
    assert opening == (expected and datetime.fromisoformat(expected))


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("schedule", "daily"),
        ("schedule", "0 0 30 2 *"),
        ("timeZone", "Berlin"),
        ("timeZone", "../UTC"),
        ("duration", "9" * 20 + "h"),
    ],
)
def test_invalid_window_names_its_field(field, value):
    window = Window.model_validate({"schedule": "* * * * *", "duration": "1h", field: value})
    with pytest.raises(BuildError, match=rf"spec\.track\.windows\[0\]\.{field}"):
        find_next_opening([window], datetime.fromisoformat("2027-01-04T08:00:00Z"))


def test_promotion_candidates_exclude_ancestors_of_a_merged_pin():
    graph = {"merge": ["main", "pin"], "main": ["base"], "pin": ["base"], "base": []}
    assert list_first_parents(graph, "merge", "pin") == ["merge", "main"]


@pytest.mark.parametrize(("name", "expected"), [("main", True), ("a" * 190, False)])
def test_only_a_short_missing_ref_gets_a_hint(name, expected):
    with pytest.raises(FetchError) as error:
        select_head(make_build(f"{name}x").spec, AdvertisedRefs({f"refs/heads/{name}": A}))
    assert ("did you mean" in str(error.value)) == expected
