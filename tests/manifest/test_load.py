"""Loading of documents: encodings, dialects, syntax errors and limits."""

import json

import pytest

from kustodian.errors import BuildError
from kustodian.manifest.limits import MAX_BYTES, MAX_DEPTH
from kustodian.manifest.line_numbers import find_line_number
from kustodian.manifest.load import load_documents
from kustodian.manifest.values import QuotedString, get_source_text, plain

CANONICAL_TEXT = "name: café 😀\nscript: |\n  one\n  two\nports:\n- 80\n"
EXPECTED_CONTENT = {"name": "café 😀", "script": "one\ntwo\n", "ports": [80]}
FILE_VARIANTS = {
    "CRLF": CANONICAL_TEXT.replace("\n", "\r\n").encode(),
    "CR": CANONICAL_TEXT.replace("\n", "\r").encode(),
    "BOM": CANONICAL_TEXT.encode("utf-8-sig"),
    "UTF-16": CANONICAL_TEXT.replace("\n", "\r\n").encode("utf-16"),
    "no final newline": CANONICAL_TEXT.rstrip().encode(),
    "blank documents": f"---\n# nothing\n---\n{CANONICAL_TEXT}...\n---\n\n---\n".encode(),
    "directive": f"%YAML 1.1\n---\n{CANONICAL_TEXT}".encode(),
    "BOM of a concatenated file": f"# first\n---\n\ufeff{CANONICAL_TEXT}".encode(),
    "JSON": json.dumps(EXPECTED_CONTENT, indent="\t").encode("utf-8-sig"),
}


def load_contents(text, **options):
    return [document.content for document in load_documents(text, **options)]


@pytest.mark.parametrize("config", [False, True])
@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_content_is_independent_of_encoding_and_line_endings(variant, config):
    assert load_contents(FILE_VARIANTS[variant], config=config) == [EXPECTED_CONTENT]


def test_document_has_first_line_number():
    for text in (
        "# c\n\na: 1\n---\n---\nb: 2\n",
        "# c\n\na: &x 1\n---\n---\nb: 2\n",
        '\n\n{"a": 1}\n\n\n{"b": 2}',
    ):
        assert [document.line for document in load_documents(text)] == [3, 6]


def test_resource_scalars_retain_source_text():
    (content,) = load_contents('a: 0755\nb: 1.10\nc: ~\nd:\ne: "1"\nf: yes\ng: 2001-01-01\n80: x\n')

    assert list(map(get_source_text, content.values())) == [
        "0755",
        "1.10",
        "~",
        "",
        "1",
        "yes",
        "2001-01-01",
        "x",
    ]
    assert list(plain(content).values()) == [493, 1.1, None, None, "1", "yes", "2001-01-01", "x"]
    assert type(content["e"]) is QuotedString and "80" in content


def test_config_dialect_accepts_yaml_1_1_booleans_and_duplicate_keys():
    assert load_contents("a: yes\nb: 'yes'\nc: 1\nc: 2.0\n", config=True) == [{"a": True, "b": "yes", "c": 2}]


@pytest.mark.parametrize(
    ("data", "line", "message"),
    [
        (b"a: 1\nb: 2\na: 3\n", 3, 'duplicate key "a"'),
        (b'{"a": 1,\n "a": 2}', 2, 'duplicate key "a"'),
        (b"a: 1\n b: canary\n", 2, "invalid YAML"),
        (b"a:\n\tb: canary\n", 2, "invalid YAML"),
        (b'a: 1\nb: "canary\n', 3, "starts on line 2"),
        (b"a: 1\nb: *canary\n", 2, "alias"),
        (b"a: &a [*a]\n", 1, "alias"),
        (b"a: 1\nb: caf\xe9\n", 2, "UTF-8"),
        (b"a: 1\nb: \x00\n", 2, "control characters"),
        (b"a: !!int canary\n", 1, "tag"),
        (b"a:\n  <<: canary\n", 2, "takes a map"),
        (b"a: {{ canary }}\n", 1, "a key must be"),
        (b'{"a": "\\ud800"}', 1, "invalid YAML"),
    ],
)
def test_error_has_line_number_and_omits_values(data, line, message):
    with pytest.raises(BuildError, match=message) as error_info:
        load_documents(data)

    assert error_info.value.line == line
    assert "canary" not in str(error_info.value)


NESTED_TEXT_BUILDERS = {
    "block": lambda depth: "".join(" " * level + "a:\n" for level in range(depth)),
    "dashes": lambda depth: "- " * depth + "a\n",
    "flow": lambda depth: "a: " + "[" * (depth - 1) + "]" * (depth - 1),
    "JSON": lambda depth: "[" * depth + "]" * depth,
    "aliases": lambda depth: "a0: &a0 1\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, depth)),
}


@pytest.mark.parametrize("variant", NESTED_TEXT_BUILDERS)
def test_nesting_above_max_depth_is_rejected(variant):
    assert load_documents(NESTED_TEXT_BUILDERS[variant](MAX_DEPTH))
    for depth in (MAX_DEPTH + 1, 3000):
        with pytest.raises(BuildError, match="nested more than"):
            load_documents(NESTED_TEXT_BUILDERS[variant](depth))


@pytest.mark.parametrize("template", ["[{0}, {0}, {0}]", "{{<<: [{0}], a: {0}, b: {0}}}"])
def test_alias_bomb_is_rejected(template):
    bomb = "a0: &a0 {x: lol}\n" + "".join(
        f"a{n}: &a{n} {template.format(f'*a{n - 1}')}\n" for n in range(1, 40)
    )

    with pytest.raises(BuildError, match="aliases expand"):
        load_documents(bomb)


def test_file_above_max_bytes_is_rejected():
    with pytest.raises(BuildError, match="larger than 64 MiB"):
        load_documents(bytes(MAX_BYTES + 1))


def test_overlong_number_loads_as_string():
    assert load_contents(f"a: {'9' * 5000}\nb: 0x{'f' * 5000}") == [{"a": "9" * 5000, "b": "0x" + "f" * 5000}]


def test_find_line_number_returns_deepest_existing_field():
    text = "a: 1\n---\nlist:\n- x: {deep: 1}\n- y: 1\n  z: 2\n"

    assert find_line_number(text, ["list", 1, "z"], document_line=3) == 6
    assert find_line_number(text, ["list", 1, "absent"], document_line=3) == 5
