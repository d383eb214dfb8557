"""Compares a build with the cluster, by converting the plan that the operator would compute to a report."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from kustodian.api.build import KustomizeBuild
from kustodian.api.inventory import RETAINED
from kustodian.api.spec import BuildSpec
from kustodian.builds.cluster_capabilities import read_capabilities
from kustodian.builds.input_references import load_render_request
from kustodian.delivery.clients.inventory_store import InventoryStore
from kustodian.delivery.model.api_failure import API_ERRORS
from kustodian.delivery.model.api_warnings import describe_warnings
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.plan import Action, Plan
from kustodian.delivery.planning.revisions import get_render_inputs
from kustodian.delivery.preview import preview_plan
from kustodian.diff.children import BuildDiff, list_children, omit_inherited_commits
from kustodian.diff.fields import find_changed_fields
from kustodian.diff.inputs import BuildInput, DiffSide
from kustodian.diff.masking import mask_report
from kustodian.diff.placeholders import get_decryption_warnings, resolve_placeholders
from kustodian.diff.renderer import DiffRenderer
from kustodian.diff.report import DiffAction, Difference, DiffReport, get_base_ref, sort_differences
from kustodian.diff.secret_tracker import LiveObject, iterate_scalar_strings
from kustodian.errors import KustodianError
from kustodian.kube.client import Client
from kustodian.kube.discovery import Discovery
from kustodian.kube.object_ref import ObjectRef
from kustodian.manifest.redaction import to_secret_set
from kustodian.manifest.values import JsonObject
from kustodian.render.local import RenderOptions
from kustodian.render.result import RenderResult


async def diff_against_cluster(client: Client, build: KustomizeBuild, options: RenderOptions) -> DiffReport:
    """Render `build` with `options`, and report what its rollout would change in the cluster of `client`."""
    options = await add_cluster_capabilities(client, options)
    return (await diff_live_build(client, BuildInput(build, DiffSide()), options)).reports[0]


async def add_cluster_capabilities(client: Client, options: RenderOptions) -> RenderOptions:
    """Return `options` with which a chart sees the version and API list of the cluster of `client`."""
    capabilities = await read_capabilities(client)
    return options._replace(helm=options.helm._replace(get_capabilities=lambda: capabilities))


async def diff_live_build(client: Client, build_input: BuildInput, options: RenderOptions) -> BuildDiff:
    """Like `diff_against_cluster`, but for `build_input`, and also return the children that it renders."""
    build_input = build_input.resolve_commit()
    build = build_input.build
    inventory = await InventoryStore(client).load(build.key)
    renderer = DiffRenderer(options, build_input)
    if build_input.variables:
        rendered = renderer.render_spec(build.spec, *build_input.variables, build_input.pins_new_inputs)
    else:
        rendered = await _render_spec(
            client, build.key.namespace, build.spec, renderer, build_input.pins_new_inputs
        )
    warnings, secret_tracker = get_decryption_warnings(rendered), renderer.secret_tracker

    # Only a render of the deployed spec shows which live values were decrypted.
    deployed, spec, are_live_secrets_known = rendered, build.spec, True
    try:
        spec = _get_deployed_spec(build.spec, inventory)
        if spec != build.spec or build_input.variables:
            deployed = await _render_spec(client, build.key.namespace, spec, renderer)
    except KustodianError:
        are_live_secrets_known = False
        warnings.append("the commit that is deployed cannot be rendered here, so live values are masked")
    resolution = await resolve_placeholders(
        client, inventory, rendered, deployed, secret_tracker, spec.get_default_namespace(build.key.namespace)
    )
    secret_tracker.values |= resolution.secrets
    secrets = rendered.secrets | deployed.secrets | resolution.secrets

    plan = await preview_plan(client, build, rendered.objects, rendered.generated_base_names, secrets)
    replaced_objects = await _read_replaced_objects(client, plan)
    if secrets or inventory.record.secret_digests:
        owned_names = (ref.name for ref in inventory.entries)
        secret_tracker.add_live_objects(_list_live_objects(plan, replaced_objects), owned_names)
    differences = [
        *_describe_writes(plan, replaced_objects),
        *_describe_stale_objects(plan, inventory),
        *_describe_unapplied_objects(plan),
    ]
    differences = [resolution.adjust_difference(difference) for difference in differences]
    if not are_live_secrets_known:
        live_values = [field.before for difference in differences for field in difference.fields]
        secret_tracker.values.update(iterate_scalar_strings(live_values))
    if any(difference.action is not DiffAction.SKIP for difference in differences):
        warnings += (f"it would wait for approval: {reason}" for reason in plan.approval_reasons)
    api_warnings = (
        (step, text) for step in (*plan.steps, *plan.unchanged_steps) for text in step.dry_run.warnings
    )
    warnings += describe_warnings(api_warnings, to_secret_set(secrets | secret_tracker.values))
    if build.spec.suspend:
        warnings.append("the build is suspended, so nothing is applied until it is resumed")
    applied_commit = inventory.record.applied_commit or ""
    report = DiffReport(
        build.key, applied_commit, build.spec.source.commit, sort_differences(differences), warnings
    )
    children = list_children(build_input, rendered, secret_tracker)
    # Without a key, or with an optional source, the parent's render may lack values that the cluster has.
    children = [
        child
        if not rendered.undecrypted_files and _has_required_sources_only(child.build.spec)
        else child._replace(variables=None)
        for child in children
    ]
    return BuildDiff([mask_report(omit_inherited_commits(report, children), secret_tracker)], [], children)


def _has_required_sources_only(spec: BuildSpec) -> bool:
    references = spec.substitute.from_ if spec.substitute else []
    return bool(references) and not any(reference.optional for reference in references)


async def _render_spec(
    client: Client, namespace: str, spec: BuildSpec, renderer: DiffRenderer, pins_new_inputs: bool = False
) -> RenderResult:
    """Render `spec` with the variables in `namespace`, and with the user's own git credentials and keys."""
    source = spec.source.model_copy(update={"secret_ref": None, "credentials": None})
    request = await load_render_request(
        client, namespace, spec.model_copy(update={"source": source, "decryption": None})
    )
    return renderer.render_spec(spec, request.variables, request.secret_variables, pins_new_inputs)


