"""Redaction of the secrets of current and earlier renders."""

import pytest

from kustodian.api.names import NamespacedName
from kustodian.controllers.build.redactor import BuildRedactor
from kustodian.delivery.model.desired import build_desired_state
from kustodian.delivery.model.digest import KeyedHasher
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.secret_digests import MAX_SECRET_DIGESTS
from kustodian.delivery.planning.inventory_updates import record_secret_digests

BUILD_KEY = NamespacedName("shop", "app")
HASHER = KeyedHasher(b"key", BUILD_KEY)


def deploy_secrets(inventory, *secrets):
    """Record a render with `secrets` in `inventory`, and return the redactor of a newly started operator."""
    document = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "postgres"}}
    desired = build_desired_state([document], BUILD_KEY, HASHER, {}, {}, frozenset(secrets))
    redactor = BuildRedactor(BUILD_KEY, HASHER, lambda: [desired])
    record_secret_digests(inventory, redactor.get_secret_digests(desired.secrets))
    redactor.begin_reconcile(inventory)
    return redactor


@pytest.mark.parametrize(
    ("secret", "template", "expected"),
    [
        ("hunter2", "data.{} differs", "data.[redacted] differs"),
        ("onlylettersandverylong", 'token "{}": refused', 'token "[redacted]": refused'),
        ("correct horse battery staple", "got {} here\nnext", "got [redacted]\nnext"),
        ("postgres", "Service shop/{}", "Service shop/postgres"),
    ],
)
def test_secret_of_earlier_render_is_masked_after_restart(secret, template, expected):
    inventory = Inventory(BUILD_KEY)
    deploy_secrets(inventory, secret)
    deploy_secrets(inventory, "second-secret")
    assert deploy_secrets(inventory).redact_text(template.format(secret)) == expected
    assert secret not in inventory.record.model_dump_json()


def test_current_secret_is_masked_exactly():
    redactor = deploy_secrets(Inventory(BUILD_KEY), "correct horse battery staple")
    assert redactor.redact_text("got correct horse battery staple here") == "got [redacted] here"


def test_stored_digests_are_bounded_and_stable():
    inventory, secrets = Inventory(BUILD_KEY), [f"secret-{index}" for index in range(MAX_SECRET_DIGESTS + 5)]
    deploy_secrets(inventory)
    assert inventory.record.secret_digests is None
    deploy_secrets(inventory, *secrets)
    record = inventory.record
    deploy_secrets(inventory, *secrets)
    assert inventory.record == record
    assert len(record.secret_digests) == MAX_SECRET_DIGESTS
