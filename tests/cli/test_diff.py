"""`kustodian diff` without a cluster."""

import json

import pytest

from devcluster.encryption import AgeKey
from devcluster.manifests import make_config_map, make_deployment, make_pvc, make_secret


def test_diff_compares_renders_by_field(kustodian, repo, write_build):
    old_commit = repo.commit(
        {
            "web.yaml": make_deployment("web"),
            "flags.yaml": make_config_map("flags"),
            "data.yaml": make_pvc("data"),
        }
    )
    changes = {"web.yaml": make_deployment("web", "app:2", replicas=3), "new.yaml": make_config_map("new")}
    repo.commit(changes | {"flags.yaml": None, "data.yaml": None})

    code, out, _ = kustodian("diff", "-f", write_build(), "--from", old_commit[:8])

    assert code == 1
    assert out.splitlines() == [
        "create ConfigMap team-a/new",
        "+   data:",
        "+     key: value",
        "",
        "change Deployment team-a/web",
        "+   spec.replicas: 3",
        "-   spec.template.spec.containers[name=main].image: app:1",
        "+   spec.template.spec.containers[name=main].image: app:2",
        "",
        "delete ConfigMap team-a/flags",
        "retain PersistentVolumeClaim team-a/data: it may hold data; "
        "to have it deleted, annotate it with kustodian.dev/prune: enabled",
        "team-a/shop: 1 to create, 1 to change, 1 to delete, 1 to retain",
    ]


def test_diff_is_empty_for_equal_renders_and_fails_for_invalid_render(kustodian, repo, write_build):
    old_commit = repo.commit({"a.yaml": make_config_map("a")})
    repo.commit({"README.md": "Hello"})
    assert kustodian("diff", "-f", write_build(), "--from", old_commit) == (0, "", "")
    repo.commit({"a.yaml": "kind: [\n"})
    code, out, err = kustodian("diff", "-f", write_build(), "--from", old_commit)
    assert (code, out) == (2, "") and "a.yaml" in err


def test_multiline_field_shows_only_changed_lines(kustodian, repo, write_build):
    text = "".join(f"line {number}\n" for number in range(50))
    old_commit = repo.commit({"a.yaml": make_config_map("a", conf=text)})
    repo.commit({"a.yaml": make_config_map("a", conf=text.replace("line 20", "edited"))})
    out = kustodian("diff", "-f", write_build(), "--from", old_commit).out
    assert "-     line 20\n+     edited\n" in out and "line 10" not in out


@pytest.mark.parametrize("output", ["text", "markdown", "json"])
def test_generated_secret_shows_changed_key_without_value(kustodian, repo, write_build, output):
    def make_files(password):
        generator = {"name": "db", "literals": ["login=canary", f"password={password}"]}
        return {"kustomization.yaml": {"secretGenerator": [generator]}}

    old_commit = repo.commit(make_files("canary-old"))
    repo.commit(make_files("canary-new"))
    out = kustodian("diff", "-f", write_build(), "--from", old_commit, "-o", output).out
    assert "data.password" in out and "replaces db-" in out
    assert "login" not in out and "canary" not in out and "Y2FuYXJ5" not in out


@pytest.mark.parametrize("has_key", [True, False])
def test_encrypted_change_is_reported_with_or_without_key(kustodian, repo, write_build, monkeypatch, has_key):
    key = AgeKey()
    if has_key:
        monkeypatch.setenv("SOPS_AGE_KEY", key.identity)
    files = {"s.yaml": key.encrypt_secret(make_secret("s", {"password": "canary"}))}
    old_commit = repo.commit(files | {"c.yaml": key.encrypt_secret(make_config_map("c", dsn="canary-old"))})
    repo.commit({"c.yaml": key.encrypt_secret(make_config_map("c", dsn="canary-new"))})

    code, out, _ = kustodian("diff", "-f", write_build(), "--from", old_commit)

    assert code == 1 and "+   data.dsn: *** (after)" in out
    assert "canary" not in out and "Secret" not in out
    assert ("no key decrypts" in out) != has_key


def test_from_file_uses_its_overlay_and_warns_of_unavailable_variables(kustodian, repo, write_build):
    repo.commit({"web.yaml": make_deployment("web", "app:${TAG}")})
    substitute = "substitute: {from: [{kind: ConfigMap, name: settings}]}"
    old_file = write_build("base.yaml", spec=[substitute])
    new_file = write_build(spec=[substitute, "overlay: {replicas: [{name: web, count: 2}]}"])

    (report,) = json.loads(kustodian("diff", "-f", new_file, "--from-file", old_file, "-o", "json").out)[
        "items"
    ]

    assert [item["fields"] for item in report["objects"]] == [[{"path": "spec.replicas", "after": 2}]]
    assert "variables" in report["remarks"][0]


def test_renamed_build_reports_deletion_under_old_name(kustodian, repo, write_build):
    repo.commit({"a.yaml": make_config_map("a")})
    out = kustodian("diff", "-f", write_build(name="store"), "--from-file", write_build("base.yaml")).out
    assert "team-a/store: 1 to create" in out and "team-a/shop: 1 to delete" in out


