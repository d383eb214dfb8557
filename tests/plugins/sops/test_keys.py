"""Which keys decrypt a file, and the error when none does."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from devcluster.encryption import AgeKey
from devcluster.polling import wait_until
from kustodian.errors import BuildError
from kustodian.plugins.sops import Keyring, MissingKeyError, SopsDecryptor, load_user_keyring


def decrypt_with_keys(data, *keys, name="a.yaml"):
    return SopsDecryptor(Keyring([key if isinstance(key, bytes) else key.encode() for key in keys])).decrypt(
        data, name
    )


@pytest.fixture(scope="module")
def encrypted(sops_cli):
    return sops_cli.encrypt("a.yaml", "a: 1\n")


def test_missing_key_error_lists_recipients(sops_cli, encrypted):
    with pytest.raises(MissingKeyError, match=sops_cli.key.recipient):
        decrypt_with_keys(encrypted, AgeKey().identity)


def test_recipient_field_is_ignored_for_decryption(sops_cli, encrypted):
    relabelled = encrypted.replace(sops_cli.key.recipient.encode(), b"age1other")

    assert decrypt_with_keys(relabelled, sops_cli.key.identity) == b"a: 1\n"


def test_key_file_may_have_several_keys_crlf_and_bom(sops_cli, encrypted):
    text = (AgeKey().identity + sops_cli.key.identity).replace("\n", "\r\n")

    assert (
        decrypt_with_keys(encrypted, text.encode("utf-8-sig"))
        == decrypt_with_keys(encrypted, text.encode("utf-16"))
        == b"a: 1\n"
    )


@pytest.mark.parametrize(
    ("key", "warning"),
    [
        (b"AGE-SECRET-KEY-1CANARY", "not a valid AGE-SECRET-KEY-1"),
        (b"AGE-PLUGIN-YUBIKEY-1CANARY", "plugin identity"),
        (b"AGE-SECRET-KEY-PQ-1CANARY", "post-quantum"),
        (b"-----BEGIN AGE ENCRYPTED FILE-----\nCANARY", "passphrase"),
        (b"-----BEGIN OPENSSH PRIVATE KEY-----\nCANARY", "SSH key"),
    ],
)
def test_unusable_key_is_reported_and_skipped(sops_cli, encrypted, key, warning):
    with pytest.raises(MissingKeyError, match=warning) as exc_info:
        decrypt_with_keys(encrypted, key)

    assert "CANARY" not in str(exc_info.value)
    assert decrypt_with_keys(encrypted, key, sops_cli.key.identity) == b"a: 1\n"


@pytest.mark.parametrize(
    ("name", "text"), [("a.yaml", b"a: 1\n"), ("a.env", b"a=1\n"), ("a.ini", b"a = 1\n")]
)
def test_any_two_of_three_key_groups_decrypt_file(sops_cli, name, text):
    keys = [AgeKey() for _ in range(3)]
    rule = {"shamir_threshold": 2, "key_groups": [{"age": [key.recipient]} for key in keys]}
    encrypted = sops_cli.encrypt_with_rule(name, text, json.dumps(rule))

    for key in keys:
        assert (
            decrypt_with_keys(encrypted, *(other.identity for other in keys if other is not key), name=name)
            == text
        )
        with pytest.raises(MissingKeyError, match="requires 2 of its 3 key groups, and 1 could be decrypted"):
            decrypt_with_keys(encrypted, key.identity, name=name)


def test_key_service_is_reported_unless_another_key_decrypts(sops_cli, encrypted):
    vault = b"sops:\n    hc_vault:\n        - vault_address: https://vault.invalid\n          enc: x\n"
    encrypted_with_vault = encrypted.replace(b"sops:\n", vault)

    with pytest.raises(MissingKeyError, match="HashiCorp Vault is not supported"):
        decrypt_with_keys(encrypted_with_vault)
    assert decrypt_with_keys(encrypted_with_vault, sops_cli.key.identity) == b"a: 1\n"


def test_ssh_key_decrypts_file(sops_cli, tmp_path):
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "id"], check=True)
    recipient = " ".join((tmp_path / "id.pub").read_text().split()[:2])

    encrypted = sops_cli.run("a.yaml", "a: 1\n", "--encrypt", f"--age={recipient}")

    assert decrypt_with_keys(encrypted, (tmp_path / "id").read_bytes()) == b"a: 1\n"


@pytest.fixture(scope="module")
def gpg():
    with tempfile.TemporaryDirectory() as home:  # The agent's socket path has a length limit.

        def run(*arguments):
            command = ["gpg", f"--homedir={home}", "--batch", "--passphrase=", "--pinentry-mode=loopback"]
            return subprocess.run([*command, *arguments], check=True, capture_output=True).stdout

        def generate_key(name, algorithm="future-default", usage="default", *options):
            run(*options, "--quick-generate-key", name, algorithm, usage, "never")
            return run("--list-keys", "--with-colons", name).decode().partition("fpr:")[2].strip(":")[:40]

        run.home, run.generate_key = home, generate_key
        yield run
        subprocess.run(["gpgconf", f"--homedir={home}", "--kill", "gpg-agent"], check=True)


def encrypt_for_fingerprint(sops_cli, gpg, fingerprint):
    return sops_cli.run("a.yaml", "a: 1\n", "--encrypt", f"--pgp={fingerprint}", GNUPGHOME=gpg.home)


@pytest.mark.parametrize(("algorithm", "usage"), [("future-default", "default"), ("rsa2048", "encr")])
def test_openpgp_key_decrypts_file(sops_cli, gpg, algorithm, usage):
    fingerprint = gpg.generate_key(algorithm, algorithm, usage)
    encrypted = encrypt_for_fingerprint(sops_cli, gpg, fingerprint)

    assert decrypt_with_keys(encrypted, gpg("--armor", "--export-secret-keys")) == b"a: 1\n"
    assert decrypt_with_keys(encrypted, gpg("--export-secret-keys", fingerprint)) == b"a: 1\n"
    assert decrypt_with_keys(
        encrypted, gpg("--export-secret-keys", "--armor", fingerprint).replace(b"\n", b"\r\n")
    )
    with pytest.raises(MissingKeyError, match=f"{fingerprint}.*its secret key"):
        decrypt_with_keys(encrypted, gpg("--armor", "--export", fingerprint))


def test_expired_openpgp_key_with_new_subkey_decrypts_old_files(sops_cli, gpg):
    fingerprint = gpg.generate_key("old", "future-default", "default", "--faked-system-time=20200101T000000")
    old_file = encrypt_for_fingerprint(sops_cli, gpg, fingerprint)
    gpg("--faked-system-time=20210101T000000", "--quick-add-key", fingerprint, "cv25519", "encr")
    new_file = encrypt_for_fingerprint(sops_cli, gpg, fingerprint)
    gpg("--faked-system-time=20220101T000000", "--quick-set-expire", fingerprint, "1d")

    key = gpg("--armor", "--export-secret-keys", fingerprint)

    assert decrypt_with_keys(old_file, key) == decrypt_with_keys(new_file, key) == b"a: 1\n"


def test_only_user_keyring_uses_user_gnupg_home(sops_cli, gpg, monkeypatch):
    encrypted = encrypt_for_fingerprint(sops_cli, gpg, gpg.generate_key("own"))
    monkeypatch.setenv("HOME", gpg.home)
    monkeypatch.setenv("GNUPGHOME", gpg.home)

    assert SopsDecryptor(load_user_keyring()).decrypt(encrypted, "a.yaml") == b"a: 1\n"
    with pytest.raises(MissingKeyError):
        decrypt_with_keys(encrypted, b"-----BEGIN PGP PRIVATE KEY BLOCK-----\n\ncorrupt")


def test_closed_keyring_removes_openpgp_keys_and_is_reusable(sops_cli, gpg):
    fingerprint = gpg.generate_key("closed", "future-default", "default")
    encrypted = encrypt_for_fingerprint(sops_cli, gpg, fingerprint)
    keyring = Keyring([gpg("--export-secret-keys", fingerprint)])

    for _ in range(2):
        assert SopsDecryptor(keyring).decrypt(encrypted, "a.yaml") == b"a: 1\n"
        home = Path(keyring.identities._gnupg_instances[0]._options[0].partition("=")[2])
        keyring.close()
        assert not home.exists()


def test_openpgp_keys_are_removed_when_process_is_killed(gpg):
    script = (
        "import os, sys; from kustodian.plugins.sops.gnupg import GnuPG\n"
        "gnupg = GnuPG([sys.stdin.buffer.read()])\n"
        "print(gnupg._options[0], flush=True); os.kill(os.getpid(), 9)"
    )
    key = gpg("--export-secret-keys", gpg.generate_key("killed"))

    output = subprocess.run([sys.executable, "-c", script], input=key, capture_output=True).stdout

    home = Path(output.decode().strip().partition("=")[2])
    assert home.name.startswith("kustodian-gpg-")
    wait_until(lambda: not home.exists(), "the GnuPG home directory is deleted")


@pytest.mark.parametrize("key_source", ["SOPS_AGE_KEY", "SOPS_AGE_KEY_FILE", "XDG_CONFIG_HOME", "--key"])
def test_user_keyring_searches_same_locations_as_sops(sops_cli, encrypted, tmp_path, monkeypatch, key_source):
    path = tmp_path / "config/sops/age/keys.txt"
    path.parent.mkdir(parents=True)
    path.write_text(sops_cli.key.identity)
    values = {
        "SOPS_AGE_KEY": sops_cli.key.identity,
        "SOPS_AGE_KEY_FILE": path,
        "XDG_CONFIG_HOME": tmp_path / "config",
    }
    monkeypatch.setenv("HOME", str(tmp_path))
    for variable, value in values.items():
        monkeypatch.setenv(variable, str(value) if variable == key_source else "")

    keyring = load_user_keyring([str(path)] if key_source == "--key" else [])

    assert SopsDecryptor(keyring).decrypt(encrypted, "a.yaml") == b"a: 1\n"


def test_missing_key_file_error_names_path(tmp_path):
    with pytest.raises(BuildError, match=r"absent\.txt: No such file"):
        load_user_keyring([str(tmp_path / "absent.txt")])


def test_key_from_pipe_is_reused_across_renders(sops_cli, encrypted):
    with subprocess.Popen(["echo", sops_cli.key.identity], stdout=subprocess.PIPE) as source:
        keyrings = [load_user_keyring([f"/dev/fd/{source.stdout.fileno()}"]) for _ in range(2)]

    assert [SopsDecryptor(keyring).decrypt(encrypted, "a.yaml") for keyring in keyrings] == [b"a: 1\n"] * 2


def test_key_passed_instead_of_path_is_not_printed(sops_cli, encrypted, monkeypatch):
    private_key = sops_cli.key.identity.split()[-1]
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", private_key)

    with pytest.raises(BuildError, match="the file in SOPS_AGE_KEY_FILE cannot be read") as variable_error:
        SopsDecryptor(load_user_keyring()).decrypt(encrypted, "a.yaml")
    with pytest.raises(BuildError, match="instead of its path") as flag_error:
        load_user_keyring([private_key])

    assert private_key not in f"{variable_error.value} {flag_error.value}"
