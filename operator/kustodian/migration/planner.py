"""Converts all input objects, following each parent to the children that it renders."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import ValidationError

from kustodian.api.build import KustomizeBuild
from kustodian.api.notifier import NotifierSpec
from kustodian.errors import BuildError
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject
from kustodian.migration.accounts import ADMIN_ACCOUNT, create_input_role
from kustodian.migration.argo.application_sets import expand_application_set
from kustodian.migration.argo.applications import convert_application
from kustodian.migration.context import MigrationContext
from kustodian.migration.conversion import Conversion
from kustodian.migration.flux.kustomizations import convert_kustomization
from kustodian.migration.flux.notifications import convert_alert, convert_receiver
from kustodian.migration.hierarchy import Hierarchy
from kustodian.migration.objects import GROUPS_BY_KIND, InputObject, ObjectIndex, ObjectKey
from kustodian.migration.rendering import Child, render_children
from kustodian.migration.repositories import Repositories

_MAX_DEPTH = 20


class Migration(NamedTuple):
    """The conversion of each object, and the relation of parents to their children."""

    conversions: list[Conversion]
    hierarchy: Hierarchy

    @property
    def prerequisites(self) -> list[JsonObject]:
        """The objects that the builds and notifiers need, each once, and Namespaces first."""
        objects: dict[tuple[str, str, str], JsonObject] = {}
        for item in (item for conversion in self.conversions for item in conversion.prerequisites):
            metadata = dict(item["metadata"])
            key = item["kind"], metadata.get("namespace", ""), metadata["name"]
            for section in ("labels", "annotations"):
                if entries := lookup(objects.get(key), ("metadata", section), {}) | metadata.get(section, {}):
                    metadata[section] = entries
            objects[key] = item | {"metadata": metadata}
        return sorted(objects.values(), key=lambda item: item["kind"] != "Namespace")


def plan_migration(
    inputs: Sequence[InputObject], repositories: Repositories, pins_live_revision: bool
) -> Migration:
    """Convert `inputs` and their descendants. A build with a problem is suspended."""
    index = _merge_inputs(inputs, [])
    # A render can add or patch children, sources and variables, so convert until the objects are stable.
    for _ in range(_MAX_DEPTH):
        conversions, children = _convert_units(MigrationContext(index, repositories, pins_live_revision))
        discovered = [child.applied for siblings in children.values() for child in siblings]
        previous_index, index = index, _merge_inputs(inputs, discovered)
        if index.objects == previous_index.objects:
            break
    else:
        raise BuildError(
            f"the objects are nested more than {_MAX_DEPTH} deep, or patch each other in a cycle"
        )

    builds = [conversion for conversion in conversions if conversion.build]
    conversions += [convert_alert(index, item, builds) for item in index.list_objects("Alert")]
    conversions += [convert_receiver(index, item, builds) for item in index.list_objects("Receiver")]
    hierarchy = Hierarchy(conversions, children)
    for conversion in conversions:
        hierarchy.report_remaining_owners(conversion)
        hierarchy.complete_dependencies(conversion)
        hierarchy.exclude_children(conversion)
        if conversion.origin.problem:
            conversion.add_problem("spec", conversion.origin.problem)
        _complete_manifest(conversion)
    return Migration(conversions, hierarchy)


def _merge_inputs(inputs: Sequence[InputObject], discovered: Sequence[InputObject]) -> ObjectIndex:
    """Index the objects. A live object takes precedence over a rendered one, and that over a file."""
    rendered_names = {(item.key.kind, item.key.name) for item in discovered}
    objects: dict[ObjectKey, InputObject] = {}
    for item in inputs:
        # A file without a namespace is the template of the rendered objects with its name.
        if item.get("metadata", "namespace") or (item.key.kind, item.key.name) not in rendered_names:
            other = objects.setdefault(item.key, item)
            if any(other.get(field) != item.get(field) for field in ("spec", "data")):
                problem = f"differs between {other.file} and {item.file}; pass the files of one cluster"
                objects[item.key] = dataclasses.replace(other, problem=problem)
    conflicts = {
        key
        for key, item in objects.items()
        if item.problem and key.kind == "Kustomization" and item.get("metadata", "namespace")
    }
    live_kinds = {key.kind for key, item in objects.items() if item.is_live}
    for item in discovered:
        # With live input, git may be ahead of the cluster, or have objects that were never created.
        is_deployed = item.parent in objects and objects[item.parent].is_live
        if GROUPS_BY_KIND[item.key.kind] and is_deployed and item.key.kind in live_kinds:
            continue
        if not (item.key in objects and objects[item.key].is_live) and not (
            item.key in conflicts and item.parent in conflicts
        ):
            objects[item.key] = item
    return ObjectIndex(objects.values())


def _convert_units(context: MigrationContext) -> tuple[list[Conversion], dict[ObjectKey, list[Child]]]:
    """Convert each object that deploys others, and return the children of those that could be rendered."""
    index, children = context.index, {}
    applications = index.list_objects("Application")
    name_counts = Counter(item.key.name for item in applications)
    conversions = [convert_kustomization(context, item) for item in index.list_objects("Kustomization")]
    for item in applications:
        _, namespace, name = item.key
        conversions.append(
            convert_application(context, item, name if name_counts[name] == 1 else f"{namespace}-{name}")
        )
    for conversion in conversions:
        if not (conversion.build and _validate_manifest(conversion)):
            continue
        if (rendered := render_children(context, conversion, conversion.build)) is not None:
            children[conversion.origin.key] = rendered
    for item in index.list_objects("ApplicationSet"):
        conversion, generated = expand_application_set(context, item)
        conversions.append(conversion)
        children[item.key] = [Child(application, application.content) for application in generated]
    return conversions, children


def _validate_manifest(conversion: Conversion) -> bool:
    """Return whether the API accepts the manifest of `conversion`. Otherwise report it, and discard it."""
    try:
        if conversion.build:
            KustomizeBuild.parse_strict(conversion.build)
        elif conversion.manifest:
            NotifierSpec.model_validate(conversion.manifest["spec"], extra="forbid")
        return True
    except BuildError as error:
        message = error.message
    except ValidationError as error:
        message = "invalid " + ", ".join(".".join(map(str, detail["loc"])) for detail in error.errors())
    conversion.add_problem(
        "spec", f"the result is refused ({message}); correct the field, or convert it manually"
    )
    conversion.manifest, conversion.prerequisites, conversion.commands = None, [], []
    return False


def _complete_manifest(conversion: Conversion) -> None:
    """Validate the manifest of `conversion`, and let a build read its inputs, as the old controller could."""
    if not _validate_manifest(conversion) or not (build := conversion.build):
        return
    spec, metadata = build["spec"], build["metadata"]
    if conversion.problems:
        spec["suspend"] = True
    inputs = [
        (reference["kind"], reference["name"]) for reference in lookup(spec, ("substitute", "from"), [])
    ]
    for path in (("source",), ("decryption",), ("track", "webhook")):
        if name := lookup(spec, (*path, "secretRef", "name")):
            inputs.append(("Secret", name))
    if (account := spec["serviceAccountName"]) != ADMIN_ACCOUNT:
        conversion.prerequisites += create_input_role(
            f"kustodian-inputs:{metadata['name']}", metadata["namespace"], account, inputs
        )
