"""A handle that updates one KustomizeBuild as a user would, and waits for the operator to reconcile it."""

import secrets
from collections.abc import Iterable, Mapping
from typing import Any

from devcluster.cluster import ClusterClient, KubeObject, KubeObjects
from devcluster.polling import DEFAULT_TIMEOUT_SECONDS, wait_until
from devcluster.repository import FileContent, Repository

BUILD_KIND = "KustomizeBuild"


class BuildHandle:
    """The KustomizeBuild `name` in the default namespace of `cluster`. `push` commits to `repository`."""

    def __init__(self, cluster: ClusterClient, name: str, repository: Repository | None = None) -> None:
        self.cluster = cluster
        self.name = name
        self.repository = repository

    def get(self) -> KubeObject:
        """Return the live KustomizeBuild."""
        return self.cluster.get(BUILD_KIND, self.name)

    @property
    def status(self) -> KubeObject:
        return dict(self.get().get("status", {}))

    @property
    def reason(self) -> str | None:
        return self.get_condition("Ready").get("reason")

    @property
    def pinned_commit(self) -> str | None:
        commit: str | None = self.get()["spec"]["source"].get("commit")
        return commit

    def get_condition(self, condition_type: str) -> KubeObject:
        """Return the condition of `condition_type`, or an empty dict if the build has none."""
        return _find_condition(self.status, condition_type)

    def get_status_entries(self, field_path: str) -> set[str]:
        """Return `Kind/name` of each entry of the status list at `field_path`, such as "plan.delete"."""
        value: Any = self.status
        for segment in field_path.split("."):
            value = value.get(segment, {})
        return _format_entries(value)

    def list_events(self, reason: str | None = None) -> KubeObjects:
        """Return the build's Events, filtered by `reason` if it is set."""
        return [
            event
            for event in self.cluster.list("Event")
            if (event["involvedObject"]["kind"], event["involvedObject"]["name"]) == (BUILD_KIND, self.name)
            and reason in (None, event["reason"])
        ]

    def list_inventories(self) -> KubeObjects:
        """Return the build's KustomizeInventory shards."""
        return self.cluster.list("KustomizeInventory", label_selector=f"kustodian.dev/build={self.name}")

    def get_inventory_entries(self) -> set[str]:
        """Return `Kind/name` of each object that the inventory tracks."""
        return _format_entries(
            entry for shard in self.list_inventories() for entry in shard.get("objects", [])
        )

    def wait_for_reason(
        self, reason: str, expected_message: str = "", timeout: float = DEFAULT_TIMEOUT_SECONDS
    ) -> str:
        """Wait until the current generation has the Ready `reason`, and return the condition's message.

        The message must contain `expected_message`.
        """
        return self._wait_for_reasons((reason,), expected_message, timeout)

    def wait_for_failure(self, expected_message: str = "") -> str:
        """Like `wait_for_reason`, but accept a failure to fetch, to build or to apply."""
        return self._wait_for_reasons(
            ("FetchFailed", "BuildFailed", "ApplyFailed"), expected_message, DEFAULT_TIMEOUT_SECONDS
        )

    def _wait_for_reasons(self, reasons: tuple[str, ...], expected_message: str, timeout: float) -> str:
        def get_matching_condition() -> KubeObject:
            build = self.get()
            status, generation = build.get("status", {}), build["metadata"]["generation"]
            ready = _find_condition(status, "Ready")
            assert status.get("observedGeneration") == generation, f"{generation=}, {status=}"
            assert ready.get("reason") in reasons and expected_message in ready["message"], ready
            return ready

        description = f"{self.name} to be {' or '.join(reasons)} {expected_message}".strip()
        return str(wait_until(get_matching_condition, description, timeout)["message"])

    def wait_until_ready(self, timeout: float = DEFAULT_TIMEOUT_SECONDS) -> BuildHandle:
        """Wait up to `timeout` seconds for the current generation to succeed."""
        self.wait_for_reason("Succeeded", timeout=timeout)
        return self

    def wait_for_commit(self, commit: str) -> BuildHandle:
        """Wait until `commit` is pinned, and the build is Ready at it."""

        def is_pinned() -> bool:
            assert self.pinned_commit == commit, self.status.get("conditions")
            return True

        wait_until(is_pinned, f"{self.name} to be pinned to {commit}")
        return self.wait_until_ready()

    def wait_for_tracking(self, reason: str, expected_message: str = "") -> BuildHandle:
        """Wait until the current generation has the UpToDate `reason`, with `expected_message`."""

        def has_reason() -> bool:
            build = self.get()
            condition = _find_condition(build.get("status", {}), "UpToDate")
            assert condition.get("reason") == reason and expected_message in condition["message"], condition
            return bool(condition["observedGeneration"] == build["metadata"]["generation"])

        wait_until(has_reason, f"UpToDate of {self.name} to be {reason} {expected_message}")
        return self

    def wait_for_poll(self) -> BuildHandle:
        """Wait until the tracker has evaluated a poll that followed the last reconcile request."""
        request_id = self.get()["metadata"]["annotations"]["kustodian.dev/requested-at"]
        wait_until(lambda: self.status.get("polledRequest") == request_id, f"{self.name} to be polled")
        return self

    def wait_until_observed(self) -> BuildHandle:
        """Wait until `status.observedGeneration` equals `metadata.generation`."""

        def is_observed() -> bool:
            build = self.get()
            return bool(build.get("status", {}).get("observedGeneration") == build["metadata"]["generation"])

        wait_until(is_observed, f"the generation of {self.name} to be observed")
        return self

    def update(self, **spec: object) -> BuildHandle:
        """Merge the fields of `spec` into the spec. A value of None removes the field."""
        self.cluster.patch(BUILD_KIND, self.name, {"spec": spec})
        return self

    def pin(self, commit: str) -> BuildHandle:
        """Set `spec.source.commit` to `commit`."""
        return self.update(source={"commit": commit})

    def push(self, files: Mapping[str, FileContent]) -> BuildHandle:
        """Commit `files` to the build's repository, and pin the new commit."""
        assert self.repository
        return self.pin(self.repository.commit(files))

    def annotate(self, name: str, value: str | None) -> BuildHandle:
        """Set the annotation `kustodian.dev/<name>` to `value`, or remove it if `value` is None."""
        self.cluster.patch(
            BUILD_KIND, self.name, {"metadata": {"annotations": {f"kustodian.dev/{name}": value}}}
        )
        return self

    def approve(self) -> BuildHandle:
        """Wait for a pending plan, and approve it."""
        self.wait_for_reason("AwaitingApproval")
        return self.annotate("approve", self.status["plan"]["id"])

    def approve_until_ready(self) -> BuildHandle:
        """Approve each pending plan until the build is Ready."""

        def is_ready() -> bool:
            self._wait_for_reasons(("Succeeded", "AwaitingApproval"), "", DEFAULT_TIMEOUT_SECONDS)
            status = self.status
            if plan := status.get("plan"):
                self.annotate("approve", plan["id"])
            return _find_condition(status, "Ready").get("status") == "True"

        wait_until(is_ready, f"{self.name} to be Ready")
        return self

    def suspend(self) -> BuildHandle:
        """Suspend the build, and wait until the operator has observed the new generation."""
        return self.update(suspend=True).wait_until_observed()

    def reconcile(self) -> BuildHandle:
        """Request a full reconcile, and wait until the operator has handled the request."""
        request_id = secrets.token_hex(4)
        self.annotate("requested-at", request_id)
        wait_until(
            lambda: self.status.get("handledRequest") == request_id, f"{self.name} to handle a request"
        )
        return self

    def delete(self) -> None:
        """Delete the build, and wait until the operator has removed its finalizer."""
        self.cluster.delete(BUILD_KIND, self.name)
        self.cluster.wait_until_deleted(BUILD_KIND, self.name)


def _format_entries(entries: Iterable[KubeObject]) -> set[str]:
    return {f"{entry['kind']}/{entry['name']}" for entry in entries}


def _find_condition(status: KubeObject, condition_type: str) -> KubeObject:
    return next(
        (condition for condition in status.get("conditions", []) if condition["type"] == condition_type), {}
    )
