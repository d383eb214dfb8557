"""Removes repeated entries of keyed lists, which a create accepts and server-side apply rejects.

A Pod must behave as it would with the repeated entries. If no list of unique entries does, the build fails.
"""

import re
from collections.abc import Callable, Iterable

from kustodian.delivery.model.paths import get_map_list
from kustodian.errors import BuildError
from kustodian.manifest.values import JsonObject

_ENV_REFERENCE_PATTERN = re.compile(r"\$\$|\$\(([^()]*)\)")


def deduplicate_pod_spec(pod_spec: JsonObject) -> list[str]:
    """Deduplicate the keyed lists of `pod_spec` in place, and return a description of each duplicate."""
    duplicates = [
        *deduplicate_list(pod_spec, "imagePullSecrets", "name"),
        *deduplicate_list(pod_spec, "hostAliases", "ip", _merge_host_aliases),
    ]
    for container in (*get_map_list(pod_spec, "initContainers"), *get_map_list(pod_spec, "containers")):
        duplicates += _deduplicate_env(container)
        duplicates += deduplicate_list(container, "ports", "containerPort", _merge_ports)
    return duplicates


def deduplicate_list(
    parent: JsonObject,
    field: str,
    key: str,
    merge_items: Callable[[JsonObject, JsonObject], JsonObject] = lambda first, second: first,
) -> list[str]:
    """Combine the items of `parent[field]` that have the same `key` with `merge_items`, in place.

    Return a description of each duplicate.
    """
    unique_items: dict[str, JsonObject] = {}
    duplicates = []
    for item in get_map_list(parent, field):
        identity = f"{item.get(key)}/{item.get('protocol') or 'TCP'}"
        if identity in unique_items:
            duplicates.append(f"{field} {item.get(key)}")
            unique_items[identity] = merge_items(unique_items[identity], item)
        else:
            unique_items[identity] = item
    if duplicates:
        parent[field] = list(unique_items.values())
    return duplicates


def _merge_host_aliases(first: JsonObject, second: JsonObject) -> JsonObject:
    return second | {"hostnames": [*(first.get("hostnames") or ()), *(second.get("hostnames") or ())]}


def _merge_ports(first: JsonObject, second: JsonObject) -> JsonObject:
    """Return one port with the fields of `first` and `second`. Raise BuildError if they conflict."""
    for field in ("name", "hostPort", "hostIP"):
        if first.get(field) and second.get(field) and first[field] != second[field]:
            raise BuildError(
                f"ports lists containerPort {first.get('containerPort')} twice, with {field} {first[field]} "
                f"and {second[field]}, and server-side apply can store only one; remove one of the entries, "
                "and update what refers to it"
            )
    return first | {field: value for field, value in second.items() if value and not first.get(field)}


def _deduplicate_env(container: JsonObject) -> list[str]:
    """Keep the last definition of each variable of `container`. Raise BuildError if that changes a value."""
    variables = get_map_list(container, "env")
    unique_variables: dict[str, JsonObject] = {}
    duplicates = []
    for variable in variables:
        if (name := str(variable.get("name"))) in unique_variables:
            duplicates.append(f"env {name}")
            # It moves to the index of the first definition, so that references to it resolve, unless it
            # references other variables itself.
            if "$(" in str(variable.get("value")):
                del unique_variables[name]
        unique_variables[name] = variable
    if not duplicates:
        return []
    value_ids: dict[object, int] = {}
    expected, actual = (_evaluate_env(items, value_ids) for items in (variables, unique_variables.values()))
    if changed_name := next((name for name in expected if expected[name] != actual[name]), None):
        raise BuildError(
            f"env {changed_name} of container {container.get('name')} references an earlier definition of "
            "a repeated variable, and server-side apply can store only one; give each definition its own name"
        )
    container["env"] = list(unique_variables.values())
    return duplicates


def _evaluate_env(variables: Iterable[JsonObject], value_ids: dict[object, int]) -> dict[str, int]:
    """Return an ID for the value that the kubelet computes for each of `variables`, by name.

    `value_ids` assigns equal IDs to equal definitions whose references have equal IDs. The expanded values
    could be exponentially long.
    """
    ids_by_name: dict[str, int] = {}
    for variable in variables:
        references = _ENV_REFERENCE_PATTERN.findall(str(variable.get("value")))
        definition = str(variable), *map(ids_by_name.get, references)
        ids_by_name[str(variable.get("name"))] = value_ids.setdefault(definition, len(value_ids))
    return ids_by_name
