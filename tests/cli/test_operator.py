import argparse

import pytest

from kustodian.cli import operator


def parse_settings(*flags):
    parser = argparse.ArgumentParser()
    operator.add_arguments(parser)
    return operator.create_settings(parser.parse_args(flags))


def test_flag_overrides_environment_which_overrides_default(monkeypatch):
    monkeypatch.setenv("KUSTODIAN_KEYS_DIR", "/variable")
    monkeypatch.setenv("KUSTODIAN_LISTEN", "[::1]:9090")
    settings = parse_settings("--keys-dir=/flag")
    assert (settings.keys_dir, settings.listen, settings.cache_size) == ("/flag", ("::1", 9090), 2 << 30)


def test_allow_source_accepts_repeated_flags_or_environment_list(monkeypatch):
    monkeypatch.setenv("KUSTODIAN_ALLOW_SOURCE", "https://a/*, https://b/*")
    assert parse_settings().allow_source == ["https://a/*", "https://b/*"]
    assert parse_settings("--allow-source=c", "--allow-source=d").allow_source == ["c", "d"]


@pytest.mark.parametrize(
    ("variable", "value", "expected_message"),
    [
        ("LISTEN", "8080", "is not HOST:PORT"),
        ("CACHE_SIZE", "2GB", "is not a size"),
        ("LEASE_DURATION", "0", "is not a positive integer number of seconds"),
        ("ALLOW_PRIVATE_HOST", "https://git.example.com", "is not a host such as"),
        ("LOG_LEVEL", "loud", "is not one of"),
    ],
)
def test_invalid_environment_value_is_rejected(monkeypatch, capsys, variable, value, expected_message):
    monkeypatch.setenv(f"KUSTODIAN_{variable}", value)
    with pytest.raises(SystemExit):
        parse_settings()
    assert f"{value!r} {expected_message}" in capsys.readouterr().err
