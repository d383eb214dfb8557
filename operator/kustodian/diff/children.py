"""Finds the KustomizeBuilds in a render, which a diff compares after their parent."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.delivery.model.paths import ABSENT
from kustodian.diff.inputs import BuildInput
from kustodian.diff.report import DiffAction, Difference, DiffReport
from kustodian.diff.secret_tracker import SecretTracker
from kustodian.engine.resource import Resource
from kustodian.errors import BuildError, KustodianError
from kustodian.kube.object_ref import BUILD, ObjectRef
from kustodian.manifest.redaction import redact_secrets
from kustodian.manifest.values import JsonObject
from kustodian.render.local import load_variables
from kustodian.render.result import RenderResult


class BuildDiff(NamedTuple):
    """The reports of one build, and its children before and after the change."""

    reports: Sequence[DiffReport] = ()
    old_children: Sequence[BuildInput] = ()
    new_children: Sequence[BuildInput] = ()

    def omit_unchanged_reports(self) -> BuildDiff:
        """Return a copy with only the reports that have changes."""
        return self._replace(reports=[report for report in self.reports if report.has_changes])


def list_children(
    parent: BuildInput, rendered: RenderResult, tracker: SecretTracker, *, is_strict: bool = False
) -> list[BuildInput]:
    """Return the builds in `rendered`, the render of `parent`, whose secrets are in `tracker`.

    An invalid build is an error if `is_strict`, and is otherwise skipped.
    """
    children = []
    for document in rendered.objects:
        if (ref := ObjectRef.from_object(document)).group_kind != BUILD:
            continue
        try:
            children.append(_parse_child(document, parent.build.default_namespace))
        except BuildError as error:
            if is_strict:
                message = f"{parent.build.key} renders {ref}, which is {error.message}"
                raise BuildError(redact_secrets(message, tracker.values)) from None
    if not children:
        return []
    sources = [Resource(item) for item in rendered.objects if item["kind"] in ("ConfigMap", "Secret")]
    return [_create_child_input(child, parent, sources, tracker) for child in children]


def omit_inherited_commits(report: DiffReport, children: Sequence[BuildInput]) -> DiffReport:
    """Return `report` without the new commit of those of `children` that only inherit it."""
    inheriting_refs = {
        ObjectRef.from_build_key(child.build.key) for child in children if is_inheriting(child)
    }
    differences = []
    for difference in report.differences:
        annotations = [field for field in difference.fields if names.PARENT_COMMIT in field.path]
        if difference.ref in inheriting_refs and any(field.before is not ABSENT for field in annotations):
            fields = [
                field
                for field in difference.fields
                if field not in annotations and field.path != "spec.source.commit"
            ]
            differences += [difference._replace(fields=fields)] if fields else []
        else:
            differences.append(difference)
    return report._replace(differences=differences)


def is_inheriting(child: BuildInput) -> bool:
    """Return whether the parent's render gave `child` the parent's commit."""
    return child.build.spec.track is None and names.PARENT_COMMIT in child.build.metadata.annotations


def report_child_error(child: BuildInput, error: KustodianError, action: DiffAction) -> BuildDiff:
    """Return a report that lists `child` with `action`, and with `error` as the reason."""
    key, message = child.build.key, redact_secrets(str(error), child.parent_secrets)
    difference = Difference(ObjectRef.from_build_key(key), action, message=message)
    return BuildDiff([DiffReport(key, "", child.build.spec.source.commit, [difference], [])])


def _parse_child(document: JsonObject, default_namespace: str) -> KustomizeBuild:
    metadata = document["metadata"] | {
        "namespace": document["metadata"].get("namespace") or default_namespace
    }
    document = document | {"metadata": metadata}
    with suppress(KeyError, TypeError, ValueError):
        pins = json.loads(metadata["annotations"][names.PARENT_PINS])
        document["spec"] = document["spec"] | {"source": document["spec"]["source"] | {"pins": pins}}
    return KustomizeBuild.parse_strict(document)


def _create_child_input(
    build: KustomizeBuild, parent: BuildInput, sources: Sequence[Resource], tracker: SecretTracker
) -> BuildInput:
    secrets = tracker.values | tracker.get_derived_values(ObjectRef.from_build_key(build.key))
    for reference in build.spec.substitute.from_ if build.spec.substitute else []:
        secrets |= tracker.get_derived_values(
            ObjectRef("", reference.kind, build.key.namespace, reference.name)
        )
    child = BuildInput(build, parent.side, is_child=True, parent_secrets=frozenset(secrets))
    # An object without a namespace is applied in the parent's default namespace.
    is_beside_parent = build.key.namespace == parent.build.default_namespace
    with suppress(BuildError):
        candidates = (source for source in sources if source.namespace or is_beside_parent)
        child = child._replace(variables=load_variables(candidates, build))
    return child
