import pytest
import yaml

from devcluster import ROOT
from kustodian.api import crds


def walk_fields(schema, path=""):
    for name, field in schema.get("properties", {}).items():
        yield f"{path}.{name}", field
        yield from walk_fields(field.get("items", field), f"{path}.{name}")


def get_schema(plural):
    (version,) = yaml.safe_load(crds.generate_crd_files()[f"{plural}.yaml"])["spec"]["versions"]
    return version["schema"]["openAPIV3Schema"]


def test_committed_crds_match_models():
    stored = {file.name: file.read_text() for file in (ROOT / "crds").iterdir()}
    assert stored == crds.generate_crd_files(), "run `make crds`"


@pytest.mark.parametrize("plural", ["kustomizebuilds", "kustomizeinventories", "kustomizenotifiers"])
def test_every_field_has_description(plural):
    undocumented_paths = {
        path for path, field in walk_fields(get_schema(plural)) if not field.get("description")
    }
    assert undocumented_paths == {".apiVersion", ".kind", ".metadata"}


def test_schema_declares_only_expected_defaults():
    defaults = {
        path: field["default"]
        for path, field in walk_fields(get_schema("kustomizebuilds"))
        if "default" in field
    }
    assert defaults == {
        ".spec.source.path": ".",
        ".spec.source.directory.recurse": False,
        ".spec.substitute.from.optional": False,
        ".spec.track.interval": "1m",
        ".spec.track.require.soak": "0s",
        ".spec.track.windows.timeZone": "UTC",
        ".spec.prune": "Safe",
        ".spec.deletionPolicy": "Prune",
        ".spec.approval": "Auto",
        ".spec.drift": "Correct",
        ".spec.wait": True,
        ".spec.timeout": "5m",
        ".spec.rollback": False,
        ".spec.suspend": False,
        ".status": {"observedGeneration": -1},
    }
