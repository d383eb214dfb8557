"""Records digests of a render's secrets in the inventory, so that they stay masked once replaced."""

from kustodian.api.inventory import InventoryRecord
from kustodian.controllers.build.caches.renders import Render
from kustodian.controllers.build.context import ReconcileContext
from kustodian.delivery.planning import inventory_updates


def record_secret_digests(
    context: ReconcileContext, previous_render: Render | None, previous_record: InventoryRecord
) -> None:
    """Record the secrets of the active render.

    `previous_render` and `previous_record` are from before that render was activated.
    """
    renders, record = context.state.renders, context.inventory.record
    if not renders.active_render:
        return
    secret_sets = [renders.active_render.desired.secrets]
    if record.secret_digests is None:
        # An upgrade alone rewrites no inventory, so one without digests gets them with the first change.
        is_replaced = len({desired.secrets for desired in renders.list_desired_states()}) > 1
        if record == previous_record and not is_replaced:
            return
        if previous_render:
            secret_sets.insert(0, previous_render.desired.secrets)
    for secrets in secret_sets:
        inventory_updates.record_secret_digests(
            context.inventory, context.state.redactor.get_secret_digests(secrets)
        )
