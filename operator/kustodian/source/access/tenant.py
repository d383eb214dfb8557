"""Contacts servers for a tenant, with only its credentials and subject to the egress policy.

git receives none of the operator's own configuration or keys. Credentials are passed in environment variables
and in-memory files, so they never appear on a command line or on disk.
"""

import asyncio
import ctypes
import os
import shlex
import ssl
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from kustodian.errors import FetchError
from kustodian.manifest.redaction import MASK
from kustodian.source.access import github_app
from kustodian.source.access.credentials import GitCredentials
from kustodian.source.access.egress_policy import EgressPolicy
from kustodian.source.access.service_client import ServiceClient
from kustodian.source.access.ssh_files import convert_identity, convert_known_hosts
from kustodian.source.cancellation import CancellationCheck
from kustodian.source.git.command import GitError, build_isolated_environment, run_git
from kustodian.source.http.client import (
    IDLE_TIMEOUT_SECONDS,
    MAX_REDIRECTS,
    REDIRECT_STATUSES,
    HttpClient,
    create_tls_context,
)
from kustodian.source.url import Url, build_rejection_error

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_REDIRECT_MESSAGES = tuple(f"returned error: {status}" for status in REDIRECT_STATUSES)
_UNAUTHORIZED_MESSAGES = ("could not read Username", "Authentication failed")
_INFO_REFS_PATH = "/info/refs"
_MFD_CLOEXEC = 1
_ASKPASS_SCRIPT = b'#!/bin/sh\nprintf "%s\\n" "$KUSTODIAN_PASSPHRASE"\n'


class TenantAccess:
    """A `RemoteAccess` for one URL. `credentials` must already be restricted to its host."""

    credentials_hint = (
        "check the Secret in spec.source.secretRef, which applies only to the host of spec.source.url, "
        "or in spec.source.credentials"
    )
    # git has no timeout setting for connecting or for the TLS handshake.
    first_byte_timeout = 2.0 * IDLE_TIMEOUT_SECONDS

    def __init__(
        self, policy: EgressPolicy, credentials: GitCredentials, download_url: Url | None = None
    ) -> None:
        """Downloads send `credentials` only to the origin of `download_url`, and are anonymous without it."""
        self._download_origin = download_url and download_url.origin
        self._policy = policy
        self._credentials = credentials

    def create_http_client(self, check_cancelled: CancellationCheck) -> HttpClient:
        """Return a client that trusts the tenant's CAs and validates each redirect."""

        def resolve_allowed_addresses(url: Url) -> list[str]:
            return self._policy.resolve_addresses(self._policy.validate_url(str(url)))

        def select_credentials(url: Url) -> GitCredentials:
            if url.origin == self._download_origin:
                return self._credentials
            return GitCredentials(authorities=self._credentials.authorities)

        return HttpClient(
            check_cancelled,
            resolve_allowed_addresses,
            lambda url: _create_tls_context(select_credentials(url)),
            lambda url: select_credentials(url).build_authorization_header(),
        )

    def run_git(
        self, arguments: Sequence[str], url: str, refs: Sequence[str], check_cancelled: CancellationCheck
    ) -> str:
        """Run git on `url`, and follow redirects here, because git would send the credentials to any host."""
        source = self._policy.validate_url(url)
        target = self._policy.apply_mirror(source)
        for _ in range(MAX_REDIRECTS + 1):
            if target.query:
                raise build_rejection_error(str(target), "a repository URL must not have a query")
            credentials = self._credentials.restrict_to_host(source, target)
            addresses = self._policy.resolve_addresses(target)
            credentials = self._add_installation_token(credentials, target)
            try:
                with ExitStack() as open_files:
                    environment = _build_git_environment(target, addresses, credentials, open_files)
                    command = [*arguments, "--", str(target), *refs]
                    return run_git(command, environment, check_cancelled=check_cancelled)
            except GitError as error:
                if target.scheme == "ssh" or not error.has_message(*_REDIRECT_MESSAGES):
                    if credentials.github_app:
                        error.stderr = error.stderr.replace(credentials.password, MASK)
                        if error.has_message(*_UNAUTHORIZED_MESSAGES):
                            github_app.discard_installation_token(
                                credentials.github_app, _get_api_url(target)
                            )
                    raise
            target = self._resolve_redirect(target, credentials, check_cancelled)
        raise FetchError(f"cannot fetch {source}: more than {MAX_REDIRECTS} redirects")

    def _add_installation_token(self, credentials: GitCredentials, url: Url) -> GitCredentials:
        """Return `credentials` with a token of their GitHub App, if any, as the password for `url`."""
        if not credentials.github_app:
            return credentials
        client = ServiceClient(self._policy, credentials.authorities)
        token = asyncio.run(
            github_app.get_installation_token(client, credentials.github_app, _get_api_url(url))
        )
        return replace(credentials, username=github_app.GIT_USERNAME, password=token, bearer_token="")

    def _resolve_redirect(
        self, url: Url, credentials: GitCredentials, check_cancelled: CancellationCheck
    ) -> Url:
        """Return the validated URL of the repository that `url` redirects to."""
        refs_url = url._replace(path=url.path.rstrip("/") + _INFO_REFS_PATH, query="?service=git-upload-pack")
        client = HttpClient(
            check_cancelled, self._policy.resolve_addresses, lambda _: _create_tls_context(credentials)
        )
        location = client.get_redirect_target(refs_url, credentials.build_authorization_header())
        if not location.path.endswith(_INFO_REFS_PATH):
            raise FetchError(
                f"cannot fetch {url}: it redirects to a web page, not a repository; {self.credentials_hint}"
            )
        target = location._replace(path=location.path.removesuffix(_INFO_REFS_PATH) or "/", query="")
        return self._policy.validate_url(str(target))


