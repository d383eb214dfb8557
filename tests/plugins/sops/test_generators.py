"""Repositories written for third-party SOPS plugins or for Flux build unchanged."""

import json
import os
import re
import subprocess
from base64 import b64decode, b64encode

import pytest

from devcluster.doc_examples import read_examples
from devcluster.encryption import AgeKey
from devcluster.repository import encode_content
from kustodian.errors import BuildError
from kustodian.manifest.dump import dump_documents
from kustodian.manifest.load import load_documents
from kustodian.plugins.sops.shell_env import parse_shell_env
from kustodian.testing import build

ENV = 'USER=app\n# note\nPASSWORD="hunter2" # kept\n'
CERTIFICATE = bytes(range(200))
SECRET = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: hunter2\n"
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "web"},
    "spec": {"containers": [{"name": "web", "envFrom": [{"secretRef": {"name": "db"}}]}]},
}


@pytest.fixture(scope="module")
def sources(sops_cli):
    plaintext_files = {
        "db.env": ENV,
        "tls.der": CERTIFICATE,
        "vars.yaml": "PORT: 5432\nUSER: other\n",
        "db.yaml": SECRET,
    }
    return {name: sops_cli.encrypt(name, content) for name, content in plaintext_files.items()}


@pytest.fixture
def run_generator(sops_cli, sources):
    def run(api_version, kind, files=None, /, **fields):
        config = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "db"}, **fields}
        kustomization = {"resources": ["pod.yaml"], "generators": ["generator.yaml"]}
        all_files = {
            "kustomization.yaml": kustomization,
            "pod.yaml": POD,
            "generator.yaml": config,
            **sources,
        }
        return build(all_files | (files or {}), keys=[sops_cli.key.identity.encode()])

    return run


@pytest.fixture
def run_build(sops_cli, tmp_path):
    def run(executable, files, *flags):
        for name, content in files.items():
            (tmp_path / name).write_bytes(encode_content(content))
        variables = os.environ | {"SOPS_AGE_KEY": sops_cli.key.identity}
        return subprocess.run(
            [executable, "build", tmp_path, *flags], env=variables, capture_output=True, text=True
        )

    return run


def parse_output(process):
    assert process.returncode == 0, process.stderr
    return [document.content for document in load_documents(process.stdout)]


@pytest.mark.parametrize("group", ["omninonsense.github.io", "omninonsense.github.com"])
def test_sops_generator_matches_secret_generator_on_plaintext(run_generator, run_build, group):
    fields = {"envs": ["db.env"], "files": ["cert=tls.der"], "type": "example.com/login"}
    fields["literals"] = ["host=db"]
    options = {"labels": {"team": "a"}, "annotations": {"note": "b"}, "immutable": True}
    kustomization = {
        "resources": ["pod.yaml"],
        "secretGenerator": [{"name": "db", "options": options, **fields}],
    }
    plaintext_files = {
        "kustomization.yaml": kustomization,
        "pod.yaml": POD,
        "db.env": ENV,
        "tls.der": CERTIFICATE,
    }
    expected = parse_output(run_build("kustomize", plaintext_files))

    assert run_generator(f"{group}/v1beta", "SOPSGenerator", **fields, options=options) == expected
    assert run_generator(f"{group}/v1beta", "SOPSGenerator", **fields, **options) == expected


def test_later_env_file_overrides_earlier_one(sops_cli, run_generator):
    override_files = {"prod.env": sops_cli.encrypt("prod.env", "USER=prod\n")}

    secret, _ = run_generator(
        "omninonsense.github.io/v1beta", "SOPSGenerator", override_files, envs=["db.env", "prod.env"]
    )

    assert b64decode(secret["data"]["USER"]) == b"prod"


def test_generator_rejects_unencrypted_source(run_generator):
    with pytest.raises(BuildError, match=r"^db\.env: the file has no sops section"):
        run_generator("omninonsense.github.io/v1beta", "SOPSGenerator", {"db.env": ENV}, envs=["db.env"])


def test_ksops_with_function_annotation_decrypts_manifests(run_generator):
    metadata = {"name": "db", "annotations": {"config.kubernetes.io/function": "exec:\n  path: ksops\n"}}

    secret, _ = run_generator("viaduct.ai/v1", "ksops", metadata=metadata, files=["./db.yaml"])

    assert secret == load_documents(SECRET)[0].content


