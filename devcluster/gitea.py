"""A real Gitea on loopback, with repositories, commit statuses and webhooks."""

import json
import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import urllib3

from devcluster import tools
from devcluster.polling import wait_until
from devcluster.process import LOOPBACK, Process, find_free_port
from devcluster.repository import FileContent, Repository

OWNER = "deployer"
_NOBODY_ID = 65534
_CONFIG = """\
RUN_MODE = prod
WORK_PATH = {directory}
[server]
HTTP_ADDR = {address}
HTTP_PORT = {port}
ROOT_URL = http://{address}:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[actions]
ENABLED = false
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class GiteaRepository(Repository):
    """A work tree at `path` whose commits are pushed to the private repository `name` in `gitea`."""

    def __init__(self, gitea: Gitea, path: Path, name: str) -> None:
        super().__init__(path, f"{gitea.url}/{OWNER}/{name}.git")
        self._gitea = gitea
        self._api_path = f"/repos/{OWNER}/{name}"

    def commit(self, files: Mapping[str, FileContent] | None = None, message: str = "Change") -> str:
        """Commit `files`, push the commit, and return its SHA."""
        super().commit(files, message)
        self.push()
        return self.head

    def push(self, refspec: str = "HEAD") -> None:
        """Force-push `refspec`."""
        authorization = f"http.extraHeader=Authorization: token {self._gitea.token}"
        self.run_git("-c", authorization, "push", "--quiet", "--force", self.url, refspec)

    def list_statuses(self, commit: str, context: str) -> list[tuple[str, str]]:
        """Return the state and description of each status `context` posted for `commit`, oldest first."""
        items = self._gitea.request("GET", f"{self._api_path}/statuses/{commit}?limit=50") or []
        items.sort(key=lambda item: item["id"])
        return [(item["status"], item["description"]) for item in items if item["context"] == context]

    def post_status(self, commit: str, context: str, state: str = "success") -> None:
        """Set the status `context` of `commit` to `state`, as a CI system would."""
        self._gitea.request(
            "POST", f"{self._api_path}/statuses/{commit}", {"context": context, "state": state}
        )

    def add_webhook(self, url: str, token: str) -> None:
        """Have each push posted to the loopback `url`, signed with `token`."""
        config = {"url": url, "content_type": "json", "secret": token}
        hook = {"type": "gitea", "active": True, "events": ["push"], "config": config}
        self._gitea.request("POST", f"{self._api_path}/hooks", hook)


class Gitea:
    """Serves at `url` while the context is entered. Work trees and the log are kept in `directory`.

    `secret_data` authenticates git, commit statuses and `track.require` as the administrator.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._port = find_free_port()
        self.url = f"http://{LOOPBACK}:{self._port}"
        self.token = ""
        self._process: Process | None = None

    @property
    def secret_data(self) -> dict[str, str]:
        return {"username": OWNER, "password": self.token, "token": self.token}

    def __enter__(self) -> Self:
        self.directory.mkdir(parents=True, exist_ok=True)
        # Gitea refuses to run as root, and another user cannot enter pytest's directories or a home.
        self._data_directory = Path(tempfile.mkdtemp(prefix="gitea-"))
        try:
            self._start_server()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.kill()
        shutil.rmtree(self._data_directory, ignore_errors=True)

    def create_repository(self, name: str = "") -> GiteaRepository:
        """Create the empty private repository `name`, which defaults to a random name."""
        name = name or f"repo-{secrets.token_hex(4)}"
        self.request("POST", "/user/repos", {"name": name, "private": True, "default_branch": "main"})
        return GiteaRepository(self, self.directory / name, name)

    def request(self, method: str, path: str, body: object = None) -> Any:
        """Send `body` to `path` of the API as the administrator, and return the decoded response."""
        headers = {"Authorization": f"token {self.token}"}
        response = urllib3.request(method, f"{self.url}/api/v1{path}", json=body, headers=headers, timeout=60)
        assert response.status < 300, f"{method} {path}: {response.status} {response.data!r}"
        return json.loads(response.data or "null")

    def _start_server(self) -> None:
        directory = self._data_directory
        executable = shutil.copy(tools.install_standalone_tool("gitea"), directory)
        config = directory / "app.ini"
        config.write_text(_CONFIG.format(directory=directory, address=LOOPBACK, port=self._port))
        command = [str(executable), "--config", str(config)]
        if os.getuid() == 0:
            for path in (directory, config):
                os.chown(path, _NOBODY_ID, _NOBODY_ID)
            command = [
                "setpriv",
                f"--reuid={_NOBODY_ID}",
                f"--regid={_NOBODY_ID}",
                "--clear-groups",
                *command,
            ]
        environment = {"PATH": os.environ["PATH"], "HOME": str(directory), "USER": "gitea"}
        process = self._process = Process([*command, "web"], self.directory / "gitea.log", environment)

        def is_serving() -> bool:
            process.check_running()
            try:
                return urllib3.request("GET", f"{self.url}/api/healthz", retries=False).status == 200
            except urllib3.exceptions.HTTPError:
                return False

        wait_until(is_serving, "Gitea to start")
        user = [f"--username={OWNER}", f"--email={OWNER}@example.com", "--admin", "--random-password"]
        output = subprocess.check_output(
            [*command, "admin", "user", "create", *user, "--must-change-password=false", "--access-token"],
            env=environment,
            cwd=directory,
            text=True,
        )
        self.token = next(line for line in output.splitlines() if "Access token" in line).split()[-1]
