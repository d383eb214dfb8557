"""KustomizeNotifier, against mocks of the chat services and a real Gitea."""

import asyncio
import hmac
import time

import pytest
import yaml

from devcluster import ROOT
from devcluster.gitea import Gitea
from devcluster.manifests import make_config_map, make_object, merge_metadata
from devcluster.mock_services import MockGitHub, MockResponse, MockSlack, MockWebhook
from devcluster.polling import wait_until
from devcluster.process import LOOPBACK_HOSTS
from devcluster.tenant import Tenant
from kustodian.forges.required_statuses import StatusChecker, StatusRequirement
from kustodian.source.access.egress_policy import EgressPolicy

KIND = "KustomizeNotifier"
BROKEN = {"kustomization.yaml": "resources: [missing.yaml]\n"}


@pytest.fixture
def webhook():
    with MockWebhook() as service:
        yield service


@pytest.fixture
def create_notifier():
    """Return a factory of notifiers. They are deleted afterwards, because every shard reconciles them."""
    created = []

    def create(tenant, notifier_type, secret_data, name="notifier", **spec):
        # Timestamps have a resolution of one second, and a deployment in the notifier's own may be reported.
        time.sleep(1 - time.time() % 1)
        secret_ref = tenant.apply_secret(name, secret_data)
        spec = {"type": notifier_type, "secretRef": secret_ref, "serviceAccountName": "deployer", **spec}
        tenant.apply(make_object("kustodian.dev/v1alpha1", KIND, name, spec=spec))
        created.append((tenant, name))

    yield create
    for tenant, name in created:
        tenant.delete(KIND, name)


def wait_for_notifier(tenant, reason="Succeeded", name="notifier"):
    """Wait for the Ready `reason`, and for an empty queue if that is Succeeded. Return the status."""

    def get_status():
        status = tenant.get(KIND, name)["status"]
        assert [condition["reason"] for condition in status.get("conditions", [])] == [reason], status
        assert reason != "Succeeded" or not (status["pendingEvents"] or "holder" in status["delivery"])
        return status

    return wait_until(get_status, f"the notifier to be {reason}")


def wait_for_events(webhook, count):
    wait_until(lambda: len(webhook.list_events()) >= count, f"{count} events")
    return [(event["type"], event["name"], event["commit"]) for event in webhook.list_events()]


def test_each_transition_is_sent_once_across_a_crash_and_an_outage(
    tenant, repo, operator, webhook, create_notifier
):
    first = repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()
    create_notifier(tenant, "Webhook", {"address": f"{webhook.url}/hook-path\n", "token": "signing-key"})
    wait_for_notifier(tenant)

    webhook.queued_responses.extend([MockResponse(500, "hook-path")] * 100)
    build.push(BROKEN).wait_for_reason("BuildFailed")
    broken = repo.head
    status = wait_for_notifier(tenant, "DeliveryFailed")
    assert "status 500" in status["conditions"][0]["message"]
    assert "hook-path" not in str(status) + operator.read_log()

    operator.crash()
    webhook.queued_responses.clear()
    operator.start()
    assert wait_for_events(webhook, 1) == [("Failed", "app", broken)]
    wait_for_notifier(tenant)

    operator.restart()
    build.push({"kustomization.yaml": None}).wait_until_ready()
    fixed = repo.head
    build.push({"b.yaml": make_config_map("b")}).wait_until_ready()
    assert wait_for_events(webhook, 3)[1:] == [("Recovered", "app", fixed), ("Deployed", "app", repo.head)]

    request = webhook.accepted[0]
    signature = hmac.new(b"signing-key", request.body, "sha256").hexdigest()
    assert request.headers["X-Hub-Signature-256"] == f"sha256={signature}"
    (event,) = request.document["events"]
    assert event.keys() == {"type", "namespace", "name", "commit", "reason", "message", "time"}
    assert (event["reason"], "missing.yaml" in event["message"]) == ("BuildFailed", True)

    def get_event_messages(reason):
        return sorted(event["message"] for event in build.list_events(reason))

    assert get_event_messages("Recovered") == [f"Commit {fixed[:12]} is Ready"]
    assert get_event_messages("Succeeded") == sorted(
        f"Commit {sha[:12]} is Ready" for sha in (first, repo.head)
    )


