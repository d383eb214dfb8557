import pytest

from kustodian.kube.errors import ApiError

PREDICATES = [name for name in vars(ApiError) if name.startswith("is_")]


@pytest.mark.parametrize(
    ("code", "message", "expected_predicates"),
    [
        (0, "connection refused", "connection_error transient retryable"),
        (400, "unable to parse requirement", "bad_request invalid_object"),
        (403, 'User "u" cannot patch resource "secrets"', "forbidden permission_denied"),
        (403, 'user "u" is attempting to grant RBAC permissions', "forbidden permission_denied"),
        (403, "exceeded quota: compute", "forbidden quota_exceeded"),
        (403, 'admission webhook "w" denied the request: "u" cannot deploy', "forbidden admission_denial"),
        (404, "404 page not found", "not_found kind_not_served"),
        (409, "the object has been modified", "conflict"),
        (409, "Precondition failed: UID in precondition: 1", "conflict uid_mismatch"),
        (410, "too old resource version", "expired"),
        (422, "field is immutable", "unprocessable invalid_object immutable_field"),
        (422, "provided port is already allocated", "unprocessable already_allocated"),
        (422, "ValidatingAdmissionPolicy 'p' denied request", "unprocessable admission_denial"),
        (429, "too many requests", "transient retryable throttled"),
        (500, "failed to prune fields: .spec.mode: field not declared", "transient field_conversion_error"),
        (500, "etcdserver: leader changed", "transient retryable"),
        (500, "failed to create typed patch object", "invalid_object schema_mismatch"),
        (500, 'failed calling webhook "w"', "transient backend_unavailable"),
        (500, "conversion webhook for example.com/v1 failed", "transient retryable backend_unavailable"),
        (503, "service unavailable", "transient retryable backend_unavailable"),
    ],
)
def test_error_matches_exactly_the_expected_predicates(code, message, expected_predicates):
    error = ApiError(code, {"message": message})
    actual = {name.removeprefix("is_") for name in PREDICATES if getattr(error, name)}
    assert actual == set(expected_predicates.split())


def test_missing_object_is_not_classified_as_unserved_kind():
    error = ApiError(404, {"details": {"kind": "namespaces", "name": "shop"}})
    assert error.is_not_found and not error.is_kind_not_served


def test_detail_lists_causes_except_for_admission_denial():
    details = {
        "causes": [{"field": "spec.a", "message": "required"}, {"field": "spec.b", "message": "too long"}]
    }
    assert (
        ApiError(422, {"message": "invalid", "details": details}).detail
        == "spec.a: required; spec.b: too long"
    )
    assert ApiError(422, {"message": "admission webhook", "details": details}).detail == "admission webhook"


@pytest.mark.parametrize(
    ("message", "is_immutable"),
    [
        ('Invalid value: ["10.0.0.1"]: may not change once set', True),
        ("Forbidden: updates to statefulset spec for fields other than 'replicas' are forbidden", True),
        ("Forbidden: pod updates may not change fields other than `spec.containers[*].image`", True),
        ("Invalid value: {}: cannot change roleRef", True),
        ('Invalid value: "string": failed rule: self == oldSelf', True),
        ("ValidatingAdmissionPolicy 'p' with binding 'b' denied request: data.key is immutable", True),
        ('admission webhook "w" denied the request: the region cannot be changed', True),
        ("ValidatingAdmissionPolicy 'immutable' with binding 'b' denied request: change freeze", False),
        ('Invalid value: "null": spec.users in body must be of type array: "null"', False),
        ('Unsupported value: "immutable": supported values: "a"', False),
        ("Forbidden: field can not be less than previous value", False),
    ],
)
def test_immutability_is_recognized_from_the_explanation_only(message, is_immutable):
    status = {"message": message, "details": {"causes": [{"field": "spec.immutable", "message": message}]}}

    assert ApiError(422, status).is_immutable_field is is_immutable


@pytest.mark.parametrize(
    ("usage", "fits_after_deletion"),
    [
        ("requested: count/jobs.batch=1, used: count/jobs.batch=2, limited: count/jobs.batch=2", True),
        ("requested: configmaps=1, used: configmaps=3, limited: configmaps=2", False),
        ("requested: limits.cpu=1, used: limits.cpu=2, limited: limits.cpu=2", False),
    ],
)
def test_only_a_full_count_quota_admits_a_replacement(usage, fits_after_deletion):
    error = ApiError(403, {"message": f'jobs.batch "a" is forbidden: exceeded quota: q, {usage}'})

    assert error.is_count_quota_full is fits_after_deletion
