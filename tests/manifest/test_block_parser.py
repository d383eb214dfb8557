"""The block parser returns exactly what libyaml returns, or declines the text."""

import os
import random
import subprocess
import sys

import pytest

from kustodian.manifest.block_parser import parse_block_yaml
from kustodian.manifest.libyaml_parser import parse_yaml
from kustodian.manifest.values import is_null

SEEDS = range(int(os.environ.get("FUZZ_SEEDS", 2)))
KEYS = [*"abcdefg"] * 6 + [
    '"q"',
    "'s''t'",
    "1",
    "y",
    "a b",
    "a:b",
    "-x",
    '"a: b"',
    "a#b",
    "<<",
    "0x1",
    "é",
    '""',
]
VALUES = [
    *[""] * 8,
    *"x 1 1.0 yes null ~ \"a\" 'a' \"a b\" 'a b' | |- |+ > >- |2".split(),
    *"[] {} [a, b] - a: *x [a,] [,] a#b [-] %a".split(),
    *["[a, b]", "[\"a,b\", 'c']", "{a: b}", "a: b", "a #c", "# c", "- x", "&x y", "!!str 1", "? a", ": a"],
    *['"a\\n\\\\"', '"a\\', '\\ b"', '"a" # c', "'it''s'", "a\tb", "| # a: b", "- # a: b", '"a: b"', "..."],
]
NOISE = [*" \n:-#\"'\\|>[]{},\t&*!?\r\x85", "\n  ", "\n\n", ": ", "- ", " #", "\n---\n", "\n...\n"]
TYPICAL_YAML = """\
# A comment
---
kind: Deployment   # beside
metadata:
  "quoted key": 'it''s'
  80: "a\\"b\\n"
  blank:
spec:
  list:
  -   name: a
      args: ["x", y, 1]
  -
    name: b
    # deeper
  folded: one
    two

    three
  below:
    a value
    of its own
  script: |
    # no comment

      indented: text
  prose: >-
    joined
    lines
  none: {}
--- # next
- 1.10
"""


def describe_with_types(node):
    if isinstance(node, dict):
        return {"map": [(type(key), key, describe_with_types(value)) for key, value in node.items()]}
    if isinstance(node, list):
        return [describe_with_types(item) for item in node]
    return type(node), repr(node), getattr(node, "text", None)


def compare_with_libyaml(text, config):
    """Return whether the block parser accepts `text`, and if so assert that libyaml agrees."""
    block_documents = parse_block_yaml(text, config)
    if block_documents is not None:
        results = [
            [(describe_with_types(value), line) for value, line in documents if not is_null(value)]
            for documents in (block_documents, parse_yaml(text, config))
        ]
        assert results[0] == results[1], text
    return block_documents is not None


def generate_text(rng):
    lines, indents = ["top:"] * (rng.random() < 0.3), [0]
    for _ in range(rng.randint(1, 6)):
        key, value = rng.choice(KEYS), rng.choice(VALUES)
        line_templates = [f"{key}: {value}", f"- {value}", f"-{' ' * rng.randint(1, 3)}{key}: {value}", value]
        (line,) = rng.choices(line_templates, weights=(4, 1, 1, 3))
        lines.append(" " * indents[-1] + (line.rstrip() if rng.random() < 0.8 else line))
        if line.rstrip().endswith((*":|->,",)) or rng.random() < 0.25:
            indents.append(indents[-1] + rng.choice([1, 2, 2, 4]))
        elif rng.random() < 0.4:
            indents.append(rng.choice(indents))
    return "\n".join(lines) + rng.choice(["\n", "\n", "", "\n\n"])


def corrupt_text(rng, text):
    index = rng.randrange(len(text) + 1)
    return text[:index] + rng.choice(NOISE) + text[index + rng.randint(0, 1) :]


@pytest.mark.parametrize("seed", SEEDS)
def test_block_parser_matches_libyaml_on_random_input(seed):
    rng = random.Random(seed)
    texts = [generate_text(rng) for _ in range(6000)]
    texts += [corrupt_text(rng, text) for text in texts[:3000] + [TYPICAL_YAML] * 1000]

    accepted_count = sum(compare_with_libyaml(text, config=rng.random() < 0.2) for text in texts)

    assert accepted_count > len(texts) / 10


@pytest.mark.parametrize("text", ["- \ta\n", "a:\n \tb\n", "- | # a: b\n  # c\n", "a: >\n b\n  c\n"])
def test_block_parser_declines_unsupported_syntax(text):
    assert not compare_with_libyaml(text, config=False)


def test_typical_yaml_loads_without_importing_libyaml():
    script = "import sys, kustodian.manifest.load as m; m.load_documents(sys.argv[1])"
    script += "; print('yaml' in sys.modules)"

    assert compare_with_libyaml(TYPICAL_YAML, config=False)
    assert subprocess.check_output([sys.executable, "-c", script, TYPICAL_YAML]) == b"False\n"
