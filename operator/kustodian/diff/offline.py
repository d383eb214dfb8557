"""Compares two renders of a build, without a cluster."""

from collections.abc import Iterator, Mapping, Sequence

from kustodian.api.build import KustomizeBuild
from kustodian.api.names import NamespacedName
from kustodian.delivery.model.desired import DesiredObject, build_desired_state
from kustodian.delivery.model.digest import KeyedHasher
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.planning.prune_policy import get_retention_reason
from kustodian.diff.children import BuildDiff, list_children, omit_inherited_commits, report_child_error
from kustodian.diff.fields import compare_values, find_changed_fields
from kustodian.diff.inputs import BuildInput
from kustodian.diff.masking import mask_report
from kustodian.diff.placeholders import find_placeholders, get_decryption_warnings
from kustodian.diff.renderer import DiffRenderer
from kustodian.diff.report import DiffAction, Difference, DiffReport, get_base_ref, sort_differences
from kustodian.engine.schema import CLUSTER_SCOPE, Schema
from kustodian.errors import KustodianError
from kustodian.kube.object_ref import ObjectRef
from kustodian.manifest.identity import ResourceId
from kustodian.render.local import RenderOptions
from kustodian.render.result import RenderResult


def diff_build_inputs(
    old: Sequence[BuildInput],
    new: Sequence[BuildInput],
    options: RenderOptions,
    visited_keys: set[NamespacedName],
) -> list[DiffReport]:
    """Compare the builds of `old` and `new` by name, and then their children, level by level.

    A build on one side only is created or deleted. A child that does not change has no report. Builds in
    `visited_keys` are skipped, and the others are added to it.
    """
    reports: list[DiffReport] = []
    while old or new:
        before, after = (
            {item.build.key: item for item in inputs if item.build.key not in visited_keys}
            for inputs in (old, new)
        )
        old, new = [], []
        for key in after | before:
            visited_keys.add(key)
            is_child = (after.get(key) or before[key]).is_child
            result = (_diff_child if is_child else _diff_build)(before.get(key), after.get(key), options)
            reports += result.reports
            old, new = [*old, *result.old_children], [*new, *result.new_children]
    return reports


def _diff_child(old: BuildInput | None, new: BuildInput | None, options: RenderOptions) -> BuildDiff:
    """Like `_diff_build`, but report a render error, so that the other builds are still compared."""
    if old and new and new.is_foreign and (old.build.spec, old.variables) == (new.build.spec, new.variables):
        return BuildDiff()
    try:
        return _diff_build(old, new, options).omit_unchanged_reports()
    except KustodianError as error:
        if not new:
            assert old
            return report_child_error(old, error, DiffAction.SKIP)
        if not old or _is_renderable(old, options):
            return report_child_error(new, error, DiffAction.INVALID)
    try:
        return _diff_build(
            None, new, options, "the earlier version does not render, so all objects are listed"
        )
    except KustodianError as error:
        return report_child_error(new, error, DiffAction.SKIP)  # It is invalid with or without the change.


def _is_renderable(build_input: BuildInput, options: RenderOptions) -> bool:
    try:
        _diff_build(build_input, None, options)
    except KustodianError:
        return False
    return True


