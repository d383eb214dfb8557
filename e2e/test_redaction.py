"""No failure leaks a secret into a status, event, log, metric, inventory or file."""

import json
import re
import secrets
from base64 import b64encode

import pytest

from devcluster.manifests import (
    add_directives,
    decode_secret_data,
    make_config_map,
    make_deployment,
    make_object,
    make_secret,
    make_service,
    make_sops_generator,
)
from devcluster.operator_process import NAMESPACE
from devcluster.polling import wait_until


def list_encodings(text):
    """Return `text` as raw bytes, in Go's byte formats, and in base64 at each of the three offsets."""
    raw = text.encode()
    shifted = (b64encode(b"-" * offset + raw)[4:-4] for offset in range(3))
    return [raw, *shifted, ", ".join(map(hex, raw)).encode(), " ".join(map(str, raw)).encode()]


@pytest.fixture
def canary():
    return f"canary{secrets.token_hex(8)}"


@pytest.fixture
def assert_redacted(tenant, operator, canary):
    operator.flags += ["--log-level=debug"]
    operator.restart()

    def assert_no_leak():
        kinds = ("KustomizeBuild", "KustomizeInventory", "Event")
        outputs = {kind: json.dumps(tenant.list(kind)).encode() for kind in kinds}
        outputs["metrics"] = operator.http_get("/metrics").data
        outputs |= operator.read_files()
        for location, content in outputs.items():
            assert not any(encoding in content for encoding in list_encodings(canary)), (
                f"the canary leaked into {location}"
            )

    return assert_no_leak


def test_decrypted_value_is_redacted_from_every_failure(tenant, repo, age_key, canary, assert_redacted):
    login = make_secret("login", {"PASSWORD": canary})
    repo.commit({"kustomization.yaml": {"resources": ["a.yaml"]}, "a.yaml": age_key.encrypt_secret(login)})
    build = tenant.deploy(repo, wait=False).wait_until_ready()
    assert decode_secret_data(tenant.get("Secret", "login")) == {"PASSWORD": canary}

    def make_encrypted_files(manifest):
        return {"a.yaml": age_key.encrypt(manifest)}

    def make_generator_files(content, file_type):
        return {
            "kustomization.yaml": {"generators": ["a.yaml"]},
            "a.yaml": make_sops_generator("generated", envs=["a.env"]),
            "a.env": age_key.encrypt(content, file_type),
        }

    def make_patched_files(*operations):
        patch = {"target": {"kind": "Secret"}, "patch": json.dumps(operations)}
        return make_encrypted_files(login) | {
            "kustomization.yaml": {"resources": ["a.yaml"], "patches": [patch]}
        }

    failures = {
        "not base64": make_encrypted_files(
            make_object("v1", "Secret", "login", data={"PASSWORD": f"{canary}!"})
        ),
        "a wrong type": make_encrypted_files(
            make_object("v1", "Secret", "login", stringData={"PASSWORD": [canary]})
        ),
        "an unknown field": make_encrypted_files(
            make_object("v1", "Secret", "login", stringDate={"PASSWORD": canary})
        ),
        "bad JSON": make_encrypted_files(
            make_secret("pull", {".dockerconfigjson": canary}) | {"type": "kubernetes.io/dockerconfigjson"}
        ),
        "an immutable field": make_encrypted_files(login | {"type": f"example.com/{canary}"}),
        "an echoed value": make_encrypted_files(make_service("web", type=canary)),
        "an echoed object": make_encrypted_files(
            make_deployment("web", selector={"matchLabels": {"app": canary}})
        ),
        "a denied object": make_encrypted_files(
            login | {"metadata": {"name": "login", "namespace": "kube-system"}}
        ),
        "no name": make_encrypted_files(login | {"metadata": {}}),
        "a changed file": {"a.yaml": age_key.encrypt_secret(login).replace("name: login", "name: other")},
        "a failed patch": make_patched_files(
            {"op": "test", "path": "/stringData/PASSWORD", "value": "other"}
        ),
        "a patch through a value": make_patched_files(
            {"op": "add", "path": "/stringData/PASSWORD/x", "value": "y"}
        ),
        "a line that is no variable": make_generator_files(f"no good {canary}\n=\n", "binary"),
    }
    for name, files in failures.items():
        message = build.push({"kustomization.yaml": {"resources": ["a.yaml"]}} | files).wait_for_failure()
        assert canary not in message, name
    assert_redacted()


