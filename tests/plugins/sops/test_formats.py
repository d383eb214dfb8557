"""Each format decrypts to the bytes that `sops decrypt` prints."""

import json
import random

import pytest

from kustodian.errors import BuildError
from kustodian.manifest.load import load_documents

YAML = """\
# About the file

# About the port
port: 0755 # beside it
nested:
  # first
  word: "yes"
  list: # on the list
    - x # beside x
    # above the map
    - key: value
      more: [1, 2.50, true]
    - - n
      - m
empty: {map: {}, list: [], text: "", none: null}
block: |
  two
  lines
kept: "a\\n\\n"
day: 2024-03-09
moment: 2024-03-09T10:00:00.50+02:00
not_a_day: "2024-03-09"
numbers: [1e21, 1234567.5, 2.0, 0.0000001, -0.0, .inf, -9223372036854775808]
long: one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
base: &base {p: q}
merged: {<<: *base, time: "12:30"}
bytes: !!binary /w==
tabs: ["a\\tb", "a\\tb\\nc", " lead", "é😀", "a: b", "#"]
"key: with colon": 1
plain_unencrypted: {big: 1e21, day: 2024-03-09, text: "😀", truth: true} # plaintext
# At the end
---
second: document
"""
JSON = r"""{"b": 1, "a": [1.5, {"c": null}, [], {}, true], "text": "<é\u2028\u007f\b\ud83d\ude00>",
"big": 1e21, "small": 1e-7, "none": "", "plain_unencrypted": [12345678901234567890, 0.1, "x"]}"""
DOTENV = '# note\nA=1\n\nB="x y" # z\nC=C:\\new\nexport D= padded \nE=\nA=again\nF_unencrypted=a\\nb\n'
INI = '''\
; top
k = v
[one]
# two lines
; of comment
a=1
long_key = "quoted"
empty =
cut = a#b ; beside
lines = """x
y"""
raw = `a;b`
`a:é` = 1
lines_unencrypted = """x
y"""
raw_unencrypted = `a;b`
; about two
[two]
spaced = " x "
spaced_unencrypted = " x "
[none]
'''
FILES = {
    "a.yaml": YAML,
    "commented-out.yaml": "a: b\n---\n# kind: Secret\n# data: {}\n---\nc: d\n",
    "a.json": JSON,
    "data.json": '{"data": "not binary"}',
    "a.env": DOTENV,
    "crlf.env": "A=1\r\nB_unencrypted=2\r\n",
    "bom.env": "\ufeffA=1\n",
    "a.ini": INI,
    "a.bin": bytes(range(256)),
    "empty.bin": b"",
}
TEXT_FILES = ["a.yaml", "a.json", "a.env", "a.ini", "a.bin"]


@pytest.mark.parametrize("name", FILES)
def test_plaintext_matches_sops(sops_cli, decryptor, name):
    encrypted = sops_cli.encrypt(name, FILES[name])

    assert decryptor.is_encrypted(encrypted, name)
    assert decryptor.decrypt(encrypted, name) == sops_cli.decrypt(name, encrypted)


@pytest.mark.parametrize("name", TEXT_FILES)
def test_crlf_bom_and_utf16_decrypt_identically(sops_cli, decryptor, name):
    encrypted = sops_cli.encrypt(name, FILES[name])
    crlf = encrypted.replace(b"\n", b"\r\n")

    for variant in (
        crlf,
        b"\xef\xbb\xbf" + encrypted,
        b"\xef\xbb\xbf" + crlf,
        crlf.decode().encode("utf-16"),
    ):
        assert decryptor.is_encrypted(variant, name)
        assert decryptor.decrypt(variant, name) == decryptor.decrypt(encrypted, name)


def test_bom_added_after_encryption_is_not_part_of_first_key(sops_cli, decryptor):
    assert decryptor.decrypt(b"\xef\xbb\xbf" + sops_cli.encrypt("a.env", "A=1\n"), "a.env") == b"A=1\n"


@pytest.mark.parametrize("name", TEXT_FILES)
def test_format_is_detected_from_content(sops_cli, decryptor, name):
    encrypted = sops_cli.encrypt(name, FILES[name])

    assert decryptor.decrypt(encrypted, name + ".enc") == sops_cli.decrypt(name, encrypted)


