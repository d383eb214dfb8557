"""`kustodian dashboard` in headless Chromium, on the real API server."""

import json
import re
from base64 import b64encode
from contextlib import ExitStack
from itertools import count

import pytest
from playwright.sync_api import expect

from devcluster.browser import launch_browser
from devcluster.cli_runner import CliRunner
from devcluster.cluster import write_kubeconfig
from devcluster.dashboard_process import run_dashboard
from devcluster.log_server import LogServer
from devcluster.manifests import make_config_map, make_deployment, make_role_binding, make_secret
from devcluster.polling import DEFAULT_TIMEOUT_SECONDS, wait_until
from devcluster.process import find_free_port

MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=DEFAULT_TIMEOUT_SECONDS * 1000)


@pytest.fixture
def page():
    """A browser page. The test fails on a script error, a CSP violation or a request to another host."""
    with launch_browser() as browser:
        page, problems = browser.new_page(), []
        page.set_default_timeout(DEFAULT_TIMEOUT_SECONDS * 1000)
        page.on("pageerror", problems.append)
        page.on(
            "console", lambda message: "Security Policy" in message.text and problems.append(message.text)
        )
        page.on("request", lambda request: "//127.0.0.1:" in request.url or problems.append(request.url))
        yield page
        assert not problems


@pytest.fixture
def open_dashboard(page, tmp_path):
    """Return a function that starts a dashboard with `kubeconfig` and `flags`, and opens it in `page`."""
    indexes = count()

    def start_dashboard(kubeconfig, *flags):
        log_path, env = (
            tmp_path / f"dashboard-{next(indexes)}.log",
            CliRunner(tmp_path / "home", kubeconfig).env,
        )
        dashboard = stack.enter_context(run_dashboard(log_path, env, *flags))
        page.goto(dashboard.url)
        return dashboard

    with ExitStack() as stack:
        yield start_dashboard
    for log_path in tmp_path.glob("dashboard-*.log"):
        assert "Traceback" not in log_path.read_text(), log_path.read_text()


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def open_tab(page, name):
    page.get_by_role("navigation", name="Build").get_by_role("link", name=name).click()


def test_list_and_graph_update_live_and_work_by_keyboard(tenant, repo, kubelet, page, open_dashboard):
    dashboard = open_dashboard(tenant.kubeconfig, "-n", tenant.name)
    expect(page.get_by_text("No builds yet")).to_be_visible()
    assert page.url == f"{dashboard.origin}/"

    repo.commit({"api/app.yaml": make_deployment("api", "registry.example.com/api:1.2.3")})
    repo.commit({"root/build.yaml": tenant.make_build_manifest(repo, "api", "api")})
    tenant.deploy(repo, "root", "root")
    tenant.deploy(repo, "web", "absent", dependsOn=[{"name": "api"}])
    names = page.locator("tbody .name")
    expect(page.locator("tbody .badge")).to_have_text(["BuildFailed", "Ready", "Ready"])
    expect(names).to_have_text(["web", "api", "root"])
    expect(page.locator("tbody tr").nth(1)).to_contain_text("api:1.2.3")
    expect(page.locator("tbody tr").nth(2)).to_contain_text(repo.head[:7])

    page.get_by_role("link", name="Failing").click()
    expect(names).to_have_text(["web"])
    page.get_by_role("link", name="Graph").click()
    expect(page.locator(".graph .edge title")).to_have_text(
        ["root applies api", "api is a dependency of web"]
    )

    page.goto(dashboard.origin)
    page.keyboard.type("/api:1.2")
    expect(names).to_have_text(["api"])
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.reload()
    expect(names).to_have_text(["api"])
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{dashboard.origin}/builds/dev/{tenant.name}/api")
    expect(page.locator(".tree .kind")).to_have_text(["Deployment", "ReplicaSet", "Pod"])

    backgrounds = set()
    for color_scheme in ("light", "dark"):
        page.emulate_media(color_scheme=color_scheme)
        backgrounds.add(page.locator("html").evaluate("html => getComputedStyle(html).backgroundColor"))
    assert len(backgrounds) == 2

    dashboard.process.kill()
    expect(page.get_by_role("alert")).to_contain_text("does not respond")


