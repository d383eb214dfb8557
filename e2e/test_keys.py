"""SOPS files are decrypted with the namespace's keys, and a new key takes effect without a restart."""

from devcluster.encryption import AgeKey
from devcluster.manifests import decode_secret_data, make_secret, make_sops_generator


def commit_secret(repo, key, password="hunter2"):
    return repo.commit(
        {
            "kustomization.yaml": {"generators": ["generator.yaml"]},
            "generator.yaml": make_sops_generator("db", envs=["db.env"], files=["tls.key"]),
            "db.env": key.encrypt(f"PASSWORD={password}\n", "dotenv"),
            "tls.key": key.encrypt("a private key\n", "binary"),
        }
    )


def list_passwords(tenant):
    return {decode_secret_data(item).get("PASSWORD") for item in tenant.list("Secret")}


def test_generator_creates_a_hashed_secret_from_encrypted_files(tenant, repo, age_key):
    commit_secret(repo, age_key)

    tenant.deploy(repo).wait_until_ready()

    (generated_secret,) = tenant.list("Secret")
    assert generated_secret["metadata"]["name"].startswith("db-")
    assert decode_secret_data(generated_secret) == {"PASSWORD": "hunter2", "tls.key": "a private key\n"}


def test_build_is_retried_when_its_key_is_mounted_or_rotated(tenant, repo, operator):
    first_key, second_key = AgeKey(), AgeKey()
    key_file = operator.keys_dir / f"{tenant.name}.2026.agekey"
    process = operator.process
    commit_secret(repo, first_key)

    build = tenant.deploy(repo)
    message = build.wait_for_reason("BuildFailed")
    assert "db.env" in message and first_key.recipient in message
    key_file.write_text(first_key.identity)
    build.wait_until_ready()

    build.pin(commit_secret(repo, second_key, "rotated")).wait_for_reason("BuildFailed", second_key.recipient)
    assert list_passwords(tenant) == {"hunter2"}
    key_file.write_text(second_key.identity)
    build.wait_until_ready()
    assert "rotated" in list_passwords(tenant)
    assert operator.process is process


def test_build_is_retried_when_its_key_is_added_to_the_decryption_secret(tenant, repo):
    key = AgeKey()
    commit_secret(repo, key)
    build = tenant.deploy(repo, decryption={"secretRef": {"name": "sops-keys"}})
    build.wait_for_reason("BuildFailed", "sops-keys")

    tenant.apply_secret("sops-keys", {"old.agekey": AgeKey().identity})
    build.wait_for_reason("BuildFailed", key.recipient)

    tenant.apply_secret("sops-keys", {"new.agekey": key.identity})
    build.wait_until_ready()
    assert "hunter2" in list_passwords(tenant)


def test_key_named_all_applies_to_every_namespace(tenant, repo, operator):
    key = AgeKey()
    (operator.keys_dir / "_all.agekey").write_text(key.identity)
    repo.commit({"db.yaml": key.encrypt_secret(make_secret("db", {"PASSWORD": "shared"}))})

    tenant.deploy(repo).wait_until_ready()

    assert list_passwords(tenant) == {"shared"}


def test_file_with_a_mac_mismatch_is_never_applied(tenant, repo, age_key):
    encrypted = age_key.encrypt_secret(make_secret("db", {"PASSWORD": "hunter2"}))
    repo.commit({"db.yaml": encrypted.replace("name: db", "name: edited")})

    message = tenant.deploy(repo).wait_for_reason("BuildFailed")

    assert "db.yaml" in message and "MAC" in message
    assert not tenant.list("Secret")