def _get_api_url(repository_url: Url) -> str:
    return github_app.get_api_url(repository_url._replace(path="/"))


def _create_tls_context(credentials: GitCredentials) -> ssl.SSLContext:
    context = create_tls_context()
    if credentials.authorities:
        context.load_verify_locations(cadata=credentials.authorities.decode("ascii", "ignore"))
    if credentials.certificate:
        with ExitStack() as open_files:
            key_pair = _create_memory_file(credentials.certificate + credentials.certificate_key, open_files)
            context.load_cert_chain(key_pair, password="")  # Without a password, OpenSSL prompts for one.
    return context


def _build_git_environment(
    url: Url, addresses: list[str], credentials: GitCredentials, open_files: ExitStack
) -> dict[str, str]:
    # GIT_ALLOC_LIMIT stops a decompression bomb: a small pack that unpacks to a huge object.
    environment = build_isolated_environment() | {"GIT_ALLOW_PROTOCOL": url.scheme, "GIT_ALLOC_LIMIT": "256m"}
    if url.scheme == "ssh":
        return environment | _build_ssh_environment(url, addresses, credentials, open_files)
    environment |= {name: os.environ[name] for name in _PROXY_VARIABLES if name in os.environ}
    if "HTTP_PROXY" in environment:
        environment.setdefault("http_proxy", environment["HTTP_PROXY"])
    config = _build_http_config(url, addresses, credentials, open_files)
    for index, (key, value) in enumerate(config.items()):
        environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return environment | {"GIT_CONFIG_COUNT": str(len(config))}


