"""Formatting of status and event messages."""

import pytest

from kustodian.delivery.model.formatting import truncate_words


@pytest.mark.parametrize(
    ("max_length", "expected"), [(3, "…"), (6, "token…"), (12, "token …"), (13, "token hunter2")]
)
def test_truncation_leaves_no_part_of_a_word(max_length, expected):
    assert truncate_words("token hunter2", max_length) == expected