def _get_deployed_spec(spec: BuildSpec, inventory: Inventory) -> BuildSpec:
    """Return `spec` with the render inputs of the current revision of `inventory`."""
    if (revision := inventory.record.current_revision) is None:
        return spec
    return BuildSpec.model_validate(
        spec.to_api_dict() | dict.fromkeys(get_render_inputs(spec)) | revision.spec
    )


async def _read_replaced_objects(client: Client, plan: Plan) -> dict[ObjectRef, JsonObject]:
    """Return, for each generated object that `plan` creates, the live object with the same base name."""
    stale_refs = {get_base_ref(ref): ref for ref in (*plan.retained, *plan.deletions)}
    replaced_objects, discovery = {}, Discovery(client)
    for step in plan.steps:
        is_new_generated_object = step.desired.base_name and step.dry_run.live is None
        if is_new_generated_object and (stale_ref := stale_refs.get(get_base_ref(step.ref))):
            with suppress(*API_ERRORS):
                resource = await discovery.resolve_preferred_version(*stale_ref.group_kind)
                if live := await client.get(resource, stale_ref.namespace, stale_ref.name):
                    replaced_objects[step.ref] = live
    return replaced_objects


def _list_live_objects(plan: Plan, replaced_objects: Mapping[ObjectRef, JsonObject]) -> Iterator[LiveObject]:
    for step in plan.steps:
        if before := replaced_objects.get(step.ref) or step.dry_run.before:
            is_edited = step.action is Action.CHANGE and bool(step.dry_run.conflicting_manager)
            yield LiveObject(step.ref, before, step.dry_run.after or {}, is_edited)


def _describe_writes(plan: Plan, replaced_objects: Mapping[ObjectRef, JsonObject]) -> Iterator[Difference]:
    for step in plan.steps:
        action, dry_run, messages = DiffAction[step.action.name], step.dry_run, []
        if replaced := replaced_objects.get(step.ref):
            fields = find_changed_fields(replaced, dry_run.after or {})
            messages.append(f"replaces {replaced['metadata']['name']}")
        elif action is DiffAction.CREATE:
            # Show the rendered object, without the defaults that the dry run added.
            fields = find_changed_fields(None, step.desired.decode_document())
        else:
            fields = find_changed_fields(dry_run.before or {}, dry_run.after or {})
        if dry_run.conflicting_manager:
            messages.append(f"last written by {dry_run.conflicting_manager}")
        if dry_run.failure:
            messages.append("it can be validated only after other objects of this plan are applied")
        if fields or action is not DiffAction.CHANGE:
            yield Difference(step.ref, action, fields, "; ".join(messages))


def _describe_stale_objects(plan: Plan, inventory: Inventory) -> Iterator[Difference]:
    yield from (Difference(ref, DiffAction.DELETE) for ref in plan.deletions)
    for ref, reason in plan.retained.items():
        if ref not in inventory.entries or inventory.entries[ref].state != RETAINED:
            yield Difference(ref, DiffAction.RETAIN, message=reason)


def _describe_unapplied_objects(plan: Plan) -> Iterator[Difference]:
    for ref, failure in {**plan.blocking_failures, **plan.nonblocking_failures}.items():
        yield Difference(ref, DiffAction.INVALID, message=failure.message)
    for ref, owner in plan.conflicts.items():
        yield Difference(ref, DiffAction.INVALID, message=f"the build {owner} owns it")
    for ref, reason in plan.skipped.items():
        yield Difference(ref, DiffAction.SKIP, message=reason)
