"""Measures how soon the dashboard shows the list, and a change, in headless Chromium.

python -m benchmarks.dashboard [--builds 1000]
"""

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.operator_harness import CONTROLLERS
from devcluster import manifests
from devcluster.browser import launch_browser
from devcluster.build import BUILD_KIND
from devcluster.cli_runner import CliRunner
from devcluster.cluster import ClusterClient
from devcluster.control_plane import ControlPlane
from devcluster.dashboard_process import run_dashboard

COMMIT = "9f2c41d07be15a3c8e6f0b2d4a79c1e35f8d6b04"
SAMPLE_COUNT = 10


def write_status(cluster: ClusterClient, name: str, reason: str, message: str) -> None:
    """Write the status of the build `name` as the operator would, with `reason` and `message`."""
    timestamp = "2026-01-01T00:00:00Z"
    ready = {"type": "Ready", "status": str(reason == "Succeeded"), "reason": reason, "message": message}
    status = {
        "observedGeneration": 1,
        "conditions": [ready | {"lastTransitionTime": timestamp}],
        "appliedCommit": COMMIT,
        "history": [{"commit": COMMIT, "reason": reason, "time": timestamp}] * 10,
    }
    cluster.patch(BUILD_KIND, name, {"status": status}, subresource="status")


def create_build(cluster: ClusterClient, name: str) -> None:
    """Create the Ready build `name`, and a Deployment that it owns."""
    spec = {
        "source": {"url": "https://git.example.com/a.git", "commit": COMMIT},
        "serviceAccountName": "deployer",
    }
    cluster.create(manifests.make_object("kustodian.dev/v1alpha1", BUILD_KIND, name, spec=spec))
    write_status(cluster, name, "Succeeded", "")
    cluster.create(manifests.add_directives(manifests.make_deployment(name), owner=f"default/{name}"))


def measure_list(page: Page, url: str, build_count: int) -> float:
    """Return the seconds from the navigation to `url` until the list counts `build_count` builds."""
    page.goto("about:blank")
    started_at = time.perf_counter()
    page.goto(url)
    wait_for_text(page, ".tile b", str(build_count))
    return time.perf_counter() - started_at


def measure_update(page: Page, cluster: ClusterClient, name: str) -> float:
    """Return the seconds from a status write that fails the build `name` until the list shows it."""
    started_at = time.perf_counter()
    write_status(cluster, name, "Unhealthy", f"{name} failed")
    wait_for_text(page, "tbody", f"{name} failed")
    return time.perf_counter() - started_at


def wait_for_text(page: Page, selector: str, text: str) -> None:
    """Wait until `selector` contains `text`. Playwright's own polling backs off, which would add latency."""
    script = """async ([selector, text]) => {
        do await new Promise(requestAnimationFrame);
        while (!document.querySelector(selector)?.textContent.includes(text) && performance.now() < 120000);
        return document.querySelector(selector).textContent.includes(text);
    }"""
    assert page.evaluate(script, [selector, text]), f"{selector} does not contain {text}"


def print_samples(label: str, seconds: list[float]) -> None:
    print(f"{label}: median {statistics.median(seconds) * 1000:.0f} ms, maximum {max(seconds) * 1000:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", type=int, default=1000)
    names = [f"app-{index}" for index in range(parser.parse_args().builds)]
    with (
        tempfile.TemporaryDirectory(prefix="benchmark-") as directory,
        ControlPlane(Path(directory, "cluster"), controllers=CONTROLLERS) as control_plane,
        launch_browser() as browser,
    ):
        control_plane.install()
        cluster, page = control_plane.cluster, browser.new_page()
        with ThreadPoolExecutor(8) as executor:
            list(executor.map(create_build, [cluster] * len(names), names))
        env = CliRunner(Path(directory, "home"), control_plane.kubeconfig).env
        with run_dashboard(Path(directory, "dashboard.log"), env) as dashboard:
            seconds = [measure_list(page, dashboard.url, len(names)) for _ in range(SAMPLE_COUNT + 1)]
            print_samples(f"list of {len(names)} builds, as soon as the URL is printed", seconds[:1])
            print_samples(f"list of {len(names)} builds", seconds[1:])
            print_samples("update", [measure_update(page, cluster, name) for name in names[-SAMPLE_COUNT:]])


if __name__ == "__main__":
    main()
