"""Downloads of chart archives, from servers that respond as the Helm and OCI specifications describe."""

import gzip
import hashlib

import pytest

from devcluster.git_server import _Response
from kustodian.errors import FetchError

ARCHIVE = gzip.compress(b"a chart")
INDEX = """
apiVersion: v1
entries:
  other:
  - {version: 1.10, urls: [wrong.tgz]}
  app:
  - dependencies: [{name: db, version: 1.10}]
    urls: [wrong.tgz]
    version: 2.0.0
  - urls:
    - %s
    - mirror.tgz
    annotations: {? [odd, key] : version}
    version: 1.10
"""


def test_archive_next_to_index_is_used_only_if_it_has_pinned_digest(git_server, create_tenant_fetch):
    git_server.publish("app-1.10.tgz", ARCHIVE)
    fetch = create_tenant_fetch(f"{git_server.url}/app")
    assert fetch.download("1.10", hashlib.sha256(ARCHIVE).hexdigest()) == ARCHIVE
    assert len(git_server.requests) == 1

    git_server.publish("index.yaml", INDEX % git_server.publish("x.tgz", b"indexed"))
    assert fetch.download("1.10") == fetch.download("1.10", "0" * 64) == b"indexed"


def test_oci_range_selects_highest_tag_through_image_index(new_git_server, create_tenant_fetch):
    registry = new_git_server(tls=True)
    layer = {"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "digest": "sha256:bb"}
    registry.publish("v2/app/tags/list", {"tags": ["1.10.0_7", "1.9.0", "2.0.0", "latest"]})
    registry.publish("v2/app/manifests/1.10.0_7", {"manifests": [{"digest": "sha256:aa"}]})
    registry.publish("v2/app/manifests/sha256:aa", {"layers": [layer]})
    registry.publish("v2/app/blobs/sha256:bb", ARCHIVE)

    url = f"{registry.url.replace('https', 'oci')}/app"
    assert create_tenant_fetch(url, registry.secret_data).download("^1") == ARCHIVE


@pytest.mark.parametrize("relative", [False, True])
def test_archive_url_is_read_from_index(git_server, create_tenant_fetch, relative):
    url = git_server.publish("charts/files/x.tgz", ARCHIVE)
    git_server.publish("charts/index.yaml", INDEX % ("files/x.tgz" if relative else url))

    assert create_tenant_fetch(f"{git_server.url}/charts/app").download("1.10") == ARCHIVE
    with pytest.raises(FetchError, match="no such chart at version 9"):
        create_tenant_fetch(f"{git_server.url}/charts/app").download("9")


def test_index_is_read_when_default_archive_url_fails(git_server, create_tenant_fetch):
    git_server.redirect("app-1.10.tgz", "ftp://127.0.0.1/login")
    git_server.publish("index.yaml", INDEX % git_server.publish("x.tgz", ARCHIVE))

    assert create_tenant_fetch(f"{git_server.url}/app").download("1.10", "0" * 64) == ARCHIVE


@pytest.mark.parametrize("tag", ["", ":1.10"])
def test_index_entry_can_refer_to_oci_registry(new_git_server, create_tenant_fetch, tag):
    server = new_git_server(tls=True)
    layer = {"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "digest": "sha256:bb"}
    server.publish("v2/charts/app/manifests/1.10", {"layers": [layer]})
    server.publish("v2/charts/app/blobs/sha256:bb", ARCHIVE)
    server.publish("index.yaml", INDEX % f"{server.url.replace('https', 'oci')}/charts/app{tag}")

    assert create_tenant_fetch(f"{server.url}/app", server.secret_data).download("1.10") == ARCHIVE


def test_index_entry_outside_allowed_sources_is_rejected(new_git_server, create_tenant_fetch):
    allowed, other = new_git_server(), new_git_server()
    allowed.publish("index.yaml", INDEX % other.publish("x.tgz", ARCHIVE))

    with pytest.raises(FetchError, match="--allow-source"):
        create_tenant_fetch(f"{allowed.url}/app", allow=[allowed.url]).download("1.10")
    assert not other.requests


@pytest.mark.parametrize("index", ["a: b: c", "[" * 100_000], ids=["broken", "deep"])
def test_invalid_index_is_rejected(git_server, create_tenant_fetch, index):
    git_server.publish("index.yaml", index)
    with pytest.raises(FetchError, match="not a valid Helm repository"):
        create_tenant_fetch(f"{git_server.url}/app").download("1.0.0")


def test_oci_registry_challenge_requests_anonymous_token(new_git_server, create_tenant_fetch, monkeypatch):
    registry, storage = new_git_server(tls=True), new_git_server(tls=True)
    layers = [
        {"mediaType": "application/vnd.cncf.helm.chart.provenance.v1.prov", "digest": "sha256:aa"},
        {"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "digest": "sha256:bb"},
    ]
    registry.publish("v2/charts/app/manifests/1.0.0_1", {"schemaVersion": 2, "layers": layers})
    registry.redirect("v2/charts/app/blobs/sha256:bb", storage.publish("blob", ARCHIVE))
    realm = storage.publish("token", {"token": "anonymous"})
    respond, challenge = registry._handle_request, f'Bearer realm="{realm}",service="registry"'

    def require_token(target, authorization, *arguments):
        if authorization != "Bearer anonymous":
            return _Response(401, headers=(("WWW-Authenticate", challenge),))
        return respond(target, authorization, *arguments)

    monkeypatch.setattr(registry, "_handle_request", require_token)
    ca_secret = {"ca.crt": registry.secret_data["ca.crt"] + storage.secret_data["ca.crt"]}

    url = f"{registry.url.replace('https', 'oci')}/charts/app"
    assert create_tenant_fetch(url, ca_secret).download("1.0.0+1") == ARCHIVE
    assert {request.authorization for request in storage.requests} == {None}
