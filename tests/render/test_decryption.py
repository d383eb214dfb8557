"""Which inputs a render decrypts, and the name suffix of an object with decrypted data."""

from base64 import b64decode

import pytest
import yaml

from devcluster.encryption import AgeKey
from devcluster.manifests import make_secret
from kustodian.errors import BuildError
from kustodian.render.local import RenderOptions, render_spec

PLAINTEXT_HASH = {"decryption": {"nameHash": "Plaintext"}}
DISABLED = {"kustodian.dev/decrypt": "disabled"}


@pytest.fixture(scope="module")
def key():
    return AgeKey()


@pytest.fixture
def render_objects(repo, make_spec, key, tmp_path):
    (tmp_path / "key").write_text(key.identity)

    def render_objects(files=None, options=None, **fields):
        if files:
            repo.commit(files)
        return render_spec(
            make_spec(repo, **fields), options or RenderOptions([str(tmp_path / "key")])
        ).objects

    return render_objects


def get_names(objects):
    return [document["metadata"]["name"] for document in objects]


def make_annotated_secret(name, annotations):
    secret = make_secret(name, {"password": "hunter2"})
    secret["metadata"]["annotations"] = annotations
    return secret


def test_generators_that_do_not_decrypt_need_no_key(render_objects):
    ciphertext = AgeKey().encrypt("password: hunter2\n")
    generator = {"name": "app", "files": ["app.yaml"]}
    kustomization = {
        "configMapGenerator": [generator],
        "secretGenerator": [generator | {"options": {"annotations": DISABLED}}],
    }
    config_map, secret = render_objects({"app.yaml": ciphertext, "kustomization.yaml": kustomization})
    assert config_map["data"]["app.yaml"] == b64decode(secret["data"]["app.yaml"]).decode() == ciphertext


@pytest.mark.parametrize("annotations", [DISABLED, {"kustomize.toolkit.fluxcd.io/decrypt": "Disabled"}])
def test_only_annotated_documents_of_file_stay_encrypted(render_objects, key, annotations):
    shared_mac = key.encrypt_secret([make_annotated_secret("a", annotations), make_secret("b", {"x": "y"})])
    other_key = AgeKey().encrypt_secret(make_annotated_secret("c", annotations))
    first, second, third = render_objects({"secrets.yaml": f"{shared_mac}---\n{other_key}"})
    assert first == next(yaml.safe_load_all(shared_mac))
    assert second == make_secret("b", {"x": "y"})
    assert third == yaml.safe_load(other_key)


def test_annotation_that_is_added_after_decryption_fails_build(render_objects, key):
    kustomization = {"resources": ["db.yaml"], "namePrefix": "x-", "commonAnnotations": DISABLED}
    files = {
        "db.yaml": key.encrypt_secret(make_secret("db", {"x": "y"})),
        "kustomization.yaml": kustomization,
    }
    with pytest.raises(BuildError, match="set that annotation in the encrypted file"):
        render_objects(files)


def test_name_suffix_depends_on_ciphertext_and_needs_no_key(render_objects, key):
    ciphertext = key.encrypt("USER=postgres\n", "dotenv")
    base = {"secretGenerator": [{"name": "db", "envs": ["db.env"]}]}

    def make_overlay(port):
        return {
            "resources": ["base"],
            "configMapGenerator": [{"name": "public", "literals": ["USER=postgres"]}],
            "secretGenerator": [{"name": "db", "behavior": "merge", "literals": [f"PORT={port}"]}],
        }

    files = {
        "base/db.env": ciphertext,
        "base/kustomization.yaml": base,
        "kustomization.yaml": make_overlay(1),
    }
    names = get_names(render_objects(files))
    plaintext_names = get_names(render_objects(**PLAINTEXT_HASH))
    assert names[0] == plaintext_names[0]
    assert names[1] != plaintext_names[1]
    assert get_names(render_objects(options=RenderOptions(allow_placeholders=True))) == names
    assert get_names(render_objects({"base/db.env": "USER=postgres\n"})) == plaintext_names
    assert get_names(render_objects({"base/db.env": key.encrypt("USER=postgres\n", "dotenv")})) != names
    assert get_names(render_objects(files | {"kustomization.yaml": make_overlay(2)})) != names


@pytest.mark.parametrize("route", ["patch", "replacement", "kustomization"])
def test_name_suffix_does_not_reveal_secret_that_no_generator_read(render_objects, key, route):
    generator = {"secretGenerator": [{"name": "db", "literals": ["password=none"]}]}
    replacement = {
        "source": {"name": "source", "fieldPath": "stringData.password"},
        "targets": [{"select": {"name": "db"}, "fieldPaths": ["data.password"]}],
    }
    kustomization = {
        "patch": generator | {"patches": [{"path": "secret.yaml"}]},
        "replacement": generator | {"resources": ["secret.yaml"], "replacements": [replacement]},
        "kustomization": key.encrypt(generator, "yaml", "--encrypted-regex=^literals$"),
    }[route]
    secret = make_secret("db" if route == "patch" else "source", {"password": "pw"})
    names = get_names(
        render_objects({"secret.yaml": key.encrypt_secret(secret), "kustomization.yaml": kustomization})
    )
    assert names == get_names(render_objects())
    assert names != get_names(render_objects(**PLAINTEXT_HASH))
