"""Reads the fields and conditions of a live object, whose status may be malformed."""

from datetime import UTC, datetime
from typing import Any

from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject


def get_field(node: Any, dotted_path: str, default: Any = None) -> Any:
    """Return the value of `node` at `dotted_path`, or `default` if it is missing or null."""
    value = lookup(node, dotted_path.split("."))
    return default if value is None else value


def list_mappings(node: Any, dotted_path: str) -> list[JsonObject]:
    """Return the mappings in the list of `node` at `dotted_path`."""
    items = get_field(node, dotted_path)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def find_condition(live: JsonObject, condition_type: str) -> JsonObject:
    """Return the condition of `live` with `condition_type`, or an empty dict."""
    conditions = list_mappings(live, "status.conditions")
    return next((condition for condition in conditions if condition.get("type") == condition_type), {})


def format_reason(node: JsonObject) -> str:
    """Return the reason and the message of `node`: a condition, a container state or an Event."""
    return ": ".join(str(node[field]) for field in ("reason", "message") if node.get(field))


def match_condition(live: JsonObject, condition_type: str, status: str) -> str:
    """Return the reason and message of `condition_type` if it has `status`, otherwise an empty string."""
    condition = find_condition(live, condition_type)
    if condition.get("status") != status:
        return ""
    return format_reason(condition) or f"{condition_type} is {status}"


def is_stale(live: JsonObject, observed_generation: Any) -> bool:
    """Return whether `observed_generation` precedes the generation of `live`.

    Some controllers write it as a string. A value that is not a number, such as a hash, is never stale.
    """
    try:
        return int(observed_generation) < int(get_field(live, "metadata.generation"))
    except TypeError, ValueError, OverflowError:
        return False


def parse_time(timestamp: Any) -> datetime:
    """Return `timestamp` as a time, or the current time if it is missing or invalid."""
    try:
        return datetime.fromisoformat(timestamp).astimezone(UTC)
    except TypeError, ValueError:
        return datetime.now(UTC)