def test_outage_across_two_shards_is_one_message(tenant, repo, new_operator, create_notifier):
    new_operator(tenant.name)
    repo.commit(BROKEN)
    with MockSlack() as slack, MockWebhook() as foreign:
        create_notifier(tenant, "Slack", {"address": slack.url}, selector={"matchLabels": {"tier": "web"}})
        create_notifier(tenant, "Webhook", {"address": foreign.url}, "unread", serviceAccountName="default")
        wait_for_notifier(tenant)
        for index in range(11):
            manifest = tenant.make_build_manifest(repo, f"app-{index}")
            labels = {key: tenant.name if index % 2 else value for key, value in tenant.labels.items()}
            tenant.apply(merge_metadata(manifest, labels=labels | {"tier": "web" if index else "db"}))
        wait_until(lambda: slack.accepted)
        wait_for_notifier(tenant)
        assert [request.document["text"] for request in slack.requests] == ["Kustodian: 10 builds failed"]

        status = wait_for_notifier(tenant, "InvalidConfiguration", "unread")
        assert "grant the notifier's ServiceAccount" in status["conditions"][0]["message"]
        assert not foreign.requests


def test_gitea_gets_one_status_for_all_builds(tenant, operator, tmp_path, create_notifier):
    with Gitea(tmp_path / "gitea") as gitea:
        repo = gitea.create_repository()
        source = {"secretRef": tenant.apply_secret("git", gitea.secret_data)}
        create_notifier(tenant, "Gitea", {"token": gitea.token}, context="kustodian/staging")
        wait_for_notifier(tenant)

        def wait_for_statuses(commit, *expected_states):
            def get_statuses():
                statuses = repo.list_statuses(commit, "kustodian/staging")
                assert [state for state, _ in statuses] == list(expected_states)
                return statuses

            return wait_until(get_statuses)

        stuck = repo.commit({"a/a.yaml": make_config_map("a"), "b/b.yaml": make_config_map("b")})
        gated = tenant.deploy(repo, "b", "b", source=source, approval="Manual")
        gated.wait_for_reason("AwaitingApproval")
        other = tenant.deploy(repo, "a", "a", source=source).wait_until_ready()
        wait_for_statuses(stuck, "pending")

        broken = repo.commit({"b/kustomization.yaml": BROKEN["kustomization.yaml"]})
        gated.pin(broken).wait_for_reason("BuildFailed")
        other.pin(broken).wait_until_ready()
        wait_until(
            lambda: (
                repo.list_statuses(broken, "kustodian/staging")[-1:]
                == [("failure", f"Failed: {tenant.name}/b")]
            )
        )

        abandoned = repo.commit({"b/kustomization.yaml": None})
        gated.pin(abandoned)
        wait_for_statuses(abandoned, "pending")
        fixed = repo.commit()
        gated.pin(fixed)
        wait_for_statuses(abandoned, "pending", "error")
        other.pin(fixed).wait_until_ready()
        gated.update(approval="Auto").wait_until_ready()
        wait_for_statuses(fixed, "pending", "success")
        wait_for_notifier(tenant)
        wait_for_statuses(stuck, "pending", "error")
        assert repo.list_statuses(broken, "kustodian/staging")[-1][0] == "failure"

        checker = StatusChecker(EgressPolicy(private_hosts=LOOPBACK_HOSTS))
        for soak_seconds, expected_commit in ((0, fixed), (3600, None)):
            secret_data = {"token": gitea.token.encode()}
            requirement = StatusRequirement(
                "Gitea", secret_data, repo.url, ["kustodian/staging"], soak_seconds
            )
            commits = [repo.commit(), broken, fixed]
            assert (
                asyncio.run(checker.find_newest_passing_commit(requirement, commits)).commit
                == expected_commit
            )

        operator.restart()
        latest = repo.commit()
        other.pin(latest)
        wait_until(lambda: repo.list_statuses(latest, "kustodian/staging"))
        wait_for_statuses(fixed, "pending", "success")


