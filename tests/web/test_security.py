"""Only the holder of the session token, on the dashboard's own origin, reaches a page or an action."""

import re
from importlib.resources import files

import pytest
import pytest_asyncio
from aiohttp import DummyCookieJar, WSServerHandshakeError
from aiohttp.test_utils import TestClient, TestServer

from kustodian.errors import KustodianError
from kustodian.render.local import RenderOptions
from kustodian.web.fleet import Fleet
from kustodian.web.security import parse_listen_address
from kustodian.web.server import create_application

TOKEN = "session-token"
ACTION_PATH = "/builds/dev/shop/web/actions/suspend"


@pytest_asyncio.fixture
async def client():
    application = create_application(Fleet(["dev"], None, "", RenderOptions()), TOKEN)
    async with TestClient(TestServer(application), cookie_jar=DummyCookieJar()) as client:
        yield client


def make_session_headers(client):
    return {"Cookie": f"kustodian-{client.port}={TOKEN}", "Origin": f"http://127.0.0.1:{client.port}"}


@pytest.mark.asyncio
async def test_every_path_requires_the_token_and_has_the_security_headers(client):
    for path in (
        "/",
        "/graph",
        "/builds/dev/shop/web",
        "/static/live.js",
        "/unknown",
        "/?token=é",
        "/?token=",
    ):
        response = await client.get(path, headers={"Cookie": f"kustodian-{client.port}=other"})
        assert response.status == 401, path
        assert "Set-Cookie" not in response.headers
        policy = response.headers["Content-Security-Policy"]
        assert (
            "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )


@pytest.mark.asyncio
async def test_token_in_the_url_sets_a_cookie_and_is_not_in_the_page(client):
    response = await client.get(f"/?token={TOKEN}&q=web")
    assert response.status == 200
    assert (
        response.headers["Set-Cookie"]
        == f"kustodian-{client.port}={TOKEN}; Path=/; HttpOnly; SameSite=Strict"
    )
    assert TOKEN not in await response.text()
    assert (await client.get("/", headers=make_session_headers(client))).status == 200


@pytest.mark.asyncio
@pytest.mark.parametrize(
    ("host", "expected_status"),
    [
        *((host, 200) for host in ("localhost:9000", "127.0.0.1:9000", "[::1]:9000")),
        *(
            (host, 403)
            for host in ("example.com", "127.0.0.1.example.com", "example.com@127.0.0.1", "127.0.0.1:x")
        ),
    ],
)
async def test_host_must_be_loopback(client, host, expected_status):
    assert (await client.get(f"/?token={TOKEN}", headers={"Host": host})).status == expected_status


@pytest.mark.asyncio
async def test_other_origin_can_neither_act_nor_subscribe_nor_embed(client):
    headers = make_session_headers(client)
    response = await client.post(ACTION_PATH, headers=headers)
    assert (response.status, await response.text()) == (409, 'the context "dev" is not connected yet')
    async with client.ws_connect("/", headers=headers) as socket:
        assert "Connecting" in await socket.receive_str()

    del headers["Origin"]
    for origin in (
        {},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "https://example.com"},
    ):
        assert (await client.post(ACTION_PATH, headers=headers | origin)).status == 403
        with pytest.raises(WSServerHandshakeError, match="403"):
            await client.ws_connect("/", headers=headers | origin)
    embedded = {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"}
    assert (await client.get("/", headers=headers | embedded)).status == 403


@pytest.mark.parametrize(
    ("address", "expected"),
    [("localhost:80", ("127.0.0.1", 80)), (":0", ("127.0.0.1", 0)), ("[::1]:8080", ("::1", 8080))],
)
def test_loopback_listen_address_is_parsed(address, expected):
    assert parse_listen_address(address) == expected


@pytest.mark.parametrize(
    "address",
    ["0.0.0.0:80", "[::]:80", "192.0.2.1:80", "example.com:80", "8080", "127.0.0.1:65536", ":-1", ""],
)
def test_other_listen_address_is_rejected(address):
    with pytest.raises(KustodianError, match="--listen"):
        parse_listen_address(address)


def test_assets_disable_no_escaping_and_name_no_other_host():
    for directory in ("templates", "static"):
        for file in files("kustodian.web").joinpath(directory).iterdir():
            content = file.read_text().replace("http://www.w3.org/2000/svg", "")
            assert not re.search(r"\|\s*safe\b|autoescape|innerHTML|https?://", content), file.name
