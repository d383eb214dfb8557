"""Encrypted files and key files that Flux accepts decrypt to the same plaintext."""

import json
import re
from base64 import b64decode, b64encode

import pytest

from devcluster.manifests import make_object
from kustodian.engine.build import Engine
from kustodian.plugins.registry import PluginRegistry
from kustodian.plugins.sops import Keyring, SopsDecryptor
from kustodian.source.remotes.floating import FloatingResolver
from kustodian.testing import _MemoryTree

YAML = b"host: db\nport: 5432\n"


@pytest.fixture(scope="module")
def encrypted_yaml(sops_cli):
    return sops_cli.encrypt("db.yaml", YAML)


@pytest.fixture(scope="module")
def binary_as_yaml(sops_cli):
    return sops_cli.encrypt("token.txt", "s3cret\n", "--output-type=yaml")


@pytest.fixture(scope="module")
def encrypted_dotenv(sops_cli):
    return sops_cli.encrypt("db.env", "USER=app\nPORT=5432\n")


@pytest.mark.parametrize("secret_key", ["db.json", ".dockerconfigjson"])
def test_json_secret_key_selects_json(sops_cli, decryptor, encrypted_yaml, secret_key):
    expected = sops_cli.run("db.yaml", encrypted_yaml, "--decrypt", "--output-type=json")

    assert decryptor.decrypt(encrypted_yaml, "db.yaml", secret_key=secret_key) == expected


def test_json_secret_key_keeps_json_that_was_encrypted_as_binary(sops_cli, decryptor):
    encrypted = sops_cli.encrypt("auth.bin", '{"auths":{}}')

    assert decryptor.decrypt(encrypted, "auth.bin", secret_key=".dockerconfigjson") == b'{"auths":{}}'


@pytest.mark.parametrize("secret_key", ["", "db.yml", "settings"])
def test_other_secret_key_keeps_format_of_structured_file(decryptor, encrypted_yaml, secret_key):
    assert decryptor.decrypt(encrypted_yaml, "db.yaml", secret_key=secret_key) == YAML


@pytest.mark.parametrize(
    ("secret_key", "expected"),
    [("token", b"s3cret\n"), ("token.txt", b"s3cret\n"), ("token.yaml", b"data: |\n    s3cret\n")],
)
def test_secret_key_without_known_extension_selects_binary(decryptor, binary_as_yaml, secret_key, expected):
    assert decryptor.decrypt(binary_as_yaml, "token.enc", secret_key=secret_key) == expected


@pytest.mark.parametrize("is_generated", [True, False])
def test_build_selects_format_by_secret_key(decryptor, encrypted_yaml, tmp_path, is_generated):
    keys = ("db.json", "db.yaml")
    if is_generated:
        kustomization = {"secretGenerator": [{"name": "db", "files": [f"{key}=db.enc" for key in keys]}]}
    else:
        kustomization = {"resources": ["secret.yaml"]}
    secret = make_object("v1", "Secret", "db", data=dict.fromkeys(keys, b64encode(encrypted_yaml).decode()))
    files = {"kustomization.yaml": kustomization, "secret.yaml": secret, "db.enc": encrypted_yaml}
    engine = Engine(PluginRegistry(), FloatingResolver(), decryptor=decryptor, decrypt_all=True)

    (rendered,) = engine.build(_MemoryTree(files), "/")

    assert json.loads(b64decode(rendered["data"]["db.json"])) == {"host": "db", "port": 5432}
    assert b64decode(rendered["data"]["db.yaml"]) == YAML


@pytest.mark.parametrize("suffix", [b" # rotated", b"  "])
def test_text_after_dotenv_value_is_ignored(sops_cli, decryptor, encrypted_dotenv, suffix):
    edited = re.sub(rb"(?m)^USER=.*", lambda line: line[0] + suffix, encrypted_dotenv)

    assert edited != encrypted_dotenv
    assert (
        decryptor.decrypt(edited, "db.env") == sops_cli.decrypt("db.env", edited) == b"USER=app\nPORT=5432\n"
    )


def test_key_file_may_have_non_utf8_comment(sops_cli, encrypted_yaml):
    key_file = f"# clé de test\n{sops_cli.key.identity}".encode("latin-1")

    assert SopsDecryptor(Keyring([key_file])).decrypt(encrypted_yaml, "db.yaml") == YAML
