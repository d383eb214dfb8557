"""A file modified without sops is rejected, and ciphertext is never treated as plaintext."""

import json
import re
import textwrap
from base64 import b64decode

import pytest

from kustodian.errors import BuildError
from kustodian.manifest.load import load_documents
from kustodian.plugins.sops import PLACEHOLDER_PREFIX, Keyring, SopsDecryptor
from kustodian.plugins.sops.encrypt import encrypt_secret

SECRET = """\
apiVersion: v1
kind: Secret
metadata:
  name: db
data:
  pin: MTIzNA==
stringData:
  user: admin
  password: hunter2
"""


@pytest.fixture(scope="module")
def encrypted(sops_cli):
    return sops_cli.key.encrypt_secret(SECRET)


EDITS = {
    "plaintext value": ("name: db", "name: other"),
    "added field": ("metadata:\n", "metadata:\n    namespace: other\n"),
    "removed value": (r" +user: .*\n", ""),
    "renamed key": ("user:", "login:"),
    "reordered keys": (r"( +user: .*\n)( +password: .*\n)", r"\2\1"),
    "plaintext in encrypted field": (r"password: .*", "password: hunter2"),
    "number in encrypted field": (r"password: .*", "password: 7"),
    "no MAC": (r" +mac: .*\n", ""),
    "changed timestamp": (r'lastmodified: "2', 'lastmodified: "3'),
    "narrower rule": (r"\|stringData", ""),
}


@pytest.mark.parametrize("edit", EDITS)
def test_modified_file_fails_mac_check(sops_cli, decryptor, encrypted, edit):
    edited = re.sub(*EDITS[edit], encrypted, count=1).encode()
    assert sops_cli.run("a.yaml", edited, "--decrypt", check=False) is None

    assert decryptor.is_encrypted(edited, "a.yaml")
    with pytest.raises(BuildError, match=r"MAC.*`sops ") as exc_info:
        decryptor.decrypt(edited, "a.yaml")
    assert "hunter2" not in str(exc_info.value)


def test_command_in_mac_error_repairs_file(sops_cli, decryptor, encrypted):
    edited = encrypted.replace("name: db", "name: other").encode()
    with pytest.raises(BuildError) as exc_info:
        decryptor.decrypt(edited, "a.yaml")

    sops_cli.run("a.yaml", edited, *re.search(r"`sops (.*) FILE`", str(exc_info.value))[1].split())

    assert b"name: other" in decryptor.decrypt((sops_cli.directory / "a.yaml").read_bytes(), "a.yaml")


def test_removed_document_fails_mac_check(sops_cli, decryptor):
    first = sops_cli.encrypt("a.yaml", "a: 1\n---\nb: 2\n").partition(b"\n---\n")[0]

    with pytest.raises(BuildError, match="MAC"):
        decryptor.decrypt(first, "a.yaml")


def test_mac_only_encrypted_allows_plaintext_edits(sops_cli, decryptor):
    flags = ["--encrypted-regex=^stringData$", "--mac-only-encrypted"]
    edited = sops_cli.encrypt("a.yaml", SECRET, *flags).replace(b"name: db", b"name: other")

    assert b"name: other" in decryptor.decrypt(edited, "a.yaml")


def test_ciphertext_without_sops_section_is_rejected(decryptor, encrypted):
    without_section = encrypted.partition("sops:")[0]

    for text in (without_section, f"{encrypted}---\n{without_section}"):
        assert decryptor.is_encrypted(text.encode(), "a.yaml")
        with pytest.raises(BuildError, match="no sops section"):
            decryptor.decrypt(text.encode(), "a.yaml")


def test_file_that_mentions_or_embeds_sops_is_not_encrypted(decryptor, encrypted):
    embedded = "kind: ConfigMap\ndata:\n  example.yaml: |\n" + textwrap.indent(encrypted, "    ")

    for text in (SECRET, "sops:\n  enabled: true\n", "# looks like ENC[AES256_GCM,data:...]\n", embedded):
        assert not decryptor.is_encrypted(text.encode(), "a.yaml")


def test_decrypted_values_exclude_object_identity(sops_cli, decryptor):
    decryptor.decrypt(sops_cli.encrypt("a.yaml", SECRET), "a.yaml")

    assert decryptor.decrypted_values == {"MTIzNA==", "admin", "hunter2"}


def test_placeholders_change_with_ciphertext(sops_cli, encrypted):
    keyless_decryptor = SopsDecryptor(Keyring(), use_placeholders=True)
    sops_cli.run("a.yaml", encrypted, "--set", '["stringData"]["password"] "new"')
    changed = (sops_cli.directory / "a.yaml").read_bytes()

    before, after = (
        load_documents(keyless_decryptor.decrypt(data, "a.yaml"))[0].content
        for data in (encrypted.encode(), changed)
    )

    assert keyless_decryptor.undecrypted_files == ["a.yaml"]
    assert b64decode(before["data"]["pin"]).decode().startswith(PLACEHOLDER_PREFIX)
    assert before["stringData"]["user"] == after["stringData"]["user"]
    assert before["stringData"]["password"] != after["stringData"]["password"]
    assert keyless_decryptor.decrypt(sops_cli.encrypt("full.yaml", SECRET), "full.yaml") == b""


def test_sops_decrypts_output_of_encrypt_secret(sops_cli):
    secret = load_documents(SECRET, config=True)[0].content

    encrypted = encrypt_secret(secret, [sops_cli.key.recipient])

    assert "hunter2" not in encrypted
    assert load_documents(sops_cli.decrypt("a.yaml", encrypted))[0].content == secret


@pytest.mark.parametrize(
    ("name", "text"), [("a.yaml", "a: b"), ("a.json", '{"a": 1}'), ("a.env", "A=1"), ("a.ini", "[a]\nb=1")]
)
def test_file_with_corrupt_sops_section_is_detected_as_encrypted(sops_cli, decryptor, name, text):
    encrypted = sops_cli.encrypt(name, text)
    embedded = b"data:\n  file: |\n    " + encrypted.replace(b"\n", b"\n    ")

    assert decryptor.is_encrypted(encrypted.replace(b"sops", b"SOPS"), name)
    assert decryptor.is_encrypted(encrypted.replace(b"\n", b"\r"), name)
    assert decryptor.is_encrypted(b"// note\n" + encrypted, name)
    assert not decryptor.is_encrypted(embedded, "a.yaml")
    assert not decryptor.is_encrypted(json.dumps({"file": encrypted.decode()}).encode(), "a.json")
