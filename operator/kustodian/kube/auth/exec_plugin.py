"""Runs a client-go credential plugin, such as `aws eks get-token` or kubelogin."""

import asyncio
import base64
import math
import os
import subprocess
from datetime import datetime

import orjson

from kustodian.errors import KustodianError
from kustodian.kube.auth.credential import Credential
from kustodian.kube.kubeconfig import ClusterEntry, ExecConfig, KubeContext
from kustodian.manifest.load import load_documents
from kustodian.manifest.values import JsonObject

_EXTENSION_NAME = "client.authentication.k8s.io/exec"


async def run_exec_plugin(config: ExecConfig, context: KubeContext) -> Credential:
    """Return the credential that the plugin `config` of `context` prints. It inherits standard error."""
    command = str(context.user.resolve_path(config.command)) if os.sep in config.command else config.command
    is_interactive = config.interactive_mode != "Never" and os.isatty(0)

    def build_error(reason: str) -> KustodianError:
        return KustodianError(f"the exec plugin {command} {reason}", file=context.user.file)

    if config.interactive_mode == "Always" and not is_interactive:
        raise build_error("has interactiveMode: Always, but standard input is not a terminal")
    spec: JsonObject = {"interactive": is_interactive}
    if config.provide_cluster_info:
        spec["cluster"] = _describe_cluster(context.cluster)
    request = orjson.dumps({"apiVersion": config.api_version, "kind": "ExecCredential", "spec": spec})
    variables = {variable.name: variable.value for variable in config.env}
    try:
        process = await asyncio.create_subprocess_exec(
            command,
            *config.args,
            env=os.environ | variables | {"KUBERNETES_EXEC_INFO": request.decode()},
            stdin=None if is_interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
    except OSError as error:
        raise build_error(f"cannot be run: {error.strerror}\n{config.install_hint}".strip()) from None
    try:
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        raise build_error(f"failed with exit code {process.returncode}")
    try:
        return _parse_credential(output, config.api_version)
    except KustodianError, AttributeError, LookupError, TypeError, ValueError:
        raise build_error(
            f"did not print a {config.api_version} ExecCredential with a token or a client certificate"
        ) from None


def _describe_cluster(cluster: ClusterEntry) -> JsonObject:
    fields = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": base64.b64encode(cluster.read_authorities()).decode(),
        "proxy-url": cluster.proxy_url,
        "config": next((item.extension for item in cluster.extensions if item.name == _EXTENSION_NAME), None),
    }
    return {name: value for name, value in fields.items() if value}


def _parse_credential(output: bytes, api_version: str) -> Credential:
    document = load_documents(output, config=True)[0].content
    status = document["status"]
    token, certificate = status.get("token"), status.get("clientCertificateData")
    if document["apiVersion"] != api_version or not (token or certificate):
        raise ValueError
    expiration = status.get("expirationTimestamp")
    return Credential(
        f"Bearer {token}" if token else "",
        f"{certificate}\n{status['clientKeyData']}".encode() if certificate else b"",
        datetime.fromisoformat(expiration).timestamp() if expiration else math.inf,
    )
