"""Wraps each reconcile: loads its context, runs the pipeline, and stores the inventory and the status."""

from kustodian.api.build import KustomizeBuild
from kustodian.api.names import NamespacedName
from kustodian.controllers.build.context import ReconcileContext
from kustodian.controllers.build.events import BuildEvents
from kustodian.controllers.build.pipeline import reconcile_build
from kustodian.controllers.build.services import BuildServices
from kustodian.controllers.build.state import BuildState
from kustodian.controllers.build.steps.report import report_api_error, report_result
from kustodian.controllers.build.steps.secret_digests import record_secret_digests
from kustodian.delivery.clients.health_evaluator import HealthEvaluator
from kustodian.delivery.clients.ownership import OwnershipResolver
from kustodian.delivery.clients.target import TargetClient
from kustodian.delivery.model.digest import KeyedHasher
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.kube.errors import ApiError
from kustodian.runtime.cancellation import CancellationScope
from kustodian.runtime.log_context import set_log_context, set_log_redactor
from kustodian.runtime.requeue import Requeue


class BuildReconciler:
    """Owns the `BuildState` of each build in this shard."""

    def __init__(self, services: BuildServices) -> None:
        self._services = services
        self._states: dict[NamespacedName, BuildState] = {}

    async def reconcile(self, build: KustomizeBuild, cancellation: CancellationScope) -> Requeue:
        """Move the cluster toward `build` as far as is possible now, and return when to continue."""
        set_log_context(build.key, build.spec.source.commit)
        state = self._states.get(build.key) or await self._create_state(build)
        with state.renders.pin_renders():
            return await self._run_pipeline(await self._load_context(build, state, cancellation))

    def evict(self, key: NamespacedName) -> None:
        """Release all memory of the build `key`. Nothing is pruned: it may have moved to another shard."""
        if state := self._states.pop(key, None):
            state.cleanup.close()

    async def _run_pipeline(self, context: ReconcileContext) -> Requeue:
        build = context.build
        context.state.redactor.begin_reconcile(context.inventory)
        set_log_redactor(context.state.redactor.redact_text)
        context.state.live_objects.begin_reconcile()
        previous_render, previous_record = context.state.renders.active_render, context.inventory.record
        try:
            result = await reconcile_build(context)
            # A terminating Namespace may reject the write, and finalization observes everything again.
            if not build.metadata.deletion_timestamp and not build.spec.suspend:
                record_secret_digests(context, previous_render, previous_record)
                await context.inventories.save_inventory(context.inventory)
            status_requeue = await report_result(context, result)
        except ApiError as error:
            await report_api_error(context, error)
            raise
        finally:
            context.events.flush_applied_changes()
        context.state.live_objects.end_reconcile(is_complete=result.active_plan is not None)
        context.state.renders.evict_unused()
        await context.inventories.subscribe_to_owners(
            build.key, context.target.ownership_resolver.consulted_builds
        )
        return result.requeue | status_requeue

    async def _load_context(
        self, build: KustomizeBuild, state: BuildState, cancellation: CancellationScope
    ) -> ReconcileContext:
        services, cluster = self._services, self._services.cluster
        await services.dependencies.watch_dependencies(build)
        await services.inputs.watch_inputs(build)
        return ReconcileContext(
            build=build,
            policy=DeliveryPolicy.from_spec(build.key, build.spec, state.hasher, cluster.client.namespace),
            target=TargetClient(
                cluster.client.impersonate(build.metadata.namespace, build.spec.service_account_name),
                cluster.discovery,
                state.live_objects,
                OwnershipResolver(cluster.client),
                health_evaluator=HealthEvaluator(
                    tuple(build.spec.health_checks or ()),
                    await services.health_defaults.get_checks(),
                    build.metadata.namespace,
                    services.cel_worker,
                    services.printer_columns,
                ),
            ),
            inventory=await self._load_inventory(build),
            state=state,
            events=BuildEvents(services.event_recorder, build, state.redactor),
            cancellation=cancellation,
            cluster=cluster,
            builds=services.builds,
            dependencies=services.dependencies,
            inventories=services.inventories,
            metrics=services.metrics,
        )

    async def _create_state(self, build: KustomizeBuild) -> BuildState:
        services = self._services
        hasher = KeyedHasher(await services.digest_key.get_key(), build.key)
        state = self._states[build.key] = BuildState(build, services, hasher)
        for shared_cache in (
            services.inputs,
            services.inventories,
            services.event_recorder,
            services.metrics,
        ):
            state.cleanup.callback(shared_cache.evict, build.key)
        return state

    async def _load_inventory(self, build: KustomizeBuild) -> Inventory:
        try:
            return await self._services.inventories.load_inventory(build.key)
        except ApiError as error:
            # An uninstall may remove the CRD of inventories before the builds.
            if not error.is_not_found or not build.metadata.deletion_timestamp:
                raise
            return Inventory(build.key)
