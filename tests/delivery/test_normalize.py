import pytest

from devcluster.manifests import get_main_container, make_deployment, make_job, merge_metadata
from kustodian.delivery.model.normalize import normalize_object
from kustodian.errors import BuildError
from kustodian.kube.object_ref import ObjectRef


def normalize(document):
    normalize_object(ObjectRef.from_object(document), document)
    return document


def normalize_container(**fields):
    return get_main_container(normalize(make_deployment("web", container=fields)))


def parse_env(text):
    return [dict(zip(("name", "value"), entry.split("="), strict=True)) for entry in text.split()]


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ("A=1 B=x A=2", "A=2 B=x"),
        ("A=1 B=$(A) A=1", "A=1 B=$(A)"),
        ("A=1 B=x A=$(B)", "B=x A=$(B)"),
        ("A=1 A=$$(A)", "A=$$(A)"),
    ],
)
def test_repeated_variable_is_removed_if_no_value_changes(env, expected):
    assert normalize_container(env=parse_env(env))["env"] == parse_env(expected)


@pytest.mark.parametrize(
    ("env", "name"), [("A=1 A=$(A)2", "A"), ("A=1 B=$(A) A=2", "B"), ("A=$(A)$(A) " * 200, "A")], ids=range(3)
)
def test_reference_to_an_overridden_variable_fails(env, name):
    with pytest.raises(BuildError, match=f"env {name} of container main"):
        normalize_container(env=parse_env(env))


def test_repeated_port_keeps_its_name():
    ports = [{"containerPort": 80}, {"containerPort": 80, "name": "http", "protocol": "TCP"}]

    assert normalize_container(ports=ports)["ports"] == ports[1:]


def test_port_with_two_names_fails():
    with pytest.raises(BuildError, match="containerPort 80 twice, with name http and metrics"):
        normalize_container(ports=[{"containerPort": 80, "name": name} for name in ("http", "metrics")])


def test_exported_job_loses_the_identity_of_its_original():
    labels = {"batch.kubernetes.io/controller-uid": "1"}
    exported = merge_metadata(
        make_job("seed", selector={"matchLabels": dict(labels)}),
        uid="1",
        ownerReferences=[{"kind": "CronJob", "uid": "2"}],
        annotations={"kubectl.kubernetes.io/last-applied-configuration": "{}", "team": "a"},
    )
    exported["spec"]["template"]["metadata"] = {"labels": labels | {"app": "seed"}}

    job = normalize(exported)

    assert job["metadata"] == {"name": "seed", "annotations": {"team": "a"}}
    assert "selector" not in job["spec"] and job["spec"]["template"]["metadata"]["labels"] == {"app": "seed"}
