"""Simulates the kubelet by writing pod status, so that the real controllers complete rollouts and Jobs."""

import re
import threading
from contextlib import suppress
from datetime import UTC, datetime
from typing import Self

from urllib3.exceptions import HTTPError

from devcluster.cluster import ApiError, ClusterClient, KubeObject


class Kubelet:
    """Starts the pods of `namespace`, or of all namespaces, while entered. The image tag sets the result:

    - `slow…` stays Pending until `release` is called
    - `broken…` enters CrashLoopBackOff, or fails if `restartPolicy` is Never
    - `crashloop…` and `oom…` are in CrashLoopBackOff after 5 restarts, the latter because of OOMKilled
    - `missing…` stays in ImagePullBackOff
    - any other tag becomes Ready, or succeeds if the pod belongs to a Job
    """

    def __init__(self, cluster: ClusterClient, namespace: str = "", *, excluded_namespaces: str = "") -> None:
        """`excluded_namespaces` is a regular expression for namespaces whose pods are not started."""
        self._excluded_namespaces = excluded_namespaces
        self.started_pods: list[KubeObject] = []  # in start order
        self._cluster = cluster
        self._namespace = namespace
        self._released_images: set[str] = set()
        self._started_uids: set[str] = set()
        self._lock = threading.Lock()
        self._stopped = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch_pods, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()

    def release(self, image: str) -> None:
        """Start the current and future pods of the slow `image`."""
        self._released_images.add(image)
        for pod in self._cluster.list("Pod", self._namespace):
            self._start_pod(pod)

    def count_started_pods(self, image: str) -> int:
        """Return the number of started pods that run `image`."""
        return sum(pod["spec"]["containers"][0]["image"] == image for pod in self.started_pods)

    def _watch_pods(self) -> None:
        while not self._stopped.wait(0.05):
            with suppress(ApiError, HTTPError):  # the API server may be restarting
                for pod in self._cluster.watch("Pod", self._namespace):
                    if self._stopped.is_set():
                        return
                    self._start_pod(pod)

    def _start_pod(self, pod: KubeObject) -> None:
        metadata, image = pod["metadata"], pod["spec"]["containers"][0]["image"]
        if re.fullmatch(self._excluded_namespaces, metadata["namespace"]):
            return
        tag = image.rpartition(":")[2]
        if (
            pod["status"]["phase"] != "Pending"
            or "containerStatuses" in pod["status"]
            or (tag.startswith("slow") and image not in self._released_images)
        ):
            return
        with self._lock:
            if metadata["uid"] not in self._started_uids:
                self._started_uids.add(metadata["uid"])
                self.started_pods.append(pod)
        status = {"status": _build_pod_status(pod, tag)}
        with suppress(ApiError):  # the pod may have been deleted
            self._cluster.patch(
                "Pod",
                metadata["name"],
                status,
                metadata["namespace"],
                manager="kubelet",
                subresource="status",
            )


def _build_pod_status(pod: KubeObject, tag: str) -> KubeObject:
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    restart_policy = pod["spec"]["restartPolicy"]
    is_crashing = tag.startswith(("broken", "crashloop", "oom"))
    state: KubeObject
    if tag.startswith("missing"):
        message = f'Back-off pulling image "{pod["spec"]["containers"][0]["image"]}"'
        phase, state = "Pending", {"waiting": {"reason": "ImagePullBackOff", "message": message}}
    elif is_crashing and restart_policy == "Never":
        phase, state = "Failed", {"terminated": {"exitCode": 1, "reason": "Error", "finishedAt": now}}
    elif is_crashing:
        phase, state = "Running", {"waiting": {"reason": "CrashLoopBackOff"}}
    elif restart_policy == "Always":
        phase, state = "Running", {"running": {"startedAt": now}}
    else:
        phase, state = "Succeeded", {"terminated": {"exitCode": 0, "reason": "Completed", "finishedAt": now}}
    is_ready = "running" in state
    restarts = {}
    if tag.startswith(("crashloop", "oom")) and "waiting" in state:
        exit_code, reason = (137, "OOMKilled") if tag.startswith("oom") else (1, "Error")
        restarts = {"restartCount": 5, "lastState": {"terminated": {"exitCode": exit_code, "reason": reason}}}
    return {
        "phase": phase,
        "startTime": now,
        "conditions": [{"type": "Ready", "status": str(is_ready), "lastTransitionTime": now}],
        "containerStatuses": [
            {"name": container["name"], "image": container["image"], "ready": is_ready, "state": state}
            | restarts
            for container in pod["spec"]["containers"]
        ],
    }
