"""Object identity and generated names."""

from kustodian.manifest.identity import strip_hash_suffix


def test_strip_hash_suffix_keeps_dashes_of_base_name():
    assert strip_hash_suffix("web-config-5g7d9t2k4b") == "web-config"
