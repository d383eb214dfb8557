"""Loopback mocks of the hosted chat services and forges. Each enforces its documented limits."""

import hashlib
import json
import re
import secrets
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from devcluster.process import LOOPBACK


@dataclass(frozen=True)
class MockRequest:
    """A request that a mock received at the Unix time `received_at`."""

    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes
    received_at: float

    @property
    def document(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True)
class MockResponse:
    """A response with the JSON `document`."""

    status: int
    document: Any = None
    headers: dict[str, str] = field(default_factory=dict)


class RejectedRequestError(Exception):
    """A request breaks a rule of the service, which responds with `status` and `message`."""

    def __init__(self, status: int, message: str) -> None:
        self.response = MockResponse(status, {"message": message})


def require(condition: object, status: int, message: str) -> None:
    """Reject the current request with `status` and `message` unless `condition` holds."""
    if not condition:
        raise RejectedRequestError(status, message)


def count_utf16_units(text: str) -> int:
    """Return the length of `text` as JavaScript counts it."""
    return len(text.encode("utf-16-le")) // 2


def format_time(seconds: float) -> str:
    """Return the Unix time `seconds` in RFC 3339."""
    return f"{datetime.fromtimestamp(seconds, UTC):%FT%TZ}"


class MockService:
    """Accepts any request at `url` while the context is entered. A subclass overrides `handle_request`.

    `requests` has all requests, and `accepted` those that succeeded. `queued_responses` are sent first.
    """

    def __init__(self) -> None:
        self.requests: list[MockRequest] = []
        self.accepted: list[MockRequest] = []
        self.queued_responses: deque[MockResponse] = deque()
        self._lock = threading.Lock()
        self._server = _Server(self)
        self.url = f"http://{LOOPBACK}:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def handle_request(self, request: MockRequest) -> MockResponse:
        """Return the response to `request`, or raise `RejectedRequestError`."""
        return MockResponse(200)

    def _respond(self, request: MockRequest) -> MockResponse:
        with self._lock:
            self.requests.append(request)
            if self.queued_responses:
                return self.queued_responses.popleft()
            try:
                is_json = request.headers.get_content_type() == "application/json"
                require(is_json or not request.body, 415, "the body must be JSON")
                response = self.handle_request(request)
            except RejectedRequestError as error:
                return error.response
            self.accepted.append(request)
            return response


class MockWebhook(MockService):
    """Receives the messages of a notifier of type Webhook."""

    def list_events(self) -> list[dict[str, str]]:
        """Return the events of all accepted messages."""
        return [event for request in self.accepted for event in request.document["events"]]


class MockSlack(MockService):
    """An incoming webhook: 50 blocks, 150 characters in a header and 3,000 in a section."""

    def handle_request(self, request: MockRequest) -> MockResponse:
        blocks = request.document.get("blocks", [])
        require(blocks or request.document.get("text"), 400, "no_text")
        require(len(blocks) <= 50, 400, "invalid_blocks")
        for block in blocks:
            max_length = {"header": 150, "section": 3000}[block["type"]]
            require(0 < count_utf16_units(block["text"]["text"]) <= max_length, 400, "invalid_blocks")
        return MockResponse(200, "ok")


class MockDiscord(MockService):
    """A webhook: 2,000 characters of content."""

    def handle_request(self, request: MockRequest) -> MockResponse:
        require(0 < count_utf16_units(request.document["content"]) <= 2000, 400, "Invalid Form Body")
        return MockResponse(200, {"id": "1"})


class MockTeams(MockService):
    """A workflow webhook: Adaptive Cards only, and 28 KB."""

    def handle_request(self, request: MockRequest) -> MockResponse:
        require(len(request.body) <= 28_000, 413, "RequestEntityTooLarge")
        require(request.document["type"] == "message", 400, "type must be message")
        for attachment in request.document["attachments"]:
            require(attachment["contentType"] == "application/vnd.microsoft.card.adaptive", 400, "not a card")
            require(attachment["content"]["type"] == "AdaptiveCard", 400, "not a card")
        return MockResponse(202)


class MockAlertmanager(MockService):
    """The v2 API: each alert has labels with valid names, and does not end before it starts."""

    def handle_request(self, request: MockRequest) -> MockResponse:
        require(request.path == "/api/v2/alerts", 404, "not found")
        for alert in request.document:
            require(alert["labels"] and all(map(str.isidentifier, alert["labels"])), 400, "invalid label set")
            start, end = (
                datetime.fromisoformat(alert.get(key, alert["startsAt"])) for key in ("startsAt", "endsAt")
            )
            require(start <= end, 400, "start time must be before end time")
        return MockResponse(200)


def _get_page(request: MockRequest, items: list[Any], default_size: int) -> list[Any]:
    size = min(int(request.query.get("per_page", default_size)), 100)
    start = (int(request.query.get("page", 1)) - 1) * size
    return items[start : start + size]