def test_failure_is_explained_and_rolled_back_without_markup_or_secrets(
    tenant, repo, kubelet, page, open_dashboard, tmp_path
):
    password, received = "correct-horse-battery", []
    page.on("websocket", lambda socket: socket.on("framereceived", received.append))
    secret_ref = tenant.apply_secret("database", {"PASSWORD": password})
    with LogServer(tenant, tenant.name, tmp_path / "node") as log_server:

        def commit_image(image, subject):
            deployment = make_deployment("web", image, {"envFrom": [{"secretRef": secret_ref}]})
            return repo.commit({"app.yaml": log_server.assign_to_node(deployment)}, subject)

        healthy_commit = commit_image("web:1", "Add web")
        build = tenant.deploy(repo).wait_until_ready()
        open_dashboard(tenant.kubeconfig, "-n", tenant.name)
        page.get_by_role("link", name="app", exact=True).click()
        build.pin(commit_image("web:oom", f"Upgrade {MARKUP}")).wait_for_reason("Unhealthy")
        expect(page.locator("#causes")).to_contain_text("OOMKilled")
        expect(page.locator(".leaf", has_text="OOMKilled")).to_contain_text("Pod")

        log_server.logs["main"], log_server.previous_logs["main"] = f"{MARKUP}\n", "before the restart\n"
        page.locator(".leaf", has_text="OOMKilled").get_by_role("link", name="Logs").click()
        expect(page.locator(".log")).to_have_text(MARKUP)
        log_server.logs["main"] += f"password={password}\n"
        expect(page.locator(".log")).to_contain_text("password=[redacted]")
        page.get_by_label("Before the last restart").check()
        expect(page.locator(".log")).to_have_text("before the restart")

        open_tab(page, "Events")
        expect(page.locator(".events")).to_contain_text("ScalingReplicaSet")
        involved = {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": tenant.name, "name": "web"}
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": "login"},
            "involvedObject": involved,
        }
        tenant.create(event | {"message": f"{MARKUP} {password}"})
        expect(page.locator(".events")).to_contain_text(f"{MARKUP} [redacted]")

        open_tab(page, "History")
        expect(page.locator(".history tbody tr")).to_contain_text([f"Upgrade {MARKUP}", "Add web"])
        click_button(page, "Roll back")
        click_button(page, "Confirm")
        expect(page.locator("h1 .badge")).to_have_text("Ready")
        assert build.get()["spec"]["source"]["commit"] == healthy_commit
    assert received and not any(password in html or MARKUP in html for html in received)


def test_plan_is_masked_and_actions_change_the_build(tenant, repo, page, open_dashboard):
    def commit_values(value):
        objects = [make_config_map("settings", level=value), make_secret("token", {"key": f"secret-{value}"})]
        return repo.commit({"app.yaml": objects})

    commit_values("first")
    build = tenant.deploy(repo, drift="Report").wait_until_ready()
    dashboard = open_dashboard(tenant.kubeconfig, "-n", tenant.name)
    build_url = f"{dashboard.origin}/builds/dev/{tenant.name}/app"
    page.goto(f"{build_url}/plan")
    expect(page.get_by_text("No pending plan")).to_be_visible()
    build.update(approval="Manual", source={"commit": commit_values("second")})
    expect(page.locator(".removed")).to_have_text(["-   data.level: first", re.compile(r"data.key: \*\*\*")])
    for value in (b"secret-first", b"secret-second"):
        assert value.decode() not in page.content() and b64encode(value).decode() not in page.content()

    # A confirmation closes when the plan changes, and the server rejects the earlier ID.
    stale_plan_id = build.status["plan"]["id"]
    click_button(page, "Approve")
    expect(page.get_by_role("alertdialog")).to_contain_text(stale_plan_id)
    build.pin(commit_values("third"))
    expect(page.locator(".added").first).to_contain_text("third")
    expect(page.get_by_role("alertdialog")).to_have_count(0)
    response = page.request.post(
        f"{build_url}/actions/approve", form={"target": stale_plan_id}, headers={"Origin": dashboard.origin}
    )
    assert (response.status, build.reason) == (409, "AwaitingApproval")
    click_button(page, "Approve")
    click_button(page, "Confirm")
    expect(page.locator("h1 .badge")).to_have_text("Ready")
    assert tenant.get_config_map_data("settings") == {"level": "third"}

    open_tab(page, "Drift")
    tenant.patch("ConfigMap", "settings", {"data": {"level": "manual"}})
    expect(page.locator("#tab")).to_contain_text("data.level")
    click_button(page, "Suspend")
    expect(page.locator("h1 .badge")).to_have_text("Suspended")
    click_button(page, "Resume")
    expect(page.locator("h1 .badge")).to_have_text("Ready")
    click_button(page, "Reconcile")
    wait_until(lambda: build.status.get("handledRequest"), "the reconcile request")


