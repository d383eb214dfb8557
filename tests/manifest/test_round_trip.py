"""Loading and then dumping a document produces the same bytes as kustomize."""

import json
import os
import random
import re
import textwrap

import pytest
import yaml

from kustodian.errors import BuildError
from kustodian.manifest.dump import dump_documents
from kustodian.manifest.load import load_documents

SEEDS = range(int(os.environ.get("FUZZ_SEEDS", 2)))
RESOURCE_HEADER = "apiVersion: v1\nkind: Thing\nmetadata:\n  name: a\nspec:\n"
TOKENS = [
    *"a Z é 😀 0 1 9 - _ . : # ' \" \\ , [ } * & ! | > % @ ? = ~".split(),
    *"yes No null true 1e3 0x 12:30 --- ...".split(),
    *[" ", " ", " ", "  ", "\n", "\n", "\t", "\xa0", "\x1b", "lorem ipsum dolor sit amet", "x" * 70],
]


def round_trip(text):
    return dump_documents(document.content for document in load_documents(text)).decode()


def assert_matches_kustomize(kustomize, spec):
    text = RESOURCE_HEADER + textwrap.indent(spec, "  ", lambda line: line != "\n")
    assert round_trip(text).split("\n") == kustomize(text).split("\n")


def generate_text(rng, max_token_count=12):
    return "".join(rng.choices(TOKENS, k=rng.randrange(max_token_count)))


def generate_value(rng, depth):
    if depth and rng.random() < 0.6:
        items = [generate_value(rng, depth - 1) for _ in range(rng.randrange(4))]
        return items if rng.random() < 0.4 else {f"k{generate_text(rng, 4)}": item for item in items}
    number = rng.choice([rng.randint(-(2**65), 2**65), rng.random() * 10 ** rng.randint(-9, 25), True])
    return generate_text(rng) if rng.random() < 0.8 else number


@pytest.mark.parametrize("seed", SEEDS)
def test_scalar_types_match_kustomize(kustomize, seed):
    rng = random.Random(seed)
    fragments = [*"0011789_.+-eExob:", "0x", "0o", "0b", "F", "9223372036854775808"]
    scalars = {"".join(rng.choices(fragments, k=rng.randint(1, 5))) for _ in range(2000)}
    scalars = {
        scalar
        for scalar in scalars
        if scalar != "-" and not scalar.endswith(":") and not re.match("0_*o_*[-+]", scalar)
    }
    scalars |= {
        "yes",
        "On",
        "n",
        "~",
        "Null",
        "TRUE",
        "False",
        "tRUE",
        "=",
        "<<",
        "1e400",
        "inf",
        "nan",
        "١٢",
    }

    assert_matches_kustomize(
        kustomize, "".join(f'k{n}: {scalar}\nq{n}: "{scalar}"\n' for n, scalar in enumerate(sorted(scalars)))
    )


@pytest.mark.parametrize("style", [None, "'", '"', "|", ">"])
@pytest.mark.parametrize("seed", SEEDS)
def test_random_documents_match_kustomize_in_every_style(kustomize, seed, style):
    class Dumper(yaml.SafeDumper):
        def represent_str(self, text):
            # A string that only Go parses as a number must be quoted too.
            string_style = style or ("'" if text[:1] in "0123456789.-" else None)
            return self.represent_scalar(
                "tag:yaml.org,2002:str", text, None if text[:1] == "k" else string_style
            )

    Dumper.add_representer(str, Dumper.represent_str)
    rng = random.Random(seed)
    spec = {f"v{n}": generate_value(rng, 3) for n in range(150)}

    assert_matches_kustomize(
        kustomize, yaml.dump(spec, Dumper=Dumper, allow_unicode=True, width=rng.choice([30, 200]))
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_keys_are_in_natural_order(kustomize, seed):
    rng = random.Random(seed)
    pairs = [
        {"k" + "".join(rng.choices("aBé_-.0019", k=rng.randint(0, 4))): 1 for _ in "ab"} for _ in range(999)
    ]

    assert_matches_kustomize(kustomize, f"pairs: {json.dumps(pairs, ensure_ascii=False)}\n")


@pytest.mark.parametrize(
    "spec",
    [
        "a: &a {x: 1, y: 2}\nb: &b {y: 3, z: 4}\nc:\n  x: 0\n  <<: [*a, *b]\nd: [*a]\n",
        "a: !!str 1\nb: !!int '2'\nc: !!float 3\nd: !!binary aGk=\ne: !custom text\nf: !!null ~\n",
        "a: >\n  one\n    indented\n  two\n\n  three\n"
        "b: >+\n  kept\n\nc: >2\n   first indented\n  x\n\n  y\n",
        f"? {'k' * 129}\n: {{a: 1}}\n? {'l' * 129}\n: [1]\n? {'m' * 128}\n: 1\n",
        'a: "\\u2028 \\uFEFF \\0 \\r\\n"\n',
    ],
)
def test_yaml_edge_cases_match_kustomize(kustomize, spec):
    assert_matches_kustomize(kustomize, spec)


def test_dump_rejects_value_that_json_cannot_represent():
    for value in (float("inf"), b"bytes", {1: "key"}):
        with pytest.raises(BuildError):
            dump_documents([{"a": value}])