def create_deny_policy(tenant, operation, resources, message):
    """Deny `operation` on `resources` in the tenant's namespace. `message` is a CEL expression."""
    api_version, name = "admissionregistration.k8s.io/v1", f"{tenant.name}-{operation.lower()}"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": [resources], "operations": [operation]}
    namespace_selector = {"matchLabels": {"kubernetes.io/metadata.name": tenant.name}}
    policy = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": namespace_selector},
        "validations": [{"expression": "false", "messageExpression": message}],
    }
    binding = {"policyName": name, "validationActions": ["Deny"]}
    tenant.apply(make_object(api_version, "ValidatingAdmissionPolicy", name, spec=policy))
    tenant.apply(make_object(api_version, "ValidatingAdmissionPolicyBinding", name, spec=binding))


def test_secret_is_redacted_from_an_admission_policy_message(tenant, repo, age_key, canary, assert_redacted):
    create_deny_policy(tenant, "CREATE", "secrets", "'too weak: ' + object.data.PASSWORD")
    probe_arguments = (
        "create",
        "secret",
        "generic",
        "probe",
        "--from-literal=PASSWORD=x",
        "--dry-run=server",
    )
    wait_until(
        lambda: "too weak" in tenant.run_kubectl(*probe_arguments, check=False).stderr,
        "the policy to take effect",
    )
    repo.commit({"a.yaml": age_key.encrypt_secret(make_secret("login", {"PASSWORD": canary}))})

    tenant.deploy(repo).wait_for_reason("ApplyFailed", "too weak")

    assert_redacted()


def test_secret_of_an_earlier_commit_is_redacted_from_an_admission_policy_message(
    tenant, repo, age_key, canary, assert_redacted
):
    repo.commit({"a.yaml": age_key.encrypt(make_config_map("a", token=canary)), "b.yaml": make_service("b")})
    build = tenant.deploy(repo).wait_until_ready()
    create_deny_policy(tenant, "UPDATE", "configmaps", "'stays ' + oldObject.data.token")
    create_deny_policy(tenant, "DELETE", "configmaps", "'still holds ' + oldObject.data.token")
    probe_arguments = ("delete", "configmap", "a", "--dry-run=server")
    wait_until(
        lambda: "still holds" in tenant.run_kubectl(*probe_arguments, check=False).stderr,
        "the policies to take effect",
    )

    build.push({"a.yaml": None}).wait_for_reason("ApplyFailed", "still holds")
    assert_redacted()
    build.push({"a.yaml": make_config_map("a", token="public")}).wait_for_reason("ApplyFailed", "stays")
    assert_redacted()
    build.delete()
    wait_until(lambda: build.list_events("Orphaned"))
    assert_redacted()


def test_secret_is_redacted_from_plans_drift_and_conflicts(tenant, repo, age_key, canary, assert_redacted):
    tenant.run_kubectl(
        "apply", "-f", "-", input=json.dumps(make_secret("login", {"PASSWORD": f"old-{canary}"}))
    )
    repo.commit({"a.yaml": age_key.encrypt_secret(make_secret("login", {"PASSWORD": canary}))})

    build = tenant.deploy(repo, drift="Report")
    build.wait_for_reason("AwaitingApproval")
    assert_redacted()

    build.approve().wait_until_ready()
    tenant.patch("Secret", "login", {"stringData": {"PASSWORD": f"tampered-{canary}"}})
    wait_until(lambda: build.get_status_entries("drifted"))
    tenant.deploy(repo, "conflicting").wait_for_reason("OwnershipConflict")
    assert_redacted()


