"""Tracks which values of a render derive from a secret, by comparison with a render that uses placeholders.

A string search for the secrets is not sufficient. It misses a secret that is short, or that a chart or a file
format has re-encoded; and a secret such as `postgres` matches every image and label that contains it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from kustodian.delivery.model.paths import ABSENT, strip_server_fields
from kustodian.diff.fields import find_changed_fields
from kustodian.kube.object_ref import ObjectRef
from kustodian.manifest.paths import lookup
from kustodian.manifest.redaction import SecretSet
from kustodian.manifest.values import JsonObject, get_source_text
from kustodian.render.result import RenderResult


class LiveObject(NamedTuple):
    """The object `ref` as it is in the cluster, and as it would be after the rollout."""

    ref: ObjectRef
    before: JsonObject
    after: JsonObject
    is_edited: bool
    """Whether another field manager changed it, so that it differs by drift, not by an earlier render."""


class SecretTracker:
    """Collects the values and keys that a diff must mask."""

    def __init__(self) -> None:
        self.values: set[str] = set()
        """The secret values that are masked in every object."""
        self.keys: set[str] = set()
        """The map keys that contain a secret."""
        self._derived_values: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._base_names: dict[str, str] = {}
        self._public_text: str | None = None
        self._renders: list[RenderResult] = []

    def add_render(self, rendered: RenderResult, public_render: RenderResult | None) -> None:
        """Track the secrets of `rendered`.

        `public_render` is the same render with placeholders. The first call must be for the new commit.
        """
        if self._public_text is None:
            # Only the new commit counts: an earlier one may contain the plaintext of a current secret.
            self._public_text = (
                "\0".join(set(iterate_scalar_strings(public_render.objects))) if public_render else ""
            )
        self._renders.append(rendered)
        self.values.update(secret for secret in rendered.secrets if secret not in self._public_text)
        self._base_names |= {
            rendered.objects[index]["metadata"]["name"]: base_name
            for index, base_name in rendered.generated_base_names.items()
        }
        if public_render:
            public_objects, secrets = dict(_iterate_objects(public_render)), SecretSet(rendered.secrets)
            for ref, document in _iterate_objects(rendered):
                self.add_derived_values(
                    ref, self._find_derived_values(document, public_objects.get(ref), secrets)
                )

    def add_live_objects(self, live_objects: Iterable[LiveObject], public_names: Iterable[str]) -> None:
        """Treat what only `live_objects` contain as secret: it may be from an earlier commit or variable.

        Call it after the last `add_render`. `public_names` are object names, which are never secret.
        """
        documents = [rendered.objects for rendered in self._renders]
        known_values = {*iterate_scalar_strings(documents), *public_names}
        known_keys = set(_iterate_keys(documents)) if self.keys else set()
        for ref, before, after, is_edited in live_objects:
            derived_values = self.get_derived_values(ref)
            if is_edited and not derived_values:
                continue
            old_values = [field.before for field in find_changed_fields(before, after)]
            has_secret_number = any(value.isdecimal() for value in derived_values)
            scalars = (
                value for value in _iterate_scalars(old_values) if has_secret_number or isinstance(value, str)
            )
            self.add_derived_values(ref, set(map(get_source_text, scalars)) - known_values)
            if derived_values and known_keys:
                self.keys |= (
                    set(_iterate_keys(strip_server_fields(before))) - set(_iterate_keys(after)) - known_keys
                )

    def add_derived_values(self, ref: ObjectRef, values: Iterable[str]) -> None:
        """Record that the `values` in the object `ref` derive from a secret."""
        self._get_object_values(ref).update(values)

    def get_derived_values(self, ref: ObjectRef) -> set[str]:
        """Return the values in the object `ref` that derive from a secret, except generated names."""
        return {value for value in self._get_object_values(ref) if value not in self._base_names}

    def _get_object_values(self, ref: ObjectRef) -> set[str]:
        return self._derived_values[ref.kind, self._base_names.get(ref.name, ref.name)]

    def _find_derived_values(self, node: Any, public_node: Any, secrets: SecretSet) -> Iterator[str]:
        """Yield the scalars of `node` that differ from `public_node`, and record its secret map keys."""
        if node == public_node:
            return
        if isinstance(node, dict) and isinstance(public_node, dict):
            self.keys.update(
                key
                for key in node.keys() - public_node.keys()
                if key in secrets or any(secrets.find_spans(key))
            )
        if isinstance(node, dict | list):
            for key, child in node.items() if isinstance(node, dict) else enumerate(node):
                yield from self._find_derived_values(child, lookup(public_node, (key,), ABSENT), secrets)
        else:
            yield get_source_text(node)


def iterate_scalar_strings(value: Any) -> Iterator[str]:
    """Return every scalar in `value` as a string."""
    return map(get_source_text, _iterate_scalars(value))


def _iterate_scalars(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _iterate_scalars(child)
    elif value is not ABSENT:
        yield value


def _iterate_keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _iterate_keys(child)


def _iterate_objects(rendered: RenderResult) -> Iterator[tuple[ObjectRef, JsonObject]]:
    """Yield each object with its reference, without the hash suffix, which a placeholder changes."""
    for index, document in enumerate(rendered.objects):
        ref = ObjectRef.from_object(document)
        yield ref._replace(name=rendered.generated_base_names.get(index, ref.name)), document
