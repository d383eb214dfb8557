"""A tenant's credentials authenticate its fetches, and are sent to no other server."""

import gzip
import socket
import ssl

import asyncssh
import pytest

from devcluster.ssh_server import SshGitServer
from kustodian.errors import FetchError
from kustodian.source.access.credentials import GitCredentials
from kustodian.source.http.client import build_basic_auth
from kustodian.source.url import parse_url


def create_populated_repository(server):
    repo = server.create_repository()
    repo.commit({"a.yaml": "a"})
    return repo


@pytest.mark.parametrize("require", ["require_password", "require_token"])
def test_https_fetch_uses_private_ca_and_credentials(new_git_server, create_tenant_fetch, require):
    server = new_git_server(tls=True)
    getattr(server, require)()
    repo = create_populated_repository(server)
    secret_with_bom_and_crlf = {
        key: f"\ufeff{value}\n".replace("\n", "\r\n") for key, value in server.secret_data.items()
    }

    assert create_tenant_fetch(repo.url, secret_with_bom_and_crlf).fetch_commit(repo.head) == repo.head


def test_download_trusts_only_configured_ca(new_git_server, create_tenant_fetch):
    server, other_server = new_git_server(tls=True), new_git_server(tls=True)
    chart = gzip.compress(b"chart")
    server.publish("charts/app-1.0.0.tgz", chart)
    server.publish(
        "charts/index.yaml", {"entries": {"app": [{"version": "1.0.0", "urls": ["app-1.0.0.tgz"]}]}}
    )
    url = f"{server.url}/charts/app"

    with pytest.raises(FetchError, match="certificate"):
        create_tenant_fetch(url, other_server.secret_data).download("1.0.0")
    assert create_tenant_fetch(url, server.secret_data).download("1.0.0") == chart


def test_client_certificate_authenticates_fetch(new_git_server, create_tenant_fetch):
    server = new_git_server(tls=True)
    repo, certificates = create_populated_repository(server), server.certificates
    server._server._tls.verify_mode = ssl.CERT_REQUIRED
    server._server._tls.load_verify_locations(certificates.ca_certificate)
    client_secret = {"tls.crt": certificates.certificate.read_text(), "tls.key": certificates.key.read_text()}

    with pytest.raises(FetchError):
        create_tenant_fetch(repo.url, server.secret_data).fetch_commit(repo.head)
    for url in (repo.url, server.redirect("former.git", repo.url)):
        assert (
            create_tenant_fetch(url, server.secret_data | client_secret).fetch_commit(repo.head) == repo.head
        )


@pytest.mark.parametrize(
    ("source", "target", "expected_header"),
    [
        ("https://host/a", "https://HOST:443/b", build_basic_auth("bot", "secret")),
        ("http://host/a", "https://host/a", build_basic_auth("bot", "secret")),
        ("https://alice@host/a", "https://alice@host/a", build_basic_auth("bot", "secret")),
        ("https://host/a", "https://alice:hers@host/b", build_basic_auth("alice", "hers")),
        ("https://host/a", "https://token@other/b", build_basic_auth("token", "")),
        ("https://host/a", "http://host/a", ""),
        ("https://host/a", "https://host:8443/a", ""),
        ("https://host/a", "https://sub.host/a", ""),
        ("http://host/a", "https://other/a", ""),
        ("git@host:a", "https://host/a", ""),
    ],
)
def test_password_is_sent_only_to_source_origin(source, target, expected_header):
    credentials = GitCredentials(username="bot", password="secret")

    assert (
        credentials.restrict_to_host(parse_url(source), parse_url(target)).build_authorization_header()
        == expected_header
    )


def test_certificate_verification_ignores_git_ssl_no_verify(new_git_server, create_tenant_fetch, monkeypatch):
    monkeypatch.setenv("GIT_SSL_NO_VERIFY", "1")
    server = new_git_server(tls=True)
    repo = create_populated_repository(server)

    with pytest.raises(FetchError, match="certificate"):
        create_tenant_fetch(repo.url).fetch_commit(repo.head)
    with pytest.raises(FetchError, match="certificate"):
        create_tenant_fetch(server.publish("a.yaml", "a")).download()
    assert not server.requests


@pytest.mark.parametrize("secret", [{}, {"username": "deployer", "password": "wrong"}])
def test_cached_commit_requires_valid_credentials(git_server, create_tenant_fetch, secret):
    git_server.require_password()
    repo = create_populated_repository(git_server)
    create_tenant_fetch(repo.url, git_server.secret_data).fetch_commit(repo.head)

    with pytest.raises(FetchError, match=r"authentication failed.*secretRef"):
        create_tenant_fetch(repo.url, secret).fetch_commit(repo.head)


def test_operator_credentials_are_not_used_for_tenant(git_server, create_tenant_fetch, tmp_path, monkeypatch):
    git_server.require_password("me", "mine")
    repo = create_populated_repository(git_server)
    (tmp_path / ".netrc").write_text("default login me password mine\n")
    (tmp_path / ".gitconfig").write_text("[http]\nextraHeader = Authorization: Basic bWU6bWluZQ==\n")
    monkeypatch.setenv("HOME", str(tmp_path))

    with pytest.raises(FetchError, match="authentication failed"):
        create_tenant_fetch(repo.url).fetch_commit(repo.head)
    assert {request.authorization for request in git_server.requests} == {None}


def test_cross_origin_redirect_drops_credentials(new_git_server, create_tenant_fetch):
    old, new = new_git_server(), new_git_server()
    old.require_password()
    repo = create_populated_repository(new)

    assert (
        create_tenant_fetch(old.redirect("repo.git", repo.url), old.secret_data).fetch_commit(repo.head)
        == repo.head
    )
    assert {request.authorization for request in new.requests} == {None}


