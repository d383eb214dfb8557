"""Resolves the placeholders of undecrypted values, so that a user without the key can read a diff.

If a file cannot be decrypted, each value is replaced by a placeholder derived from its ciphertext. The render
of the deployed commit has placeholders too, and the live objects contain their plaintext. A value with
unchanged ciphertext is therefore read from the cluster, and only the other values appear as changed.
"""

import asyncio
from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from kustodian.delivery.model.api_failure import API_ERRORS
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.normalize import normalize_object
from kustodian.delivery.model.paths import ABSENT, strip_server_fields
from kustodian.diff.report import DiffAction, Difference, get_base_ref
from kustodian.diff.secret_tracker import SecretTracker, iterate_scalar_strings
from kustodian.kube.client import Client
from kustodian.kube.discovery import Discovery
from kustodian.kube.object_ref import ObjectRef
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject
from kustodian.plugins.sops import PLACEHOLDER_PREFIX
from kustodian.render.result import RenderResult


def is_placeholder(value: str) -> bool:
    """Return whether `value` contains a placeholder, literally or in base64."""
    if PLACEHOLDER_PREFIX in value:
        return True
    with suppress(ValueError):
        return PLACEHOLDER_PREFIX.encode() in b64decode(value)
    return False


def find_placeholders(rendered: RenderResult) -> set[str]:
    """Return the strings in `rendered` that contain a placeholder."""
    if not rendered.undecrypted_files:
        return set()
    return set(filter(is_placeholder, set(iterate_scalar_strings(rendered.objects))))


def get_decryption_warnings(rendered: RenderResult) -> list[str]:
    """Return a warning that lists the undecrypted files of `rendered`, if it has any."""
    if not rendered.undecrypted_files:
        return []
    files = ", ".join(rendered.undecrypted_files)
    return [f"no key decrypts {files}, so encrypted values are compared by ciphertext"]


class PlaceholderResolution(NamedTuple):
    """The result of `resolve_placeholders`. The defaults mean that all files were decrypted."""

    secrets: frozenset[str] = frozenset()
    """The unresolved placeholders, and the live values of the resolved ones."""
    unresolved_objects: frozenset[tuple[str, str]] = frozenset()
    """The kind and name of each object that still contains a placeholder."""
    visible_objects: frozenset[tuple[str, str]] | None = None
    """The kind and name of each deployed object that is not fully encrypted. None if all were decrypted."""

    def adjust_difference(self, difference: Difference) -> Difference:
        """Return `difference`, corrected if the planner reported it only because a key is missing."""
        ref, action = difference.ref, difference.action
        if action is DiffAction.INVALID and (ref.kind, ref.name) in self.unresolved_objects:
            return Difference(ref, DiffAction.CHANGE, message="cannot be validated without a decryption key")
        is_hidden = self.visible_objects is not None and (ref.kind, ref.name) not in self.visible_objects
        if action in (DiffAction.DELETE, DiffAction.RETAIN) and is_hidden:
            return Difference(ref, DiffAction.SKIP, message="may be defined in a file that no key decrypts")
        return difference


async def resolve_placeholders(
    client: Client,
    inventory: Inventory,
    new: RenderResult,
    deployed: RenderResult,
    tracker: SecretTracker,
    default_namespace: str,
) -> PlaceholderResolution:
    """In `new`, replace each placeholder that `deployed` also has with its live value.

    This modifies the objects of both renders, and adds live values that may be secret to `tracker`.
    An object of `deployed` that names no namespace is read in `default_namespace`.
    """
    if not new.undecrypted_files and not deployed.undecrypted_files:
        return PlaceholderResolution()
    for document in (*new.objects, *deployed.objects):
        # A Secret's `stringData` is compared as the `data` that it becomes.
        normalize_object(ObjectRef.from_object(document), document)
    values, names = await _read_live_values(client, deployed, inventory, tracker, default_namespace)
    visible_objects = frozenset(
        (kind, names.get(name, name)) for kind, name in map(_get_kind_and_name, deployed.objects)
    )
    new.objects[:] = _replace_strings(new.objects, values | names)
    unresolved = find_placeholders(new)
    unresolved_objects = (
        document for document in new.objects if not unresolved.isdisjoint(iterate_scalar_strings(document))
    )
    return PlaceholderResolution(
        frozenset({*unresolved, *iterate_scalar_strings(values)}),
        frozenset(map(_get_kind_and_name, unresolved_objects)),
        visible_objects if new.undecrypted_files else None,
    )


async def _read_live_values(
    client: Client,
    deployed: RenderResult,
    inventory: Inventory,
    tracker: SecretTracker,
    default_namespace: str,
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the live value of each placeholder, and the live name of each generated object with one."""
    values: dict[str, Any] = {}
    names: dict[str, str] = {}
    placeholders, discovery = find_placeholders(deployed), Discovery(client)
    owned_by_base_ref = {get_base_ref(ref): ref for ref in inventory.owned_refs}

    async def read_object(index: int, document: JsonObject) -> None:
        ref = ObjectRef.from_object(document)
        ref = rendered_ref = ref._replace(namespace=ref.namespace or default_namespace)
        if index in deployed.generated_base_names and (owned_ref := owned_by_base_ref.get(get_base_ref(ref))):
            names[ref.name], ref = owned_ref.name, owned_ref
        with suppress(*API_ERRORS):
            resource = await discovery.resolve(document["apiVersion"], ref.kind)
            live = await client.get(resource, ref.namespace, ref.name)
            values.update(_pair_placeholders(document, live))
            # A secret can be at another path than its placeholder: binary files go in `binaryData`.
            live_strings = set(iterate_scalar_strings(strip_server_fields(live or {})))
            unmatched_strings = live_strings.difference(iterate_scalar_strings(document))
            for tracked_ref in (ref, rendered_ref):
                tracker.add_derived_values(tracked_ref, unmatched_strings)

    await asyncio.gather(
        *(
            read_object(index, document)
            for index, document in enumerate(deployed.objects)
            if not placeholders.isdisjoint(iterate_scalar_strings(document))
        )
    )
    return values, names


def _get_kind_and_name(document: JsonObject) -> tuple[str, str]:
    return document["kind"], document["metadata"]["name"]


def _pair_placeholders(node: Any, live: Any) -> Iterator[tuple[str, Any]]:
    """Yield each placeholder in `node` with the value at the same path in `live`."""
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _pair_placeholders(child, lookup(live, (key,), ABSENT))
    elif isinstance(node, str) and live is not ABSENT and is_placeholder(node):
        yield node, live


def _replace_strings(node: Any, replacements: Mapping[str, Any]) -> Any:
    if isinstance(node, dict):
        return {key: _replace_strings(child, replacements) for key, child in node.items()}
    if isinstance(node, list):
        return [_replace_strings(child, replacements) for child in node]
    return replacements.get(node, node) if isinstance(node, str) else node
