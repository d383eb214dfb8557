"""Parses the annotations and labels that name an object's owner and control its delivery.

The equivalent annotations of Argo CD, Flux and Helm are recognized too.
"""

from dataclasses import dataclass, replace
from typing import Literal, TypedDict

from kustodian.api import names
from kustodian.api.names import NamespacedName
from kustodian.delivery.model.digest import truncate_name
from kustodian.delivery.model.field_managers import get_managed_fields
from kustodian.delivery.model.paths import FieldPath
from kustodian.errors import BuildError
from kustodian.manifest.values import JsonObject

OWNER_ANNOTATION = f"{names.GROUP}/owner"
FIELD_MANAGER_PREFIX = "kustodian/"
PRE_HOOK_PHASE, POST_HOOK_PHASE = -1, 1


@dataclass(frozen=True, slots=True)
class ObjectDirectives:
    """The per-object delivery settings."""

    prune: bool | None = None
    recreate: bool = False
    apply: Literal["always", "once", "paused"] = "always"
    keeps_manual_fields: bool = False
    """Whether an apply keeps the fields that were added with kubectl."""
    wave: int | None = None
    phase: int = 0
    """PRE_HOOK_PHASE or POST_HOOK_PHASE for a hook that is applied before or after all waves."""
    is_hook: bool = False
    unsupported_hook: str = ""
    """The value of a hook annotation that names no supported phase. Such an object is never applied."""
    helm_hooks: tuple[str, ...] = ()
    """The values of `helm.sh/hook`, if they determine when the object is applied."""
    inactive_reason: str = ""
    """Why the current rollout does not apply this hook."""


class _DirectiveUpdate(TypedDict, total=False):
    prune: bool
    recreate: bool
    apply: Literal["once", "paused"]
    keeps_manual_fields: bool


DEFAULT_DIRECTIVES = ObjectDirectives()

_FLUX = "kustomize.toolkit.fluxcd.io"
_ARGO = "argocd.argoproj.io"
_ARGO_HOOK, _HELM_HOOK = f"{_ARGO}/hook", "helm.sh/hook"

# Each value is a case-insensitive, comma-separated list. Kustodian's keys are last, so they take precedence.
_UPDATES_BY_ANNOTATION: dict[str, dict[str, _DirectiveUpdate]] = {
    "helm.sh/resource-policy": {"keep": {"prune": False}},
    f"{_ARGO}/sync-options": {
        "prune=false": {"prune": False},
        "prune=confirm": {"prune": False},
        "delete=false": {"prune": False},
        "delete=confirm": {"prune": False},
        "force=true": {"recreate": True},
    },
    f"{_FLUX}/prune": {"disabled": {"prune": False}},
    f"{_FLUX}/force": {"enabled": {"recreate": True}},
    f"{_FLUX}/ssa": {
        "ifnotpresent": {"apply": "once"},
        "ignore": {"apply": "paused"},
        "merge": {"keeps_manual_fields": True},
    },
    f"{_FLUX}/reconcile": {"disabled": {"apply": "paused"}},
    names.PRUNE: {"enabled": {"prune": True}, "disabled": {"prune": False}},
    names.RECREATE: {"enabled": {"recreate": True}, "disabled": {"recreate": False}},
    names.APPLY: {
        "once": {"apply": "once"},
        "paused": {"apply": "paused"},
        "merge": {"keeps_manual_fields": True},
    },
}
_WAVE_ANNOTATIONS = (names.WAVE, f"{_ARGO}/sync-wave", "helm.sh/hook-weight")
_PHASE_BY_HOOK = {
    **dict.fromkeys(("presync", "pre-install", "pre-upgrade"), PRE_HOOK_PHASE),
    **dict.fromkeys(("sync", "crd-install"), 0),
    **dict.fromkeys(("postsync", "post-install", "post-upgrade"), POST_HOOK_PHASE),
}
_DIRECTIVE_KEYS = frozenset({*_UPDATES_BY_ANNOTATION, *_WAVE_ANNOTATIONS, _ARGO_HOOK, _HELM_HOOK})

PRESERVED_ANNOTATIONS = tuple(_UPDATES_BY_ANNOTATION)
"""The directives that a user may set on a live object. Drift correction never removes them."""

