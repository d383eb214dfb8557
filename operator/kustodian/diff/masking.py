"""Masks secret values in a diff, so that it shows which fields change and can be published."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from kustodian.delivery.model.paths import ABSENT
from kustodian.diff.fields import FieldChange
from kustodian.diff.report import Difference, DiffReport
from kustodian.diff.secret_tracker import SecretTracker, iterate_scalar_strings
from kustodian.kube.object_ref import SECRET
from kustodian.manifest.redaction import SecretSet, collect_public_names, redact_secrets
from kustodian.manifest.values import get_source_text

MASK = "***"

_PATH_SEGMENT = re.compile(
    r'(?s)\[(?P<quoted_key>"(?:[^"\\]|\\.)*")\]|\[\w+=(?P<selector>.*?)\](?=$|[.\[ ])|\[\d+\]|(?P<key>[\w-]+)'
)


def mask_report(report: DiffReport, tracker: SecretTracker) -> DiffReport:
    """Return `report` without the secrets of `tracker`. Every report passes through this function."""
    secrets = SecretSet(tracker.values | tracker.keys)
    public_names = collect_public_names([report.build, *(item.ref for item in report.differences)])
    return report._replace(
        differences=[
            difference._replace(message=redact_secrets(difference.message, secrets, public_names))
            for difference in mask_secrets(report.differences, tracker)
        ],
        warnings=[redact_secrets(warning, secrets, public_names) for warning in report.warnings],
    )


def mask_secrets(differences: Sequence[Difference], tracker: SecretTracker) -> list[Difference]:
    """Return `differences` with Secret data masked, and every value that `tracker` derives from a secret."""
    values = [
        value
        for difference in differences
        for field in difference.fields
        for value in (field.before, field.after)
    ]
    secrets = SecretSet(tracker.values)
    strings_with_secrets = {
        string
        for string in set(iterate_scalar_strings(values))
        if string and (string in secrets or any(secrets.find_spans(string)))
    }
    return [
        difference._replace(fields=list(_mask_fields(difference, strings_with_secrets, tracker)))
        for difference in differences
    ]


def _mask_fields(
    difference: Difference, strings_with_secrets: set[str], tracker: SecretTracker
) -> Iterator[FieldChange]:
    derived_values = tracker.get_derived_values(difference.ref)
    for path, before, after in difference.fields:
        strings = set(iterate_scalar_strings([before, after]))
        masked_strings = (strings & strings_with_secrets) | (strings & derived_values)
        if difference.ref.group_kind == SECRET:
            # Some tools keep a copy of the whole object, as JSON, in an annotation.
            masked_strings |= {
                string
                for string in strings
                if string.startswith("{") or not path.startswith(("metadata", "type"))
            }
        masks = MASK, MASK
        if masked_strings and before is not ABSENT and after is not ABSENT:
            # If either value of a field is secret, the other probably is too.
            masked_strings, masks = strings, (f"{MASK} (before)", f"{MASK} (after)")
        yield FieldChange(
            _mask_path(path, derived_values, tracker),
            _mask_value(before, masked_strings, tracker.keys, masks[0]),
            _mask_value(after, masked_strings, tracker.keys, masks[1]),
        )


def _mask_path(path: str, derived_values: set[str], tracker: SecretTracker) -> str:
    """Mask the secret keys in `path`, and secret values in item selectors such as `env[name=TOKEN]`."""

    def mask_segment(segment: re.Match[str]) -> str:
        if (value := segment["selector"]) is not None:
            is_secret = value in derived_values or value in tracker.values
            return f"{segment[0].partition('=')[0]}={MASK}]" if is_secret else segment[0]
        if quoted_key := segment["quoted_key"]:
            return f'["{MASK}"]' if json.loads(quoted_key) in tracker.keys else segment[0]
        return MASK if segment["key"] in tracker.keys else segment[0]

    return _PATH_SEGMENT.sub(mask_segment, path)


def _mask_value(value: Any, masked_strings: set[str], secret_keys: set[str], mask: str) -> Any:
    """Return `value` with `masked_strings` replaced by `mask`, and `secret_keys` by `MASK`."""
    if isinstance(value, dict):
        return {
            MASK if key in secret_keys else key: _mask_value(child, masked_strings, secret_keys, mask)
            for key, child in value.items()
        }
    if isinstance(value, list):
        return [_mask_value(child, masked_strings, secret_keys, mask) for child in value]
    return mask if value is not ABSENT and get_source_text(value) in masked_strings else value
