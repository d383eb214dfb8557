"""After any sequence of steps, the cluster converges to the renders and no protected object is lost.

SOAK_STEPS and SOAK_SEED configure the test (see `make soak`). The seed fixes the steps, but not their timing
relative to the operator, so a failure may take a few runs to reproduce.
"""

import os
import random
import time
from collections import Counter
from contextlib import suppress
from itertools import count

import pytest

from devcluster.cluster import ApiError
from devcluster.manifests import (
    add_directives,
    get_main_container,
    make_config_map,
    make_deployment,
    make_job,
    make_late_binding_storage_class,
    make_pvc,
    make_secret,
    make_service,
)
from devcluster.polling import wait_until

STEP_COUNT = int(os.environ.get("SOAK_STEPS") or 60)
SEED = int(os.environ.get("SOAK_SEED") or 1)
STEPS_BETWEEN_CHECKS = 25
BUILD_NAMES = ("red", "green", "blue")
# The build "root" deploys the other two, and "frontend" depends on "schema".
NESTED_BUILD_NAMES = ("schema", "frontend", "root")
TRACKED_NAME = "tracked"

# For each kind: a function that returns a manifest for a name and a version, and a patch that causes drift.
KINDS = {
    "ConfigMap": (
        lambda name, version: make_config_map(name, **{f"key-{version % 2}": str(version)}),
        {"data": {"key-0": "drifted"}},
    ),
    "Secret": (
        lambda name, version: make_secret(name, {"key": str(version)}, encoded=True),
        {"data": {"extra": "eA=="}},
    ),
    "Service": (
        lambda name, version: make_service(name, port=version),
        {"spec": {"selector": {"app": "drifted"}}},
    ),
    "Deployment": (
        lambda name, version: make_deployment(name, f"app:{version}", replicas=1),
        {"spec": {"replicas": 2}},
    ),
    "PersistentVolumeClaim": (lambda name, version: make_pvc(name, storageClassName="late-binding"), None),
}


def is_protected(manifest):
    return manifest["kind"] == "PersistentVolumeClaim" or "annotations" in manifest["metadata"]