def test_tracked_build_shows_its_waiting_commit_and_is_resumed_after_a_rollback(
    tenant, repo, page, open_dashboard
):
    first_commit = repo.commit({"app.yaml": make_config_map("settings", version="1")})
    tenant.apply(tenant.make_tracked_manifest(repo))
    build = tenant.get_build("app").wait_for_commit(first_commit)
    page.goto(f"{open_dashboard(tenant.kubeconfig, '-n', tenant.name).origin}/builds/dev/{tenant.name}/app")
    build.update(track={"windows": [{"schedule": "0 0 29 2 *", "duration": "1s"}]}).wait_for_tracking(
        "Current"
    )
    second_commit = repo.commit({"app.yaml": make_config_map("settings", version="2")})
    expect(page.locator("#causes")).to_contain_text(
        re.compile(f"OutsideWindow.*{second_commit[:7]}", re.DOTALL)
    )

    build.update(track={"windows": None}).wait_for_commit(second_commit)
    expect(page.locator("aside")).to_contain_text("Current")
    click_button(page, "Roll back")
    click_button(page, "Confirm")
    build.wait_for_commit(first_commit)
    click_button(page, "Resume")
    click_button(page, "Confirm")
    build.wait_for_commit(second_commit)


def test_each_context_shows_what_its_user_may_see_and_do(tenant, repo, page, open_dashboard, tmp_path):
    repo.commit({"app.yaml": [make_config_map("settings"), make_secret("token", {"key": "value"})]})
    build = tenant.deploy(repo).wait_until_ready()
    tenant.apply(make_role_binding("viewer", "view", "default", tenant.name, role_kind="ClusterRole"))
    token = tenant.create_token("default")
    kubeconfig = write_kubeconfig(tmp_path / "kubeconfig", tenant.server, tenant.ca_certificate, token)
    config = json.loads(kubeconfig.read_text())
    config["clusters"].append(
        {"name": "down", "cluster": {"server": f"https://127.0.0.1:{find_free_port()}"}}
    )
    contexts = {
        "arn:aws:eks/viewer": ("dev", tenant.name),
        "other": ("dev", "default"),
        "down": ("down", "default"),
    }
    config["contexts"] = [
        {"name": name, "context": {"cluster": cluster, "user": "dev", "namespace": namespace}}
        for name, (cluster, namespace) in contexts.items()
    ]
    kubeconfig.write_text(json.dumps(config))

    dashboard = open_dashboard(kubeconfig, *(f"--context={name}" for name in contexts))
    expect(page.locator("#connection-errors strong")).to_have_text(
        ["No permission to list builds in other", "Disconnected from down"]
    )
    page.get_by_role("link", name="app", exact=True).click()
    expect(page.locator(".leaf", has_text="Secret")).to_contain_text("no permission to read it")
    for name in ("Reconcile", "Suspend", "Roll back"):
        expect(page.get_by_role("button", name=name)).to_be_disabled()
    response = page.request.post(f"{page.url}/actions/suspend", headers={"Origin": dashboard.origin})
    assert (response.status, build.get()["spec"].get("suspend", False)) == (403, False)

    build.delete()
    expect(page.get_by_role("heading", name="cannot be shown")).to_be_visible()
