"""The Helm event of a rollout, as a function of the inventory's record."""

import pytest

from kustodian.api.inventory import InventoryRecord, Revision, Rollback
from kustodian.delivery.planning.hook_events import get_hook_event

OLD, NEW = (Revision(spec={}, inputs_digest=digest, objects_digest=digest) for digest in ("old", "new"))
RERENDERED = OLD.model_copy(update={"objects_digest": "other"})
DEPLOYED = {"current_revision": OLD, "healthy_revision": OLD}


@pytest.mark.parametrize(
    ("fields", "revision", "expected"),
    [
        ({}, NEW, "install"),
        ({"current_revision": OLD, "hook_event": "install"}, NEW, "install"),
        ({"current_revision": OLD, "hook_event": "adoption"}, NEW, "upgrade"),
        ({"current_revision": OLD, "hook_event": "install"}, RERENDERED, "install"),
        (DEPLOYED | {"hook_event": "install"}, RERENDERED, "refresh"),
        (DEPLOYED | {"hook_event": "install"}, OLD, "install"),
        (
            DEPLOYED | {"hook_event": "adoption"},
            OLD.model_copy(update={"inputs_digest": "other"}),
            "adoption",
        ),
        (DEPLOYED | {"hook_event": "install"}, NEW, "upgrade"),
        (DEPLOYED | {"rollback": Rollback(spec_digest="", message="")}, NEW, "rollback"),
        (DEPLOYED, OLD, None),
        (DEPLOYED, NEW, "upgrade"),
    ],
)
def test_event_follows_record(fields, revision, expected):
    assert get_hook_event(revision, InventoryRecord(**fields), is_installed=False) == expected