def contains_fields(live, expected):
    if isinstance(expected, dict):
        return all(key in live and contains_fields(live[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(live) == len(expected) and all(map(contains_fields, live, expected, strict=True))
    return live == expected


class TrackedBranch:
    """A build that follows its own repository, so that a force-push drops no other build's commit."""

    def __init__(self, tenant, repo, rng):
        self.tenant, self.repo, self.rng = tenant, repo, rng
        self.build = tenant.get_build(TRACKED_NAME)
        self.versions = {}  # the version that each commit renders, or None if it is invalid
        self.history = []  # the commits on the branch
        self.manual_pin = None
        self.push_version("0")
        self.resume()
        self.build.wait_until_ready()

    def push_version(self, version):
        content = "a: [" if version is None else make_config_map(TRACKED_NAME, version=version)
        commit = self.repo.commit({"app/all.yaml": content, "README.md": str(len(self.versions))})
        self.versions[commit] = version
        self.history.append(commit)

    def reset_branch(self):
        del self.history[self.rng.randint(1, max(1, len(self.history) - 1)) :]
        self.repo.run_git("reset", "--quiet", "--hard", self.history[-1])

    def pin_manually(self):
        self.manual_pin = self.rng.choice([commit for commit in self.history if self.versions[commit]])
        self.repo.run_git("tag", "--force", f"pin-{self.manual_pin}", self.manual_pin)
        manifest = self.tenant.make_tracked_manifest(self.repo, TRACKED_NAME, "app")
        manifest["spec"]["source"]["commit"] = self.manual_pin
        self.tenant.apply(manifest)

    def resume(self):
        self.manual_pin = None
        self.tenant.apply(self.tenant.make_tracked_manifest(self.repo, TRACKED_NAME, "app"))

    def assert_pin_is_valid(self):
        commit = self.build.pinned_commit
        assert not commit or self.versions[commit], f"the invalid commit {commit} was pinned"
        assert self.manual_pin in (None, commit), f"the manual pin was replaced by {commit}"
        assert self.tenant.find("ConfigMap", TRACKED_NAME), "the tracked build's object was deleted"

    def assert_converged(self):
        expected_commit = self.manual_pin or self.history[-1]
        reason = (
            "Pinned" if self.manual_pin else "Current" if self.versions[expected_commit] else "BuildFailed"
        )
        assert self.build.get_condition("UpToDate").get("reason") == reason, self.build.status
        if self.versions[expected_commit]:
            assert self.manual_pin or self.build.pinned_commit in self.history, "the pin is off the branch"
            assert self.tenant.get_config_map_data(TRACKED_NAME) == {
                "version": self.versions[expected_commit]
            }


class Simulation:
    """The steps, and a model of the expected state that is independent of the operator's code."""

    def __init__(self, control_plane, operator, tenant, repo, tracked_repo):
        self.control_plane, self.operator, self.tenant, self.repo = control_plane, operator, tenant, repo
        self.rng = random.Random(SEED)
        self.counter = count(1)
        self.renders = {build: {} for build in BUILD_NAMES}
        self.protected_names = set()  # the name of every protected object that was ever rendered
        self.uids = {}  # the UID of each protected object that was observed live
        self.unsettled_names = set()  # the objects that a build has taken over, and may not be Ready with yet
        self.optional_names = set()  # those of them that were removed, which a revert retains
        self.commits = {}  # the commit that each build is pinned to
        self.is_paused = False
        self.branch = TrackedBranch(tenant, tracked_repo, self.rng)
        self.release_nested_builds()
        for build in BUILD_NAMES:
            self.renders[build][f"placeholder-{build}"] = make_config_map(f"placeholder-{build}")
        self.deploy_renders(*BUILD_NAMES)
        self.wait_until_ready()

    def deploy_renders(self, *builds):
        self.repo.commit({f"{build}/all.yaml": list(self.renders[build].values()) for build in BUILD_NAMES})
        for build in builds:
            self.tenant.deploy(self.repo, build, path=build)
            self.commits[build] = self.repo.head

    def deploy_temporarily(self, build, manifests, **spec):
        """Deploy `manifests` in addition to the render of `build`, which the model does not record."""
        self.repo.commit({f"{build}/all.yaml": [*self.renders[build].values(), *manifests]})
        return self.tenant.deploy(self.repo, build, path=build, **spec)

    def deploy_release(self, version, job_image):
        """Move both child builds to `version` with one commit of their parent."""
        job = add_directives(make_job("migrate", job_image), recreate="enabled")
        settings = {"envFrom": [{"configMapRef": {"name": f"settings-{version}"}}]}
        frontend = [make_deployment("web", container=settings), make_config_map(f"settings-{version}")]
        self.repo.commit({"schema/all.yaml": job, "frontend/all.yaml": frontend})
        children = [
            self.tenant.make_build_manifest(
                self.repo, "frontend", "frontend", dependsOn=[{"name": "schema"}]
            ),
            self.tenant.make_build_manifest(self.repo, "schema", "schema"),
        ]
        self.repo.commit({"root/all.yaml": children})
        return self.tenant.deploy(self.repo, "root", path="root")

    def wait_until_ready(self):
        for build in BUILD_NAMES:
            self.tenant.get_build(build).approve_until_ready()
        for build in reversed(NESTED_BUILD_NAMES):
            self.tenant.get_build(build).wait_until_ready()
        self.unsettled_names.clear()

    def choose_object(self):
        """Return a build's name and one of its object names, except the placeholder that is never removed."""
        candidates = [
            (build, name)
            for build in BUILD_NAMES
            for name in self.renders[build]
            if "placeholder" not in name
        ]
        return self.rng.choice(candidates) if candidates else self.add_object()

    def add_object(self):
        build, number = self.rng.choice(BUILD_NAMES), next(self.counter)
        name, kind = f"object-{number}", self.rng.choice(list(KINDS))
        manifest = KINDS[kind][0](name, number)
        self.renders[build][name] = (
            add_directives(manifest, prune="disabled") if number % 7 == 0 else manifest
        )
        if is_protected(self.renders[build][name]):
            self.protected_names.add(name)
        self.deploy_renders(build)
        return build, name

    def change_object(self):
        build, name = self.choose_object()
        old_manifest = self.renders[build][name]
        self.renders[build][name] = KINDS[old_manifest["kind"]][0](name, next(self.counter)) | {
            "metadata": old_manifest["metadata"]
        }
        self.deploy_renders(build)

    def remove_object(self):
        build, name = self.choose_object()
        del self.renders[build][name]
        self.optional_names |= self.unsettled_names & {name}
        self.deploy_renders(build)

    def move_object(self):
        previous_owner, name = self.choose_object()
        new_owner = self.rng.choice([build for build in BUILD_NAMES if build != previous_owner])
        self.renders[new_owner][name] = self.renders[previous_owner].pop(name)
        self.unsettled_names.add(name)
        self.deploy_renders(*self.rng.sample([previous_owner, new_owner], 2))

    def adopt_object(self):
        build, name = self.rng.choice(BUILD_NAMES), f"object-{next(self.counter)}"
        self.renders[build][name] = make_config_map(name, **{"key-0": "adopted"})
        self.tenant.apply(self.renders[build][name])
        self.unsettled_names.add(name)
        self.deploy_renders(build)

    def revert_commit(self):
        build, number = self.rng.choice(BUILD_NAMES), next(self.counter)
        failing = self.rng.choice(
            [make_job(f"job-{number}", "check:broken"), make_deployment(f"slow-{number}", "app:slow")]
        )
        handle = self.deploy_temporarily(build, [make_config_map(f"reverted-{number}"), failing])
        self.sleep_randomly()
        handle.pin(self.commits[build])

    def roll_back_commit(self):
        self.wait_until_ready()
        build, number = self.rng.choice(BUILD_NAMES), next(self.counter)
        adopted, created = make_config_map(f"adopted-{number}"), make_config_map(f"created-{number}")
        self.uids[f"adopted-{number}"] = self.tenant.apply(adopted)["metadata"]["uid"]
        self.protected_names.add(f"adopted-{number}")
        manifests = [adopted, created, make_job(f"job-{number}", "check:broken")]
        self.deploy_temporarily(build, manifests, rollback=True).wait_for_reason("RolledBack")
        self.deploy_renders(build)

    def release_nested_builds(self):
        self.version = next(self.counter)
        self.deploy_release(self.version, f"migrate:{self.version}")
        self.commits["root"] = self.repo.head

    def revert_failed_release(self):
        self.wait_until_ready()
        version = next(self.counter)
        root = self.deploy_release(version, f"migrate:broken-{version}")
        self.tenant.get_build("schema").wait_for_reason("Unhealthy")
        assert not self.tenant.find("ConfigMap", f"settings-{version}"), "frontend did not wait for schema"
        root.pin(self.commits["root"])

    def toggle_pause(self):
        self.is_paused = not self.is_paused
        annotations = {"kustodian.dev/apply": "paused" if self.is_paused else None}
        self.tenant.patch("Deployment", "web", {"metadata": {"annotations": annotations}})

    def push_invalid_commit(self):
        build = self.rng.choice(BUILD_NAMES)
        invalid_content = self.rng.choice(["a: [", make_service("invalid", port=70000)])
        self.repo.commit({f"{build}/all.yaml": invalid_content})
        self.tenant.deploy(self.repo, build, path=build)
        self.sleep_randomly()
        self.deploy_renders(build)

    def push_to_tracked_branch(self):
        """Push a new version, a commit that does not change the render, or an invalid commit."""
        version, current_version = str(next(self.counter)), self.branch.versions[self.branch.history[-1]]
        self.branch.push_version(self.rng.choice([version, version, current_version, None]))
        self.branch.build.reconcile()

    def force_push_tracked_branch(self):
        self.branch.reset_branch()
        if self.rng.random() < 0.5:
            self.push_to_tracked_branch()

    def pin_tracked_build(self):
        self.branch.pin_manually()

    def resume_tracked_build(self):
        self.branch.resume()

    def edit_live_object(self):
        build, name = self.choose_object()
        kind = self.renders[build][name]["kind"]
        with suppress(ApiError):  # The object may not exist yet.
            self.tenant.patch(kind, name, KINDS[kind][1] or {})

    def delete_live_object(self):
        build, name = self.choose_object()
        if name not in self.protected_names:
            with suppress(ApiError):
                self.tenant.delete(self.renders[build][name]["kind"], name)

    def replace_build(self):
        build = self.rng.choice(BUILD_NAMES)
        self.tenant.get_build(build).delete()
        self.deploy_renders(build)

    def kill_operator(self):
        self.operator.crash()
        self.operator.start()

    def restart_api_server(self):
        self.control_plane.restart_api_server()
        self.tenant.wait_until_allowed("create", "configmaps")

    def sleep_randomly(self):
        time.sleep(self.rng.choice([0, 0, 0.02, 0.05, 0.1, 0.3]))

    def list_live_objects(self):
        objects = (item for kind in KINDS for item in self.tenant.list(kind))
        return {name: item for item in objects if (name := item["metadata"]["name"]) != "kube-root-ca.crt"}

    def assert_protected_objects_exist(self):
        live = self.list_live_objects()
        for name in self.protected_names & live.keys():
            self.uids.setdefault(name, live[name]["metadata"]["uid"])
        for name, uid in self.uids.items():
            metadata = live.get(name, {}).get("metadata", {})
            assert metadata.get("uid") == uid and "deletionTimestamp" not in metadata, f"{name} was lost"

    def get_settings_name(self):
        return get_main_container(self.tenant.get("Deployment", "web"))["envFrom"][0]["configMapRef"]["name"]

    def assert_referenced_settings_exist(self):
        name = self.get_settings_name()
        assert self.tenant.find("ConfigMap", name) or name != self.get_settings_name(), f"{name} was in use"

    def has_converged(self):
        self.wait_until_ready()
        self.branch.assert_converged()
        live = self.list_live_objects()
        for build, render in self.renders.items():
            for name, expected in render.items():
                assert name in live, f"{name} of {build} is missing"
                assert contains_fields(live[name], expected), f"{name} of {build} differs: {live[name]}"
                assert live[name].get("data") == expected.get("data"), f"{name} has extra data: {live[name]}"
                owner = live[name]["metadata"]["annotations"]["kustodian.dev/owner"]
                assert owner == f"{self.tenant.name}/{build}", f"{name} of {build} belongs to {owner}"
        nested_names = {"web", f"settings-{self.version}", self.get_settings_name()}
        assert nested_names <= live.keys() and (self.is_paused or len(nested_names) == 2), nested_names
        assert self.tenant.list_names("Job") == {"migrate"}
        orphans = live.keys() - nested_names.union(
            [TRACKED_NAME], self.protected_names, self.optional_names, *self.renders.values()
        )
        assert not orphans, f"orphans: {orphans}"
        return True


WEIGHTS = {
    Simulation.add_object: 8,
    Simulation.change_object: 6,
    Simulation.remove_object: 5,
    Simulation.move_object: 6,
    Simulation.edit_live_object: 3,
    Simulation.delete_live_object: 3,
    Simulation.push_invalid_commit: 2,
    Simulation.kill_operator: 2,
    Simulation.adopt_object: 2,
    Simulation.revert_commit: 2,
    Simulation.roll_back_commit: 1,
    Simulation.release_nested_builds: 3,
    Simulation.revert_failed_release: 1,
    Simulation.toggle_pause: 2,
    Simulation.push_to_tracked_branch: 5,
    Simulation.force_push_tracked_branch: 2,
    Simulation.pin_tracked_build: 2,
    Simulation.resume_tracked_build: 3,
    Simulation.replace_build: 1,
    Simulation.restart_api_server: 1,
}


def generate_steps(rng):
    """Yield steps sampled with `rng` without replacement, so that a short run has every kind of step."""
    while True:
        yield from rng.sample(list(WEIGHTS), sum(WEIGHTS.values()), counts=list(WEIGHTS.values()))


@pytest.mark.own_cluster
def test_random_steps_converge_to_the_renders(control_plane, operator, tenant, repo, git_server, kubelet):
    tenant.apply(make_late_binding_storage_class("late-binding"))
    simulation = Simulation(control_plane, operator, tenant, repo, git_server.create_repository("tracked"))
    step_counts = Counter()

    for number, step in zip(range(1, STEP_COUNT + 1), generate_steps(simulation.rng), strict=False):
        print(f"seed {SEED}, step {number}: {step.__name__}")
        step(simulation)
        step_counts[step.__name__] += 1
        simulation.sleep_randomly()
        simulation.assert_protected_objects_exist()
        simulation.assert_referenced_settings_exist()
        simulation.branch.assert_pin_is_valid()
        if number % STEPS_BETWEEN_CHECKS == 0 or number == STEP_COUNT:
            wait_until(simulation.has_converged, "the cluster to equal the renders")

    runs = {
        (pod["spec"]["containers"][0]["image"], pod["metadata"]["ownerReferences"][0]["uid"])
        for pod in kubelet.started_pods
    }
    run_counts = Counter(image for image, _ in runs if image.startswith("migrate:"))
    assert set(run_counts.values()) == {1}, f"a migration ran twice: {run_counts}"

    if simulation.is_paused:
        simulation.toggle_pause()
    for build in (*BUILD_NAMES, "root", TRACKED_NAME):
        tenant.get_build(build).delete()
    wait_until(
        lambda: (
            simulation.list_live_objects().keys() <= simulation.protected_names | simulation.optional_names
        ),
        "all unprotected objects to be deleted",
    )
    simulation.assert_protected_objects_exist()
    assert not tenant.list("KustomizeInventory")
    print(f"{dict(step_counts)}; {len(simulation.uids)} protected objects kept")
