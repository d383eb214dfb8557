"""A git server on loopback that can require credentials, record requests, hang and stop.

This module has the base class of all transports, and HTTP and HTTPS. `ssh_server` adds SSH.
"""

import gzip
import socket
import subprocess
import threading
from abc import ABC, abstractmethod
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from devcluster.certificates import Certificates
from devcluster.process import LOOPBACK, find_free_port
from devcluster.repository import FileContent, Repository, build_git_environment, encode_content


@dataclass(frozen=True)
class Request:
    """A request that a server received."""

    path: str
    authorization: str | None = None


class GitHost(ABC):
    """Serves the repositories under `directory` while the context is entered, or from `start` to `stop`."""

    def __init__(self, directory: Path, url_prefix: str, address: str, port: int = 0) -> None:
        self.directory = directory
        self.address = address
        self.port = port or find_free_port(address)
        self.url = f"{url_prefix}{address}:{self.port}"
        self.requests: list[Request] = []
        self.secret_data: dict[str, str] = {}  # the Secret data that a client needs to fetch
        self.protocol_v0 = False  # simulates an old server, which serves only the tips of its refs
        self._responsive = threading.Event()
        self._responsive.set()
        directory.mkdir(parents=True, exist_ok=True)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self) -> None:
        """Close the port. `start` reopens the same port."""

    def block_requests(self) -> None:
        """Accept requests but do not respond until `recover` is called."""
        self._responsive.clear()

    def recover(self) -> None:
        """Resume normal responses."""
        self._responsive.set()

    def create_repository(self, name: str = "repo", object_format: str = "sha1") -> Repository:
        """Initialize the repository `name`, which this server serves."""
        return Repository(self.directory / name, f"{self.url}/{name}.git", object_format)

    def _record_request(self, request: Request) -> None:
        """Record `request`, and block while the server hangs."""
        self.requests.append(request)
        self._responsive.wait()

    def _find_git_directory(self, path: str) -> Path | None:
        git_directory = (self.directory / path.strip("/").removesuffix(".git") / ".git").resolve()
        return (
            git_directory
            if git_directory.is_dir() and git_directory.is_relative_to(self.directory.resolve())
            else None
        )

    def _build_environment(self, protocol: str | None) -> dict[str, str]:
        return build_git_environment() | (
            {"GIT_PROTOCOL": protocol} if protocol and not self.protocol_v0 else {}
        )


@dataclass(frozen=True)
class _Response:
    status: int
    body: bytes = b""
    headers: tuple[tuple[str, str], ...] = ()


class GitServer(GitHost):
    """Serves git's smart protocol and static files over HTTP, or over HTTPS if `tls` is true."""

    def __init__(self, directory: Path, *, tls: bool = False, address: str = LOOPBACK, port: int = 0) -> None:
        super().__init__(directory, "https://" if tls else "http://", address, port)
        self.certificates = Certificates(directory / ".tls") if tls else None
        if self.certificates:
            self.certificates.issue(address, key_usage=False)
            self.secret_data["ca.crt"] = self.certificates.ca_certificate.read_text()
        self.fetch_count = 0  # the number of packfiles sent
        self._authorization: str | None = None
        self._error_response: _Response | None = None
        self._files: dict[str, bytes] = {}
        self._redirects: dict[str, str] = {}
        self._server: ThreadingHTTPServer | None = None

    def require_password(self, username: str = "deployer", password: str = "correct-horse") -> None:
        """Require basic authentication with `username` and `password`."""
        self.secret_data |= {"username": username, "password": password}
        self._authorization = "Basic " + b64encode(f"{username}:{password}".encode()).decode()

    def require_token(self, token: str = "battery-staple") -> None:
        """Require the bearer `token`."""
        self.secret_data["bearerToken"] = token
        self._authorization = f"Bearer {token}"

    def publish(self, name: str, content: FileContent) -> str:
        """Serve `content` as the static file `name`, and return its URL."""
        self._files[f"/{name}"] = encode_content(content)
        return f"{self.url}/{name}"

    def redirect(self, name: str, target: str) -> str:
        """Redirect each path under `name` to the same path under `target`, and return the source URL."""
        self._redirects[f"/{name}"] = target
        return f"{self.url}/{name}"

    def fail_requests(self, status: int = 503, message: str = "") -> None:
        """Respond to every request with `status` and `message` until `recover` is called."""
        self._error_response = _Response(status, message.encode(), (("Content-Type", "text/plain"),))

    def recover(self) -> None:
        self._error_response = None
        super().recover()

    def start(self) -> None:
        self._server = _Server(self)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None
        self.recover()

    def _handle_request(
        self, target: str, authorization: str | None, protocol: str | None, body: bytes
    ) -> _Response:
        self._record_request(Request(target, authorization))
        path = target.partition("?")[0]
        if self._error_response:
            return self._error_response
        if self._authorization not in (None, authorization):
            return _Response(HTTPStatus.UNAUTHORIZED, headers=(("WWW-Authenticate", 'Basic realm="git"'),))
        for source_path, target_url in self._redirects.items():
            if path == source_path or path.startswith(f"{source_path}/"):
                return _Response(
                    HTTPStatus.FOUND, headers=(("Location", target_url + target.removeprefix(source_path)),)
                )
        if path in self._files:
            return _Response(HTTPStatus.OK, self._files[path])
        name = path.removesuffix("/info/refs").removesuffix("/git-upload-pack")
        if name == path or not (repository := self._find_git_directory(name)):
            return _Response(HTTPStatus.NOT_FOUND)
        return self._upload_pack(repository, protocol, body)

    def _upload_pack(self, repository: Path, protocol: str | None, body: bytes) -> _Response:
        environment = self._build_environment(protocol)
        command = [
            "git",
            "upload-pack",
            "--stateless-rpc",
            *([] if body else ["--advertise-refs"]),
            str(repository),
        ]
        output = subprocess.run(command, input=body, env=environment, capture_output=True).stdout
        self.fetch_count += b"\x01PACK" in output
        if not body and "GIT_PROTOCOL" not in environment:
            output = b"001e# service=git-upload-pack\n0000" + output
        content_suffix = "result" if body else "advertisement"
        return _Response(
            HTTPStatus.OK, output, (("Content-Type", f"application/x-git-upload-pack-{content_suffix}"),)
        )


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, host: GitServer) -> None:
        super().__init__((host.address, host.port), _Handler)
        self.host = host
        self._tls = host.certificates.create_server_context() if host.certificates else None

    def finish_request(self, request: Any, client_address: Any) -> None:
        # Tests expect clients to reject the certificate, or to time out and disconnect.
        with suppress(OSError):
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            with self._tls.wrap_socket(request, server_side=True) if self._tls else request as connection:
                super().finish_request(connection, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        response = self.server.host._handle_request(
            self.path, self.headers["Authorization"], self.headers["Git-Protocol"], body
        )
        self.send_response(response.status)
        for header in (*response.headers, ("Content-Length", str(len(response.body)))):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(response.body)

    do_POST = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Suppress the access log. `GitServer.requests` records the requests."""
