"""The output of the built-in patterns. e2e/test_init.py deploys it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from devcluster.encryption import AgeKey
from devcluster.repository import Repository
from kustodian.api.spec import BuildSpec


def capture_output(*command):
    return subprocess.check_output(command, text=True)


def load_build_specs():
    documents = (yaml.safe_load(file.read_text()) for file in sorted(Path("cluster").glob("*/build.yaml")))
    return [BuildSpec.model_validate(document["spec"]) for document in documents]


@pytest.mark.parametrize("pattern", ["app", "addon"])
@pytest.mark.parametrize("name", ["shop", "no"])
def test_kustomize_builds_each_path_with_no_warning(run_init, pattern, name):
    run_init(f"--pattern={pattern}", f"--name={name}", "--set=image=example.com:5000/shop:1")

    assert load_build_specs()
    for spec in load_build_specs():
        result = subprocess.run(["kustomize", "build", spec.source.path], capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, "")
        [deployment] = [
            document for document in yaml.safe_load_all(result.stdout) if document["kind"] == "Deployment"
        ]
        assert deployment["spec"]["selector"]["matchLabels"] == {"app.kubernetes.io/name": name}
        assert deployment["spec"]["template"]["spec"]["containers"][0]["image"] == "example.com:5000/shop:1"


def test_source_is_detected_from_repository_without_token(run_init, project_directory):
    repository = Repository(project_directory.parent, "")
    repository.run_git("remote", "add", "origin", "https://ci:s3cret@git.example.com/team/all.git")
    repository.run_git("switch", "--quiet", "--create", "1.10")

    run_init("--pattern=cluster")

    source = load_build_specs()[0].source
    assert source.url == "https://git.example.com/team/all.git"
    assert (source.ref, source.path) == ("1.10", "shop/cluster")


def test_option_value_is_escaped_as_yaml_scalar(run_init):
    url = "a: b # {{ name }} " + "long " * 30

    run_init(f"--set=url={url}")

    assert load_build_specs()[0].source.url == url


@pytest.mark.parametrize(("name", "expected"), [("My Shop_2", "my-shop-2"), ("3d", "d"), ("店", "app")])
def test_directory_name_is_converted_to_valid_name(run_init, project_directory, monkeypatch, name, expected):
    (project_directory / name).mkdir()
    monkeypatch.chdir(name)

    assert f"{name}/cluster/{expected}-staging/build.yaml" in run_init().files


def test_secret_is_omitted_without_key(run_init):
    assert [name for name in run_init().files if "sops" in name] == []


def test_sops_decrypts_generated_secret_and_encrypts_with_generated_config(run_init, monkeypatch):
    monkeypatch.setenv("SOPS_AGE_KEY", AgeKey().identity)

    files = run_init().files

    plaintext = capture_output("sops", "decrypt", "overlays/production/secret.sops.yaml")
    token = yaml.safe_load(plaintext)["stringData"]["API_TOKEN"]
    assert token not in "".join(Path(name).read_text() for name in files)
    assert token not in capture_output("sops", "decrypt", "overlays/staging/secret.sops.yaml")
    Path("next.sops.yaml").write_text(plaintext)
    encrypted = yaml.safe_load(capture_output("sops", "encrypt", "next.sops.yaml"))
    assert (encrypted["kind"], encrypted["stringData"]["API_TOKEN"][:4]) == ("Secret", "ENC[")


def test_existing_sops_config_is_not_modified(run_init, project_directory):
    (project_directory / ".sops.yaml").write_text("creation_rules: []")

    assert "overlays/staging/secret.sops.yaml" in run_init(f"--set=recipients={AgeKey().recipient}").files
    assert (project_directory / ".sops.yaml").read_text() == "creation_rules: []"


def test_workflow_is_valid_and_needs_no_secret(run_init):
    run_init("--pattern=cluster")

    subprocess.run(["actionlint", ".github/workflows/diff.yaml"], check=True)
    assert "secrets." not in Path(".github/workflows/diff.yaml").read_text()


def list_commands(result):
    return re.findall(r": ((?:kubectl apply|kustodian pin) .*)", result.stdout)


@pytest.mark.parametrize("patterns", ["cluster,app", "app,cluster"])
def test_steps_name_only_the_new_builds(run_init, patterns):
    first = run_init(f"--pattern={patterns}")
    second = run_init("--name=blog")

    assert list_commands(first) == [
        "kubectl apply -f cluster/gitops/",
        "kustodian pin cluster/shop-production/build.yaml",
    ]
    assert list_commands(second) == ["kustodian pin cluster/blog-production/build.yaml"]
    assert "apps/blog/base/kustomization.yaml" in second.files
    assert list_commands(run_init("--pattern=tenant", "--name=team-a")) == []
    assert "no new files" in run_init(f"--pattern={patterns}").stdout


def test_steps_apply_the_new_files_without_a_root_build(run_init):
    run_init()
    pinned_file = "cluster/blog-production/build.yaml"

    assert list_commands(run_init("--name=blog")) == [
        "kubectl apply -f cluster/blog-staging/ -f cluster/blog-production/access.yaml",
        f"kustodian pin {pinned_file} && kubectl apply -f {pinned_file}",
    ]


@pytest.mark.parametrize(
    ("settings", "expected"), [([], "a"), (["--set=tracked=b,c"], "bc"), (["--set=tracked="], "")]
)
def test_each_environment_is_either_tracked_or_pinned(run_init, settings, expected):
    run_init("--set=environments=a,b,c", "--set=git_secret=git", *settings)

    specs = load_build_specs()
    assert "".join(spec.source.path[-1] for spec in specs if spec.track) == expected
    assert all(bool(spec.track) != bool(spec.source.commit) for spec in specs)
    assert {spec.source.secret_ref.name for spec in specs} == {"git"}


def test_plugin_passes_its_test_and_runs_under_kustodian_and_kustomize(run_init):
    run_init("--pattern=plugin")

    assert "2 passed" in capture_output(
        sys.executable, "-m", "pytest", "--quiet", "--disable-plugin-autoload"
    )
    capture_output("kustodian", "plugin", "install", ".")
    output = capture_output("kustodian", "build", "--enable-alpha-plugins", "example")
    assert "plugins.example.com/team: payments" in output
    assert output == capture_output("kustomize", "build", "--enable-alpha-plugins", "example")
