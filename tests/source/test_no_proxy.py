"""NO_PROXY accepts CIDR ranges, for both sources and the API server."""

import pytest

from kustodian.errors import FetchError
from kustodian.kube.connection import select_proxy
from kustodian.source.access.egress_policy import get_proxy_url
from kustodian.source.url import parse_url

PROXY_URL = "http://proxy.invalid:3128"


@pytest.mark.parametrize(
    ("no_proxy", "authority", "expected"),
    [
        ("192.0.2.0/25", "192.0.2.127", None),
        ("192.0.2.0/25", "192.0.2.128", PROXY_URL),
        ("a.test, 192.0.2.9/24 ", "192.0.2.1:8443", None),
        ("192.0.2.0/99,,192.0.2.1", "192.0.2.1", None),
        ("192.0.2.0/99", "192.0.2.1", PROXY_URL),
        ("2001:db8::/64", "[2001:db8::5]:8443", None),
        ("2001:db8::/64", "[2001:db8:1::5]", PROXY_URL),
        ("0.0.0.0/0", "[2001:db8::5]", PROXY_URL),
        ("0.0.0.0/0", "git.a.test", PROXY_URL),
        ("192.0.2.0/24,*.a.test", "git.a.test", None),
        ("*", "git.a.test", None),
        ("", "192.0.2.1", PROXY_URL),
    ],
)
def test_no_proxy_selects_same_proxy_for_source_and_api_server(monkeypatch, no_proxy, authority, expected):
    monkeypatch.setenv("https_proxy", PROXY_URL)
    monkeypatch.setenv("no_proxy", no_proxy)
    url = f"https://{authority}/repo.git"

    assert get_proxy_url(parse_url(url)) == expected
    assert select_proxy(url) == expected


def test_fetch_and_download_bypass_proxy_only_within_range(new_git_server, create_tenant_fetch, monkeypatch):
    server, proxy = new_git_server(), new_git_server()
    repo, file_url = server.create_repository(), server.publish("a.yaml", "content")
    repo.commit({"a.yaml": "a"})
    proxy.fail_requests(502)
    monkeypatch.setenv("http_proxy", proxy.url)

    monkeypatch.setenv("no_proxy", "192.0.2.0/24")
    with pytest.raises(FetchError, match="502"):
        create_tenant_fetch(repo.url).fetch_commit(repo.head)
    with pytest.raises(FetchError, match="502"):
        create_tenant_fetch(file_url).download()
    assert not server.requests

    monkeypatch.setenv("no_proxy", "192.0.2.0/24,127.0.0.0/8")
    assert create_tenant_fetch(repo.url).fetch_commit(repo.head) == repo.head
    assert create_tenant_fetch(file_url).download() == b"content"
