"""Redaction of secret values from messages."""

import base64
import json
from urllib.parse import quote

import pytest

from kustodian.manifest import redaction
from kustodian.manifest.redaction import MASK, SecretSet, redact_secrets

SECRET = 'canary "<7f3a>" & é/9c1d\\e5b7'


def encode_base64(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    "variant",
    [
        SECRET,
        repr(SECRET)[1:-1],
        json.dumps(SECRET)[1:-1],
        json.dumps(json.dumps(SECRET, ensure_ascii=False)[1:-1], ensure_ascii=False)[1:-1],
        'canary \\"\\u003c7f3a\\u003e\\" \\u0026 é/9c1d\\\\e5b7',
        quote(SECRET, safe=""),
        SECRET[:20],
        *(encode_base64(f"{user}:{SECRET}") for user in ("a", "ab", "abc")),
        encode_base64(SECRET),
        ", ".join(map(hex, SECRET.encode())),
    ],
)
def test_secret_is_masked_in_each_encoding(variant):
    assert redact_secrets(f"invalid value {variant} in field", [SECRET]) == f"invalid value {MASK} in field"


def test_base64_secret_masks_its_decoded_value():
    assert redact_secrets("got hunter2-canary", [encode_base64("hunter2-canary")]) == f"got {MASK}"


def test_single_line_of_multiline_secret_is_masked():
    assert redact_secrets("bad line: second-line", ["first-line\r\nsecond-line\n"]) == f"bad line: {MASK}"


def test_overlapping_secrets_are_fully_masked():
    assert redact_secrets("(abcdefghijklmnop)", ["abcdefghij", "ghijklmnop"]) == f"({MASK})"


def test_short_secret_is_masked_only_in_quotes_or_as_token():
    message = 'apps/v1: "1" is no port; true or untrue'
    assert redact_secrets(message, ["1", "true", ""]) == f'apps/v1: "{MASK}" is no port; {MASK} or untrue'


def test_object_name_is_not_masked_unless_secret_extends_beyond_it():
    message = "StatefulSet shop/postgres-main: cannot dial db/postgres-main as postgres-2."
    redacted = redact_secrets(message, ["postgres", "db/postgres-main"], {"postgres-main"})
    assert redacted == f"StatefulSet shop/postgres-main: cannot dial {MASK} as {MASK}-2."


def test_url_password_is_masked_without_being_known():
    message = "amqp://app:p@ss@mq:5672/a, https://git:443/a@b, docker://web:1@sha256:0f"
    assert redact_secrets(message) == message.replace("p@ss", MASK)


def test_earlier_secret_with_same_prefix_is_masked():
    assert redact_secrets('key "live-key-of-shop-old1": no', ["live-key-of-shop-new2"]) == f'key "{MASK}": no'


def test_secret_set_encodes_each_secret_once_for_many_messages(monkeypatch):
    encoded_values, encode = [], redaction._get_encoded_variants
    monkeypatch.setattr(
        redaction, "_get_encoded_variants", lambda value: encoded_values.append(value) or encode(value)
    )
    secrets = SecretSet(f"shared-long-prefix-{index}-suffix" for index in range(500))
    assert {redact_secrets(f"got {secret}!", secrets) for secret in secrets} == {f"got {MASK}!"}
    assert len(encoded_values) == len(secrets)
