"""Restricts the dashboard to the user who started it.

The server acts with that user's cluster credentials, and every web page and local account can reach a
loopback port. The Host check stops DNS rebinding, the Origin check stops other sites, and the token stops
other accounts.
"""

import secrets
from ipaddress import ip_address

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from kustodian.errors import KustodianError

TOKEN_PARAMETER = "token"

_RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_COOKIE = web.RequestKey("session_cookie", str)


def parse_listen_address(address: str) -> tuple[str, int]:
    """Return the IP address and the port of `address`, or raise KustodianError unless it is on loopback."""
    host, separator, port = address.rpartition(":")
    if not (separator and port.isascii() and port.isdecimal() and len(port) <= 5 and int(port) <= 65535):
        raise KustodianError(f'--listen: "{address}" is not HOST:PORT, such as 127.0.0.1:8080')
    try:
        ip = ip_address(
            "127.0.0.1" if host in ("", "localhost") else host.removeprefix("[").removesuffix("]")
        )
    except ValueError:
        ip = None
    if not (ip and ip.is_loopback):
        raise KustodianError(
            f'--listen: "{host}" is not a loopback address. The dashboard acts with your credentials, so use '
            "127.0.0.1 or [::1], and `ssh -L` to reach it from another machine"
        )
    return str(ip), int(port)


def create_access_middleware(token: str) -> Middleware:
    """Return a middleware that accepts only same-origin requests to a loopback host that carry `token`."""

    @web.middleware
    async def check_access(request: web.Request, handler: Handler) -> web.StreamResponse:
        _check_host(request)
        _check_origin(request)
        # Cookies are shared by all ports of a host, so each dashboard needs its own name.
        cookie_name = f"kustodian-{request.url.port}"
        if _is_token(request.query.get(TOKEN_PARAMETER, ""), token):
            request[_COOKIE] = f"{cookie_name}={token}; Path=/; HttpOnly; SameSite=Strict"
        elif not _is_token(request.cookies.get(cookie_name, ""), token):
            raise web.HTTPUnauthorized(
                text="No valid session token. Open the URL that `kustodian dashboard` printed."
            )
        return await handler(request)

    return check_access


async def add_response_headers(request: web.Request, response: web.StreamResponse) -> None:
    """Add the security headers to `response`, and the session cookie if `request` has `?token=`."""
    response.headers.update(_RESPONSE_HEADERS)
    if _COOKIE in request:
        response.headers.add(hdrs.SET_COOKIE, request[_COOKIE])


def _check_host(request: web.Request) -> None:
    """Reject a Host other than localhost or a loopback address. Any port is valid, because of `ssh -L`."""
    try:
        host = request.url.host or ""
        is_loopback = host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        is_loopback = False
    if not is_loopback or "@" in request.host:
        raise web.HTTPForbidden(text="The Host header is not a loopback address.")


def _check_origin(request: web.Request) -> None:
    """Reject a request from another origin. An action or a WebSocket must name its origin."""
    own_origin = f"http://{request.host}"
    is_origin_required = request.method not in ("GET", "HEAD") or hdrs.UPGRADE in request.headers
    origin = request.headers.get(hdrs.ORIGIN, "" if is_origin_required else own_origin)
    # A browser sends no Origin for an embedded image, yet sends the cookie if only the port differs.
    is_embedded = request.headers.get("Sec-Fetch-Dest", "document") != "document"
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("same-site", "cross-site")
    if origin != own_origin or (is_embedded and is_foreign):
        raise web.HTTPForbidden(text="The request comes from another origin.")


def _is_token(candidate: str, token: str) -> bool:
    return secrets.compare_digest(candidate.encode(errors="replace"), token.encode())
