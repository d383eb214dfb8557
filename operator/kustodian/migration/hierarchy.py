"""Which old object applies or generates which, and what that means for the handover."""

from collections.abc import Mapping, Sequence

from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject
from kustodian.migration.conversion import Conversion
from kustodian.migration.objects import GROUPS_BY_KIND, RECONCILED_KINDS, InputObject, ObjectKey
from kustodian.migration.overlays import exclude_objects
from kustodian.migration.rendering import Child

_FLUX_LABEL = "kustomize.toolkit.fluxcd.io"
_EXTERNAL_OWNER_LABELS = ("helm.toolkit.fluxcd.io/name", "fluxcd.controlplane.io/name")


class Hierarchy:
    """The parent of each Kustomization, Application and ApplicationSet, from renders and metadata."""

    def __init__(
        self, conversions: Sequence[Conversion], children: Mapping[ObjectKey, Sequence[Child]]
    ) -> None:
        self._conversions = {
            item.origin.key: item for item in conversions if item.origin.key.kind in RECONCILED_KINDS
        }
        self._parents: dict[ObjectKey, ObjectKey] = {}
        self._templates: dict[ObjectKey, dict[ObjectKey, JsonObject]] = {}
        for key, conversion in self._conversions.items():
            if parent := self._find_tracked_parent(conversion.origin):
                self._parents[key] = parent
                if parent not in children:
                    self._templates.setdefault(parent, {})[key] = conversion.origin.content
        for parent, siblings in children.items():
            for applied, template in siblings:
                if applied.key.kind in RECONCILED_KINDS:
                    self._parents[applied.key] = parent
                    self._templates.setdefault(parent, {})[applied.key] = template
        self.replaced = {key for key, conversion in self._conversions.items() if conversion.build}
        """The objects that the handover deletes."""
        ancestors = {ancestor for key in self.replaced for ancestor in self.list_ancestors(key)}
        self.replaced |= {key for key in ancestors if key.kind == "ApplicationSet"}

    def list_ancestors(self, key: ObjectKey) -> list[ObjectKey]:
        """Return the parent of `key`, its parent and so on. A root may apply itself."""
        chain = [key]
        while (parent := self._parents.get(chain[-1])) and parent not in chain:
            chain.append(parent)
        return chain[1:]

    def report_remaining_owners(self, conversion: Conversion) -> None:
        """Report what would create the origin of `conversion` again after the handover."""
        key = conversion.origin.key
        if key not in self.replaced:
            return
        for parent in set(self.list_ancestors(key)[:1]) - self.replaced:
            conversion.add_note(
                "metadata", f"{parent} applies it; remove it from there before that is resumed"
            )
        for label in filter(conversion.origin.labels.get, _EXTERNAL_OWNER_LABELS):
            message = "its owner would undo the handover; suspend that, and remove the object from it"
            conversion.add_problem(f"metadata.labels[{label}]", message)

    def complete_dependencies(self, conversion: Conversion) -> None:
        """Check the dependencies of `conversion`, and add the children for which they no longer wait."""
        key, dependencies = conversion.origin.key, self._list_dependencies(conversion.origin)
        for dependency in dependencies:
            if dependency not in self._conversions:
                conversion.add_note("spec.dependsOn", f"{dependency} is not in the input; convert it too")
            elif (key in self.replaced) != (dependency in self.replaced):
                message = f"only one of it and {dependency} is converted; convert both, or remove the entry"
                conversion.add_problem("spec.dependsOn", message)
        for dependency in dependencies:  # The list grows, so that grandchildren count too.
            parent = self._conversions.get(dependency)
            if not (conversion.build and parent and parent.build and parent.build["spec"].get("wait", True)):
                continue
            for child in sorted(self._templates.get(dependency, {}).keys() & self.replaced):
                if (
                    child.kind == key.kind
                    and key not in (child, *self.list_ancestors(child))
                    and dependency not in self.list_ancestors(key)
                    and child not in dependencies
                ):
                    dependencies.append(child)
                    conversion.build["spec"]["dependsOn"].append(
                        {"name": child.name, "namespace": child.namespace}
                    )

    def exclude_children(self, conversion: Conversion) -> None:
        """Omit the replaced objects from the render of the build of `conversion`."""
        key = conversion.origin.key
        if not conversion.build:
            return
        templates = self._templates.get(key, {})
        remaining = {(child.kind, child.name) for child in templates if child not in self.replaced}
        names: dict[tuple[str, str], list[str]] = {}
        for child in templates.keys() & self.replaced:
            metadata = templates[child]["metadata"]
            namespace = metadata.get("namespace", "") if (child.kind, child.name) in remaining else ""
            names.setdefault((child.kind, namespace), []).append(metadata["name"])
        for (kind, namespace), group in sorted(names.items()):
            exclude_objects(conversion.build["spec"], GROUPS_BY_KIND[kind], kind, namespace, list(set(group)))

    def _list_dependencies(self, item: InputObject) -> list[ObjectKey]:
        entries = item.get("spec", "dependsOn")
        return [
            ObjectKey(
                "Kustomization",
                str(lookup(entry, ("namespace",)) or item.key.namespace),
                str(lookup(entry, ("name",))),
            )
            for entry in (entries if isinstance(entries, list) else ())
        ]

    def _find_tracked_parent(self, item: InputObject) -> ObjectKey | None:
        """Return the parent that the owner references, labels or annotations of the live `item` name."""
        for owner in item.get("metadata", "ownerReferences") or ():
            if owner.get("kind") == "ApplicationSet":
                return ObjectKey("ApplicationSet", item.key.namespace, owner["name"])
        if name := item.labels.get(f"{_FLUX_LABEL}/name"):
            return ObjectKey(
                "Kustomization", item.labels.get(f"{_FLUX_LABEL}/namespace", item.key.namespace), name
            )
        tracking_id = str(
            item.get("metadata", "annotations", "argocd.argoproj.io/tracking-id") or ""
        ).partition(":")[0]
        instance = (
            tracking_id
            or item.labels.get("argocd.argoproj.io/instance")
            or item.labels.get("app.kubernetes.io/instance")
        )
        for key in self._conversions if instance else ():
            if key.kind == "Application" and instance in (key.name, f"{key.namespace}_{key.name}"):
                return key
        return None
