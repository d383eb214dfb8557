"""Decryption keys in the operator's pod: mounted age keys, and OpenPGP keys from a Secret."""

import json
import subprocess
import tempfile

from devcluster.encryption import AgeKey
from devcluster.manifests import decode_secret_data, make_secret
from devcluster.polling import wait_until

# A kubelet with default settings takes up to two minutes to update a mounted Secret.
KUBELET_SYNC_SECONDS = 140


def test_mounted_key_is_added_and_rotated_without_restart(operator, tenant, repo):
    def mount_key(key):
        operator.apply(make_secret("kustodian-keys", {f"{tenant.name}.agekey": key.identity}, encoded=True))

    def make_encrypted_files(key, password):
        return {"database.yaml": key.encrypt_secret(make_secret("database", {"password": password}))}

    def get_container_ids():
        return {pod["status"]["containerStatuses"][0]["containerID"] for pod in operator.list("Pod")}

    old_key, new_key, initial_container_ids = AgeKey(), AgeKey(), get_container_ids()
    repo.commit(make_encrypted_files(old_key, "first"))
    build = tenant.deploy(repo)
    build.wait_for_reason("BuildFailed", old_key.recipient)

    mount_key(old_key)
    build.wait_until_ready(KUBELET_SYNC_SECONDS)
    assert decode_secret_data(tenant.get("Secret", "database")) == {"password": "first"}

    build.push(make_encrypted_files(new_key, "second")).wait_for_reason("BuildFailed", new_key.recipient)
    mount_key(new_key)
    build.wait_until_ready(KUBELET_SYNC_SECONDS)
    assert decode_secret_data(tenant.get("Secret", "database")) == {"password": "second"}

    build.push(make_encrypted_files(old_key, "third")).wait_for_reason("BuildFailed", old_key.recipient)
    assert get_container_ids() == initial_container_ids


def test_openpgp_decryption_leaks_no_agent_process(operator, tenant, repo, monkeypatch):
    def run_command(command, stdin=""):
        return subprocess.check_output(command.split(), input=stdin, text=True)

    def list_processes():
        return operator.exec_in_pod(operator.find_leader(), "sh", "-c", "cat /proc/[0-9]*/stat").stdout

    # The agent's socket needs a short path, and the agent exits when GNUPGHOME is removed.
    with tempfile.TemporaryDirectory() as gnupg_home:
        monkeypatch.setenv("GNUPGHOME", gnupg_home)
        run_command("gpg --batch --passphrase-file=/dev/null --quick-generate-key team future-default")
        fingerprint = run_command("gpg --with-colons --list-keys").partition("fpr:")[2].lstrip(":")[:40]
        key = run_command("gpg --armor --export-secret-keys")
        encrypt_command = (
            f"sops --encrypt --pgp={fingerprint} --encrypted-regex=^stringData$ --input-type=json"
        )
        plaintext = json.dumps(make_secret("database", {"password": "first"}))
        repo.commit(
            {"database.yaml": run_command(f"{encrypt_command} --output-type=yaml /dev/stdin", plaintext)}
        )

    tenant.deploy(
        repo, decryption={"secretRef": tenant.apply_secret("keys", {"team.asc": key})}
    ).wait_until_ready()

    assert decode_secret_data(tenant.get("Secret", "database")) == {"password": "first"}
    assert "(tini)" in list_processes()
    # The agent is a daemon, so only the init process can reap it.
    wait_until(lambda: "(gpg-agent)" not in list_processes(), "the agent to be reaped", timeout=90)
