"""Every remote input requires a pin, and pin discovery finds the entries that a render needs."""

import pytest

from devcluster.encryption import AgeKey
from devcluster.manifests import make_config_map, make_secret
from kustodian.errors import BuildError, FetchError
from kustodian.pinning.discovery import discover_pins, find_missing_pins
from kustodian.render.local import render_spec

BASE = {"db/kustomization.yaml": {"resources": ["a.yaml"]}, "db/a.yaml": make_config_map("pinned")}


def to_api_dicts(pins):
    return [pin.to_api_dict() for pin in pins]


@pytest.mark.parametrize(
    ("kustomization", "entry"),
    [
        ({"resources": ["URL/base.git//db?ref=main"]}, '{url: "URL/base.git", ref: "main", commit: '),
        ({"resources": ["URL/base.git//db"]}, '{url: "URL/base.git", commit: '),
        ({"resources": ["URL/base.git//db?ref=41d0abc"]}, '{url: "URL/base.git", ref: "41d0abc", commit: '),
        ({"resources": ["URL/org/releases/crds.yaml"]}, '{url: "URL/org/releases/crds.yaml", sha256: '),
        ({"patches": [{"path": "URL/patch.yaml"}]}, '{url: "URL/patch.yaml", sha256: '),
        (
            {"helmCharts": [{"name": "app", "repo": "URL", "version": "1"}]},
            '{url: "URL/app", ref: "1", sha256: ',
        ),
    ],
)
def test_unpinned_input_error_shows_entry_to_add(repo, remote_server, make_spec, kustomization, entry):
    repo.commit({"kustomization.yaml": str(kustomization).replace("URL", remote_server.url)})

    with pytest.raises(BuildError, match=r"kustomization\.yaml.* is not pinned") as raised:
        render_spec(make_spec(repo))
    assert entry.replace("URL", remote_server.url) in str(raised.value)
    assert not remote_server.requests


def test_discovered_pins_make_render_reproducible(service, repo, remote_server, chart, make_spec):
    base = remote_server.create_repository("org/base")
    file = remote_server.publish("org/releases/latest", make_config_map("downloaded"))
    base.commit(BASE | {"db/kustomization.yaml": {"resources": ["a.yaml", file]}})
    charts = [
        {"name": "app", "repo": f"{remote_server.url}/charts/", "version": "1.2.3", "releaseName": "app"}
    ]
    repo.commit(
        {
            "kustomization.yaml": {
                "resources": [f"{remote_server.url}/org/base/db?ref=main"],
                "helmCharts": charts,
            }
        }
    )

    pins = to_api_dicts(discover_pins(make_spec(repo)))

    assert [(pin["url"], pin.get("ref")) for pin in pins] == [
        (f"{remote_server.url}/org/base", "main"),
        (file, None),
        (f"{remote_server.url}/charts/app", "1.2.3"),
    ]
    assert (pins[0]["commit"], pins[2]["sha256"]) == (base.head, chart[1])
    base.commit({"db/a.yaml": make_config_map("later")})
    pinned = make_spec(repo, {"pins": [*pins, {"url": "https://example.com/unused", "sha256": "0" * 64}]})
    assert to_api_dicts(discover_pins(pinned)) == pins
    assert find_missing_pins(pinned) == []
    assert to_api_dicts(find_missing_pins(make_spec(repo, {"pins": pins[:2]}))) == pins[2:]
    assert discover_pins(pinned, update=True)[0].commit == base.head

    result = service.render(repo, source={"pins": pins})
    assert [content["metadata"]["name"] for content in result.objects] == ["charted", "downloaded", "pinned"]
    assert result.objects == render_spec(pinned).objects
    assert not result.is_deterministic
    remote_server.stop()
    assert service.render(repo, source={"pins": pins}).objects == result.objects


def test_chart_pinned_by_archive_url_is_verified(repo, remote_server, chart, make_spec):
    url, sha256 = chart
    repo.commit(
        {
            "kustomization.yaml": {
                "helmCharts": [{"name": "app", "repo": remote_server.url, "version": "1.2.3"}]
            }
        }
    )

    assert len(render_spec(make_spec(repo, {"pins": [{"url": url, "sha256": sha256}]})).objects) == 1
    with pytest.raises(FetchError, match="does not match the pinned sha256"):
        render_spec(make_spec(repo, {"pins": [{"url": url, "sha256": "0" * 64}]}))


@pytest.mark.parametrize("url_template", ["{}", "{}.git", "{}.git/", "{}.git//db?ref=main"])
def test_pin_matches_equivalent_repository_url(repo, remote_server, make_spec, url_template):
    base = remote_server.create_repository("base")
    pin = {
        "url": url_template.format(f"{remote_server.url}/base"),
        "ref": "main",
        "commit": base.commit(BASE),
    }
    repo.commit({"kustomization.yaml": {"resources": [f"{base.url}//db?ref=main"]}})

    assert render_spec(make_spec(repo, {"pins": [pin]})).objects == [make_config_map("pinned")]


def test_pin_discovery_needs_no_keys_or_variables(repo, remote_server, make_spec):
    file = remote_server.publish("a.yaml", make_config_map("a", x="${X}"))
    encrypted = AgeKey().encrypt_secret(make_secret("db", {"password": "x"}))
    repo.commit({"kustomization.yaml": {"resources": ["s.yaml", file]}, "s.yaml": encrypted})

    assert [pin.url for pin in discover_pins(make_spec(repo, substitute={}))] == [file]
