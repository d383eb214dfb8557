"""Kubeconfigs, against a loopback server that echoes each request and is also an OIDC issuer."""

import base64
import json
import os
import ssl
import time

import aiohttp
import pytest
import pytest_asyncio
import yaml
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from devcluster.certificates import Certificates
from kustodian.errors import KustodianError
from kustodian.kube.connection import select_proxy
from kustodian.kube.credentials import ClusterCredentials

EXEC_API_VERSION = "client.authentication.k8s.io/v1"


def make_jwt(lifetime_seconds):
    claims = json.dumps({"exp": int(time.time()) + lifetime_seconds, "name": "???>>>"}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.c2ln"


class EchoServer(RawTestServer):
    def __init__(self, directory):
        super().__init__(self._handle_request)
        self.directory, self.kubeconfig = directory, directory / "config"
        self.id_token, self.refresh_tokens = make_jwt(3600), []

    @property
    def url(self):
        return f"https://127.0.0.1:{self.port}"

    async def _handle_request(self, request):
        if request.path == "/token":
            self.refresh_tokens.append((await request.post())["refresh_token"])
            return web.json_response({"id_token": self.id_token, "refresh_token": "second"})
        return web.json_response(
            {
                "token_endpoint": f"{self.url}/token",
                "has_certificate": bool(request.transport.get_extra_info("peercert")),
                **request.headers,
            }
        )

    def write_kubeconfig(self, user, **cluster):
        cluster = {"server": f"{self.url}/", "certificate-authority": "ca.crt"} | cluster
        content = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
        }
        self.kubeconfig.write_bytes(yaml.safe_dump(content).replace("\n", "\r\n").encode("utf-8-sig"))

    def write_plugin(self, script="", **status):
        """Write an exec plugin that runs `script` and prints `status`, and return the user who has it."""
        output = json.dumps({"apiVersion": EXEC_API_VERSION, "kind": "ExecCredential", "status": status})
        (self.directory / "plugin").write_text(f"#!/bin/sh\n{script}\nprintf %s '{output}'\n")
        (self.directory / "plugin").chmod(0o755)
        plugin = {"apiVersion": EXEC_API_VERSION, "command": "./plugin", "env": None}
        return {"exec": plugin | {"provideClusterInfo": True}}

    async def send_request(self):
        """Send a request with the kubeconfig, and return it as the server saw it."""
        credentials = await ClusterCredentials.load()
        async with (
            credentials.create_session() as session,
            session.get(f"{credentials.server}/api") as response,
        ):
            return await response.json()


@pytest_asyncio.fixture
async def server(tmp_path, monkeypatch):
    certificates, server = Certificates(tmp_path), EchoServer(tmp_path)
    certificates.issue("127.0.0.1", key_usage=False)
    tls_context = certificates.create_server_context()
    tls_context.load_verify_locations(certificates.ca_certificate)
    tls_context.verify_mode = ssl.CERT_OPTIONAL
    (tmp_path / "empty").touch()
    monkeypatch.setenv(
        "KUBECONFIG", os.pathsep.join(f"{tmp_path}/{name}" for name in ("absent", "empty", "config"))
    )
    await server.start_server(ssl=tls_context)
    yield server
    await server.close()


@pytest.mark.asyncio
@pytest.mark.parametrize(
    ("user", "expected_fields"),
    [
        ({"token": "stale", "tokenFile": "token"}, {"Authorization": "Bearer from-file"}),
        ({"token": "static", "tokenFile": "absent"}, {"Authorization": "Bearer static"}),
        ({"username": "a", "password": "b"}, {"Authorization": "Basic YTpi"}),
        ({"client-certificate": "server.crt", "client-key": "server.key"}, {"has_certificate": True}),
        (
            {"as": "jo", "as-uid": "1", "as-user-extra": {"a.com/b": ["c"]}},
            {"Impersonate-User": "jo", "Impersonate-Uid": "1", "Impersonate-Extra-a.com%2Fb": "c"},
        ),
    ],
)
async def test_user_fields_reach_server(server, user, expected_fields):
    (server.directory / "token").write_text("from-file\n")
    server.write_kubeconfig(user)
    assert expected_fields.items() <= (await server.send_request()).items()