class MockGitHub(MockService):
    """The REST API of GitHub Enterprise, for the access token `token` and for one App.

    A description has at most 140 characters, and a commit at most 1,000 statuses for a context. Requests
    beyond `remaining_request_count` are refused until `rate_limit_reset_at`; a 304 is not counted.
    """

    def __init__(self) -> None:
        super().__init__()
        self.token = secrets.token_hex(16)
        self.statuses: dict[str, list[dict[str, Any]]] = {}
        self.check_runs: dict[str, list[dict[str, Any]]] = {}
        self.installation_tokens: list[str] = []
        self.next_installation_token = secrets.token_hex(20)
        self.token_lifetime_seconds = 3600
        self.remaining_request_count = 5000
        self.rate_limit_reset_at = int(time.time()) + 3600
        self._app_key = rsa.generate_private_key(65537, 2048)

    @property
    def app_secret_data(self) -> dict[str, str]:
        private_key = self._app_key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        return {
            "githubAppID": "7",
            "githubAppInstallationID": "42",
            "githubAppPrivateKey": private_key.decode(),
            "githubAppBaseURL": f"{self.url}/api/v3",
        }

    def add_status(
        self, commit: str, context: str, state: str, age_seconds: float = 0, **fields: str
    ) -> None:
        """Set the status `context` of `commit` to `state`, as of `age_seconds` ago."""
        updated_at = format_time(time.time() - age_seconds)
        status = {"context": context, "state": state, "updated_at": updated_at, **fields}
        self.statuses.setdefault(commit, []).append(status)

    def handle_request(self, request: MockRequest) -> MockResponse:
        require(request.headers["User-Agent"], 403, "a User-Agent header is required")
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not request.path.startswith("/api/v3/repos/"):
            return self._handle_app_request(request, token)
        require(token in (self.token, *self.installation_tokens), 401, "Bad credentials")
        if time.time() >= self.rate_limit_reset_at:
            self.remaining_request_count, self.rate_limit_reset_at = 5000, int(time.time()) + 3600
        if not self.remaining_request_count:
            headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(self.rate_limit_reset_at)}
            return MockResponse(403, {"message": "API rate limit exceeded"}, headers)
        response = self._handle_repository_request(request)
        etag = f'"{hashlib.sha256(json.dumps(response.document).encode()).hexdigest()}"'
        if request.headers["If-None-Match"] == etag:
            return MockResponse(304)
        self.remaining_request_count -= 1
        return MockResponse(response.status, response.document, {"ETag": etag})

    def _handle_repository_request(self, request: MockRequest) -> MockResponse:
        match request.method, request.path.split("/")[6:]:
            case "POST", ["statuses", commit]:
                status = request.document
                require(status["state"] in ("error", "failure", "pending", "success"), 422, "invalid state")
                require(len(status["description"]) <= 140, 422, "description is too long")
                contexts = [item["context"] for item in self.statuses.get(commit, [])]
                require(contexts.count(status["context"]) < 1000, 422, "too many statuses")
                self.add_status(commit, **status)
                return MockResponse(201, status)
            case "GET", ["commits", commit, "status"]:
                latest = {item["context"]: item for item in self.statuses.get(commit, [])}
                return MockResponse(200, {"statuses": _get_page(request, list(latest.values()), 30)})
            case "GET", ["commits", commit, "check-runs"]:
                return MockResponse(
                    200, {"check_runs": _get_page(request, self.check_runs.get(commit, []), 30)}
                )
        raise RejectedRequestError(404, "Not Found")

    def _handle_app_request(self, request: MockRequest, token: str) -> MockResponse:
        try:
            claims = jwt.decode(
                token, jwt.Key.load(self._app_key.public_key(), "RS256"), ["RS256"], issuer="7"
            )
        except jwt.PyJWTError:
            raise RejectedRequestError(401, "the JWT could not be decoded") from None
        require(claims["exp"] <= time.time() + 600, 401, "exp is too far in the future")
        if request.path == "/api/v3/users/shop/installation":
            return MockResponse(200, {"id": 42})
        is_token_request = request.path == "/api/v3/app/installations/42/access_tokens"
        require(is_token_request and request.method == "POST", 404, "Not Found")
        self.installation_tokens.append(self.next_installation_token)
        self.next_installation_token = secrets.token_hex(20)
        expires_at = format_time(time.time() + self.token_lifetime_seconds)
        return MockResponse(201, {"token": self.installation_tokens[-1], "expires_at": expires_at})


class MockGitLab(MockService):
    """The v4 API for `project`. It limits a description to 255 characters, and refuses a second pending."""

    def __init__(self, project: str = "shop%2Fteam%2Fdeploy") -> None:
        super().__init__()
        self.token = secrets.token_hex(16)
        self.statuses: dict[str, list[dict[str, Any]]] = {}
        self._project = project

    def handle_request(self, request: MockRequest) -> MockResponse:
        require(request.headers["PRIVATE-TOKEN"] == self.token, 401, "401 Unauthorized")
        pattern = rf"/api/v4/projects/{self._project}/(?:statuses/(\w+)|repository/commits/(\w+)/statuses)"
        if not (match := re.fullmatch(pattern, request.path)):
            raise RejectedRequestError(404, "404 Project Not Found")
        statuses = self.statuses.setdefault(match[1] or match[2], [])
        if request.method == "GET":
            return MockResponse(200, _get_page(request, statuses, 20))
        name, state = request.document["name"], request.document["state"]
        require(
            state in ("pending", "running", "success", "failed", "canceled", "skipped"), 400, "invalid state"
        )
        require(len(request.document["description"]) <= 255, 400, "description is too long")
        previous_states = [item["status"] for item in statuses if item["name"] == name]
        is_repeated = previous_states[-1:] == [state] == ["pending"]
        require(not is_repeated, 400, "Cannot transition status via :enqueue from :pending")
        finished_at = None if state in ("pending", "running") else format_time(time.time())
        statuses.append({"id": len(statuses), "name": name, "status": state, "finished_at": finished_at})
        return MockResponse(201, statuses[-1])


class _Server(ThreadingHTTPServer):
    def __init__(self, service: MockService) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.service = service


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = MockRequest(
            self.command, url.path, dict(parse_qsl(url.query)), self.headers, body, time.time()
        )
        response = self.server.service._respond(request)
        content = b"" if response.document is None else json.dumps(response.document).encode()
        self.send_response(response.status)
        for header in (response.headers | {"Content-Length": str(len(content))}).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Suppress the access log. `MockService.requests` records the requests."""
