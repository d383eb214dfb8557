"""Caches dry-run results, so that a build that waits for a wave or an approval repeats no dry run."""

from collections.abc import Mapping
from dataclasses import replace

from kustodian.delivery.model.desired import DesiredObject
from kustodian.delivery.model.dry_run_result import DryRunResult
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.model.order import DEFINITIONS_WAVE, Wave
from kustodian.delivery.planning.deferral import may_resolve_in_earlier_wave
from kustodian.kube.object_ref import ObjectRef


class DryRunCache:
    """The last dry-run result of each object. Results keep `before` and `after` only with `keep_contents`."""

    def __init__(self, *, keep_contents: bool = False) -> None:
        self._keep_contents = keep_contents
        self._entries: dict[ObjectRef, tuple[object, DryRunResult]] = {}

    def get(self, ref: ObjectRef) -> DryRunResult | None:
        """Return the cached result of `ref`."""
        return self._entries[ref][1] if ref in self._entries else None

    def store(self, item: DesiredObject, result: DryRunResult) -> DryRunResult:
        """Cache the `result` of `item`, and return it as it is cached."""
        if not self._keep_contents and (result.before or result.after):
            result = replace(result, before=None, after=None)
        self._entries[item.ref] = _get_input_key(item, result.live), result
        return result

    def evict_stale(
        self,
        items: Mapping[ObjectRef, DesiredObject],
        live_objects: Mapping[ObjectRef, LiveMetadata],
        unhealthy_wave: Wave | None,
    ) -> None:
        """Keep only the results that are still valid for `items` and `live_objects`.

        `unhealthy_wave` is the earliest wave with an unhealthy object.
        """
        self._entries = {
            ref: (input_key, result)
            for ref, (input_key, result) in self._entries.items()
            if ref in items
            and input_key == _get_input_key(items[ref], live_objects.get(ref))
            and _is_reusable(result, items[ref], unhealthy_wave)
        }

    def invalidate(self, ref: ObjectRef) -> None:
        """Evict the result of `ref`."""
        self._entries.pop(ref, None)

    def clear(self) -> None:
        """Evict all results."""
        self._entries.clear()


def _get_input_key(item: DesiredObject, live: LiveMetadata | None) -> object:
    return item.digest, live and (live.change_key, live.spec_version)


def _is_reusable(result: DryRunResult, item: DesiredObject, unhealthy_wave: Wave | None) -> bool:
    """Return whether `result` may be reused for `item`.

    Any change in the cluster may resolve a failure, and a stale one must never block a commit. A failure is
    therefore reused only if `unhealthy_wave` defers `item` anyway.
    """
    if not result.failure:
        return True
    is_deferred = unhealthy_wave is not None and DEFINITIONS_WAVE < unhealthy_wave < item.wave
    return is_deferred and may_resolve_in_earlier_wave(result.failure)
