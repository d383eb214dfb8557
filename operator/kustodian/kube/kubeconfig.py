"""Finds and merges kubeconfig files by kubectl's rules, and selects the cluster and the user of a context."""

import base64
import os
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from kustodian.errors import KustodianError, suggest_close_match
from kustodian.manifest.load import load_documents
from kustodian.manifest.values import JsonObject

_SERVICE_ACCOUNT_DIRECTORY = "/var/run/secrets/kubernetes.io/serviceaccount"

_Base64 = Annotated[bytes, BeforeValidator(lambda value: base64.b64decode(str(value)))]


class MissingKubeconfigError(KustodianError):
    """No kubeconfig exists, and the process does not run in a Pod."""


class _Section(BaseModel):
    """A map in a kubeconfig. A null field counts as absent, and an unknown one is ignored."""

    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", "-"),
        validate_by_name=True,
        coerce_numbers_to_str=True,
        frozen=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _remove_nulls(cls, fields: Any) -> Any:
        is_map = isinstance(fields, dict)
        return {name: value for name, value in fields.items() if value is not None} if is_map else fields


class _Entry(_Section):
    file: str = ""
    """The kubeconfig that defines the entry."""
    name: str = ""

    def resolve_path(self, path: str) -> Path:
        """Return `path`, which is relative to the directory of `file`, as an absolute path."""
        return Path(self.file).absolute().parent / path

    def read_pem(self, data: bytes, path: str) -> bytes:
        """Return the inline `data`, or else the content of the file `path` if that is set."""
        return data or (self.resolve_path(path).read_bytes() if path else b"")


class _Extension(_Section):
    name: str
    extension: Any = None


class ClusterEntry(_Entry):
    """How to reach an API server."""

    server: str
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: _Base64 = b""
    proxy_url: str = ""
    extensions: list[_Extension] = []

    def read_authorities(self) -> bytes:
        """Return the CA certificates of the server, or nothing if the system's apply."""
        return self.read_pem(self.certificate_authority_data, self.certificate_authority)


class _Variable(_Section):
    name: str
    value: str = ""


class ExecConfig(_Section):
    """A credential plugin."""

    model_config = ConfigDict(alias_generator=to_camel)

    api_version: Literal["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"]
    command: str
    args: list[str] = []
    env: list[_Variable] = []
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["Never", "IfAvailable", "Always"] = "IfAvailable"


class _AuthProvider(_Section):
    name: str
    config: dict[str, str] = {}


class UserEntry(_Entry):
    """How to authenticate, and whom to impersonate."""

    token: str = ""
    token_file: str = Field(default="", alias="tokenFile")
    username: str = ""
    password: str = ""
    client_certificate: str = ""
    client_certificate_data: _Base64 = b""
    client_key: str = ""
    client_key_data: _Base64 = b""
    exec: ExecConfig | None = None
    auth_provider: _AuthProvider | None = None
    as_user: str = Field(default="", alias="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class _ContextEntry(_Entry):
    cluster: str
    user: str = ""
    namespace: str = ""


class KubeContext(NamedTuple):
    """A context with its references resolved. The `name` of a Pod's own ServiceAccount is empty."""

    name: str
    cluster: ClusterEntry
    user: UserEntry
    namespace: str


def load_context(name: str | None, kubeconfig: str | None) -> KubeContext:
    """Return the context `name`, by default the current one, of the file `kubeconfig`.

    Without `kubeconfig`, the files are those in $KUBECONFIG, or else ~/.kube/config. The first file that
    defines a name takes precedence. If they select no context, a Pod uses its ServiceAccount.
    """
    search_path = kubeconfig or os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")
    paths = [kubeconfig] if kubeconfig else filter(os.path.exists, search_path.split(os.pathsep))
    files = {path: read_kubeconfig(path) for path in paths}
    name = name or next(filter(None, (content.get("current-context") for content in files.values())), None)
    if not name:
        if "KUBERNETES_SERVICE_HOST" in os.environ and not kubeconfig:
            return _load_pod_context()
        if files:
            raise KustodianError("there is no current-context; pass --context", file=search_path)
        raise MissingKubeconfigError(f"no cluster: {search_path} does not exist; set KUBECONFIG")
    context = _find_entry(files, "context", str(name), _ContextEntry)
    cluster = _find_entry(files, "cluster", context.cluster, ClusterEntry)
    user = _find_entry(files, "user", context.user, UserEntry) if context.user else UserEntry()
    return KubeContext(context.name, cluster, user, context.namespace or "default")


def read_kubeconfig(path: str) -> JsonObject:
    """Return the content of the kubeconfig `path`, which may be empty."""
    try:
        documents = load_documents(Path(path).read_bytes(), config=True)
    except OSError as error:
        raise KustodianError(f"cannot read the kubeconfig: {error.strerror}", file=path) from None
    except KustodianError as error:
        # The parser's message could quote the file, which contains secrets.
        raise KustodianError("not a valid kubeconfig", file=path, line=error.line) from None
    content = documents[0].content if documents else {}
    if not isinstance(content, dict):
        raise KustodianError("not a valid kubeconfig", file=path)
    return content


def _find_entry[Entry: _Entry](
    files: dict[str, JsonObject], kind: str, name: str, model: type[Entry]
) -> Entry:
    """Return the first entry of `kind` called `name` in `files`, parsed as `model`."""
    other_names = []
    for path, content in files.items():
        try:
            for item in content.get(f"{kind}s") or ():
                if str(item.get("name")) == name:
                    return model.model_validate((item.get(kind) or {}) | {"file": path, "name": name})
                other_names.append(str(item.get("name")))
        except ValidationError as error:
            problem = error.errors()[0]
            field = ".".join(map(str, problem["loc"]))
            raise KustodianError(f'{kind} "{name}": {field}: {problem["msg"]}', file=path) from None
        except AttributeError, TypeError:
            raise KustodianError(f"not a valid kubeconfig: {kind}s is malformed", file=path) from None
    message = f'there is no {kind} "{name}"{suggest_close_match(name, other_names)}'
    raise KustodianError(message, file=os.pathsep.join(files) or None)


def _load_pod_context() -> KubeContext:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = {"server": server, "certificate-authority": f"{_SERVICE_ACCOUNT_DIRECTORY}/ca.crt"}
    return KubeContext(
        "",
        ClusterEntry.model_validate(cluster),
        UserEntry(tokenFile=f"{_SERVICE_ACCOUNT_DIRECTORY}/token"),
        Path(_SERVICE_ACCOUNT_DIRECTORY, "namespace").read_text().strip(),
    )
