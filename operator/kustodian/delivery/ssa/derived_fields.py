"""Finds the fields that the API server derives from other fields, and does not derive again in an update.

A default has no field manager, so an apply keeps it even after the field that it was derived from changes.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import orjson

from kustodian.delivery.model.field_managers import get_apply_entry
from kustodian.delivery.model.paths import get_map_list
from kustodian.delivery.model.pod_spec import POD_SPEC_PATHS
from kustodian.kube.managed_fields import FieldResolver, ManagedFieldPath, parse_fields_v1
from kustodian.kube.object_ref import JOB, GroupKind
from kustodian.manifest.paths import lookup, set_value
from kustodian.manifest.values import JsonObject


class _Derivation(NamedTuple):
    """The default of `field`, in the map at `parent_path`, is a function of `get_input` of that map."""

    parent_path: ManagedFieldPath
    field: str
    get_input: Callable[[JsonObject], object]


def _is_latest_image(image: object) -> bool:
    name, _, digest = str(image).partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    return tag == "latest" or not (tag or digest)


def _derive_rolling_update(strategy_field: str) -> _Derivation:
    return _Derivation(
        ("f:spec", f"f:{strategy_field}"), "rollingUpdate", lambda strategy: strategy.get("type")
    )


_DERIVATIONS_BY_KIND: dict[GroupKind, tuple[_Derivation, ...]] = {
    JOB: (_Derivation(("f:spec",), "completions", lambda spec: spec.get("parallelism", 1)),),
    ("apps", "DaemonSet"): (_derive_rolling_update("updateStrategy"),),
    ("apps", "Deployment"): (_derive_rolling_update("strategy"),),
    ("apps", "StatefulSet"): (_derive_rolling_update("updateStrategy"),),
    ("", "ReplicationController"): (
        _Derivation(("f:spec",), "selector", lambda spec: lookup(spec, ("template", "metadata", "labels"))),
    ),
    ("networking.k8s.io", "NetworkPolicy"): (
        _Derivation(("f:spec",), "policyTypes", lambda spec: bool(spec.get("egress"))),
    ),
}


def has_derived_fields(kind: GroupKind) -> bool:
    """Return whether `find_outdated_defaults` can find a field in an object of `kind`."""
    return kind in _DERIVATIONS_BY_KIND or kind in POD_SPEC_PATHS


def find_outdated_defaults(
    kind: GroupKind, live: JsonObject, body: JsonObject, applied: JsonObject
) -> Iterator[ManagedFieldPath]:
    """Yield the defaults of `live`, an object of `kind`, whose input changes when `body` is applied.

    `applied` is the object after that apply, before defaulting.
    """
    live_fields, body_fields, applied_fields = map(FieldResolver, (live, body, applied))
    for parent_path, field, get_input in _list_derivations(kind, live):
        field_path = (*parent_path, f"f:{field}")
        before, after = _get_map(live_fields, parent_path), _get_map(applied_fields, parent_path)
        if (
            field in before
            and field in after
            and _get_map(body_fields, parent_path).get(field) is None
            and get_input(before) != get_input(after)
        ):
            yield field_path


def reset_ip_family_policy(body: JsonObject, live: JsonObject, manager: str) -> JsonObject:
    """Return the Service `body` with the default `ipFamilyPolicy`, if `manager` no longer renders the field.

    The API server would copy the value of `live` into an update that omits it.
    """
    spec = _get_map(FieldResolver(body), ("f:spec",))
    is_owned = ("f:spec", "f:ipFamilyPolicy") in parse_fields_v1(get_apply_entry(live["metadata"], manager))
    if not is_owned or spec.get("ipFamilyPolicy") or spec.get("type") == "ExternalName":
        return body
    is_dual_stack = spec.get("clusterIP") == "None" and not spec.get("selector")
    policy = "RequireDualStack" if is_dual_stack else "SingleStack"
    result: JsonObject = set_value(body, ("spec", "ipFamilyPolicy"), policy)
    return result


def is_headless_removed(live: JsonObject, body: JsonObject, applied: JsonObject) -> bool:
    """Return whether an apply of `body`, whose result is `applied`, removes `clusterIP: None` from `live`.

    The API server accepts that update, and silently keeps the Service headless.
    """
    before, rendered, after = (
        _get_map(FieldResolver(service), ("f:spec",)) for service in (live, body, applied)
    )
    return (
        before.get("clusterIP") == "None"
        and after.get("type") != "ExternalName"
        and not (rendered.get("clusterIP") or rendered.get("clusterIPs"))
        and not (after.get("clusterIP") and after.get("clusterIPs"))
    )


def _list_derivations(kind: GroupKind, live: JsonObject) -> Iterator[_Derivation]:
    yield from _DERIVATIONS_BY_KIND.get(kind, ())
    if kind not in POD_SPEC_PATHS:
        return
    pod_path = tuple(f"f:{segment}" for segment in POD_SPEC_PATHS[kind])
    pod_spec = _get_map(FieldResolver(live), pod_path)

    def list_item_paths(field: str) -> Iterator[ManagedFieldPath]:
        for item in get_map_list(pod_spec, field):
            yield (*pod_path, f"f:{field}", f"k:{orjson.dumps({'name': item.get('name')}).decode()}")

    # Each of these two fields is copied to the other, and `serviceAccountName` takes precedence.
    yield _Derivation(pod_path, "serviceAccount", lambda spec: bool(spec.get("serviceAccountName")))
    yield _Derivation(pod_path, "serviceAccountName", lambda spec: spec.get("serviceAccount"))
    for path in (*list_item_paths("initContainers"), *list_item_paths("containers")):
        yield _Derivation(path, "imagePullPolicy", lambda container: _is_latest_image(container.get("image")))
    for path in list_item_paths("volumes"):
        yield _Derivation(path, "emptyDir", lambda volume: volume.keys() - {"emptyDir"})
        yield _Derivation(
            (*path, "f:image"), "pullPolicy", lambda image: _is_latest_image(image.get("reference"))
        )


def _get_map(fields: FieldResolver, field_path: ManagedFieldPath) -> JsonObject:
    """Return the map at `field_path` of `fields`, or an empty one."""
    value = fields.get_value(field_path)
    return value if isinstance(value, dict) else {}
