"""The URLs that the operator rejects. No test here can open a connection or start a subprocess."""

import socket
import subprocess
from functools import partial

import pytest

from kustodian.errors import FetchError
from kustodian.source.access.egress_policy import EgressPolicy
from kustodian.source.url import parse_url

COMMIT = "1" * 40
PUBLIC_ADDRESS = "1.2.3.4"
SSH_SECRET = {"identity": "key", "known_hosts": "host key"}


@pytest.fixture(autouse=True)
def dns_records(monkeypatch):
    """Block connections and subprocesses, and return the records of the fake DNS resolver."""
    records = {}

    def fail_test(*arguments, **_):
        pytest.fail(f"unexpected connection or subprocess: {arguments}")

    def getaddrinfo(host, port, **_):
        if host not in records:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, port)) for address in records[host]]

    monkeypatch.setattr("urllib.request.getproxies", dict)
    monkeypatch.setattr(subprocess, "Popen", fail_test)
    monkeypatch.setattr(socket, "create_connection", fail_test)
    monkeypatch.setattr(socket.socket, "connect", fail_test)
    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return records


@pytest.mark.parametrize(
    "url",
    [
        "file:///srv/repo",
        "/srv/repo",
        "../repo",
        "ext::echo",
        "fd::3",
        "git://example.com/repo",
        "--upload-pack=echo",
        "-oProxyCommand=echo@example.com:repo",
        "ssh://-oProxyCommand=echo/repo",
        "ssh://%2DoProxyCommand@example.com/repo",
        "git@example.com:-repo",
        "https://example.com/repo\nhost=other",
        "https://example.com/a/%2e%2e/b",
        "https://example.com\\@other.example.com/repo",
        "https://example.com:99999/repo",
        "",
    ],
)
def test_unsupported_url_is_rejected_permanently(url, create_tenant_fetch):
    with pytest.raises(FetchError, match="is rejected") as raised:
        create_tenant_fetch(url, SSH_SECRET).fetch_commit(COMMIT)
    assert raised.value.permanent


@pytest.mark.parametrize(
    "host",
    [
        "169.254.169.254",
        "169.254.0.1.",
        "2852039166",
        "0xa9.0xfe.0xa9.0xfe",
        "0251.0376.43518",
        "[fe80::1]",
        "[::ffff:169.254.169.254]",
        "[64:ff9b::a9fe:a9fe]",
        "[fd00:ec2::254]",
        "168.63.129.16",
        "metadata.example.com",
    ],
)
def test_link_local_address_is_rejected_in_every_notation(host, create_tenant_fetch, dns_records):
    dns_records["metadata.example.com"] = ["192.0.2.1", "169.254.169.254"]
    for fetch in (
        lambda: create_tenant_fetch(f"http://{host}/repo").fetch_commit(COMMIT),
        lambda: create_tenant_fetch(f"ssh://git@{host}/repo", SSH_SECRET).fetch_commit(COMMIT),
        lambda: create_tenant_fetch(f"https://{host}/file.yaml").download(),
        lambda: create_tenant_fetch(f"oci://{host}/charts/app").download("1.0.0"),
    ):
        with pytest.raises(FetchError, match="link-local"):
            fetch()


@pytest.mark.parametrize(
    ("pattern", "url", "allowed"),
    [
        ("git.example.com", "https://git.example.com/a/b.git", True),
        ("git.example.com", "git@git.example.com:a/b.git", True),
        ("git.example.com", "https://git.example.com.other.test/a", False),
        ("git.example.com", "https://git.example.com@other.test/a", False),
        ("git.example.com", "https://git.example.com:8443/a", False),
        ("git.example.com:*", "https://git.example.com:8443/a", True),
        ("https://*.example.com/*", "https://git.example.com/a/b", True),
        ("https://*.example.com/*", "https://other.test/x.example.com/b", False),
        ("https://*.example.com/*", "http://git.example.com/a", False),
        ("https://github.com/shop", "https://GitHub.com/shop/deploy.git", True),
        ("https://github.com/shop", "https://github.com/shoplifter/deploy.git", False),
        ("https://github.com/shop/deploy.git", "https://github.com/shop/deploy", True),
        ("git@github.com:shop/*", "ssh://git@github.com/shop/deploy", True),
        ("http://127.0.0.1:8080/*", "http://127.0.0.1:8080/repo.git", True),
        ("http://127.0.0.1:8080*", "http://127.0.0.1:8080/repo.git", True),
        ("oci://registry.example.com", "https://registry.example.com/v2/app/manifests/1", True),
        ("*", "https://anywhere.test:8443/a", True),
    ],
)
def test_allow_source_pattern_matches_expected_urls(pattern, url, allowed):
    if allowed:
        assert EgressPolicy([pattern]).validate_url(url).host in url.lower()
    else:
        with pytest.raises(FetchError, match="--allow-source"):
            EgressPolicy([pattern]).validate_url(url)


