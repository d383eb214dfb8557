"""Selects the `spec.ignore` rules of an object. A target matches as the target of a kustomize patch does."""

from collections.abc import Iterable

from kustodian.api.spec import IgnoreRule, Target
from kustodian.delivery.model.desired import DesiredObject
from kustodian.errors import BuildError
from kustodian.manifest.regex import regex_fullmatch, regex_search
from kustodian.manifest.selectors import LabelSelector


def get_ignored_pointers(item: DesiredObject, rules: Iterable[IgnoreRule]) -> list[str]:
    """Return the JSON pointers of those `rules` whose target matches `item`."""
    return [pointer for rule in rules if _matches_target(item, rule.target) for pointer in rule.paths]


def find_ignore_error(rules: Iterable[IgnoreRule]) -> BuildError | None:
    """Return the error of the first invalid pattern or selector in the targets of `rules`, if any."""
    for index, rule in enumerate(rules):
        for field, value in rule.target.to_api_dict().items():
            try:
                if field.endswith("Selector"):
                    LabelSelector(value)
                else:
                    regex_search(value, "")
            except BuildError as error:
                hint = "omit the field to match every object"
                return BuildError(f"spec.ignore[{index}].target.{field}: {error.message}; {hint}")
    return None


def _matches_target(item: DesiredObject, target: Target) -> bool:
    ref = item.ref
    candidates_by_pattern = (
        (target.kind, [ref.kind]),
        (target.group, [ref.group]),
        (target.version, [item.version]),
        (target.namespace, [ref.namespace]),
        (target.name, [ref.name, item.base_name or ref.name]),
    )
    selectors = (target.label_selector, "labels"), (target.annotation_selector, "annotations")
    return all(
        not pattern or any(regex_fullmatch(pattern, candidate) for candidate in candidates)
        for pattern, candidates in candidates_by_pattern
    ) and all(
        not selector or LabelSelector(selector).matches(_get_metadata_strings(item, field))
        for selector, field in selectors
    )


def _get_metadata_strings(item: DesiredObject, field: str) -> dict[str, str]:
    return {key: str(value) for key, value in (item.decode_document()["metadata"].get(field) or {}).items()}