def test_json_stored_as_yaml_decrypts_to_json(sops_cli, decryptor):
    encrypted = sops_cli.encrypt("a.json", '{"auths": {"a": "b"}}', "--output-type=yaml")

    assert json.loads(decryptor.decrypt(encrypted, ".dockerconfigjson")) == {"auths": {"a": "b"}}


def test_binary_file_with_json_name_requires_explicit_format(sops_cli, decryptor):
    assert decryptor.decrypt(sops_cli.encrypt("a.bin", "[1]"), "a.json", "binary") == b"[1]"


@pytest.mark.parametrize(
    "rule",
    [
        "encrypted_regex: '^(data|stringData)$'",
        "encrypted_regex: 'data|[[:digit:]]'",
        "unencrypted_regex: '^(kind|name)$'",
        "encrypted_suffix: Data",
        "unencrypted_suffix: data",
        "encrypted_comment_regex: 'sops:enc'",
        "unencrypted_comment_regex: 'sops:enc'",
        "encrypted_regex: '^data$', mac_only_encrypted: true",
    ],
)
def test_partially_encrypted_file_matches_sops(sops_cli, decryptor, rule):
    text = (
        "kind: Secret\nmetadata:\n  name: db # sops:enc\n  count: 3\n"
        "# sops:enc\ndata:\n  # inside\n  a: YQ==\nstringData:\n  b1: [x, 1]\n"
    )
    encrypted = sops_cli.encrypt_with_rule("a.yaml", text, f"{{age: {sops_cli.key.recipient}, {rule}}}")

    assert decryptor.decrypt(encrypted, "a.yaml") == sops_cli.decrypt("a.yaml", encrypted)


def test_separately_encrypted_and_plaintext_documents_can_be_concatenated(sops_cli, decryptor):
    concatenated = b"---\n".join(
        [sops_cli.encrypt("a.yaml", "a: 1"), b"b: 2\n", sops_cli.encrypt("c.yaml", "c: 3"), b""]
    )

    assert decryptor.decrypt(concatenated, "all.yaml") == b"a: 1\n---\nb: 2\n---\nc: 3\n"


def test_indented_block_scalar_in_list_is_preserved(sops_cli, decryptor):
    """Not compared with sops, which prints an incorrect indentation indicator for this value."""
    value = {"list": [" lead\nx", {"key": " lead\nx"}]}

    plaintext = decryptor.decrypt(sops_cli.encrypt("a.yaml", json.dumps(value)), "a.yaml")

    assert load_documents(plaintext)[0].content == value


def generate_random_value(rng, depth):
    if depth and rng.random() < 0.6:
        items = [generate_random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
        return (
            items
            if rng.random() < 0.4
            else {f"k{generate_random_string(rng)}{index}": item for index, item in enumerate(items)}
        )
    return rng.choice(
        [
            generate_random_string(rng),
            rng.randint(-99, 99),
            rng.random() * 10 ** rng.randint(-9, 25),
            None,
            True,
        ]
    )


def generate_random_string(rng):
    tokens = ["a", "é", "0", "1e3", "no", " ", ": ", " #", "-", "'", '"', "\\", "x\n", "<", "😀", "~", "*"]
    return "".join(rng.choices(tokens, k=rng.randrange(4)))


@pytest.mark.parametrize("name", ["a.yaml", "a.json"])
def test_random_documents_match_sops(sops_cli, decryptor, name):
    rng = random.Random(1)
    document = {
        f"v{index}{'_unencrypted' * (index % 2)}": generate_random_value(rng, 3) for index in range(300)
    }
    text = json.dumps(document, ensure_ascii=False).replace('" ', '"_')
    encrypted = sops_cli.encrypt(name, text)

    assert decryptor.decrypt(encrypted, name).decode() == sops_cli.decrypt(name, encrypted).decode()


@pytest.mark.parametrize("name", TEXT_FILES)
def test_corrupt_file_decrypts_or_raises_build_error(sops_cli, decryptor, name):
    encrypted = sops_cli.encrypt(name, FILES[name])
    rng = random.Random(2)
    error_count = 0

    for _ in range(100):
        offset = rng.randrange(len(encrypted))
        replacement = rng.choice([b"", b"\n", b"\xff", b": ", b"[", b'"', b"__list_0", b"=", b"- "])
        try:
            decryptor.decrypt(
                encrypted[:offset] + replacement + encrypted[offset + rng.choice([1, 40]) :], name
            )
        except BuildError:
            error_count += 1

    assert error_count > 50
