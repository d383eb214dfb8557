"""Rendering of a KustomizeBuild file in the CLI process, without a cluster."""

import pytest

from devcluster.encryption import AgeKey
from devcluster.manifests import make_config_map, make_object, make_secret
from devcluster.repository import encode_content
from kustodian.errors import BuildError, FetchError
from kustodian.render.local import RenderOptions, render_file, render_spec


@pytest.fixture
def write_build_file(tmp_path):
    def write_build_file(*documents):
        (tmp_path / "build.yaml").write_bytes(
            b"\xef\xbb\xbf" + encode_content(list(documents)).replace(b"\n", b"\r\n")
        )
        return str(tmp_path / "build.yaml")

    return write_build_file


def make_build(repo, **fields):
    spec = {"source": {"url": repo.url, "commit": repo.head}, "serviceAccountName": "deployer", **fields}
    return make_object("kustodian.dev/v1alpha1", "KustomizeBuild", "shop", spec=spec)


def test_variables_are_loaded_from_build_file(repo, write_build_file):
    repo.commit({"a.yaml": make_config_map("a", url="${USER}:${PASSWORD}@${HOST}")})
    sources = [{"kind": "ConfigMap", "name": "settings"}, {"kind": "Secret", "name": "db"}]
    shop = make_build(
        repo, substitute={"from": [*sources, {"kind": "Secret", "name": "extra", "optional": True}]}
    )
    settings = make_config_map("settings", HOST="db", USER="nobody")

    path = write_build_file(settings, shop, make_secret("db", {"USER": "me", "PASSWORD": "pw"}, encoded=True))
    assert render_file(path) == [make_config_map("a", url="me:pw@db")]
    with pytest.raises(BuildError, match='needs Secret "db"'):
        render_file(write_build_file(settings, shop))


def test_invalid_build_file_error_names_file(repo, write_build_file, tmp_path):
    repo.commit()
    for documents, message in [
        ([make_config_map("a")], "build.yaml: there is no KustomizeBuild"),
        ([make_build(repo, overlai={})], r"build\.yaml:1: .*spec\.overlai: unknown field"),
        ([make_build(repo, source={"url": repo.url, "commit": "main"})], "must be a full commit"),
    ]:
        with pytest.raises(BuildError, match=message):
            render_file(write_build_file(*documents))
    with pytest.raises(BuildError, match=r"missing\.yaml: cannot be read"):
        render_file(str(tmp_path / "missing.yaml"))


def test_file_url_source_is_rejected(repo, make_spec):
    repo.commit()
    with pytest.raises(FetchError, match="is rejected"):
        render_spec(make_spec(repo, {"url": f"file://{repo.path}"}))


def test_encrypted_file_requires_key_unless_placeholders_are_allowed(repo, make_spec, tmp_path):
    key = AgeKey()
    (tmp_path / "key").write_text(key.identity)
    repo.commit({"s.yaml": key.encrypt_secret(make_secret("db", {"password": "hunter2"}))})

    decrypted = render_spec(make_spec(repo), RenderOptions(key_files=[str(tmp_path / "key")]))
    assert decrypted.objects == [make_secret("db", {"password": "hunter2"})]
    assert render_spec(make_spec(repo), RenderOptions(allow_placeholders=True)).undecrypted_files == (
        "s.yaml",
    )
    with pytest.raises(BuildError, match="no key decrypts"):
        render_spec(make_spec(repo))


def test_installed_plugin_requires_alpha_plugins_flag(repo, make_spec, make_script_build):
    repo.commit(make_script_build("pass"))

    assert render_spec(make_spec(repo), RenderOptions(enable_alpha_plugins=True)).plugins
    with pytest.raises(BuildError, match="--enable-alpha-plugins"):
        render_spec(make_spec(repo))


def test_placeholder_commit_error_suggests_pin_command(git_server, repo, make_spec):
    with pytest.raises(BuildError, match="placeholder; run `kustodian pin`"):
        render_spec(make_spec(repo, {"commit": "0" * 40}))
    assert not git_server.requests
