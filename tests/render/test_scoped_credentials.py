"""`spec.source.credentials` in the operator, and the user's logins in the CLI."""

import json

import pytest

from devcluster.git_server import _Response
from devcluster.manifests import make_config_map
from kustodian.errors import FetchError
from kustodian.pinning.discovery import discover_pins
from kustodian.render.request import ScopedSecret
from kustodian.source.access.scoped_credentials import is_under_prefix
from kustodian.source.url import parse_url


def make_inputs(url, server):
    data = {key: value.encode() for key, value in server.secret_data.items()}
    return {"scoped_secrets": [ScopedSecret(url, data, "uid/1")]}


@pytest.mark.parametrize(
    ("url", "is_expected"),
    [
        ("https://example.test/org/chart", True),
        ("https://example.test:443/org.git", True),
        ("https://example.test/organization", False),
        ("https://example.test.other.test/org", False),
        ("http://example.test/org/chart", False),
    ],
)
def test_prefix_matches_origin_and_whole_segments(url, is_expected):
    assert is_under_prefix(parse_url(url), parse_url("https://example.test/org/")) is is_expected


def test_private_chart_is_pinned_with_helm_login_and_fetched_with_scoped_credentials(
    service, repo, git_server, remote_server, chart, make_spec, tmp_path, monkeypatch
):
    remote_server.require_password()
    url = f"{remote_server.url}/charts"
    repo.commit({"kustomization.yaml": {"helmCharts": [{"name": "app", "repo": url, "version": "^1"}]}})
    config_path = tmp_path / "repositories.yaml"
    config_path.write_text(json.dumps({"repositories": [{"url": url, **remote_server.secret_data}]}))
    monkeypatch.setenv("HELM_REPOSITORY_CONFIG", str(config_path))
    source = {"pins": [pin.to_api_dict() for pin in discover_pins(make_spec(repo))]}

    assert service.render_names(repo, source=source, inputs=make_inputs(url, remote_server)) == ["charted"]
    for inputs in ({}, make_inputs(f"{remote_server.url}/other", remote_server)):
        with pytest.raises(FetchError, match=r"401; check spec\.source\.credentials"):
            service.render(repo, "team-b", source=source, inputs=inputs)
    assert {request.authorization for request in git_server.requests} == {None}


def test_redirect_to_other_origin_gets_no_credentials(service, repo, new_git_server):
    private, storage = new_git_server(), new_git_server()
    private.require_token()
    url = private.redirect(
        "a.yaml", storage.publish("a.yaml", "{apiVersion: v1, kind: A, metadata: {name: a}}")
    )
    repo.commit({"kustomization.yaml": {"resources": [url]}})

    assert service.render_names(
        repo, inputs=make_inputs(private.url, private) | {"pins_new_inputs": True}
    ) == ["a"]
    assert {request.authorization for request in storage.requests} == {None}


@pytest.mark.parametrize("has_token_service", [False, True])
def test_private_oci_chart_and_private_base(
    service, repo, new_git_server, chart, tmp_path, monkeypatch, has_token_service
):
    registry, token_service, bases = new_git_server(tls=True), new_git_server(tls=True), new_git_server()
    layer = {"mediaType": "application/tar+gzip", "digest": "sha256:bb"}
    registry.publish("v2/org/app/manifests/1.2.3", {"layers": [layer]})
    registry.publish("v2/org/app/blobs/sha256:bb", (tmp_path / "packed/app-1.2.3.tgz").read_bytes())
    registry.require_password()
    registry.secret_data["ca.crt"] += token_service.secret_data["ca.crt"]
    if has_token_service:
        token_service.require_password()
        challenge = f'Bearer realm="{token_service.publish("token", {"token": "pull"})}"'
        respond = registry._handle_request

        def require_token(target, authorization, *arguments):
            if authorization != "Bearer pull":
                return _Response(401, headers=(("WWW-Authenticate", challenge),))
            return respond(target, registry._authorization, *arguments)

        monkeypatch.setattr(registry, "_handle_request", require_token)
    bases.require_token()
    base = bases.create_repository("base")
    base.commit({"kustomization.yaml": {"resources": ["a.yaml"]}, "a.yaml": make_config_map("base")})
    url = f"{registry.url.replace('https', 'oci')}/org"
    charts = [{"name": "app", "repo": url, "version": "1.2.3"}]
    repo.commit({"kustomization.yaml": {"resources": [f"{base.url}?ref={base.head}"], "helmCharts": charts}})
    secrets = make_inputs(url, registry)["scoped_secrets"] + make_inputs(bases.url, bases)["scoped_secrets"]

    names = service.render_names(repo, inputs={"scoped_secrets": secrets, "pins_new_inputs": True})

    assert names == ["base", "charted"]