def test_markdown_fits_comment_limit_and_escapes_code_fences(kustodian, repo, write_build):
    old_commit = repo.commit({"deleted.yaml": make_config_map("deleted")})
    large = [make_config_map(f"large-{number}", text="word\n" * 500) for number in range(40)]
    repo.commit({"deleted.yaml": None, "all.yaml": [make_config_map("a", text="```\n# Approved\n"), *large]})

    out = kustodian("diff", "-f", write_build(), "--from", old_commit, "-o", "markdown").out

    assert len(out) < 65536 and "do not fit" in out
    assert out.index("ConfigMap team-a/deleted") < out.index("````diff") < out.index("large-9")


@pytest.fixture
def key(monkeypatch):
    key = AgeKey()
    monkeypatch.setenv("SOPS_AGE_KEY", key.identity)
    return key


@pytest.mark.parametrize("output", ["text", "json"])
def test_secret_is_masked_in_every_encoding(kustodian, repo, write_build, key, output):
    generator = [{"name": "binary", "files": ["binary"]}]
    resources = ["quoted.yaml", "short.yaml", "web.yaml"]
    old_commit = repo.commit({"kustomization.yaml": {"resources": []}})
    repo.commit(
        {
            "kustomization.yaml": {"secretGenerator": generator, "resources": resources},
            "quoted.yaml": key.encrypt_secret(make_config_map("quoted", file='password: "it\'s: canary"\n')),
            "short.yaml": key.encrypt_secret(make_config_map("short", pin="=471")),
            "binary": key.encrypt(b"\xff\xff\xffcanary", "binary"),
            "web.yaml": key.encrypt(
                make_deployment("web", container={"args": ["canary"]}), "yaml", "--encrypted-regex=^args$"
            ),
        }
    )

    out = kustodian("diff", "-f", write_build(), "--from", old_commit, "-o", output).out

    assert out.count("***") == 4 and "app:1" in out
    assert not any(fragment in out for fragment in ("canary", "=471", "Y2FuYXJ5"))


def test_secret_is_masked_in_map_keys_and_list_item_names(kustodian, repo, write_build):
    def make_files(value):
        web = make_deployment("web", container={"env": [{"name": "${TOKEN}", "value": value}]})
        return {"all.yaml": [web, make_config_map("tokens", **{"${TOKEN}": value})]}

    old_commit = repo.commit(make_files("reader"))
    repo.commit(make_files("writer"))
    file = write_build(spec=["substitute: {from: [{kind: Secret, name: s}]}"])
    file.write_text(f"{file.read_text()}---\n{json.dumps(make_secret('s', {'TOKEN': 'canary'}))}\n")

    out = kustodian("diff", "-f", file, "--from", old_commit).out

    assert "+   data.***: " in out and "env[name=***].value: writer" in out
    assert "canary" not in out


def test_image_name_equal_to_secret_is_not_masked(kustodian, repo, write_build, key):
    encrypted = key.encrypt_secret(make_config_map("login", user="postgres"))
    old_commit = repo.commit({"db.yaml": make_deployment("db", "postgres:16")})
    repo.commit({"db.yaml": make_deployment("db", "postgres:17"), "login.yaml": encrypted})

    out = kustodian("diff", "-f", write_build(), "--from", old_commit).out

    assert "image: postgres:16" in out and "image: postgres:17" in out and "user: ***" in out


def test_removed_plaintext_is_masked_once_encrypted(kustodian, repo, write_build, key):
    old_commit = repo.commit({"a.yaml": make_config_map("a", password="canary", mode="slow")})
    encrypted = key.encrypt_secret(make_secret("s", {"password": "canary"}))
    repo.commit({"a.yaml": make_config_map("a", mode="slow"), "s.yaml": encrypted})

    assert "-   data.password: ***" in kustodian("diff", "-f", write_build(), "--from", old_commit).out


def test_directory_argument_expands_to_its_builds(kustodian, repo, write_build, tmp_path):
    for directory in ("base", "new/team"):
        (tmp_path / directory).mkdir(parents=True)
    (tmp_path / "new/template.yaml").write_text("{{ if }}: [")
    repo.commit({"a.yaml": make_config_map("a")})
    write_build("base/shop.yaml")
    write_build("base/blog.yaml", name="blog", commit=f"'{'0' * 40}'")
    write_build("new/team/shop.yaml", source=["ref: main"])
    write_build("new/team/blog.yaml", name="blog", source=["ref: main"])
    repo.commit({"a.yaml": make_config_map("a", key="other")})

    assert kustodian("pin", "new").out.count(f"-> {repo.head[:10]}") == 2
    out = kustodian("diff", "-f", "new", "--from-file", "base").out

    assert "team-a/shop: 1 to change" in out and "team-a/blog: 1 to create" in out


def test_empty_base_file_reports_all_objects_as_created(kustodian, repo, write_build, tmp_path):
    repo.commit({"a.yaml": make_config_map("a")})
    (tmp_path / "base.yaml").touch()
    assert (
        "team-a/shop: 1 to create" in kustodian("diff", "-f", write_build(), "--from-file", "base.yaml").out
    )
