"""Requests to a loopback server under the egress policy."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from devcluster.process import LOOPBACK_HOSTS
from kustodian.errors import FetchError
from kustodian.source.access.egress_policy import EgressPolicy
from kustodian.source.access.outbound import MAX_RESPONSE_BYTES, send_request

pytestmark = pytest.mark.asyncio
LOOPBACK_POLICY = EgressPolicy(["git.example.com"], LOOPBACK_HOSTS)


def create_server(paths):
    """Return a server that appends the path of each request to `paths`."""

    async def handle_request(request):
        paths.append(request.path)
        if location := request.query.get("redirect"):
            return web.Response(status=307, headers={"Location": location})
        if request.path == "/slow":
            await asyncio.Event().wait()
        body = bytes(MAX_RESPONSE_BYTES + 1) if request.path == "/large" else await request.read()
        return web.Response(status=201, body=body)

    return RawTestServer(handle_request)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_private_host_gets_request_only_if_allowed(host):
    paths = []
    async with create_server(paths) as server:
        url = f"http://{host}:{server.port}/secret-path"
        with pytest.raises(FetchError, match=f"--allow-private-host={host}") as raised:
            await send_request(EgressPolicy(), "POST", url, body=b"event")
        assert not paths and "secret-path" not in str(raised.value)
        response = await send_request(LOOPBACK_POLICY, "POST", url, body=b"event")
        assert (response.status, response.body) == (201, b"event")


async def test_redirect_is_followed_only_within_origin():
    paths = []
    async with create_server(paths) as server:
        url = f"http://127.0.0.1:{server.port}/old?redirect="
        assert (await send_request(LOOPBACK_POLICY, "POST", url + "/new", body=b"event")).body == b"event"
        other_origin = f"http://localhost:{server.port}/other"
        assert (await send_request(LOOPBACK_POLICY, "POST", url + other_origin)).status == 307
    assert paths == ["/old", "/new", "/old"]


async def test_response_time_and_size_are_limited():
    async with create_server([]) as server:
        with pytest.raises(FetchError, match="timed out"):
            await send_request(LOOPBACK_POLICY, "GET", str(server.make_url("/slow")), timeout_seconds=0.1)
        with pytest.raises(FetchError, match="exceeds 8 MiB"):
            await send_request(LOOPBACK_POLICY, "GET", str(server.make_url("/large")))
