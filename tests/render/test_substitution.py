"""Variable substitution: Flux's syntax, the types of the results, and secret tracking."""

import pytest

from kustodian.errors import BuildError
from kustodian.render.substitution import VariableSubstitutor

VARIABLES = {"REGION": "eu-west", "FILE": "dir/app.tar.gz", "N": "3", "EMPTY": "", "quote": '"', "ON": "true"}


def substitute_object(content, kind="Widget", secret_names=(), secrets=None, **extra_variables):
    substitutor = VariableSubstitutor(
        VARIABLES | extra_variables, secret_names, set() if secrets is None else secrets
    )
    return substitutor.substitute_object({"kind": kind, **content})


def substitute_scalar(template, **extra_variables):
    return substitute_object({"spec": {"field": template}}, **extra_variables)["spec"]["field"]


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("in ${REGION}!", "in eu-west!"),
        ("$REGION $(REGION) $", "$REGION $(REGION) $"),
        ("$${REGION} $$ $$${REGION}", "${REGION} $ $eu-west"),
        ("${NONE:=a} ${NONE=b} ${EMPTY:-c} ${REGION:=d}", "a b c eu-west"),
        ("${NONE:=x-${REGION^^}}", "x-EU-WEST"),
        (
            "${REGION:=${NONE}} ${REGION:-${NONE:${NONE}}} ${NONE:=${REGION:=${NONE}}}",
            "eu-west eu-west eu-west",
        ),
        ("${NONE:=https://host:80/a}", "https://host:80/a"),
        ("${REGION^} ${REGION:3} ${REGION:0:2} x${#REGION}", "Eu-west west eu x7"),
        ("${FILE#*.} ${FILE##*.} ${FILE%.*} ${FILE%%.*}", "tar.gz gz dir/app.tar dir/app"),
        (r"${FILE/./-} ${FILE//./} ${FILE/\//_}", "dir/app-tar.gz dir/apptargz dir_app.tar.gz"),
        ("${REGION/#eu/us} ${REGION/%west/east}", "us-west eu-east"),
    ],
)
def test_expression_expands_as_in_flux(template, expected):
    assert substitute_scalar(template) == expected


@pytest.mark.parametrize(
    ("template", "expected"),
    [("${N}", 3), ("${N}.5", 3.5), ("${ON}", True), ("${EMPTY}", None), ("${quote}${N}${quote}", "3")],
)
def test_scalar_type_matches_flux(template, expected):
    assert substitute_scalar(template) == expected
    assert type(substitute_scalar(template)) is type(expected)


def test_number_remains_string_in_string_fields():
    def make_deployment(number, template):
        container = {
            "args": [template],
            "env": [{"name": "N", "value": template}],
            "ports": [{"containerPort": number}],
        }
        spec = {"replicas": number, "template": {"spec": {"containers": [container]}}}
        return {"kind": "Deployment", "metadata": {"name": template, "labels": {"n": template}}, "spec": spec}

    assert substitute_object(make_deployment("${N}", "${N}")) == make_deployment(3, "3")
    assert substitute_object({"data": {"n": "${N}"}}, "ConfigMap")["data"] == {"n": "3"}


@pytest.mark.parametrize(
    "injection", ["a\nother: b", "a\n---\nkind: Secret", "{a: b}", "[a]", "a # b", '"a": "b"', "*a", "${N}"]
)
def test_value_cannot_inject_yaml_structure(injection):
    assert substitute_object({"spec": {"field": "${X}"}}, X=injection) == {
        "kind": "Widget",
        "spec": {"field": injection},
    }


def test_trailing_newline_is_stripped():
    assert substitute_scalar("${X}", X="3\r\n") == 3


def test_keys_are_substituted_and_duplicates_rejected():
    assert substitute_object({"spec": {"${REGION}": 1}})["spec"] == {"eu-west": 1}
    with pytest.raises(BuildError, match="duplicate key"):
        substitute_object({"spec": {"${REGION}": 1, "eu-west": 2}})


@pytest.mark.parametrize("metadata_field", ["labels", "annotations"])
@pytest.mark.parametrize("group", ["kustodian.dev", "kustomize.toolkit.fluxcd.io"])
def test_opt_out_key_disables_substitution(metadata_field, group):
    content = {"metadata": {metadata_field: {f"{group}/substitute": "disabled"}}, "script": "${HOME} $$"}
    assert substitute_object(content)["script"] == "${HOME} $$"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("${REGOIN}", r'spec\.field: .*no default: REGOIN \(did you mean "REGION"'),
        ("${NONE:=${ZONE}}", "no default: ZONE"),
        ("${REGION", "not supported"),
        ("${REGION:+x}", "not supported"),
        ("${NONE:=a", "no closing brace"),
        ("${}", "not followed by a variable name"),
        ("${A:=" * 1000, "nested more than 16"),
        ("${BIG//a/" * 5 + "${BIG}" + "}" * 5, "longer than the limit"),
    ],
    ids=range(8),
)
def test_invalid_expression_error_names_field(template, message):
    with pytest.raises(BuildError, match=message):
        substitute_scalar(template, BIG="a" * 1000)


def test_value_derived_from_secret_is_recorded_as_secret():
    secrets = set()
    substitute_scalar("${TOKEN^^} ${REGION}", TOKEN="canary", secret_names=["TOKEN"], secrets=secrets)
    assert secrets == {"canary", "CANARY"}


@pytest.mark.parametrize(("raw_value", "expected"), [("'can''ary'", "can'ary"), ("0x1234abcd", "0x1234abcd")])
def test_secret_is_recorded_after_type_conversion(raw_value, expected):
    secrets = set()
    assert (
        str(substitute_scalar("${TOKEN}", TOKEN=raw_value, secret_names=["TOKEN"], secrets=secrets))
        == expected
    )
    assert expected in secrets


def test_error_omits_variable_name_inside_decrypted_value():
    with pytest.raises(BuildError, match="no default") as raised:
        substitute_scalar("pass${canary}word", secrets={"pass${canary}word"})
    assert "canary" not in str(raised.value)


@pytest.mark.parametrize("text", ["007", "1.30", "12345e7", "yes"])
def test_text_is_not_altered_by_retyping(text):
    assert substitute_scalar("${X}", X=text) == text


def test_builtin_string_field_gets_string():
    content = {
        "apiVersion": "storage.k8s.io/v1",
        "parameters": {"a": "${ON}"},
        "allowVolumeExpansion": "${ON}",
    }
    actual = substitute_object(content, "StorageClass")
    assert (actual["parameters"], actual["allowVolumeExpansion"]) == ({"a": "true"}, True)