@pytest.mark.parametrize(
    "host",
    [
        "127.0.0.1",
        "2130706433",
        "0x7f.1",
        "0.0.0.0",
        "10.96.0.1",
        "172.16.0.1",
        "192.168.0.1",
        "100.64.0.1",
        "34.118.224.1",
        "224.0.0.1",
        "[::1]",
        "[::]",
        "[::10.0.0.1]",
        "[::ffff:10.0.0.1]",
        "[64:ff9b::a00:1]",
        "[fd00::1]",
        "private.example.com",
        "web.shop.svc",
    ],
)
def test_private_address_is_rejected_in_every_notation(host, create_tenant_fetch, dns_records):
    dns_records |= {"private.example.com": ["10.0.0.1"], "web.shop.svc": [PUBLIC_ADDRESS]}
    create_fetch = partial(create_tenant_fetch, private_hosts=())
    for fetch in (
        lambda: create_fetch(f"http://{host}/repo").fetch_commit(COMMIT),
        lambda: create_fetch(f"ssh://git@{host}/repo", SSH_SECRET).fetch_commit(COMMIT),
        lambda: create_fetch(f"https://{host}/file.yaml").download(),
        lambda: create_fetch(f"oci://{host}/charts/app").download("1.0.0"),
    ):
        with pytest.raises(FetchError, match="--allow-private-host="):
            fetch()


@pytest.mark.parametrize(
    ("source_pattern", "private_host", "is_allowed"),
    [
        (None, "git.example.com", True),
        (None, "*.Example.com", True),
        (None, "git.example.com:8443", True),
        (None, "git.example.com:443", False),
        (None, "example.com", False),
        (None, "10.0.0.1", True),
        (None, "10.0.0.0/8", True),
        (None, "10.*", True),
        (None, "192.168.0.0/16", False),
        (None, "[::1]:8443", False),
        (None, "*", True),
        ("https://git.example.com:8443/shop/*", None, True),
        ("git.example.com:*", None, True),
        ("git.example.com", None, False),
        ("*.example.com:8443", None, False),
        ("*", None, False),
    ],
)
def test_private_address_is_allowed_only_if_named(source_pattern, private_host, is_allowed, dns_records):
    dns_records["git.example.com"] = ["10.0.0.1"]
    policy = EgressPolicy([source_pattern] if source_pattern else [], [private_host] if private_host else [])
    url = parse_url("https://git.example.com:8443/shop/deploy.git")
    if is_allowed:
        assert policy.resolve_addresses(url) == ["10.0.0.1"]
    else:
        with pytest.raises(FetchError, match=r"--allow-private-host=git\.example\.com"):
            policy.resolve_addresses(url)


def test_only_allowed_addresses_of_a_name_are_returned(dns_records):
    dns_records["10.example.com"] = ["192.168.0.1", PUBLIC_ADDRESS]
    addresses = EgressPolicy(private_hosts=["10.*"]).resolve_addresses(parse_url("https://10.example.com"))
    assert addresses == [PUBLIC_ADDRESS]


def test_error_does_not_reveal_whether_private_name_exists(dns_records):
    def get_error():
        with pytest.raises(FetchError) as raised:
            EgressPolicy().resolve_addresses(parse_url("http://database.shop"))
        return str(raised.value), raised.value.permanent

    absent_error = get_error()
    dns_records["database.shop"] = ["10.0.0.1"]
    assert get_error() == absent_error
