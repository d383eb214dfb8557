"""Serves the kubelet's log endpoint, so that `kubectl logs` works through the real API server."""

import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self
from urllib.parse import parse_qs, urlsplit

from devcluster import manifests
from devcluster.certificates import Certificates
from devcluster.cluster import ClusterClient, KubeObject
from devcluster.process import LOOPBACK


class LogServer:
    """Registers the Node `node_name` while entered. `directory` receives its certificate.

    `logs` and `previous_logs` map a container name to its log in every Pod on that Node.
    """

    def __init__(self, cluster: ClusterClient, node_name: str, directory: Path) -> None:
        self.logs: defaultdict[str, str] = defaultdict(str)
        self.previous_logs: defaultdict[str, str] = defaultdict(str)
        self._cluster = cluster
        self._node_name = node_name
        self._certificates = Certificates(directory)

    def __enter__(self) -> Self:
        logs, previous_logs = self.logs, self.previous_logs

        class LogHandler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                url = urlsplit(self.path)  # /containerLogs/NAMESPACE/POD/CONTAINER
                is_previous = parse_qs(url.query).get("previous") == ["true"]
                self.send_response(200)
                self.send_header("Content-Type", "text/plain")
                self.end_headers()
                self.wfile.write((previous_logs if is_previous else logs)[url.path.split("/")[-1]].encode())

            def log_message(self, *_: object) -> None:
                pass

        self._certificates.issue(LOOPBACK)
        self._server = ThreadingHTTPServer((LOOPBACK, 0), LogHandler)
        tls_context = self._certificates.create_server_context()
        self._server.socket = tls_context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        status = {
            "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self._server.server_port}},
        }
        # The taint keeps the DaemonSets of other tests off the Node.
        spec = {"taints": [{"key": "devcluster", "effect": "NoSchedule"}]}
        self._cluster.create(manifests.make_object("v1", "Node", self._node_name, spec=spec, status=status))
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._cluster.delete("Node", self._node_name)

    def assign_to_node(self, workload: KubeObject) -> KubeObject:
        """Return a copy of `workload` whose Pods are on the Node, and are deleted without a grace period."""
        template = workload["spec"]["template"]
        pod_spec = template["spec"] | {"nodeName": self._node_name, "terminationGracePeriodSeconds": 0}
        return workload | {"spec": workload["spec"] | {"template": template | {"spec": pod_spec}}}