def _build_http_config(
    url: Url, addresses: list[str], credentials: GitCredentials, open_files: ExitStack
) -> dict[str, str]:
    config = {
        "http.followRedirects": "false",
        "http.lowSpeedLimit": "1",
        "http.lowSpeedTime": str(IDLE_TIMEOUT_SECONDS),
    }
    if addresses and ":" not in url.host:
        bracketed_addresses = (f"[{address}]" if ":" in address else address for address in addresses)
        config["http.curloptResolve"] = f"{url.host}:{url.port}:{','.join(bracketed_addresses)}"
    if authorization := credentials.build_authorization_header():
        config["http.extraHeader"] = f"Authorization: {authorization}"
    if url.scheme == "https":
        system_ca_path = ssl.get_default_verify_paths().cafile
        if credentials.authorities:
            with open(system_ca_path or os.devnull, "rb") as file:
                ca_bundle = file.read() + b"\n" + credentials.authorities
            config["http.sslCAInfo"] = _create_memory_file(ca_bundle, open_files)
        elif system_ca_path:
            config["http.sslCAInfo"] = system_ca_path
        if credentials.certificate:
            config["http.sslCert"] = _create_memory_file(credentials.certificate, open_files)
            config["http.sslKey"] = _create_memory_file(credentials.certificate_key, open_files)
    return config


def _build_ssh_environment(
    url: Url, addresses: list[str], credentials: GitCredentials, open_files: ExitStack
) -> dict[str, str]:
    for key in ("identity", "known_hosts"):
        if not getattr(credentials, key):
            raise FetchError(
                f"cannot fetch {url}: ssh requires {key}; {TenantAccess.credentials_hint}", permanent=True
            )
    try:
        identity = convert_identity(credentials.identity)
    except ValueError:
        message = f"cannot fetch {url}: identity is not a private key in OpenSSH or PEM format"
        raise FetchError(f"{message}; {TenantAccess.credentials_hint}", permanent=True) from None
    options = {
        **({} if url.user else {"User": "git"}),
        "HostName": (addresses or [url.host])[0],
        "HostKeyAlias": url.host if url.port == 22 else f"[{url.host}]:{url.port}",
        "StrictHostKeyChecking": "yes",
        "UserKnownHostsFile": _create_memory_file(convert_known_hosts(credentials.known_hosts), open_files),
        "GlobalKnownHostsFile": os.devnull,
        "UpdateHostKeys": "no",
        "CheckHostIP": "no",
        "IdentityFile": _create_memory_file(identity, open_files),
        "IdentitiesOnly": "yes",
        "IdentityAgent": "none",
        "PreferredAuthentications": "publickey",
        "BatchMode": "no" if credentials.password else "yes",
        "ConnectTimeout": IDLE_TIMEOUT_SECONDS,
        "ServerAliveInterval": IDLE_TIMEOUT_SECONDS // 3,
    }
    command = ["ssh", "-F", os.devnull, *(f"-o{name}={value}" for name, value in options.items())]
    environment = {"GIT_SSH_COMMAND": shlex.join(command), "GIT_SSH_VARIANT": "ssh"}
    if credentials.password:
        environment["SSH_ASKPASS"] = _create_memory_file(_ASKPASS_SCRIPT, open_files, 0o500)
        environment |= {"SSH_ASKPASS_REQUIRE": "force", "KUSTODIAN_PASSPHRASE": credentials.password}
    return environment


def _create_memory_file(content: bytes, open_files: ExitStack, mode: int = 0o400) -> str:
    """Store `content` in a memfd that lasts until `open_files` closes, and return a path for subprocesses.

    The path is under this process's /proc directory, because ssh closes inherited file descriptors.
    """
    # Some builds of Python, such as conda-forge's, have no os.memfd_create.
    write_descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(b"kustodian", _MFD_CLOEXEC)
    if write_descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    with open(write_descriptor, "wb") as writer:
        writer.write(content)
        # Linux does not execute a file that is open for writing.
        read_descriptor = os.open(f"/proc/self/fd/{writer.fileno()}", os.O_RDONLY)
    open_files.callback(os.close, read_descriptor)
    os.fchmod(read_descriptor, mode)
    return f"{os.path.realpath('/proc/self')}/fd/{read_descriptor}"