def test_status_covers_tracked_builds_that_a_commit_does_not_affect(tenant, git_server, create_notifier):
    repo = git_server.create_repository("shop/deploy")
    repo.commit({"a/a.yaml": make_config_map("a"), "b/b.yaml": make_config_map("b")})
    for name in ("a", "b"):
        manifest = tenant.make_build_manifest(repo, name, name, track={"interval": "1s"})
        del manifest["spec"]["source"]["commit"]
        tenant.apply(manifest)
    with MockGitHub() as github, MockWebhook() as webhook:
        create_notifier(tenant, "GitHub", github.app_secret_data)

        def wait_for_state(expected_state):
            wait_until(
                lambda: (
                    [item["state"] for item in github.statuses.get(repo.head, [])][-1:] == [expected_state]
                )
            )

        wait_for_state("success")
        first = repo.head
        create_notifier(tenant, "Webhook", {"address": webhook.url}, "chat", events=["Failed", "Recovered"])
        wait_for_notifier(tenant, name="chat")
        broken = repo.commit({"a/kustomization.yaml": BROKEN["kustomization.yaml"]})
        wait_for_state("failure")
        repo.commit({"a/kustomization.yaml": None, "a/c.yaml": make_config_map("c")})
        wait_for_state("success")

        assert tenant.get_build("b").get()["spec"]["source"]["commit"] == first
        assert "success" not in [item["state"] for item in github.statuses[broken]]
        assert len(github.installation_tokens) == 1
        wait_for_events(webhook, 2)
        wait_for_notifier(tenant, name="chat")
        assert [event[:2] for event in wait_for_events(webhook, 2)] == [("Failed", "a"), ("Recovered", "a")]


@pytest.mark.own_cluster
def test_operator_works_until_and_after_the_crd_is_installed(
    cluster, tenant, repo, operator, webhook, create_notifier
):
    operator.stop()
    crd_name = "kustomizenotifiers.kustodian.dev"
    cluster.delete("CustomResourceDefinition", crd_name)
    cluster.wait_until_deleted("CustomResourceDefinition", crd_name)
    operator.start()
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()
    assert operator.http_get("/healthz").status == 200

    cluster.apply(yaml.safe_load((ROOT / "crds/kustomizenotifiers.yaml").read_text()))
    wait_until(lambda: "kustomizenotifiers" in str(cluster.request("GET", "/apis/kustodian.dev/v1alpha1")))
    create_notifier(tenant, "Webhook", {"address": webhook.url})
    wait_for_notifier(tenant)
    build.push(BROKEN)
    assert wait_for_events(webhook, 1) == [("Failed", "app", repo.head)]


@pytest.mark.own_cluster
def test_namespace_selector_is_honoured_only_in_the_operators_namespace(
    cluster, tenant, new_tenant, repo, webhook, create_notifier
):
    repo.commit({"a.yaml": make_config_map("a", key="git")})
    tenant.deploy(repo).wait_until_ready()
    neighbour, system = new_tenant(), Tenant(cluster, "kustodian-system")
    spec = {
        "events": ["Drifted"],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": tenant.name}},
    }
    for owner in (neighbour, system):
        create_notifier(owner, "Webhook", {"address": f"{webhook.url}/{owner.name}"}, tenant.name, **spec)
        wait_for_notifier(owner, name=tenant.name)

    tenant.patch("ConfigMap", "a", {"data": {"key": "edited"}})

    assert wait_for_events(webhook, 1) == [("Drifted", "app", repo.head)]
    assert [request.path for request in webhook.requests] == ["/kustodian-system"]
    assert not neighbour.get(KIND, tenant.name)["status"]["reported"]
