"""The ssh URLs, identities and known_hosts entries that Flux accepts work unchanged."""

import asyncssh
import pytest

from devcluster.ssh_server import SshGitServer
from kustodian.errors import FetchError
from kustodian.source.access.ssh_files import convert_identity, convert_known_hosts


class UserRecordingServer(SshGitServer):
    """Stores the user name of the latest session in `username`."""

    username = None

    async def _handle_session(self, session):
        self.username = session.get_extra_info("username")
        await super()._handle_session(session)


@pytest.fixture
def ssh_server(new_git_server):
    return new_git_server(UserRecordingServer)


@pytest.fixture
def ssh_repo(ssh_server):
    repo = ssh_server.create_repository()
    repo.commit({"a.yaml": "a"})
    return repo


@pytest.fixture
def fetch_head(ssh_server, ssh_repo, create_tenant_fetch):
    """Return a function that fetches from `url`, with `overrides` replacing keys of the server's Secret."""

    def fetch_commit(url=ssh_repo.url, **overrides):
        return create_tenant_fetch(url, ssh_server.secret_data | overrides).fetch_commit(ssh_repo.head)

    return fetch_commit


@pytest.mark.parametrize(("user_prefix", "expected"), [("", "git"), ("deployer@", "deployer")])
def test_user_defaults_to_git(ssh_server, ssh_repo, fetch_head, user_prefix, expected):
    assert fetch_head(ssh_repo.url.replace("git@", user_prefix)) == ssh_repo.head
    assert ssh_server.username == expected


@pytest.mark.parametrize(
    ("prefix", "key_format"), [("", "pkcs8-pem"), ("\n", "openssh"), (" \r\n", "pkcs8-pem")]
)
def test_identity_may_be_pkcs8_or_follow_blank_line(ssh_server, ssh_repo, fetch_head, prefix, key_format):
    key = asyncssh.import_private_key(ssh_server.secret_data["identity"])

    assert fetch_head(identity=prefix + key.export_private_key(key_format).decode()) == ssh_repo.head


@pytest.mark.parametrize("key_format", ["pkcs1-pem", "pkcs8-pem"])
def test_pem_identity_is_converted_to_same_key_in_openssh_format(key_format):
    key = asyncssh.generate_private_key("ecdsa-sha2-nistp256")

    converted = convert_identity(key.export_private_key(key_format))

    assert converted.startswith(b"-----BEGIN OPENSSH")
    assert asyncssh.import_private_key(converted).public_data == key.public_data


@pytest.mark.parametrize(
    "identity",
    [
        "ssh-ed25519 CANARY",
        "-----BEGIN PRIVATE KEY-----\nCANARY\n-----END PRIVATE KEY-----",
        "-----BEGIN OPENSSH PRIVATE KEY-----\nCANARY",
    ],
)
def test_unparsable_identity_is_permanent_error_that_omits_its_content(fetch_head, identity):
    with pytest.raises(FetchError, match=r"identity is not a private key.*secretRef") as raised:
        fetch_head(identity=identity)

    assert raised.value.permanent
    assert "CANARY" not in str(raised.value)


def test_known_hosts_entry_without_brackets_matches_only_its_port(ssh_server, ssh_repo, fetch_head):
    host_key = ssh_server.secret_data["known_hosts"].partition(" ")[2]

    with pytest.raises(FetchError, match="known_hosts"):
        fetch_head(known_hosts=f"{ssh_server.address}:{ssh_server.port - 1} {host_key}")
    assert fetch_head(known_hosts=f"{ssh_server.address}:{ssh_server.port} {host_key}") == ssh_repo.head


@pytest.mark.parametrize(
    ("hosts", "expected"),
    [
        ("a.test:2200", "[a.test]:2200"),
        ("a.test:22,[b.test]:22,c.test", "a.test,b.test,c.test"),
        ("*.test:2200,!a.test:2200", "[*.test]:2200,![a.test]:2200"),
        ("@revoked a.test:2200", "@revoked [a.test]:2200"),
        ("[2001:db8::1]:2200,2001:db8::22", "[2001:db8::1]:2200,2001:db8::22"),
        ("|1|c2FsdA==|aGFzaA==", "|1|c2FsdA==|aGFzaA=="),
    ],
)
def test_known_hosts_conversion_changes_only_host_patterns(hosts, expected):
    template = "# scanned:22\n\n{0} ssh-ed25519 AAAA note:22\n{0} ssh-rsa BBBB\n"

    assert convert_known_hosts(template.format(hosts).encode()).decode() == template.format(expected)
