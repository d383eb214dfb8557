"""The tabs that read the build's live objects: objects, events and logs.

Any of their text can quote a Secret, so it reaches a template only through the `redact` variable.
"""

from contextlib import suppress
from functools import partial

from kustodian.builds.object_events import list_events
from kustodian.builds.object_status import UNKNOWN, ObjectStatus, list_object_statuses
from kustodian.builds.object_tree import (
    DEPENDENT_RESOURCES,
    ObjectNode,
    ObjectTree,
    get_workload_namespaces,
    load_object_tree,
)
from kustodian.builds.pod_specs import list_containers
from kustodian.builds.secret_values import read_secret_values
from kustodian.delivery.clients.inventory_store import InventoryStore
from kustodian.delivery.clients.workload_reader import PODS
from kustodian.delivery.model.health import HealthStatus
from kustodian.errors import KustodianError
from kustodian.kube.api_resource import EVENTS, INVENTORIES
from kustodian.kube.errors import ApiError
from kustodian.kube.object_ref import ObjectRef
from kustodian.manifest.redaction import SecretSet, collect_public_names, redact_secrets
from kustodian.web.page import WatchTarget
from kustodian.web.views.tab import TabContext

MAX_EVENT_COUNT = 200
MAX_LOG_LINES = 500

_MAX_LOG_CHARACTERS = 512 * 1024
_LOG_REFRESH_SECONDS = 1


async def load_objects_tab(context: TabContext) -> None:
    """Add the tree of the build's objects to the page, unhealthy ones first."""
    statuses = await list_object_statuses(context.client, context.entry.build)
    tree = await _load_tree(context, statuses)
    await _add_redactor(context, tree, has_text=any(node.status.message for node in tree.iterate_nodes()))
    discovery = context.cluster.get_connection().discovery
    for group_kind, namespace in {(status.ref.group_kind, status.ref.namespace) for status in statuses}:
        with suppress(KustodianError):  # The object's own state shows the error.
            resource = await discovery.resolve_preferred_version(*group_kind)
            context.page.watches.add(WatchTarget(context.client, resource, namespace))
    context.page.variables["roots"] = sorted(tree.roots, key=_rank_node)


async def load_events_tab(context: TabContext) -> None:
    """Add the newest events of the build and of its objects to the page."""
    tree = await _load_tree_without_health(context)
    refs = {ObjectRef.from_build_key(context.entry.build.key), *(n.status.ref for n in tree.iterate_nodes())}
    events, errors = await list_events(context.client, refs)
    await _add_redactor(context, tree, has_text=bool(events))
    context.page.watches |= {
        WatchTarget(context.client, EVENTS, ref.namespace) for ref in refs if ref.namespace
    }
    context.page.variables |= {
        "events": events[:MAX_EVENT_COUNT],
        "event_count": len(events),
        "read_errors": [*errors, *tree.errors],
    }


async def load_logs_tab(context: TabContext) -> None:
    """Add the log that `pod`, `container` and `previous` in the query select, or the worst Pod's."""
    tree = await _load_tree_without_health(context)
    pods = {f"{pod.status.ref.namespace}/{pod.status.ref.name}": pod for pod in tree.list_pods()}
    context.page.variables["pods"] = pods
    if not pods:
        return
    pod_key = context.query.get("pod", "")
    is_pod_missing = bool(pod_key) and pod_key not in pods
    if pod_key not in pods:
        pod_key = min(pods, key=lambda key: _rank_node(pods[key]))
    pod = pods[pod_key]
    containers = [container["name"] for container in list_containers(pod.document or {})]
    container = name if (name := context.query.get("container", "")) in containers else containers[0]
    log, log_error = "", ""
    query = {
        "container": container,
        "tailLines": str(MAX_LOG_LINES),
        "previous": str("previous" in context.query).lower(),
    }
    try:
        log = await context.client.get_text(PODS, pod.status.ref.namespace, pod.status.ref.name, "log", query)
    except ApiError as error:
        log_error = "You have no permission to get pods/log." if error.is_forbidden else error.message
    await _add_redactor(context, tree, has_text=bool(log))
    # Truncated after the redaction, because a part of a secret is not recognized.
    log = context.page.variables["redact"](log)[-_MAX_LOG_CHARACTERS:]
    context.page.refresh_seconds = _LOG_REFRESH_SECONDS
    context.page.variables |= {
        "pod_key": pod_key,
        "is_pod_missing": is_pod_missing,
        "containers": containers,
        "container": container,
        "log_lines": log.splitlines(),
        "log_error": log_error,
    }


async def _load_tree_without_health(context: TabContext) -> ObjectTree:
    """Load the tree without reading the objects of the inventory, of which only Pods need a state."""
    inventory = await InventoryStore(context.client).load(context.entry.build.key)
    return await _load_tree(context, [ObjectStatus(ref, UNKNOWN) for ref in sorted(inventory.entries)])


async def _load_tree(context: TabContext, statuses: list[ObjectStatus]) -> ObjectTree:
    tree = await load_object_tree(context.client, statuses)
    context.page.variables["read_errors"] = tree.errors
    context.page.watches.add(WatchTarget(context.client, INVENTORIES, context.entry.id.namespace))
    for namespace in get_workload_namespaces(status.ref for status in statuses):
        context.page.watches |= {WatchTarget(context.client, kind, namespace) for kind in DEPENDENT_RESOURCES}
    return tree


async def _add_redactor(context: TabContext, tree: ObjectTree, *, has_text: bool) -> None:
    """Set the `redact` variable of the page. Secrets are read only if the page `has_text` to redact."""
    values = await read_secret_values(context.client, context.entry.build, tree) if has_text else ()
    names = collect_public_names(node.status.ref[1:] for node in tree.iterate_nodes())
    context.page.variables["redact"] = partial(redact_secrets, secrets=SecretSet(values), public_names=names)


def _rank_node(node: ObjectNode) -> tuple[bool, bool, bool]:
    """Return a sort key that puts failed objects first, then other unhealthy ones, then workloads."""
    state = node.status.state
    return state != HealthStatus.FAILED.value, state == HealthStatus.HEALTHY.value, not node.children
