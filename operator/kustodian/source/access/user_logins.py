"""Finds the login that the CLI's user has stored for a URL, with helm or in `~/.netrc`."""

import netrc
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from kustodian.errors import FetchError, KustodianError
from kustodian.manifest.load import load_documents
from kustodian.manifest.paths import lookup
from kustodian.source.access.scoped_credentials import is_under_prefix
from kustodian.source.http.client import build_basic_auth
from kustodian.source.url import Url, parse_url


def find_authorization(url: Url) -> str:
    """Return the Authorization header for `url`, which is empty if the user has no login for its host."""
    repositories = lookup(_read_helm_config("HELM_REPOSITORY_CONFIG", "repositories.yaml"), ("repositories",))
    logins = []
    for entry in repositories if isinstance(repositories, list) else ():
        with suppress(FetchError):
            if (
                lookup(entry, ("username",))
                and (prefix := parse_url(str(entry.get("url")))).origin == url.origin
            ):
                rank = len(prefix.path) if is_under_prefix(url, prefix) else 0
                logins.append((rank, str(entry["username"]), str(entry.get("password", ""))))
    if logins:
        return build_basic_auth(*max(logins)[1:])
    if url.scheme != "https":
        return ""  # The remaining files name only a host, so their passwords require TLS.
    registries = _read_helm_config("HELM_REGISTRY_CONFIG", "registry/config.json")
    if encoded_login := lookup(registries, ("auths", url.authority, "auth")):
        return f"Basic {encoded_login}"
    with suppress(OSError, netrc.NetrcParseError):
        # The `default` entry is ignored, because a repository could name any host.
        if login := netrc.netrc().hosts.get(url.host):
            return build_basic_auth(login[0], login[2] or "")
    return ""


def _read_helm_config(variable: str, file_name: str) -> Any:
    """Parse the file that the environment `variable` names, by default `file_name` in helm's directory."""
    config_home = os.getenv("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    path = Path(
        os.getenv(variable) or Path(os.getenv("HELM_CONFIG_HOME") or f"{config_home}/helm", file_name)
    )
    try:
        documents = load_documents(path.read_bytes(), config=True)
    except OSError:
        return None
    except KustodianError as error:
        error.set_location(str(path))
        raise
    return documents[0].content if documents else None