def test_same_origin_redirect_keeps_credentials(git_server, create_tenant_fetch):
    git_server.require_password()
    repo = create_populated_repository(git_server)

    fetch = create_tenant_fetch(git_server.redirect("former.git", repo.url), git_server.secret_data)
    assert fetch.fetch_commit(repo.head) == repo.head


def test_redirect_outside_allowed_sources_is_rejected(new_git_server, create_tenant_fetch):
    allowed, other = new_git_server(), new_git_server()
    repo = create_populated_repository(other)
    redirect_url = allowed.redirect("moved", other.url)

    with pytest.raises(FetchError, match="--allow-source"):
        create_tenant_fetch(f"{redirect_url}/repo.git", allow=[allowed.url]).fetch_commit(repo.head)
    with pytest.raises(FetchError, match="--allow-source"):
        create_tenant_fetch(f"{redirect_url}/a.yaml", allow=[allowed.url]).download()
    assert not other.requests


def test_redirect_to_link_local_address_opens_no_connection(git_server, create_tenant_fetch, monkeypatch):
    connect = socket.create_connection

    def connect_to_test_server(address, *options):
        assert address == (git_server.address, git_server.port)
        return connect(address, *options)

    monkeypatch.setattr(socket, "create_connection", connect_to_test_server)
    with pytest.raises(FetchError, match="link-local"):
        create_tenant_fetch(git_server.redirect("a.yaml", "http://169.254.0.1/")).download()


def test_redirect_from_https_to_http_is_rejected(new_git_server, create_tenant_fetch):
    https_server, http_server = new_git_server(tls=True), new_git_server()
    repo = create_populated_repository(http_server)

    with pytest.raises(FetchError, match="from https to http"):
        create_tenant_fetch(
            https_server.redirect("repo.git", repo.url), https_server.secret_data
        ).fetch_commit(repo.head)
    assert not http_server.requests


def test_redirects_are_limited_to_ten(git_server, create_tenant_fetch):
    url = git_server.publish("0", "content")
    for hop in range(1, 11):
        url = git_server.redirect(str(hop), url)
    assert create_tenant_fetch(url).download() == b"content"

    with pytest.raises(FetchError, match="more than 10 redirects"):
        create_tenant_fetch(git_server.redirect("a.yaml", f"{git_server.url}/a.yaml")).download()


def test_git_connects_to_validated_address(git_server, create_tenant_fetch, monkeypatch):
    repo, getaddrinfo = create_populated_repository(git_server), socket.getaddrinfo
    # Only this process can resolve the name, so success proves that git did no second lookup.
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda _, *arguments, **options: getaddrinfo("127.0.0.1", *arguments, **options),
    )
    url = repo.url.replace("127.0.0.1", "git.invalid")

    assert create_tenant_fetch(url).fetch_commit(repo.head) == repo.head


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY"])
def test_proxy_is_used_for_unresolvable_host(git_server, create_tenant_fetch, monkeypatch, variable):
    repo, getaddrinfo, respond = (
        create_populated_repository(git_server),
        socket.getaddrinfo,
        git_server._handle_request,
    )
    git_server.publish("a.yaml", "content")

    def resolve_only_loopback(host, *arguments, **options):
        if host != git_server.address:
            raise socket.gaierror("unknown")
        return getaddrinfo(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_only_loopback)
    monkeypatch.setattr(
        git_server, "_handle_request", lambda url, *arguments: respond(url.split(".invalid")[1], *arguments)
    )
    monkeypatch.delenv("http_proxy", raising=False)
    monkeypatch.setenv(variable, git_server.url)

    assert create_tenant_fetch("http://git.invalid/repo.git").fetch_commit(repo.head) == repo.head
    assert create_tenant_fetch("http://git.invalid/a.yaml").download() == b"content"


def test_configured_mirror_is_fetched_without_credentials(git_server, create_tenant_fetch, monkeypatch):
    repo = create_populated_repository(git_server)
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{git_server.url}/.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "https://git.invalid/")

    assert (
        create_tenant_fetch("https://git.invalid/repo.git", {"bearerToken": "t"}).fetch_commit(repo.head)
        == repo.head
    )
    assert {request.authorization for request in git_server.requests} == {None}


def test_ssh_key_with_passphrase_authenticates_fetch(new_git_server, create_tenant_fetch):
    server = new_git_server(SshGitServer)
    repo = create_populated_repository(server)
    key = asyncssh.import_private_key(server.secret_data["identity"])
    encrypted_secret = server.secret_data | {
        "identity": key.export_private_key("pkcs8-pem", "open sesame").decode()
    }

    assert (
        create_tenant_fetch(repo.url, encrypted_secret | {"password": "open sesame"}).fetch_commit(repo.head)
        == repo.head
    )
    with pytest.raises(FetchError, match="authentication failed"):
        create_tenant_fetch(repo.url, encrypted_secret | {"password": "wrong"}).fetch_commit(repo.head)


def test_ssh_host_key_is_verified(new_git_server, create_tenant_fetch):
    server, other = new_git_server(SshGitServer), new_git_server(SshGitServer)
    repo = create_populated_repository(server)
    mismatched_key = other.secret_data["known_hosts"].replace(str(other.port), str(server.port))

    for known_hosts in (mismatched_key, other.secret_data["known_hosts"], ""):
        with pytest.raises(FetchError, match="known_hosts") as raised:
            create_tenant_fetch(repo.url, server.secret_data | {"known_hosts": known_hosts}).fetch_commit(
                repo.head
            )
        assert "/proc/" not in str(raised.value)
    assert not server.requests
    assert create_tenant_fetch(repo.url, server.secret_data).fetch_commit(repo.head) == repo.head