@pytest.mark.asyncio
async def test_server_certificate_is_verified_against_tls_server_name(server):
    server.write_kubeconfig({}, **{"tls-server-name": "localhost"})
    assert "Authorization" not in await server.send_request()
    for cluster in ({"tls-server-name": "other.test"}, {"certificate-authority": None}):
        server.write_kubeconfig({}, **cluster)
        with pytest.raises(aiohttp.ClientConnectorCertificateError):
            await server.send_request()


@pytest.mark.asyncio
@pytest.mark.parametrize(
    ("expiration", "run_count"), [("2099-01-01T00:00:00Z", 1), ("2000-01-01T00:00:00Z", 2)]
)
async def test_exec_plugin_runs_again_only_after_expiry(server, capfd, expiration, run_count):
    script = 'echo "$KUBERNETES_EXEC_INFO" >&2'
    server.write_kubeconfig(server.write_plugin(script, token="a", expirationTimestamp=expiration))
    assert (await server.send_request())["Authorization"] == "Bearer a"
    exec_infos = map(json.loads, capfd.readouterr().err.splitlines())
    assert [info["spec"]["cluster"]["server"] for info in exec_infos] == [f"{server.url}/"] * run_count


@pytest.mark.asyncio
async def test_exec_plugin_provides_client_certificate(server):
    certificate, key = ((server.directory / name).read_text() for name in ("server.crt", "server.key"))
    server.write_kubeconfig(server.write_plugin(clientCertificateData=certificate, clientKeyData=key))
    assert (await server.send_request())["has_certificate"]


@pytest.mark.asyncio
async def test_invalid_configuration_is_an_error_that_names_its_cause(server, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    with pytest.raises(KustodianError, match="misspelled: cannot read the kubeconfig"):
        await ClusterCredentials.load(kubeconfig=str(server.directory / "misspelled"))
    for user, expected_message in (
        (server.write_plugin("exit 3"), "plugin failed with exit code 3"),
        (
            {"exec": {"apiVersion": EXEC_API_VERSION, "command": "./absent", "installHint": "get it"}},
            "get it",
        ),
        ({"auth-provider": {"name": "gcp"}}, "use an exec plugin"),
        ({"token": ["hunter2"]}, 'user "test": token: '),
    ):
        server.write_kubeconfig(user)
        with pytest.raises(KustodianError, match=expected_message) as raised:
            await server.send_request()
        assert "hunter2" not in str(raised.value)


@pytest.mark.asyncio
async def test_oidc_refresh_requires_trusted_issuer_and_saves_tokens(server):
    config = {
        "client-id": "a",
        "idp-issuer-url": server.url,
        "id-token": make_jwt(-1),
        "refresh-token": "first",
    }
    user = {"auth-provider": {"name": "oidc", "config": config}}
    server.write_kubeconfig(user)
    with pytest.raises(KustodianError, match="certificate verify failed"):
        await server.send_request()

    config["idp-certificate-authority"] = "ca.crt"
    server.write_kubeconfig(user)
    for _ in range(2):
        assert (await server.send_request())["Authorization"] == f"Bearer {server.id_token}"
    assert server.refresh_tokens == ["first"]
    assert "refresh-token: second" in server.kubeconfig.read_text()


@pytest.mark.parametrize(
    ("host", "is_proxied"),
    [
        ("api.example.com", True),
        ("192.0.2.1", True),
        ("10.1.2.3:6443", False),
        ("api.corp.test:6443", False),
        ("localhost:6443", False),
        ("[::1]:6443", False),
    ],
)
def test_proxy_is_selected_from_environment(monkeypatch, host, is_proxied):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", "10.0.0.0/8, *.corp.test")
    assert select_proxy(f"https://{host}") == ("http://proxy.test:3128" if is_proxied else None)
    assert select_proxy(f"https://{host}", "https://configured.test") == "https://configured.test"
