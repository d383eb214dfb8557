"""Coverage-guided fuzzing of the parsers: each may reject its input, but none may crash or hang.

pip install atheris && python scripts/fuzz.py yaml -max_total_time=120 -timeout=5
"""

import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["kustodian"]):
    from kustodian.errors import KustodianError
    from kustodian.manifest.block_parser import parse_block_yaml
    from kustodian.manifest.dump import dump_documents
    from kustodian.manifest.embedded import edit_embedded
    from kustodian.manifest.libyaml_parser import parse_yaml
    from kustodian.manifest.load import decode_text, load_documents
    from kustodian.manifest.paths import resolve_dotted_path, split_dotted_path
    from kustodian.manifest.selectors import LabelSelector
    from kustodian.manifest.values import is_null, plain
    from kustodian.plugins.sops import Keyring, SopsDecryptor
    from kustodian.plugins.sops.shell_env import parse_shell_env
    from kustodian.render.envsubst import ExpansionError, VariableExpander
    from kustodian.source.reference import canonicalize_url, parse_reference, strip_credentials
    from kustodian.source.url import parse_url


def fuzz_yaml(data):
    text = decode_text(data)
    if (block_documents := parse_block_yaml(text, False)) is not None:
        try:
            libyaml_documents = parse_yaml(text, False)
        except KustodianError as error:
            raise AssertionError(f"only libyaml rejects it: {error}") from None
        assert _format_values(block_documents) == _format_values(libyaml_documents)
    load_documents(data, config=True)
    dump_documents(content for content, _ in load_documents(data))


def _format_values(documents):
    return repr([(plain(content), line) for content, line in documents if not is_null(content)])


def fuzz_embedded(data):
    edit_embedded(decode_text(data), lambda old: old | {"a": "b"} if isinstance(old, dict) else old)


def fuzz_sops(data):
    SopsDecryptor(Keyring([]), use_placeholders=True).decrypt(data, "file")


def fuzz_line_parsers(data):
    text = decode_text(data)
    resolve_dotted_path({"a": [{"b": "c"}, 1]}, split_dotted_path(text))
    canonicalize_url(strip_credentials(text))
    for parse in (
        parse_reference,
        parse_url,
        lambda text: LabelSelector(text).matches({"a": "1"}),
        lambda text: VariableExpander(text, {"A": "one two", "B": ""}).expand(),
        lambda text: parse_shell_env(text.encode(), "file"),
    ):
        with suppress(KustodianError, ExpansionError):
            parse(text)


if __name__ == "__main__":
    targets = {"yaml": fuzz_yaml, "embedded": fuzz_embedded, "sops": fuzz_sops, "lines": fuzz_line_parsers}
    target = targets[sys.argv.pop(1)]

    def run_target(data):
        with suppress(KustodianError):
            target(data)

    atheris.Setup(sys.argv, run_target)
    atheris.Fuzz()
