"""`InPlaceEditor` changes the requested values and preserves every other byte."""

import json
import textwrap

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kustodian.errors import BuildError
from kustodian.manifest.edit import InPlaceEditor

COMMIT_PATH = (0, "source", "commit")
PINS_PATH = (0, "source", "pins")
NEW_PIN = {"url": "https://example.com/b.git", "commit": "bbb"}


def set_commit(text, value="new"):
    editor = InPlaceEditor(text.encode())
    editor.set_string(COMMIT_PATH, value)
    return editor.to_bytes().decode()


def update_pins(text, removed_indexes=(), new_items=()):
    editor = InPlaceEditor(textwrap.dedent(text).encode())
    editor.update_list(PINS_PATH, removed_indexes, new_items)
    return editor.to_bytes().decode()


@pytest.mark.parametrize(
    "text",
    [
        "source:\n    commit:   old   # old, as reviewed\n\n# the end\n",
        "source:\n  commit: 'old'",
        'source: {url: "ü→😀", commit: "old"}\n',
        "# ünïcode 😀\r\nsource:\r\n  url: x\r\n  commit: old\r\n",
        "\ufeff---\n---\n# nothing\n---\nsource:\n  commit: old\n...\n",
        "source:\n  commit: &pin old\ntag: *pin\n",
        "source:\n  commit: !!str old\n",
        "source:\n  commit: >-\n    old\n  path: x\n",
        '{\n\t"source": {\n\t\t"commit": "old"\n\t}\n}\n',
    ],
)
def test_set_string_changes_only_the_value(text):
    assert set_commit(text) == text.replace("old", "new", 1)


def test_editor_preserves_utf_16_encoding():
    editor = InPlaceEditor("source: {commit: old}\n".encode("utf-16"))
    editor.set_string(COMMIT_PATH, "new")
    assert editor.to_bytes() == "source: {commit: new}\n".encode("utf-16")


@pytest.mark.parametrize("value", ["1234567", "12e45", "yes"])
def test_set_string_quotes_ambiguous_value(value):
    assert set_commit("source:\n  commit: old\n", value) == f'source:\n  commit: "{value}"\n'


@pytest.mark.parametrize("empty_value", ["", ' ""', " ~", " null"])
def test_set_string_replaces_empty_value(empty_value):
    assert (
        set_commit(f"source:\n  commit:{empty_value} # later\n  path: x\n")
        == "source:\n  commit: new # later\n  path: x\n"
    )


def test_set_string_adds_missing_key_before_next_head_comment():
    original = "source:\n   url: x  # ours\n# about wait\nwait: true\n"
    assert set_commit(original) == original.replace("# ours\n", "# ours\n   commit: new\n")


def test_editor_keeps_json_valid():
    editor = InPlaceEditor(json.dumps({"source": {"url": "x"}}, indent=2).encode())
    editor.set_string(COMMIT_PATH, "new")
    editor.update_list(PINS_PATH, (), [NEW_PIN])
    assert json.loads(editor.to_bytes()) == {"source": {"url": "x", "commit": "new", "pins": [NEW_PIN]}}


def test_update_list_copies_style_of_existing_items():
    original = "source:\n  pins:\n  - {url: a, commit: aaa}  # why\n  path: x\n"
    added = '  - {url: "https://example.com/b.git", commit: bbb}\n'
    assert update_pins(original, new_items=[NEW_PIN]) == original.replace("  path", f"{added}  path")


def test_update_list_creates_missing_list_and_removes_empty_list():
    text_without_pins = "source:\r\n  url: x\r\nwait: true\r\n"
    editor = InPlaceEditor(text_without_pins.encode())
    editor.update_list(PINS_PATH, (), [NEW_PIN])
    assert editor.to_bytes().decode() == text_without_pins.replace(
        "wait", "  pins:\r\n    - url: https://example.com/b.git\r\n      commit: bbb\r\nwait"
    )
    editor = InPlaceEditor(editor.to_bytes())
    editor.update_list(PINS_PATH, [0], [])
    assert editor.to_bytes().decode() == text_without_pins


def test_update_list_preserves_comment_of_empty_list():
    assert update_pins("source:\n  pins: []  # filled by pin\n", new_items=[{"url": "a"}]) == (
        "source:\n  pins:  # filled by pin\n    - url: a\n"
    )


def test_editor_rejects_map_inherited_through_merge_key():
    with pytest.raises(BuildError, match="source must be explicit"):
        set_commit("base: &base {source: {commit: old}}\n<<: *base\n")


pin_lists = st.lists(
    st.fixed_dictionaries({"url": st.text("ab:/#-' ü1", min_size=1), "ref": st.just("v1")}), max_size=4
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    old=pin_lists,
    new_items=pin_lists,
    removed_indexes=st.sets(st.integers(0, 3)),
    layout=st.integers(0, 4),
    crlf=st.booleans(),
)
def test_random_edits_parse_to_expected_document(old, new_items, removed_indexes, layout, crlf):
    removed_indexes &= set(range(len(old)))
    document = {"source": {"pins": old, "url": "x"}, "wait": True}
    text = [
        *(
            yaml.safe_dump(document, default_flow_style=flow, allow_unicode=True)
            for flow in (False, None, True)
        ),
        *(json.dumps(document, indent=indent) for indent in (None, 2)),
    ][layout]
    editor = InPlaceEditor(text.replace("\n", "\r\n" if crlf else "\n").encode())
    editor.set_string(COMMIT_PATH, "new")
    editor.update_list(PINS_PATH, removed_indexes, new_items)

    result = (json.loads if layout > 2 else yaml.safe_load)(editor.to_bytes())
    assert (
        result["source"].pop("pins", [])
        == [item for index, item in enumerate(old) if index not in removed_indexes] + new_items
    )
    assert result == {"source": {"url": "x", "commit": "new"}, "wait": True}
