"""Embedded YAML or JSON is serialized as kustomize's replacements serialize it."""

import json

import pytest

from kustodian.errors import BuildError
from kustodian.manifest.embedded import edit_embedded
from kustodian.manifest.load import load_documents
from kustodian.manifest.paths import set_value

COMMENTED_YAML = """\
# About the file

# About the server
server: # beside a key
    # first
    host: old   # beside a value
    # a foot

    ports:
        # above an item
        - 80
        - # after a dash
          name: web
    empty:
    # about the next

    next: 1

# the end
"""
TEXTS = [
    COMMENTED_YAML,
    "server: {host: 'old', list: [a, \"b\", 'c:d'], none: {}}\nz: ~\ny: 0755\n",
    "base: &base\n  a: !custom 1\nserver:\n  <<: *base\n  host: |-\n    old\nlist: &list\n- - 1\n",
    "text: >\n  one\n  two\n\n  three\nliteral: |+ # kept\n  a\tb\n\nserver:\n  other: 😀\n",
    f"long: {'word ' * 30}\n  more\nunrelated: 1\n# touching\n",
    '{"z": [1.0, 1e21, 1e-7, 0.00001, "<é>", {}], "server": {"host": "old"}}',
    '{\n  "server": {"host": "old", "a": []},\n  "a": [1, {"b": null}]\n}\n',
]


@pytest.mark.parametrize("value", ["new", "a: b", "two\nlines"])
def test_edit_embedded_matches_kustomize(kustomize, value):
    data = {f"k{n}": text for n, text in enumerate(TEXTS)}
    paths = [f"data.{key}.server.host" for key in data]
    target = {"select": {"kind": "ConfigMap"}, "fieldPaths": paths, "options": {"create": True}}
    config_map = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "a"},
        "data": {**data, "v": value},
    }
    replacement = {"source": {"kind": "ConfigMap", "fieldPath": "data.v"}, "targets": [target]}

    output = kustomize(json.dumps(config_map, ensure_ascii=False), replacements=[replacement])

    expected = load_documents(output)[0].content["data"]
    for key, text in data.items():
        assert edit_embedded(text, lambda old: set_value(old, ["server", "host"], value)) == expected[key]


def test_edit_embedded_preserves_later_documents():
    assert edit_embedded("a: 1\n---\nb: 2\n", lambda old: {**old, "a": 3}) == "a: 3\n---\nb: 2"


def test_edit_through_alias_keeps_string_type_and_anchor_value():
    text = "a: &a {x: text}\nb: *a\n"

    edited = edit_embedded(text, lambda old: set_value(old, ["b", "x"], "5"))

    assert load_documents(edited)[0].content == {"a": {"x": "text"}, "b": {"x": "5"}}


@pytest.mark.parametrize("text", ["", "a: [", "a: " + "[" * 9999])
def test_edit_embedded_rejects_empty_or_invalid_text(text):
    with pytest.raises(BuildError, match="the string"):
        edit_embedded(text, lambda old: old)
