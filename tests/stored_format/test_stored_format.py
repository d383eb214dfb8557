"""The models, CRDs and local commands are compatible with the fixtures that a release wrote."""

import os
from pathlib import Path

import pytest

from devcluster import ROOT
from devcluster.cli_runner import CliRunner
from kustodian.api.build import KustomizeBuild
from kustodian.api.inventory import KustomizeInventory
from tests.stored_format import fixtures


def parametrize_by_object(fixture_name):
    manifests = fixtures.load_fixture(fixture_name)
    return pytest.mark.parametrize("stored", manifests, ids=lambda item: item["metadata"]["name"][-20:])


def assert_round_trip(model, stored):
    dumped = model.model_dump(mode="json", by_alias=True, exclude_unset=True)
    assert dumped == {key: value for key, value in stored.items() if key not in ("apiVersion", "kind")}


@pytest.fixture
def cli(tmp_path):
    return CliRunner(tmp_path / "home", Path(os.devnull))


@parametrize_by_object("builds")
def test_stored_build_loads_and_dumps_every_field(stored):
    build = KustomizeBuild.parse(stored)

    assert_round_trip(build, stored)
    assert build.status.to_api_dict() == stored["status"]


@parametrize_by_object("inventories")
def test_stored_inventory_loads_and_dumps_every_field(stored):
    inventory = KustomizeInventory.model_validate(stored)

    assert_round_trip(inventory, stored)
    assert [entry.to_api_dict() for entry in inventory.objects] == stored["objects"]
    assert (inventory.record and inventory.record.to_api_dict()) == stored.get("record")


def test_crds_keep_every_released_field_and_its_type():
    assert set(fixtures.load_fixture("crd-fields")) <= set(fixtures.list_crd_fields(ROOT / "crds"))


def test_installed_plugin_is_listed_with_its_recorded_source_and_digest(cli):
    fixtures.restore_plugin(cli.home / fixtures.PLUGIN_DIRECTORY)

    assert fixtures.run_json_command(cli, "plugin list", {}) in fixtures.load_fixture("local-commands")


def test_local_commands_print_the_recorded_json(cli, tmp_path):
    with fixtures.serve_recorded_repository(tmp_path / "git"):
        for expected in fixtures.load_fixture("local-commands"):
            actual = fixtures.run_json_command(cli, expected["command"], expected["files"])
            assert fixtures.mask_free_text(actual) == fixtures.mask_free_text(expected)