def _diff_build(
    old: BuildInput | None, new: BuildInput | None, options: RenderOptions, warning: str = ""
) -> BuildDiff:
    old, new = old and old.resolve_commit(), new and new.resolve_commit()
    build_inputs = [build_input for build_input in (new, old) if build_input]
    build, warnings = build_inputs[0].build, [warning] if warning else []
    specs = [(item.build.spec, *item.variables) for item in build_inputs if item.variables]
    if len(specs) < len(build_inputs):
        specs = [
            (item.build.spec.model_copy(update={"substitute": None}), {}, set()) for item in build_inputs
        ]
        location = "its parent's render" if build_inputs[0].is_child else "the file"
        warnings.append(f"variables are not substituted, because spec.substitute.from is not in {location}")
    renderer = DiffRenderer(options, *build_inputs)
    rendered = [
        renderer.render_spec(*spec, item.pins_new_inputs)
        for spec, item in zip(specs, build_inputs, strict=True)
    ]
    renderer.secret_tracker.values.update(*map(find_placeholders, rendered))
    before = _build_desired_objects(rendered[-1], old.build) if old else {}
    after = _build_desired_objects(rendered[0], new.build) if new else {}

    differences = list(_find_writes(before, after))
    for ref in before.keys() - after.keys():
        is_orphaned = not new and build.spec.deletion_policy == "Orphan"
        reason = "spec.deletionPolicy is Orphan" if is_orphaned else _get_retention_reason(before[ref], build)
        differences.append(
            Difference(ref, DiffAction.RETAIN if reason else DiffAction.DELETE, message=reason)
        )
    if not new:
        warnings.append("the build is no longer defined; this diff shows the effect of deleting it")
    base_commit, commit = (
        build_input.build.spec.source.commit if build_input else "" for build_input in (old, new)
    )
    warnings += get_decryption_warnings(rendered[0])
    report = DiffReport(build.key, base_commit, commit, sort_differences(differences), warnings)
    tracker = renderer.secret_tracker
    new_children = list_children(new, rendered[0], tracker, is_strict=True) if new else []
    old_children = list_children(old, rendered[-1], tracker) if old else []
    retained_refs = {item.ref for item in differences if item.action is DiffAction.RETAIN}
    return BuildDiff(
        [mask_report(omit_inherited_commits(report, new_children), tracker)],
        [child for child in old_children if ObjectRef.from_build_key(child.build.key) not in retained_refs],
        new_children,
    )


def _build_desired_objects(rendered: RenderResult, build: KustomizeBuild) -> dict[ObjectRef, DesiredObject]:
    """Return the objects as they would be applied, with the scopes of kustomize's built-in schema."""
    identities, schema = map(ResourceId.from_object, rendered.objects), Schema()
    scopes = {
        (identity.group, identity.kind): False
        for identity in identities
        if schema.get_scope(identity) == CLUSTER_SCOPE
    }
    hasher = KeyedHasher(b"", build.key)
    return build_desired_state(
        rendered.objects,
        build.key,
        hasher,
        scopes,
        rendered.generated_base_names,
        rendered.secrets,
        default_namespace=build.default_namespace,
    ).objects


def _find_writes(
    before: Mapping[ObjectRef, DesiredObject], after: Mapping[ObjectRef, DesiredObject]
) -> Iterator[Difference]:
    """Yield a difference for each object of `after` that is created or changed."""
    replaced = {
        get_base_ref(ref): item for ref, item in before.items() if item.base_name and ref not in after
    }
    for ref, item in after.items():
        if (previous := before.get(ref)) is None:
            previous = replaced.get(get_base_ref(ref)) if item.base_name else None
            fields = find_changed_fields(
                previous.decode_document() if previous else None, item.decode_document()
            )
            yield Difference(
                ref, DiffAction.CREATE, fields, f"replaces {previous.ref.name}" if previous else ""
            )
        elif previous.content != item.content:
            fields = list(compare_values(previous.api_version, item.api_version, "apiVersion"))
            if fields := fields + find_changed_fields(previous.decode_document(), item.decode_document()):
                yield Difference(ref, DiffAction.CHANGE, fields)


def _get_retention_reason(item: DesiredObject, build: KustomizeBuild) -> str:
    """Return the reason why `item` would not be pruned, or an empty string."""
    metadata = LiveMetadata.from_metadata(
        item.decode_document()["metadata"] | {"ownerReferences": None}, build.key, KeyedHasher(b"", build.key)
    )
    return get_retention_reason(item.ref, metadata, build.spec.prune, item.directives.prune)
