import pytest

from kustodian.api.build import KustomizeBuild
from kustodian.errors import BuildError


def make_document(**spec):
    source = {"url": "https://git.example.com/shop.git", "commit": "a" * 40}
    return {
        "metadata": {"namespace": "team-a", "name": "shop"},
        "spec": {"source": source, "serviceAccountName": "deployer", **spec},
    }


def test_parse_ignores_fields_of_later_release():
    document = make_document(interval="1m") | {"status": {"objects": 3, "futureField": "value"}}
    assert KustomizeBuild.parse(document).status.object_count == 3


@pytest.mark.parametrize("field", ["intervall", "depends_on"])
def test_parse_strict_names_unknown_field(field):
    with pytest.raises(BuildError, match=f"spec.{field}: unknown field"):
        KustomizeBuild.parse_strict(make_document(**{field: []}))


def test_validation_error_lists_all_fields_without_values():
    with pytest.raises(BuildError) as error_info:
        KustomizeBuild.parse_strict(make_document(source={"url": "u", "commit": "hunter2"}, prune="Yes"))
    message = str(error_info.value)
    assert "spec.source.commit: must be a full commit" in message
    assert "spec.prune" in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("duration", "expected_seconds"), [("90s", 90), ("1h30m", 5400), ("1.5m", 90), ("250ms", 0.25)]
)
def test_timeout_parses_go_duration(duration, expected_seconds):
    assert KustomizeBuild.parse(make_document(timeout=duration)).spec.timeout_seconds == expected_seconds


def test_dependency_namespace_defaults_to_build_namespace():
    build = KustomizeBuild.parse(
        make_document(dependsOn=[{"name": "db"}, {"name": "dns", "namespace": "infra"}])
    )
    assert list(map(str, build.dependencies)) == ["team-a/db", "infra/dns"]
