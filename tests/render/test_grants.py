"""The names of grants in the disk cache, which must stay valid across an upgrade."""

from kustodian.render.service.fetcher import compute_reader_id
from kustodian.source.access.credentials import GitCredentials


def test_reader_id_matches_stored_format():
    credentials = GitCredentials("a", "b", "c", b"d", b"e", b"f", b"g", b"h")

    assert compute_reader_id(credentials, "uid/1") == "75ed7afa97f6ea97e62d4ba4c6f2ff16"
    assert compute_reader_id(credentials, "") == ""
    assert compute_reader_id(GitCredentials(), "uid/1") == "anyone"
