"""Parses the Secret of `spec.source.secretRef`, and selects the credentials that a host may receive."""

from codecs import BOM_UTF8
from collections.abc import Mapping
from dataclasses import dataclass, replace

from kustodian.source.access.github_app import GitHubApp
from kustodian.source.access.secret_values import read_secret_line
from kustodian.source.http.client import build_basic_auth
from kustodian.source.url import Url

# A username of this length is treated as a token. Redacting a short one such as `git` would garble messages.
_MIN_TOKEN_LENGTH = 12


@dataclass(frozen=True, repr=False)
class GitCredentials:
    """A tenant's HTTP, TLS and ssh credentials.

    The names and order of the fields are hashed into the names of the grants in the disk cache. Changing
    them invalidates those grants.
    """

    username: str = ""
    password: str = ""  # also the passphrase of `identity`
    bearer_token: str = ""
    certificate: bytes = b""
    certificate_key: bytes = b""
    authorities: bytes = b""  # CA certificates, in PEM
    identity: bytes = b""  # the ssh private key
    known_hosts: bytes = b""
    github_app: GitHubApp | None = None  # exchanged for a token only when git runs

    @classmethod
    def from_secret(cls, data: Mapping[str, bytes], field: str = "spec.source.secretRef") -> GitCredentials:
        """Parse the Secret `data`, which has Flux's keys and which the spec's `field` references.

        Line endings and a BOM are normalized, because `echo` and editors add them.
        """
        data = {key: content.removeprefix(BOM_UTF8) for key, content in data.items()}

        def read_line(key: str) -> str:
            return read_secret_line(data, key, field)

        def read_file(key: str) -> bytes:
            return b"".join(line + b"\n" for line in data.get(key, b"").splitlines())

        return cls(
            username=read_line("username"),
            password=read_line("password"),
            bearer_token=read_line("bearerToken"),
            certificate=read_file("tls.crt"),
            certificate_key=read_file("tls.key"),
            authorities=read_file("ca.crt") or read_file("caFile"),
            identity=read_file("identity"),
            known_hosts=read_file("known_hosts"),
            github_app=GitHubApp.from_secret(data),
        )

    def restrict_to_host(self, source: Url, target: Url) -> GitCredentials:
        """Return the subset of these credentials, configured for `source`, that may be sent to `target`."""
        if target.scheme == "ssh":
            if target.host != source.host:
                return GitCredentials(known_hosts=self.known_hosts)
            return GitCredentials(
                identity=self.identity, password=self.password, known_hosts=self.known_hosts
            )
        allowed = GitCredentials(authorities=self.authorities if target.scheme == "https" else b"")
        is_upgrade = source.origin == ("http", target.host, 80) and target.origin == (
            "https",
            source.host,
            443,
        )
        if target.origin == source.origin or is_upgrade:
            password = "" if self.identity and not self.username else self.password
            allowed = replace(self, identity=b"", known_hosts=b"", password=password)
        # A clone URL copied from a web page often contains the username of the person who copied it.
        if target.password or (target.user and not allowed.username):
            return replace(allowed, username=target.user, password=target.password or allowed.password)
        return allowed

    def build_authorization_header(self) -> str:
        """Return the value of the Authorization header, which is empty for anonymous access."""
        if self.bearer_token:
            return f"Bearer {self.bearer_token}"
        return build_basic_auth(self.username or ("git" if self.password else ""), self.password)

    def get_secret_values(self) -> set[str]:
        """Return the values to redact from messages."""
        token = self.username if not self.password and len(self.username) >= _MIN_TOKEN_LENGTH else ""
        app_key = self.github_app.private_key if self.github_app else b""
        private_keys = (
            key.decode(errors="replace") for key in (self.identity, self.certificate_key, app_key)
        )
        return {token, self.password, self.bearer_token, *private_keys} - {""}