TRACKING_METADATA_PATHS: tuple[FieldPath, ...] = (
    *(
        ("metadata", "annotations", name)
        for name in (
            OWNER_ANNOTATION,
            "kubectl.kubernetes.io/last-applied-configuration",
            "meta.helm.sh/release-name",
            "meta.helm.sh/release-namespace",
            f"{_ARGO}/installation-id",
            f"{_ARGO}/tracking-id",
            f"{_FLUX}/checksum",
        )
    ),
    *(
        ("metadata", "labels", name)
        for name in (
            "app.kubernetes.io/instance",
            "app.kubernetes.io/managed-by",
            "applyset.kubernetes.io/part-of",
            f"{_ARGO}/instance",
            f"{_FLUX}/name",
            f"{_FLUX}/namespace",
            "helm.toolkit.fluxcd.io/name",
            "helm.toolkit.fluxcd.io/namespace",
        )
    ),
)
"""The metadata with which deployment tools track their objects. Removing it does not count as a change."""


def parse_directives(metadata: JsonObject) -> ObjectDirectives:
    """Parse the directives in the labels and annotations of `metadata`. Unknown values are ignored."""
    values = (metadata.get("labels") or {}) | (metadata.get("annotations") or {})
    if _DIRECTIVE_KEYS.isdisjoint(values):
        return DEFAULT_DIRECTIVES
    directives = ObjectDirectives(wave=_parse_wave(values))
    for name, updates in _UPDATES_BY_ANNOTATION.items():
        for option in _split_options(values.get(name)):
            directives = replace(directives, **updates.get(option, {}))
    if hooks := _split_options(values.get(_ARGO_HOOK)) or _split_options(values.get(_HELM_HOOK)):
        phases = [_PHASE_BY_HOOK[hook] for hook in hooks if hook in _PHASE_BY_HOOK]
        if not phases:
            return replace(directives, unsupported_hook=str(values.get(_ARGO_HOOK) or values[_HELM_HOOK]))
        helm_hooks = () if values.get(_ARGO_HOOK) or 0 in phases else tuple(hooks)
        return replace(directives, is_hook=True, phase=min(phases), helm_hooks=helm_hooks)
    return directives


def validate_directives(metadata: JsonObject) -> None:
    """Raise BuildError if a Kustodian annotation in `metadata` has an invalid value.

    A misspelled value cannot be ignored: it may be all that protects a database from pruning.
    """
    annotations = metadata.get("annotations") or {}
    for name in (names.PRUNE, names.RECREATE, names.APPLY):
        valid_values = _UPDATES_BY_ANNOTATION[name]
        if name in annotations and str(annotations[name]).strip().lower() not in valid_values:
            raise BuildError(f"the annotation {name} must be {' or '.join(valid_values)}")
    if names.WAVE in annotations and _parse_wave({names.WAVE: annotations[names.WAVE]}) is None:
        raise BuildError(f'the annotation {names.WAVE} must be an integer in quotes, such as "1"')


def get_field_manager(build_key: NamespacedName) -> str:
    """Return the field manager with which the build `build_key` applies its objects."""
    return truncate_name(f"{FIELD_MANAGER_PREFIX}{build_key}", 128)


def get_declared_owners(metadata: JsonObject) -> tuple[NamespacedName, ...]:
    """Return the builds that `metadata` names in its owner annotation (first) and its field managers.

    Any writer of the object can forge these, so they only determine which inventories to consult.
    """
    owners = [(metadata.get("annotations") or {}).get(OWNER_ANNOTATION, "")]
    for entry in get_managed_fields(metadata):
        if (manager := entry.get("manager", "")).startswith(FIELD_MANAGER_PREFIX):
            owners.append(manager.removeprefix(FIELD_MANAGER_PREFIX))
    return tuple(
        NamespacedName(*owner.split("/")) for owner in dict.fromkeys(owners) if owner.count("/") == 1
    )


def _split_options(value: object) -> list[str]:
    return [option.strip().lower() for option in str(value).split(",")] if value else []


def _parse_wave(values: JsonObject) -> int | None:
    for name in _WAVE_ANNOTATIONS:
        try:
            return int(str(values[name]))
        except KeyError, ValueError:
            continue
    return None
