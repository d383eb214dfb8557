"""The SDK's exports exist and are documented."""

import re
from pathlib import Path

import pytest

from kustodian import sdk, testing

MANUAL = (Path(__file__).parents[2] / "docs/plugins.md").read_text()


def find_code_names(markdown):
    """Return the identifier at the start of each inline code span in `markdown`."""
    return set(re.findall(r"`(\w+)[^`\n]*`", markdown))


def test_sdk_reference_lists_exactly_the_exported_names():
    reference = MANUAL.partition("\n## SDK reference\n")[2]
    name_cells = re.findall(r"^\| (`.*?) \|", reference, re.MULTILINE)
    assert find_code_names("\n".join(name_cells)) == set(sdk.__all__)


def test_manual_imports_all_testing_exports():
    assert f"from kustodian.testing import {', '.join(testing.__all__)}\n" in MANUAL


def test_all_exported_names_resolve():
    assert [name for name in sdk.__all__ if not hasattr(sdk, name)] == []


def test_unknown_name_raises_attribute_error():
    with pytest.raises(AttributeError, match="has no text_map"):
        _ = sdk.text_map
