"""The result types of a diff."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from kustodian.api.names import NamespacedName
from kustodian.diff.fields import FieldChange
from kustodian.kube.object_ref import ObjectRef
from kustodian.manifest.identity import strip_hash_suffix


class DiffAction(StrEnum):
    """What a rollout would do to an object, in display order."""

    SKIP = "skip"
    """Unchanged, but reported with a message. It is the only action that does not count as a change."""
    CREATE = "create"
    CHANGE = "change"
    ADOPT = "adopt"
    RECREATE = "recreate"
    DELETE = "delete"
    RETAIN = "retain"
    INVALID = "invalid"


class Difference(NamedTuple):
    """The action on one object, with its changed fields and an optional explanation."""

    ref: ObjectRef
    action: DiffAction
    fields: Sequence[FieldChange] = ()
    message: str = ""


class DiffReport(NamedTuple):
    """The differences of one build."""

    build: NamespacedName
    base_commit: str
    """The commit that `commit` is compared with, or empty if there is none."""
    commit: str
    """Empty for a build that is deleted."""
    differences: list[Difference]
    """Secret values are already masked."""
    warnings: list[str]

    @property
    def has_changes(self) -> bool:
        return any(difference.action is not DiffAction.SKIP for difference in self.differences)


def omit_unchanged_reports(reports: list[DiffReport]) -> list[DiffReport]:
    """Return those of `reports` that have a difference or a warning, or all of them if none has."""
    return [report for report in reports if report.differences or report.warnings] or reports


def sort_differences(differences: Iterable[Difference]) -> list[Difference]:
    """Sort `differences` by action, so that deleted and invalid objects are printed last."""
    ranks = {action: rank for rank, action in enumerate(DiffAction)}
    return sorted(
        differences,
        key=lambda difference: (ranks[difference.action], difference.ref.namespace, difference.ref),
    )


def get_base_ref(ref: ObjectRef) -> ObjectRef:
    """Return `ref` without its hash suffix, which is equal for all versions of a generated object."""
    return ref._replace(name=strip_hash_suffix(ref.name))
