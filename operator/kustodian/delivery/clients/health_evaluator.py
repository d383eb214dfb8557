"""Selects and runs the health check of an object: its CEL check, or else the built-in one."""

from dataclasses import dataclass, field

from kustodian.api.health_check import HealthCheck
from kustodian.delivery.clients.cel.checks import (
    evaluate_health_check,
    find_health_check,
    find_invalid_expression,
)
from kustodian.delivery.clients.cel.worker import CelWorker, CelWorkerError
from kustodian.delivery.clients.printer_column_cache import PrinterColumnCache
from kustodian.delivery.health.kstatus import compute_health, has_health_check
from kustodian.delivery.model.health import Health
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.object_ref import BUILD, ObjectRef
from kustodian.manifest.values import JsonObject


@dataclass(frozen=True)
class HealthEvaluator:
    """The health checks of one build. Without arguments it applies the built-in checks, and does no I/O."""

    own_checks: tuple[HealthCheck, ...] = ()
    default_checks: tuple[HealthCheck, ...] = ()
    """The cluster's checks, for the kinds that `own_checks` do not cover."""
    tenant: str = field(default="", compare=False)
    worker: CelWorker = field(default_factory=CelWorker, compare=False)
    printer_columns: PrinterColumnCache | None = field(default=None, compare=False)

    def has_check(self, ref: ObjectRef) -> bool:
        """Return whether the health of `ref` depends on more than its existence."""
        return has_health_check(ref) or self._find_check(ref) is not None

    async def find_invalid_expression(self) -> str:
        """Return the path and the error of the first expression in `own_checks` that does not compile."""
        try:
            return await find_invalid_expression(self.worker, self.tenant, self.own_checks)
        except CelWorkerError:
            # Each object that has a check reports this error, and is evaluated again.
            return ""

    async def evaluate_object(self, resource: ApiResource, live: JsonObject) -> Health:
        """Return the health of `live`, an object of `resource`. May raise ApiError or CelWorkerError."""
        ref = ObjectRef.from_object(live)
        if check := self._find_check(ref):
            return await evaluate_health_check(self.worker, self.tenant, check, live)
        if self.printer_columns and ref.is_custom and ref.group_kind != BUILD:
            return compute_health(live, await self.printer_columns.get_columns(resource))
        return compute_health(live)

    def _find_check(self, ref: ObjectRef) -> HealthCheck | None:
        if not self.own_checks and not self.default_checks:
            return None
        return find_health_check(self.own_checks, ref.group_kind) or find_health_check(
            self.default_checks, ref.group_kind
        )