def test_ksops_secret_from_generates_secret(run_generator):
    metadata = {"name": "db", "annotations": {"kustomize.config.k8s.io/needs-hash": "true"}}
    source = {"metadata": metadata, "envs": ["db.env"], "files": ["v=vars.yaml"], "binaryFiles": ["tls.der"]}

    secret, pod = run_generator("viaduct.ai/v1", "ksops", secretFrom=[source])

    assert secret["stringData"] == {"USER": "app", "PASSWORD": "hunter2", "v": "PORT: 5432\nUSER: other\n"}
    assert b64decode(secret["data"]["tls.der"], validate=True) == CERTIFICATE
    assert re.fullmatch(r"db-\w{10}", secret["metadata"]["name"])
    assert pod["spec"]["containers"][0]["envFrom"] == [{"secretRef": secret["metadata"]}]


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("export B = spaced out # note", "spaced out"),
        ("B=a#b", "a#b"),
        ("B='$A \\n'", "$A \\n"),
        ('B="$A ${A} \\$A $(A) \\n\\"x\\" y"', '1 1 $A $(A) \n"x" y'),
        ("B=$HOME/$lower", "/$lower"),
        ("B=", ""),
    ],
)
def test_shell_env_parses_quotes_comments_and_references(line, value):
    assert parse_shell_env(f"A=1\n# c\n{line}\n".encode(), "a.env") == {"A": "1", "B": value}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('A=1\nB="open\n', r"a\.env:2: .*quote"),
        ("A=aaaa\n" + "A=$A$A\n" * 99, "limit"),
        ("#" * 99 + "\n!", "KEY"),
    ],
)
def test_invalid_env_file_is_rejected(content, message):
    with pytest.raises(BuildError, match=message):
        parse_shell_env(content.encode(), "a.env")


def test_sops_secret_generator_uses_own_metadata_and_structured_envs(run_generator):
    metadata = {
        "name": "db",
        "labels": {"team": "a"},
        "annotations": {"config.kubernetes.io/local-config": "true"},
    }
    fields = {"metadata": metadata, "envs": ["db.env", "vars.yaml"], "files": ["tls.der"]}

    secret, _ = run_generator(
        "goabout.com/v1beta1", "SopsSecretGenerator", **fields, disableNameSuffixHash=True
    )
    hashed, _ = run_generator("goabout.com/v1beta1", "SopsSecretGenerator", **fields)

    assert secret["metadata"] == {"name": "db", "labels": {"team": "a"}}
    assert {key: b64decode(value, validate=True) for key, value in secret["data"].items()} == {
        "USER": b"other",
        "PASSWORD": b'"hunter2" # kept',
        "PORT": b"5432",
        "tls.der": CERTIFICATE,
    }
    assert re.fullmatch(r"db-\w{10}", hashed["metadata"]["name"])


def test_flux_layout_is_decrypted_only_with_decrypt_flag(sops_cli, run_build, sources):
    patch = SECRET.replace("password: hunter2", "token: abc")
    kustomization = {
        "namePrefix": "prod-",
        "resources": ["db.yaml"],
        "patches": [{"path": "patch.yaml"}],
        "secretGenerator": [{"name": "made", "envs": ["db.env"], "files": ["tls.der"]}],
    }
    plaintext_files = {"db.yaml": SECRET, "patch.yaml": patch, "db.env": ENV, "tls.der": CERTIFICATE}
    expected = run_build("kustomize", {"kustomization.yaml": kustomization, **plaintext_files}).stdout
    encrypted = sources | {"patch.yaml": sops_cli.key.encrypt_secret(patch)}

    assert run_build("kustodian", encrypted, "--decrypt").stdout == expected != ""
    assert "hunter2" not in run_build("kustodian", encrypted).stdout


def test_documented_generator_examples_build(sops_cli, run_generator):
    files = {"settings.json": sops_cli.encrypt("settings.json", json.dumps({"a": 1}))}
    for heading in ("SOPSGenerator", "KSOPS", "SopsSecretGenerator"):
        (example,) = read_examples("docs/secrets.md", "yaml", heading)

        *secrets, _ = run_generator("", "", files | {"generator.yaml": example})

        assert {secret["kind"] for secret in secrets} == {"Secret"}


def test_documented_first_secret_example_builds(tmp_path):
    script = "".join(read_examples("docs/secrets.md", "sh", "Getting started"))
    variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}

    process = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env=variables, capture_output=True, text=True
    )

    assert parse_output(process)[0]["stringData"] == {"password": "hunter2"}
    assert "hunter2" not in (tmp_path / "app/db.yaml").read_text()


def test_sops_file_embedded_in_secret_is_decrypted(sops_cli, run_build, sources):
    entries = {"db.env": sources["db.env"], "tls.der": sources["tls.der"], "plaintext": b"text"}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}}
    secret["data"] = {key: b64encode(value).decode() for key, value in entries.items()}
    files = {"kustomization.yaml": {"resources": ["db.yaml"]}, "db.yaml": secret}

    (decrypted_secret,) = parse_output(run_build("kustodian", files, "--decrypt"))

    assert list(map(b64decode, map(decrypted_secret["data"].get, entries))) == [
        ENV.encode(),
        CERTIFICATE,
        b"text",
    ]
    secret["data"]["db.env"] = b64encode(AgeKey().encrypt(ENV, "dotenv").encode()).decode()
    error = run_build("kustodian", files, "--decrypt").stderr
    assert 'db.yaml:1: Secret "db": data.db.env: no key decrypts' in error


def test_encrypted_object_in_list_is_rejected(sops_cli, run_build):
    item = json.loads(
        sops_cli.encrypt("db.yaml", SECRET, "--encrypted-regex=^stringData$", "--output-type=json")
    )
    object_list = {"apiVersion": "v1", "kind": "List", "items": [item]}
    files = {"kustomization.yaml": {"resources": ["all.yaml"]}, "all.yaml": dump_documents([object_list])}

    process = run_build("kustodian", files, "--decrypt")

    assert not process.stdout and 'Secret "db": it is still encrypted' in process.stderr