def test_variable_from_a_secret_is_redacted_from_every_failure(tenant, repo, canary, assert_redacted):
    tenant.apply_secret("vault", {"TOKEN": canary})
    repo.commit({"a.yaml": make_config_map("a", token="${TOKEN}")})
    build = tenant.deploy(repo, substitute={"from": [{"kind": "Secret", "name": "vault"}]}).wait_until_ready()

    for invalid_manifest in (
        make_deployment("web", replicas="${TOKEN}"),
        make_service("web", type="${TOKEN}"),
        make_config_map("a", **{"no ${TOKEN}": "x"}),
        make_config_map("a", token="${TOKEN}${UNDEFINED}"),
        add_directives(make_config_map("a"), wave="${TOKEN}"),
    ):
        build.push({"a.yaml": invalid_manifest}).wait_for_failure()
    assert_redacted()


def test_replaced_variable_stays_redacted_after_a_restart(tenant, repo, operator, canary, assert_redacted):
    tenant.apply_secret("vault", {"TOKEN": canary})
    repo.commit({"a.yaml": make_config_map("a", **{"${TOKEN}": "admin"})})
    substitute = {"from": [{"kind": "Secret", "name": "vault"}]}
    build = tenant.deploy(repo, substitute=substitute).wait_until_ready()
    build.update(approval="Manual").wait_until_ready()
    tenant.apply_secret("vault", {"TOKEN": "rotated"})
    build.wait_for_reason("AwaitingApproval")

    operator.restart()
    build.push({"b.yaml": make_config_map("b")}).wait_for_reason("AwaitingApproval")

    assert build.status["plan"]["change"][0]["fields"] == ["data.[redacted]"] * 2
    assert_redacted()


def test_git_credentials_are_redacted_from_every_failure(tenant, repo, git_server, canary, assert_redacted):
    repo.commit({"a.yaml": make_config_map("a")})
    git_server.require_password(password=canary)
    build = tenant.deploy(
        repo, source={"secretRef": tenant.apply_secret("git", git_server.secret_data)}
    ).wait_until_ready()

    build.pin("1" * 40).wait_for_reason("FetchFailed")
    git_server.fail_requests(403, f"{canary} is revoked, and so is {git_server.requests[-1].authorization}")
    build.pin("2" * 40).wait_for_reason("FetchFailed")
    git_server.recover()
    for index, values in enumerate(
        [{"bearerToken": canary}, {"username": "me", "password": f"wrong\n{canary}"}, {"ca.crt": canary}]
    ):
        build.update(source={"secretRef": tenant.apply_secret(f"git-{index}", values)}).wait_for_reason(
            "FetchFailed"
        )
    assert_redacted()


@pytest.mark.own_cluster
def test_digests_depend_on_the_digest_key(tenant, repo, operator):
    """Otherwise a reader could render a guessed secret elsewhere and compare the digests."""
    repo.commit({"a.yaml": make_secret("login", {"PASSWORD": "guessable"})})

    def collect_digests():
        build = tenant.deploy(repo, approval="Manual")
        build.wait_for_reason("AwaitingApproval")
        plan_id = build.status["plan"]["id"]
        build.approve().wait_until_ready()
        outputs = json.dumps(
            [build.status, build.list_inventories(), tenant.get("Secret", "login")["metadata"]]
        )
        build.delete()
        return {plan_id, *re.findall(r'"([\w+/=:-]{16,})"[,}\]]', outputs)}

    first_digests = collect_digests()
    tenant.delete("Secret", "kustodian-digest-key", NAMESPACE)
    operator.restart()

    common_strings = first_digests & collect_digests()
    assert {
        text
        for text in common_strings
        if re.search(r"\d", text) and ":" not in text and tenant.name not in text
    } <= {repo.head}
